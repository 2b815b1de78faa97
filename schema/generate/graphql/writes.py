"""The parts of a mutation field."""

import dataclasses
from typing import Any

from pydantic import Field
from strawberry.types.field import StrawberryField

from restante.schema.core.models import Arguments, Id, Long
from restante.schema.core.registry import AnyOperation
from restante.schema.generate.graphql.fields import Commit, Write
from restante.schema.generate.graphql.names import GenerationError, pascal
from restante.schema.generate.graphql.types import Slot, Types, make_field, nullable


class ExpectedGeneration(Arguments):
    """The generation that a resource must still have."""

    id: Id = Field(description="The resource.")
    generation: Long = Field(description="Its generation when the caller read it.")


def payload_type(types: Types, operation: AnyOperation) -> Any:
    if not dataclasses.is_dataclass(operation.result):
        raise GenerationError(f"{operation.name} must return a record.")
    return types.object(
        f"{pascal(operation.name)}Payload",
        f"the result of {operation.name}",
        f"The result of `{operation.name}`, and the proof that it committed.",
        lambda: types.fields(operation.result) + types.fields(Commit),
    )


def request_slots(types: Types, *content: Slot) -> list[Slot]:
    """What every write takes, around its content."""
    expected = types.of(list[ExpectedGeneration] | None, "expected_generations", is_input=True)
    return [
        Slot("request_id", str, "Fresh and random for each intent; the same for a retry."),
        *content,
        Slot("expected_generations", expected, "Write only if these still hold."),
    ]


def write_field(types: Types, write: Write, given: Any, payload: Any) -> StrawberryField:
    """`given` is the type of `input`, or None if the operation takes no arguments."""
    content = [Slot("input", given, "The arguments.")] if given else []
    name, description = write.operation.name, write.operation.description
    slots = request_slots(types, *content)
    return make_field(name, nullable(payload), description, slots, resolve=write)


def plain_write_field(types: Types, operation: AnyOperation) -> StrawberryField:
    payload, given = payload_type(types, operation), None
    if declared := operation.arguments.model_fields.values():
        given = types.input(operation.arguments, pascal(operation.name))
        given = given if any(field.is_required() for field in declared) else nullable(given)
    return write_field(types, Write(operation), given, payload)
