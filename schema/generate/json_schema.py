"""JSON Schemas (2020-12) of operations. Each stands alone, without `$ref`.

The functions cache what they return: copy a schema before you change it.
"""

from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from restante.schema.codec import canonical_json, digest
from restante.schema.core.models import Id, Ref, Signature, Timestamp, doc, record
from restante.schema.core.registry import REGISTRY, AnyOperation

Schema = dict[str, Any]


class Untitled(GenerateJsonSchema):
    """Leaves out the titles that only repeat field names, and keeps the declared order."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value


@record
class Failure:
    """Why a request was refused or failed."""

    code: str = doc("A stable code in lower case.")
    retryable: bool = doc("Whether sending it again, with the same request id, may succeed.")
    message: str = doc("The cause and the remedy.")
    field_path: str | None = doc("The field at fault.", default=None)
    retry_after_seconds: float | None = doc("How long to wait before a retry.", default=None)


@record
class Envelope:
    """What surrounds every result. A failure before the request id was read has only `error`."""

    request_id: str | None = doc("The request's id.", default=None)
    operation: str | None = doc("The operation.", default=None)
    status: Literal["ok", "accepted", "error", "uncertain"] | None = doc(
        "`accepted` means that the work goes on outside the request.", default=None
    )
    actor: Id | None = doc("Who made the request.", default=None)
    subject: Id | None = doc("On whose behalf.", default=None)
    resources: list[Ref] | None = doc("The resources that it concerned.", default=None)
    output: Ref | None = doc("The resource that it produced.", default=None)
    committed_at: Timestamp | None = doc("When a write committed.", default=None)
    receipt: Signature | None = doc("The server's signature over a write's result.", default=None)
    replayed: bool | None = doc("True if this request committed earlier.", default=None)
    data: dict[str, Any] | None = doc("The result, or the details of a failure.", default=None)
    error: Failure | None = doc("Present if the request failed.", default=None)


def _inlined(node: Any, definitions: Schema, within: tuple[str, ...] = ()) -> Any:
    if not isinstance(node, dict):
        return node
    node = dict(node)
    if reference := node.pop("$ref", None):
        name = reference.rpartition("/")[2]
        # A type that contains itself cannot be written out, so its repeat is left open.
        target = {"type": "object"} if name in within else definitions[name]
        return _inlined(target | node, definitions, (*within, name))
    node.pop("title", None)
    for key in node.keys() & {"items", "additionalProperties"}:
        node[key] = _inlined(node[key], definitions, within)
    for key in node.keys() & {"anyOf", "oneOf", "prefixItems"}:
        node[key] = [_inlined(option, definitions, within) for option in node[key]]
    if "properties" in node:
        node["properties"] = {
            name: _inlined(value, definitions, within) for name, value in node["properties"].items()
        }
    node.pop("discriminator", None)  # its mapping points at the definitions
    match node.get("anyOf"):
        case [{"type": str(kind)} as only, {"type": "null"}] if "const" not in only:
            del node["anyOf"]
            node = only | node | {"type": [kind, "null"]}
            if "enum" in node:
                node["enum"] = [*node["enum"], None]
    return node


@cache
def schema_of(model: type, mode: JsonSchemaMode = "validation") -> Schema:
    schema = TypeAdapter(model).json_schema(mode=mode, schema_generator=Untitled)
    definitions = schema.pop("$defs", {})
    inlined: Schema = _inlined(schema, definitions)
    return inlined


def input_schema(operation: AnyOperation) -> Schema:
    model: type = operation.arguments
    return schema_of(model)


def output_schema(operation: AnyOperation) -> Schema:
    """The schema of a successful result's `data`."""
    model: type = operation.result
    return schema_of(model, "serialization")


def with_properties(schema: Schema, **properties: Schema) -> Schema:
    return schema | {"properties": schema["properties"] | properties}


def describe(operation: AnyOperation) -> dict[str, Any]:
    """An operation's row in a catalogue."""
    schema_id = f"schema:{operation.name}:{operation.version}"
    return {
        "name": operation.name,
        "version": operation.version,
        "effect": operation.effect,
        "description": operation.description,
        "permission": operation.permission,
        "entries": ["local"] if operation.local_only else ["network"],
        "require_signature": False,
        "enabled": True,
        "anonymous_only": False,
        "input_schema": {"id": schema_id},
        "output_schema": {"id": f"{schema_id}:result"},
        "requires_rules": [],
    }


@cache
def contract() -> dict[str, Any]:
    """Every version of every network operation, with its schemas."""
    operations = [
        describe(operation) | {"input": input_schema(operation), "output": output_schema(operation)}
        for operation in REGISTRY.network_operations()
    ]
    return {"version": 1, "entry": "network", "operations": operations}


@cache
def contract_digest() -> str:
    return digest(canonical_json(contract()))
