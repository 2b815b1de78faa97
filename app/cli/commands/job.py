import json
import time
from collections.abc import Iterator
from typing import Any

import click

from restante.app.cli import exits, inputs, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.terminal import quote
from restante.schema.core.backoff import Backoff

_POLLING = Backoff(first=0.02, longest=2, growth=1.5)

wait_option = click.option(
    "--wait", is_flag=True, help="Wait for the job to end, and exit with 1 unless it succeeded."
)


def _job(data: views.Data) -> Iterator[str]:
    yield f"{data['id']} {data['state']}: {data['tool']}, {views.moment(data['created_at'])}"
    if data["error"]:
        yield from quote(data["error"], "error")
    if data.get("result") is not None:
        yield from quote(json.dumps(data["result"], ensure_ascii=False, indent=2))


def show_job(frame: Frame, id: str, wait: bool) -> None:
    job, polls = frame.call("job.get", {"id": id}), 1
    while wait and not job["finished_at"]:
        time.sleep(_POLLING.seconds(polls))
        job, polls = frame.call("job.get", {"id": id}), polls + 1
    frame.show(job, _job)
    if wait and job["state"] != "succeeded":
        raise click.exceptions.Exit(exits.FAILED)


@click.group()
def command() -> None:
    """See what became of your calls to tools."""


@command.command()
@click.argument("id")
@wait_option
@pass_frame
def get(frame: Frame, id: str, wait: bool) -> None:
    """Show a job's state and result."""
    show_job(frame, id, wait)


@command.command("list")
@inputs.page_options
@pass_frame
def list_all(frame: Frame, /, **arguments: Any) -> None:
    """List your jobs, newest first."""
    frame.show(frame.call("job.list", arguments), lambda page: views.page(page, _job, "No jobs."))
