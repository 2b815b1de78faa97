"""Changing a task: who may ask for what, and what it then becomes."""

from datetime import timedelta

from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.claims import is_claim_id
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.attachments import passed_files
from restante.resolvers.members.groups import addressees
from restante.resolvers.tasks.changes import catch_up, change
from restante.resolvers.tasks.dependencies import add_dependents, manages, set_dependencies
from restante.resolvers.tasks.lookups import (
    current,
    load_together,
    named_tasks,
    task_id,
    task_rows,
    texts,
)
from restante.resolvers.tasks.records import task_records
from restante.resolvers.tasks.states import ENDED, HELD, OFFERED, claim_of, offered
from restante.resolvers.tasks.thread import set_team, write_text
from restante.schema.core import errors
from restante.schema.core.times import resolve_moment
from restante.schema.operations.mail.claims import CLAIM_LAPSED
from restante.schema.operations.tasks.task import (
    INVALID_TRANSITION,
    UPDATE,
    Task,
    TaskFields,
    UpdateArguments,
)
from restante.storage.postgres.rows import TaskRow

_REPORTS = ("done", "failed", "needs_input")
_HOLDER_STATES = (*_REPORTS, "working", "ready")
# For each state that a maker or an owner may ask for: the states that it may follow.
_MANAGER_STATES = {
    "done": ("ready", "failed"),
    "failed": OFFERED,
    "needs_input": (),
    "working": ("needs_input",),
    "ready": (*OFFERED, *HELD, "failed", "cancelled"),
    "cancelled": (*OFFERED, *HELD, "failed", "cancelled"),
}
# Who may take a task, and when. A holder may change these as it gives the task back.
_OFFER_FIELDS = {"to", "after", "start_at"}


def _not_held(task: TaskRow) -> errors.RestanteError:
    if not task.attempt:
        return errors.PERMISSION_DENIED("Claim the task first, with task.claim.", field="id")
    return CLAIM_LAPSED(
        f"You do not hold this task. It is {task.state}, after attempt {task.attempt}. "
        "Stop work on it, and claim again. To add to its thread, reply to it with message.send.",
        field="id",
    )


def _holds(unit: Unit, task: TaskRow, name: str, attempt: int | None) -> bool:
    return (
        task.state in HELD
        and task.assignee == unit.caller.subject
        and attempt in (None, task.attempt)
        and not claim_of(task).fences_out(name)
    )


async def held_task(unit: Unit, name: str, field: str) -> TaskRow:
    """The task that an argument names, if the caller holds it."""
    [task] = await named_tasks(unit, [name], field)
    if not _holds(unit, task := await catch_up(unit, task), _fence(name), None):
        error = _not_held(task)
        error.field_path = field
        raise error
    return task


def _fence(name: str) -> str:
    """A path has a dot too, but names no claim."""
    return "" if "/" in name else name


def _edited(arguments: UpdateArguments) -> set[str]:
    fields = {name for name in TaskFields.model_fields if getattr(arguments, name) is not None}
    return fields if arguments.note is None else fields - {"attachments"}


def _check_fence(unit: Unit, task: TaskRow, arguments: UpdateArguments) -> None:
    """Refuses a caller who does not hold the task, but acts as if it did."""
    state, name = arguments.state, _fence(arguments.id)
    fenced = arguments.attempt or is_claim_id(name)
    if arguments.attempt not in (None, task.attempt) or claim_of(task).fences_out(name):
        raise _not_held(task)
    if task.state == "done" and task.assignee == unit.caller.subject:
        return
    if manages(unit.caller, task):
        # It may name the attempt that it means. But a report is a worker's.
        acts_as_holder = state in _REPORTS and (fenced or task.state in HELD)
    else:
        # A bare note may be meant to renew a claim that has ended.
        may_have_held = task.attempt and not unit.caller.names.isdisjoint(task.takers)
        acts_as_holder = fenced or may_have_held or arguments.seconds or state in _HOLDER_STATES
    if acts_as_holder:
        raise _not_held(task)


def _check(unit: Unit, task: TaskRow, arguments: UpdateArguments, edited: set[str]) -> bool:
    """Refuses what the caller may not ask for now. Tells whether it holds the task."""
    state = arguments.state
    holder = _holds(unit, task, _fence(arguments.id), arguments.attempt)
    if not holder:
        _check_fence(unit, task, arguments)
    if task.state == "done" and (state or edited):
        raise INVALID_TRANSITION("The task is done, which is final. Make a new one.")
    if not manages(unit.caller, task):
        denied = edited - _OFFER_FIELDS if state == "ready" else edited
        if denied or state == "cancelled":
            raise errors.PERMISSION_DENIED(
                "Only its maker or an owner may edit or cancel a task. Its holder may set to, "
                "after and start_at together with the state `ready`.",
                field=min(denied, default="state"),
            )
    elif state and not holder and task.state not in _MANAGER_STATES[state]:
        raise INVALID_TRANSITION(
            f"The task is {task.state}, and cannot be set to {state}.", field="state"
        )
    if task.state in HELD and state != "ready" and (moved := edited & _OFFER_FIELDS):
        raise INVALID_TRANSITION(
            "A worker holds the task. Add the state `ready` to end its claim.", field=min(moved)
        )
    return holder


async def _reoffer(unit: Unit, task: TaskRow, arguments: UpdateArguments) -> TaskRow:
    if arguments.to:
        takers = sorted(taker.id for taker in await addressees(unit, arguments.to, "to"))
        staying = set(task.team).difference(task.takers) | {task.maker, unit.caller.subject}
        reviewers = {id for later in await current(unit, task.blocks) for id in later.takers}
        team = staying | set(takers) | reviewers.intersection(task.team)
        task = (await set_team(unit, task, team))._replace(takers=takers)
    if arguments.after is not None:
        task = await set_dependencies(unit, task, arguments.after)
    for before in await current(unit, task.after):
        await add_dependents(unit, before, [task.id], [task.maker, *task.takers])
    return task


async def _rewrite(
    unit: Unit, task: TaskRow, arguments: UpdateArguments, edited: set[str]
) -> TaskRow:
    title, body, attached = (await unit.look_up(texts, [task.text_seq]))[task.text_seq]
    names = arguments.attachments if "attachments" in edited else attached
    files = await passed_files(unit, names)
    body = body if arguments.body is None else arguments.body
    seq = await write_text(unit, task.id, task.team, arguments.title or title, body, files)
    return task._replace(text_seq=seq)


async def _edit(unit: Unit, task: TaskRow, arguments: UpdateArguments, edited: set[str]) -> TaskRow:
    if edited & {"to", "after"}:
        task = await _reoffer(unit, task, arguments)
    if edited & {"title", "body", "attachments"}:
        task = await _rewrite(unit, task, arguments, edited)
    if arguments.priority is not None:
        task = task._replace(priority=arguments.priority)
    if arguments.start_at:
        task = task._replace(start_at=resolve_moment(arguments.start_at, unit.now))
    if arguments.due_at:
        task = task._replace(due_at=resolve_moment(arguments.due_at, unit.now), overdue=False)
    return offered(task, unit.now) if task.state in OFFERED else task


def _moved(unit: Unit, task: TaskRow, state: str | None) -> tuple[TaskRow, str]:
    """The task in the state that was asked for, and the event that this is."""
    if state in (None, task.state) or (state == "ready" and task.state == "waiting"):
        return task, "updated"
    if state == "done" and task.blocked_by:
        raise INVALID_TRANSITION("A task that it comes after is not done.", field="state")
    if state == "ready":
        again = offered(task, unit.now)._replace(queued_seq=unit.next_seq)
        return (
            (again._replace(lapses=0), "reopened") if task.state in ENDED else (again, "returned")
        )
    return task._replace(state=state, until=None), "resumed" if state == "working" else state


def _preload(_: str, arguments: UpdateArguments) -> Preload:
    return [(task_rows, [task_id(arguments.id)])]


@writes(UPDATE, preload=_preload)
async def update(unit: Unit, arguments: UpdateArguments) -> Task:
    await load_together(unit)
    [old] = await named_tasks(unit, [arguments.id], "id")
    old, edited = await catch_up(unit, old), _edited(arguments)
    holder = _check(unit, old, arguments, edited)
    new = await _edit(unit, old, arguments, edited) if edited else old
    new, event = _moved(unit, new, arguments.state)
    if new.state == "working" and (holder or event == "resumed" or arguments.seconds):
        seconds = arguments.seconds or new.seconds
        new = new._replace(seconds=seconds, until=unit.now + timedelta(seconds=seconds))
    if not edited and arguments.state is None and arguments.note is None:  # it only renews
        unit.effect_ends = unit.now
    note = None
    if arguments.note is not None:
        files = await passed_files(unit, arguments.attachments)
        note = await write_text(unit, new.id, new.team, None, arguments.note, files)
        new = new._replace(note_seq=note)
    if new != old:
        new = await change(unit, old, new, event, note=note)
    return (await task_records(unit, [new]))[0]
