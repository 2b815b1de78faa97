import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from restante.app.cli import inputs
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import table

if TYPE_CHECKING:
    from restante.schema.core.registry import AnyOperation

LOCAL = True
Schema = dict[str, Any]


def _describe(operation: "AnyOperation") -> Schema:
    return {
        "name": operation.name,
        "version": operation.version,
        "effect": operation.effect,
        "description": operation.description,
        "input": operation.arguments.model_json_schema(),
        "output": operation.result_adapter.json_schema(),
    }


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(_type(choice) for choice in choices if choice.get("type") != "null")
    if "enum" in schema or "const" in schema:
        return "|".join(map(str, schema.get("enum") or [schema["const"]]))
    return f"[{_type(schema['items'])}]" if "items" in schema else str(schema.get("type", "any"))


def _fields(title: str, schema: Schema) -> Iterator[str]:
    rows = [
        (
            f"  {name}{'' if name in schema.get('required', ()) else '?'}",
            _type(field),
            field.get("description", "")
            + (
                "" if field.get("default") is None else f" Default: {json.dumps(field['default'])}."
            ),
        )
        for name, field in schema.get("properties", {}).items()
    ]
    yield from (
        "",
        f"{title}:",
        *(table(rows) or [f"  {_type(schema)}" if "$ref" in schema else "  none"]),
    )
    for name, part in schema.get("$defs", {}).items():
        yield from _fields(name, part)


def _lines(operation: Schema) -> Iterator[str]:
    yield f"{operation['name']} (version {operation['version']}, {operation['effect']})"
    yield operation["description"]
    yield from _fields("Arguments", operation["input"])
    yield from _fields("Result", operation["output"])


@click.command()
@click.argument("operation", required=False, shell_complete=inputs.operation_names)
@pass_frame
def command(frame: Frame, operation: str | None) -> None:
    """Show an operation's arguments and result.

    With --json they are JSON Schemas. Without OPERATION it prints those of every operation.
    """
    from restante.schema.core.registry import REGISTRY

    if operation is None:
        frame.show({"operations": [_describe(listed) for listed in REGISTRY.catalogue()]})
    else:
        frame.show(_describe(REGISTRY.find_versioned(operation)), _lines)
