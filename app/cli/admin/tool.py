from collections.abc import Iterator
from typing import Any, BinaryIO

import click

from restante.app.cli import inputs, views
from restante.app.cli.commands.tool import summary
from restante.app.cli.frame import Frame, pass_frame
from restante.schema.core.limits import REQUEST_BYTES


def _call(frame: Frame, operation: str, /, **arguments: Any) -> views.Data:
    from restante.app.cli.storage import admin_call

    return admin_call(frame, operation, **arguments)


def _added(tool: views.Data) -> Iterator[str]:
    yield from summary(tool)
    if tool["secret"]:
        yield f"  secret, shown only this once: {tool['secret']}"


def _registered(tool: views.Data) -> Iterator[str]:
    yield from summary(tool)
    yield f"  at {tool['url']}"
    yield f"  granted to {', '.join(tool['grantees']) or 'nobody'}"


@click.group()
def command() -> None:
    """Register tools, and say who may run them."""


@command.command()
@click.argument("name")
@click.argument("url")
@click.option(
    "--schema", type=click.File("rb"), required=True, help="The JSON Schema of its arguments."
)
@click.option("--description", help="What it does.")
@click.option("--idempotent", is_flag=True, help="It honours Idempotency-Key, so retry it.")
@click.option(
    "--timeout", "timeout_seconds", type=int, metavar="SECONDS", help="To answer. [default: 30]"
)
@click.option("--replace", is_flag=True, help="Replace a tool of this name, keeping its grants.")
@click.option("--new-secret", is_flag=True, help="With --replace: replace its secret too.")
@pass_frame
def add(frame: Frame, /, schema: BinaryIO, **arguments: Any) -> None:
    """Register a tool. Nobody may run it until it is granted."""
    text = inputs.read_input(schema, REQUEST_BYTES.default, "The schema")
    arguments["input_schema"] = inputs.json_object(text, "The schema")
    frame.show(_call(frame, "root.tool_add", **arguments), _added)


@command.command("list")
@inputs.page_options
@pass_frame
def list_all(frame: Frame, /, **arguments: Any) -> None:
    """List all tools with their endpoints and grants."""
    page = _call(frame, "root.tool_list", **arguments)
    frame.show(page, lambda page: views.page(page, _registered, "No tools."))


@command.command()
@click.argument("name")
@click.argument("to")
@inputs.space_option
@click.option("--take-back", is_flag=True, help="Remove the grant instead.")
@pass_frame
def grant(frame: Frame, /, take_back: bool, **arguments: Any) -> None:
    """Let a subject run a tool. TO is a handle, or '*' for the whole space."""
    verb = "no longer has a grant for" if take_back else "may run"
    frame.show(
        _call(frame, "root.tool_grant", granted=not take_back, **arguments),
        lambda grant: [f"{grant['grantee']} {verb} {grant['name']}."],
    )


@command.command()
@click.argument("name")
@pass_frame
def remove(frame: Frame, name: str) -> None:
    """Remove a tool and its grants. Its waiting jobs end without a call."""
    frame.show(_call(frame, "root.tool_remove", name=name), lambda _: [f"Removed {name}."])
