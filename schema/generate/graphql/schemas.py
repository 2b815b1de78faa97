"""Builds the schema from a Registry, and the part of it that each route shows."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import strawberry
from graphql import (
    GraphQLDefaultInput,
    GraphQLInputObjectType,
    GraphQLObjectType,
    GraphQLSchema,
    introspection_types,
)
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.schema_converter import CustomGraphQLEnumType, GraphQLCoreConverter
from strawberry.types.field import StrawberryField

from restante.schema.core.models import Json
from restante.schema.core.registry import REGISTRY, AnyLink, AnyOperation
from restante.schema.generate.graphql.batch import ONE_OF, batch_field
from restante.schema.generate.graphql.fields import (
    Call,
    Read,
    Stream,
    TargetService,
)
from restante.schema.generate.graphql.inputs import (
    TAKES_NULL,
    LeaveOutDefaults,
    Slots,
    spell_value,
)
from restante.schema.generate.graphql.names import GenerationError
from restante.schema.generate.graphql.types import Slot, Types, make_field, nullable
from restante.schema.generate.graphql.writes import plain_write_field
from restante.schema.operations.changes import activity
from restante.schema.operations.engine.batch import ATOMIC
from restante.schema.operations.mail import inbox
from restante.schema.operations.tasks import task

STREAMS = (
    Stream(
        inbox.READ,
        "feed",
        "A consumer's items as they arrive. Each page carries the cursor to resume from; "
        "without a cursor it starts at the checkpoint. It acknowledges nothing.",
        start_arguments=("from_start",),
    ),
    Stream(
        activity.READ,
        "activity",
        "What happens in the space that the caller may read. For only what is new, give "
        "activityList's `onward` as the cursor. It acknowledges nothing.",
    ),
    Stream(
        task.CHANGES,
        "tasks",
        "The tasks that the caller may read, and then each again when it changes.",
    ),
)
_DEFINITION = GraphQLCoreConverter.DEFINITION_BACKREF


@dataclasses.dataclass(frozen=True)
class Schemas:
    """Everything runs on `all`. The other two are what their routes answer to introspection."""

    all: GraphQLSchema
    query: GraphQLSchema
    mutation: GraphQLSchema


def _read(types: Types, read: Read, name: str, description: str) -> StrawberryField:
    operation = read.operation
    result = types.of(operation.result, operation.name, is_input=False)
    slots = types.slots(operation.arguments, operation.name)
    if not isinstance(read, Stream):
        return make_field(name, nullable(result), description, slots, resolve=read)
    if not {"cursor", "wait"} <= {slot.name for slot in slots}:
        raise GenerationError(f"To stream {operation.name}, give it `cursor` and `wait`.")
    slots = [slot for slot in slots if slot.name != "wait"]
    return make_field(name, result, description, slots, resolve=read)


def _call(types: Types, *, writes: bool) -> StrawberryField:
    json = types.of(Json, "call", is_input=True)
    return make_field(
        "call",
        nullable(json),
        f"Run a packet that {'writes' if writes else 'reads'}. "
        "The value is its result envelope, whether it succeeded or not.",
        [Slot("packet", json, "A full packet, with its own proof.")],
        resolve=Call(writes),
    )


def _bind_slots(slots: Slots) -> None:
    for slot in slots.values():
        definition = slot.extensions[_DEFINITION]
        slot.out_name = definition.python_name
        slot.extensions[TAKES_NULL] = definition.metadata[TAKES_NULL]
        if (default := definition.metadata["default"]) is not None:
            slot.default = GraphQLDefaultInput(value=spell_value(default, slot.type))


class _AsDeclared:
    """Stands in for an enum's Python class: values stay the strings that their Literal lists."""

    def __new__(cls, value: Any) -> Any:
        return value


def _bind(schema: GraphQLSchema) -> None:
    """Values reach the Executor in wire form, without becoming strawberry's objects first."""
    for type_ in schema.type_map.values():
        if isinstance(type_, CustomGraphQLEnumType):
            type_.wrapped_cls = _AsDeclared  # type: ignore[assignment]
        elif isinstance(type_, GraphQLInputObjectType):
            _bind_slots(type_.fields)
            type_.is_one_of = type_.name == ONE_OF  # strawberry never tells graphql-core
            type_.out_type = LeaveOutDefaults(type_.fields)  # type: ignore[method-assign,assignment]
        elif isinstance(type_, GraphQLObjectType) and _DEFINITION in type_.extensions:
            for field in type_.fields.values():
                _bind_slots(field.args)
                field.resolve = field.extensions[_DEFINITION].metadata["resolve"]


def build_schemas(
    operations: Sequence[AnyOperation], links: Iterable[AnyLink], streams: Iterable[Stream] = ()
) -> Schemas:
    types = Types(link for link in links if not link.operation.local_only)
    service = "This server's URL, which a packet names as its `target_service`."
    queries = [make_field("target_service", str, service, resolve=TargetService())]
    queries.append(_call(types, writes=False))
    mutations = [_call(types, writes=True)]
    for operation in operations:
        if operation is ATOMIC:
            mutations.append(batch_field(types, operations))
        elif operation.writes:
            mutations.append(plain_write_field(types, operation))
        else:
            queries.append(_read(types, Read(operation), operation.name, operation.description))
    subscriptions = [_read(types, stream, stream.name, stream.description) for stream in streams]

    def root(name: str, description: str, fields: list[StrawberryField]) -> Any:
        return types.object(name, "a root type", description, lambda: fields) if fields else None

    # strawberry replaces graphql-core's `isOneOf` with one that fails on list and non-null types.
    type_fields = introspection_types["__Type"].fields  # type: ignore[attr-defined]
    is_one_of = type_fields["isOneOf"]
    merged = strawberry.Schema(
        root("Query", "Reads. None changes anything.", queries),
        root("Mutation", "Writes. Each commits by itself, in the order given.", mutations),
        root("Subscription", "Streams, over a WebSocket to /-/graphql/all.", subscriptions),
        config=StrawberryConfig(scalar_map=types.scalars),
    )._schema
    type_fields["isOneOf"] = is_one_of
    _bind(merged)
    assert merged.query_type
    # GraphQL demands a Query with a field, even on the route that takes only mutations.
    least = GraphQLObjectType("Query", {"targetService": merged.query_type.fields["targetService"]})
    return Schemas(
        merged,
        GraphQLSchema(merged.query_type, directives=merged.directives),
        GraphQLSchema(least, merged.mutation_type, directives=merged.directives),
    )


@cache
def default_schemas() -> Schemas:
    return build_schemas(REGISTRY.catalogue(), REGISTRY.links(), STREAMS)
