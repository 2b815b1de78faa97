"""The reference pages, in Markdown."""

import json
from collections.abc import Iterable, Iterator, Sequence

from restante.schema.core.errors import CODES
from restante.schema.core.limits import LIMITS
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.generate.json_schema import (
    Envelope,
    Schema,
    input_schema,
    output_schema,
    schema_of,
)

_NOTE = "<!-- `make generate` writes this page from the declarations in schema/. -->"
_CALLERS = {
    "anyone": "anyone",
    "member": "members",
    "owner": "the space's owners",
    "root": "`msg admin` only",
}
_BOUNDS = (
    ("minimum", "maximum", ""),
    ("minLength", "maxLength", " characters"),
    ("minItems", "maxItems", " entries"),
)


def _page(title: str, *blocks: str) -> str:
    return "\n\n".join([_NOTE, f"# {title}", *blocks]) + "\n"


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([cell.replace("|", r"\|").replace("\n", " ") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def fields(schema: Schema, prefix: str = "") -> Iterator[tuple[str, Schema, bool]]:
    """Each field at any depth: its path, its schema and whether it is required."""
    for name, field in schema.get("properties", {}).items():
        yield prefix + name, field, name in schema.get("required", ())
        for option in field.get("anyOf", [field]):
            yield from fields(option, f"{prefix}{name}.")
            yield from fields(option.get("items", {}), f"{prefix}{name}[].")


def _type(schema: Schema) -> str:
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(_type(option) for option in options if option.get("type") != "null")
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return ", ".join(f"`{value}`" for value in values if value is not None)
    kind = schema.get("type", "any")
    kind = kind[0] if isinstance(kind, list) else kind
    return f"list of {_type(schema.get('items', {}))}" if kind == "array" else str(kind)


def _bounds(schema: Schema) -> Iterator[str]:
    for low, high, unit in _BOUNDS:
        if high in schema:
            start = f"{schema[low]:,} to" if low in schema else "up to"
            yield f"{start} {schema[high]:,}{unit}"
    if "pattern" in schema:
        yield f"matching `{schema['pattern']}`"


def _arguments(schema: Schema) -> str:
    rows = []
    for path, field, required in fields(schema):
        default = "" if field.get("default") is None else f"`{json.dumps(field['default'])}`"
        kind = ", ".join([_type(field), *_bounds(field)])
        meaning = field.get("description", "")
        rows.append([f"`{path}`", kind, "required" if required else default, meaning])
    return (
        markdown_table(["Argument", "Type", "Default", "Meaning"], rows)
        if rows
        else "No arguments."
    )


def _results(schema: Schema, heading: str, *, nulls: bool = True) -> str:
    rows = []
    for path, field, _ in fields(schema):
        nullable = nulls and "null" in field.get("type", ())
        kind = _type(field) + (" or null" if nullable else "")
        rows.append([f"`{path}`", kind, field.get("description", "")])
    return (
        markdown_table([heading, "Type", "Meaning"], rows) if rows else "The result has no fields."
    )


def _section(operation: AnyOperation) -> str:
    facts = [f"Effect: `{operation.effect}`.", f"Callers: {_CALLERS[operation.permission]}."]
    if operation.agent_tool:
        facts.append(f"Agent tool: `{operation.agent_tool.name}`.")
    if operation.carries_secret:
        facts.append("It carries a secret.")
    blocks = [
        f"## {operation.versioned_name}",
        operation.description,
        " ".join(facts),
        _arguments(input_schema(operation)),
        _results(output_schema(operation), "Result"),
    ]
    return "\n\n".join(blocks)


def _index(operations: list[AnyOperation]) -> str:
    rows = []
    for operation in operations:
        name = operation.versioned_name
        anchor = name.replace(".", "").replace("@", "")
        link = f"[`{name}`]({operation.namespace}.md#{anchor})"
        rows.append([link, operation.effect, operation.description.split(". ")[0].rstrip(".")])
    return _page(
        "Reference",
        "Every transport runs these operations. "
        "See also the [error codes](errors.md), the [limits](limits.md) and the "
        "[database's tables](tables.md).",
        markdown_table(["Operation", "Effect", "What it does"], rows),
        "## The result envelope",
        "An operation's result is the `data` of this object. Fields without a value are left out.",
        _results(schema_of(Envelope), "Field", nulls=False),
        "## For programs",
        markdown_table(
            ["`GET`", "Gives"],
            [
                ["`/-/schema`", "Each network operation with its input and output JSON Schema"],
                ["`/-/openapi.json`", "OpenAPI 3.1 for `POST /-/p/<operation>`"],
                ["`/_transports`", "The entries, and the `target_service` that packets must name"],
                ["`/_capabilities`", "Version, namespaces, limits in force and the receipt key"],
            ],
        ),
    )


def _errors() -> str:
    rows = (
        [f"`{name}`", str(code.http_status), "yes" if code.retryable else "", code.meaning]
        for name, code in sorted(CODES.items())
    )
    return _page(
        "Error codes",
        "Codes are stable. GraphQL gives them in upper case, in `extensions.code`.",
        markdown_table(["Code", "HTTP", "Retryable", "Meaning"], rows),
    )


def _limits() -> str:
    rows = ([f"`{name}`", f"{it.default:,}", it.help] for name, it in sorted(LIMITS.items()))
    return _page(
        "Limits",
        "`GET /_capabilities` gives the values in force on a server.",
        markdown_table(["Limit", "Default", "What it bounds"], rows),
    )


def pages() -> dict[str, str]:
    """By file name."""
    operations = REGISTRY.operations()
    found = {"README.md": _index(operations), "errors.md": _errors(), "limits.md": _limits()}
    for namespace in sorted({operation.namespace for operation in operations}):
        sections = (_section(op) for op in operations if op.namespace == namespace)
        found[f"{namespace}.md"] = _page(f"`{namespace}` operations", *sections)
    return found
