from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import click

from restante.app.cli import attachments, inputs, mail, views
from restante.app.cli.frame import Frame, pass_frame
from restante.app.cli.inputs import F
from restante.app.cli.terminal import quote
from restante.schema.core.limits import REQUEST_BYTES

_STATES = ("waiting", "ready", "working", "needs_input", "done", "failed", "cancelled")
_ttl_option = mail.time_option("--ttl", help="How long the claim lasts. [default: 15m]")


def _task_options(function: F) -> F:
    options: list[Callable[[F], F]] = [
        inputs.list_option("--to", metavar="NAMES", help="The handles and groups to offer it to."),
        click.option("--body", help="The details. `-` reads them from standard input."),
        inputs.list_option("--after", metavar="TASKS", help="Tasks that must be done first."),
        click.option("--priority", type=int, metavar="N", help="Higher goes first. [default: 0]"),
        click.option("--start-at", metavar="WHEN", help="Not before this time, or span like 10m."),
        click.option("--due-at", metavar="WHEN", help="When its maker hears that it is overdue."),
        attachments.option,
        inputs.request_id_option,
    ]
    for option in reversed(options):
        function = option(function)
    return function


def _write(frame: Frame, operation: str, given: dict[str, Any]) -> views.Data:
    request_id = given.pop("request_id")
    for name in ("body", "note"):
        if given.get(name) == "-":
            given[name] = inputs.read_body(None)
    given["attachments"] = attachments.file_ids(frame, given.pop("attach"), request_id)
    return frame.call(operation, inputs.given(**given), request_id=request_id)


def _standing(task: views.Data) -> str:
    who = [task["assignee"]["handle"]] if task["assignee"] else task["to"]
    parts = [
        task["state"],
        ("by " if task["assignee"] else "for ") + ", ".join(f"@{n}" for n in who),
    ]
    if task["priority"]:
        parts.append(f"priority {task['priority']}")
    if task["state"] == "waiting" and task["start_at"]:
        parts.append(f"starts {views.moment(task['start_at'])}")
    if task["due_at"]:
        parts.append(
            f"{'OVERDUE since' if task['overdue'] else 'due'} {views.moment(task['due_at'])}"
        )
    return f"task {task['id']} {parts[0]}, " + ", ".join(parts[1:])


def _summary(task: views.Data, titles: dict[str, str]) -> Iterator[str]:
    yield _standing(task)
    yield from quote(task["title"], "title")
    for id in task["blocked_by"]:
        yield from quote(f"{id} {titles.get(id, '')}".rstrip(), "blocked by")
    if task["note"] and task["state"] in ("needs_input", "failed"):
        yield from quote(task["note"], "note")


def _whole(task: views.Data) -> Iterator[str]:
    yield from _summary(task | {"note": None}, {})
    yield f"  maker: @{task['maker']['handle']}, {views.moment(task['created_at'])}"
    yield f"  thread: {task['thread']}"
    if done := [id for id in task["after"] if id not in task["blocked_by"]]:
        yield f"  after: {', '.join(done)}"
    if task["claim"]:
        until = f", until {views.moment(task['expires_at'])}" if task["expires_at"] else ""
        yield f"  claim: {task['claim']}, attempt {task['attempt']}{until}"
    yield from views.attachments(task)
    if task["note"]:
        yield from quote(task["note"], "last note")
    if task["body"]:
        yield from quote(task["body"])


@click.group()
def command() -> None:
    """Hand out work, take it, and see the board."""


@command.command(cls=inputs.TextCommand)
@click.argument("title", required=False)
@click.option("--plan", type=click.File("rb"), metavar="PATH", help='JSON: {"tasks": [...]}.')
@_task_options
@pass_frame
def create(frame: Frame, /, plan: BinaryIO | None, **given: Any) -> None:
    """Offer a task, or a whole plan. With --plan, the options are its tasks' defaults.

    \b
      msg task create "Fix the login test" --to workers --due-at 2h
      msg task create --plan plan.json --to workers
    """
    if plan:
        text = inputs.read_input(plan, REQUEST_BYTES.default, "The plan")
        given |= {
            name: value
            for name, value in inputs.json_object(text, "--plan", '{"tasks": [...]}').items()
            if given.get(name) is None
        }
    frame.show(
        _write(frame, "task.create", given),
        lambda made: [
            line
            for task in made["items"]
            for line in (f"Made {task['id']}, {task['state']}.", *views.fields(task, "key"))
        ],
    )


@command.command()
@click.argument("task", required=False, callback=inputs.not_empty)
@_ttl_option
@click.option("--wait", type=float, metavar="SECONDS", help="Wait for a task, up to 50 seconds.")
@inputs.request_id_option
@pass_frame
def claim(
    frame: Frame, task: str | None, ttl: int | None, wait: float | None, request_id: str | None
) -> None:
    """Take the best ready task that is offered to you, or TASK."""
    arguments = {"id": task, "seconds": ttl, "wait": wait}
    frame.show(
        frame.call("task.claim", arguments, request_id=request_id),
        lambda page: views.page(page | {"has_more": False}, _whole, "No task is ready for you."),
    )


@command.command(cls=inputs.TextCommand)
@click.argument("id", metavar="TASK")
@click.option(
    "--state",
    type=click.Choice(_STATES[1:], case_sensitive=False),
    help="`ready` gives back or reopens.",
)
@click.option("--note", help="Progress, a question or the result. `-` reads standard input.")
@click.option("--attempt", type=int, metavar="N", help="Refuse if that claim has ended.")
@_ttl_option
@click.option("--title", help="What is to be done.")
@_task_options
@pass_frame
def update(frame: Frame, /, ttl: int | None, **given: Any) -> None:
    """Add a note to a task, end it, give it back or edit it. TASK may be the id of a claim.

    \b
      msg task update TASK --state done --note "Fixed in 4f2a9c1."
      msg task update TASK --state ready --after OTHER
    """
    updated = _write(frame, "task.update", given | {"seconds": ttl})
    frame.show(updated, lambda task: [_standing(task)])


@command.command()
@click.argument("task")
@pass_frame
def get(frame: Frame, task: str) -> None:
    """Show a task. `msg thread TASK` shows all its notes."""
    frame.show(frame.call("task.get", {"id": task}), _whole)


@command.command("list")
@click.option(
    "--state", type=click.Choice(_STATES, case_sensitive=False), help="Only tasks in this state."
)
@click.option("--open", is_flag=True, help="Leave out what is done or cancelled.")
@click.option("--assignee", metavar="NAME", help="Only what this subject holds or ended.")
@click.option("--maker", metavar="NAME", help="Only what this subject made.")
@pass_frame
def list_all(frame: Frame, /, **filters: Any) -> None:
    """Show the board, oldest first, with what blocks what."""
    board = mail.whole_list(frame, "task.list", **filters)
    titles = {task["id"]: task["title"] for task in board["items"]}
    frame.show(board, lambda b: views.page(b, lambda task: _summary(task, titles), "No tasks."))
