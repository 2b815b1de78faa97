import json
from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli import inputs, views
from restante.app.cli.commands.job import show_job, wait_option
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import quote
from restante.schema.core.limits import REQUEST_BYTES


def summary(tool: views.Data) -> Iterator[str]:
    repeat = "idempotent" if tool["idempotent"] else "not idempotent"
    yield f"{tool['name']} ({repeat}, {tool['timeout_seconds']} s to answer)"
    if tool["description"]:
        yield from quote(tool["description"])


@click.group()
def command() -> None:
    """Find and run the tools that you were granted."""


@command.command("list")
@inputs.page_options
@pass_frame
def list_all(frame: Frame, /, **arguments: Any) -> None:
    """List the tools that you may run."""
    page = frame.call("tool.list", arguments)
    frame.show(page, lambda page: views.page(page, summary, "You were granted no tools."))


@command.command()
@click.argument("name")
@pass_frame
def show(frame: Frame, name: str) -> None:
    """Show a tool with the schema of its arguments."""
    tool = frame.call("tool.get", {"id": name})
    schema = json.dumps(tool["input_schema"], ensure_ascii=False, indent=2)
    frame.show(tool, lambda tool: [*summary(tool), *schema.split("\n")])


@command.command()
@click.argument("name")
@click.argument("arguments", metavar="[JSON]", default="{}")
@wait_option
@inputs.request_id_option
@pass_frame
def run(frame: Frame, name: str, arguments: str, wait: bool, request_id: str | None) -> None:
    """Queue a call. JSON holds its arguments; `-` reads them from standard input."""
    text = inputs.read_input(None, REQUEST_BYTES.default, "JSON") if arguments == "-" else arguments
    call = {"id": name, "arguments": inputs.json_object(text, "The arguments")}
    job = frame.call("tool.run", call, request_id=request_id)
    if wait:
        show_job(frame, job["job_id"], wait)
    else:
        frame.show(job, lambda job: [job["job_id"]])
