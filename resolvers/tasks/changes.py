"""Storing a change of a task, with all that follows: notices, wake-ups and freed tasks."""

from collections.abc import Collection

from restante.resolvers.access.cache import Member
from restante.resolvers.engine.buffering import flushes
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.signals import LEASE_ENDED
from restante.resolvers.engine.timer import when_due
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.writing import thread_of
from restante.resolvers.members.subjects import home_folder
from restante.resolvers.tasks.lookups import (
    DUE_AT_ONCE,
    SQL,
    current,
    due_tasks,
    taker_ids,
    task_rows,
    texts,
)
from restante.resolvers.tasks.states import HELD, by_time, offered, wake_time
from restante.storage.postgres.rows import Details, OutdatedItem, TaskRow
from restante.storage.postgres.sql import Queries, Sql

CHANGES = Queries("tasks/changes")

# Up to this many takers hear at once that a task is ready. So no task costs more rows than that,
# as long as workers wait for it.
_FEW_TAKERS = 10
_NOT_ANNOUNCED = 0  # for `announced_seq`: its takers have heard of another task
_NOTICE_WEIGHT = 8192  # with the longest title
_MAKER_HEARS = ("done", "failed", "needs_input", "overdue", "returned", "cancelled")


@flushes(TaskRow, OutdatedItem)
async def _flush(sql: Sql, tasks: list[TaskRow], outdated: list[OutdatedItem]) -> None:
    latest = list({task.id: task for task in tasks}.values())
    consumers, seqs = [item.consumer for item in outdated], [item.seq for item in outdated]
    await sql.fetch(CHANGES.flush, latest, consumers, seqs)


def store(unit: Unit, task: TaskRow) -> TaskRow:
    """For a change that is no news to anyone."""
    task = task._replace(wake_at=wake_time(task, unit.now))
    unit.add(task)
    unit.remember(task_rows, {task.id: task})
    return task


async def _active(unit: Unit, ids: Collection[str]) -> list[Member]:
    members = await unit.members(ids)
    return [members[id] for id in ids if not members[id].retired]


async def _publish(
    unit: Unit, task: TaskRow, event: str, actor: str, to: Collection[str], note: int | None = None
) -> int:
    weight = _NOTICE_WEIGHT
    if note and to:
        weight += weigh((await unit.look_up(texts, [note]))[note].body)
    return unit.publish(
        "task",
        event,
        task.id,
        await unit.folder(home_folder(task.maker, "sent")) if to else None,
        to=await _active(unit, to),
        actor=actor,
        details=Details(revision=note),
        weight=weight,
        kind=event,
        thread=thread_of(task.id),
        pending=True,
    )


async def _announce(unit: Unit, task: TaskRow, actor: str, takers: Collection[str]) -> TaskRow:
    seq = await _publish(unit, task, "ready", actor, takers)
    return task._replace(announced_seq=seq, changed_seq=seq)


async def _offer(unit: Unit, task: TaskRow, actor: str, *, but: str | None) -> TaskRow:
    for taker in task.takers:
        unit.wake_one_more(taker)
    ids = await taker_ids(unit, task, most=_FEW_TAKERS + 1)
    if len(ids) > _FEW_TAKERS:
        return task._replace(changed_seq=await _publish(unit, task, "ready", actor, ()))
    return await _announce(unit, task, actor, ids - {but})


async def _withdraw_announcement(unit: Unit, task: TaskRow) -> None:
    if task.announced_seq:
        for taker in await _active(unit, await taker_ids(unit, task)):
            for consumer in taker.consumers.values():
                unit.add(OutdatedItem(consumer.id, task.announced_seq))


def _told(old: TaskRow, event: str, but: str | None, noted: bool) -> set[str]:
    """The holder hears of what others do. A note of its own is only progress."""
    progress = old.state == "working" and but == old.assignee
    ids = {old.maker} if event in _MAKER_HEARS or (noted and not progress) else set()
    if old.assignee and old.state in HELD:
        ids.add(old.assignee)
    return ids - {but}


async def create(unit: Unit, task: TaskRow) -> TaskRow:
    task = offered(task, unit.now)
    if task.state == "ready":
        task = await _offer(unit, task, task.maker, but=task.maker)
    return store(unit, task)


async def change(
    unit: Unit,
    old: TaskRow,
    new: TaskRow,
    event: str,
    *,
    cause: str | None = None,
    note: int | None = None,
) -> TaskRow:
    """`cause` is the subject to name where it is not the caller, who then hears of it too."""
    actor = cause or unit.caller.subject
    but = None if cause else actor
    new = new._replace(modified_at=unit.now)
    if event != "ready":
        told = _told(old, event, but, note is not None)
        new = new._replace(changed_seq=await _publish(unit, new, event, actor, told, note))
    if (old.state, old.takers) != (new.state, new.takers):
        if old.state == "ready":
            await _withdraw_announcement(unit, old)
            new = new._replace(announced_seq=None)
        if new.state == "ready":
            new = await _offer(unit, new, actor, but=but)
    if old.state in HELD and new.state not in HELD:
        unit.wake(LEASE_ENDED)
    if new.state == "done":
        await _free_dependents(unit, new)
        new = new._replace(blocks=[])
    return store(unit, new)


async def _free_dependents(unit: Unit, done: TaskRow) -> None:
    for old in await current(unit, done.blocks):
        new = old._replace(blocked_by=[id for id in old.blocked_by if id != done.id])
        if new.state == "waiting":
            new = offered(new, unit.now)
        event = "ready" if new.state == "ready" else "updated"
        await change(unit, old, new, event, cause=unit.caller.subject)


async def catch_up(unit: Unit, task: TaskRow) -> TaskRow:
    """Store what time has done to a task."""
    while found := by_time(task, unit.now):
        new, event = found
        cause = task.assignee if event in ("lapsed", "failed") else task.maker
        task = await change(unit, task, new, event, cause=cause)
    return task


@when_due(SQL.due_spaces)
async def catch_up_all(unit: Unit) -> bool:
    """The same for the tasks that are due. Takers hear of one of those that have lain ready."""
    due = (await unit.look_up(due_tasks, [unit.now]))[unit.now]
    changed, announced = await unit.look_up(task_rows, ()), set()
    for task in due:
        task = changed.get(task.id, task)
        if task.state == "ready" and task.announced_seq is None:
            if (takers := tuple(task.takers)) in announced:
                task = task._replace(announced_seq=_NOT_ANNOUNCED)
            else:
                announced.add(takers)
                task = await _announce(unit, task, task.maker, await taker_ids(unit, task))
        store(unit, await catch_up(unit, task))
    if due:
        unit.remember(due_tasks, {unit.now: list[TaskRow]()})
    return len(due) == DUE_AT_ONCE
