"""MCP tool definitions, as `tools/list` gives them."""

from typing import Any

from restante.schema.core.packet import Packet
from restante.schema.core.registry import AgentTool, AnyOperation
from restante.schema.generate.json_schema import (
    Envelope,
    Schema,
    input_schema,
    output_schema,
    schema_of,
    with_properties,
)

Tool = dict[str, Any]

# The agent tool that offers to go on where a result was cut short.
READER = "read"

_LEAN_KEYWORDS = ("type", "description", "enum", "const", "required", "default", "maximum")
_REQUEST_ID = {
    "type": "string",
    "description": "Fresh and random per intent; same to retry.",
}
WINDOW: dict[str, Schema] = {
    "offset": {"type": "integer", "description": "As a cut result says."},
    "field": {"type": "string", "description": "As a cut result says."},
}


def lean(schema: Schema) -> Schema:
    """What a model needs of a schema. Errors tell it of a bound if it ever meets one."""
    kept = {key: schema[key] for key in _LEAN_KEYWORDS if schema.get(key) is not None}
    if isinstance(kept.get("type"), list):  # some hosts take one type only
        kept["type"] = kept["type"][0]
    if "enum" in kept:
        kept["enum"] = [value for value in kept["enum"] if value is not None]
    if not kept.get("default"):
        kept.pop("default", None)
    if "properties" in schema:
        kept["properties"] = {name: lean(value) for name, value in schema["properties"].items()}
    if kept.get("type") == "array":
        kept["items"] = lean(schema.get("items", {}))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        kept["anyOf"] = [lean(option) for option in options if option.get("type") != "null"]
    return kept


def _tool(name: str, description: str, arguments: Schema, output: Schema, *, writes: bool) -> Tool:
    return {
        "name": name,
        "description": description,
        "inputSchema": arguments,
        "outputSchema": output,
        "annotations": {"readOnlyHint": not writes},
    }


def _envelope(operation: AnyOperation) -> Schema:
    details = {"type": "object", "description": "The details of a failure."}
    return with_properties(schema_of(Envelope), data={"anyOf": [output_schema(operation), details]})


def operation_tool(operation: AnyOperation, name: str, arguments: Schema) -> Tool:
    output = _envelope(operation)
    return _tool(name, operation.description, arguments, output, writes=operation.writes)


def packet_tool(operation: AnyOperation) -> Tool:
    packet = with_properties(
        schema_of(Packet),
        operation={"type": "string", "const": operation.name},
        contract_version={"type": "integer", "const": operation.version},
        arguments=input_schema(operation),
    )
    arguments = {
        "type": "object",
        "properties": {"packet": packet},
        "required": ["packet"],
        "additionalProperties": False,
    }
    return operation_tool(operation, operation.versioned_name, arguments)


def needs_request_id(operation: AnyOperation) -> bool:
    """Whether a repeat under another id would publish twice."""
    return operation.writes and not (operation.agent_tool and operation.agent_tool.repeatable)


def _agent_tool(
    name: str, description: str, properties: Schema, required: list[str], *, writes: bool
) -> Tool:
    arguments: Schema = {"type": "object", "properties": properties}
    if required:
        arguments["required"] = required
    tool = _tool(name, description, arguments, {"type": "object"}, writes=writes)
    if writes:  # which is what the protocol assumes
        del tool["annotations"]
    return tool


def _without_repeats(item: Schema, outer: Schema, omit: tuple[str, ...]) -> None:
    """A list whose items take the tool's own arguments need not describe them again."""
    for name, inner in list(item.get("properties", {}).items()):
        if inner == outer.get(name):
            del inner["description"]
            if name in omit:
                del item["properties"][name]


def agent_tool(operation: AnyOperation, tool: AgentTool) -> Tool:
    schema = lean(input_schema(operation))
    properties = {k: v for k, v in schema["properties"].items() if k not in tool.omit}
    for value in properties.values():
        _without_repeats(value.get("items", {}), schema["properties"], tool.omit)
    for name in properties.keys() & tool.defaults.keys():
        properties[name] |= {"default": tool.defaults[name]}
    required = [name for name in schema.get("required", ()) if name not in tool.defaults]
    if needs_request_id(operation):
        properties["request_id"] = _REQUEST_ID
        required.append("request_id")
    if tool.name == READER:
        properties = properties | {k: v for k, v in WINDOW.items() if k not in properties}
    return _agent_tool(tool.name, tool.description, properties, required, writes=operation.writes)


DESCRIBE = _agent_tool(
    "describe",
    "When no other tool fits: list the operations for `call`, or get one's schema.",
    {"operation": {"type": "string", "description": "An operation or a purpose."}},
    [],
    writes=False,
)
CALL = _agent_tool(
    "call",
    "Run an operation that `describe` lists. Writes need request_id.",
    {
        "operation": {"type": "string", "description": "Such as message.thread."},
        "arguments": {"type": "object", "additionalProperties": True},
        "request_id": _REQUEST_ID,
        **WINDOW,
    },
    ["operation"],
    writes=True,
)
