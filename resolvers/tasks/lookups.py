"""Finding tasks and their texts. The writes of a shared transaction load theirs together."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need, in_team
from restante.resolvers.engine.claims import plain_id
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.tasks.states import Order, order
from restante.schema.core import errors
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import GroupRow, TaskRow
from restante.storage.postgres.sql import Queries

SQL = Queries("tasks/tasks")

DUE_AT_ONCE = 200


class TaskText(NamedTuple):
    """A task's title, body and files, or one of its notes."""

    title: str | None
    body: str
    attachments: list[str] | None


class Queue(NamedTuple):
    """The best tasks that were ready for one subject or group."""

    tasks: list[TaskRow]
    # Where more may follow: the place of the last one here.
    horizon: Order | None


# A claim's subject, and what tells it from the subject's other claims in the transaction.
Claimer = tuple[str, int]


async def task_rows(sql: Sql, ids: list[str]) -> dict[str, TaskRow]:
    return {row["id"]: TaskRow(*row) for row in await sql.fetch(SQL.by_id, ids)}


async def texts(sql: Sql, seqs: list[int]) -> dict[int, TaskText]:
    return {seq: TaskText(*text) for seq, *text in await sql.fetch(SQL.texts, seqs)}


async def queues(sql: Sql, claimers: list[Claimer]) -> dict[Claimer, dict[str, Queue]]:
    """For each claim, the queues by taker, deep enough for all these claims."""
    found: dict[tuple[str, int], list[TaskRow]] = {}
    for taker, depth, *task in await sql.fetch(SQL.queues, [subject for subject, _ in claimers]):
        found.setdefault((taker, depth), []).append(TaskRow(*task))
    by_taker = {
        taker: Queue(tasks, max(map(order, tasks)) if len(tasks) == depth else None)
        for (taker, depth), tasks in found.items()
    }
    return dict.fromkeys(claimers, by_taker)


async def due_tasks(sql: Sql, times: list[datetime]) -> dict[datetime, list[TaskRow]]:
    [now] = times
    return {now: [TaskRow(*row) for row in await sql.fetch(SQL.due, now, DUE_AT_ONCE)]}


def text_seqs(tasks: Iterable[TaskRow]) -> set[int]:
    return {seq for task in tasks for seq in (task.text_seq, task.note_seq) if seq}


def task_id(name: str) -> str:
    """From a task's id, path or thread, or the id of a claim on it."""
    id = plain_id(name.rpartition("/")[2])
    return "r" + id[1:] if id.startswith("t_") else id


async def readable_tasks(context: Context, ids: Iterable[str]) -> Mapping[str, TaskRow]:
    """Those that exist and that the caller may read."""
    await context.require_home()
    found = await context.look_up(task_rows, ids := set(ids))
    return {id: found[id] for id in ids if id in found and in_team(context.caller, found[id].team)}


async def named_tasks(context: Context, names: Sequence[str], field: str) -> list[TaskRow]:
    """The tasks that an argument names, each once."""
    ids = {task_id(name): name for name in names}
    found = await readable_tasks(context, ids)
    for id, name in ids.items():
        if id not in found:
            raise errors.NOT_FOUND(
                f"There is no task {errors.quoted(name)} that you may see. task.list shows yours.",
                field=field,
            )
        context.needs.append(f"{Need.READ.name} {id}")
    return [found[id] for id in ids]


async def current(unit: Unit, ids: Sequence[str]) -> list[TaskRow]:
    """Tasks as this transaction has left them. Not authorized."""
    found = await unit.look_up(task_rows, ids)
    return [found[id] for id in ids if id in found]


async def load_together(unit: Unit) -> None:
    """The transaction's first write of a task loads what all of them named in their `preload`.

    Any later lookup would have to store the rows that are buffered by then.
    """
    if await unit.look_up(texts, ()):
        return
    tasks = list((await unit.look_up(task_rows, unit.wanted(task_rows))).values())
    unit.wanted(task_rows).update(id for task in tasks for id in task.blocks)
    if claimers := unit.wanted(queues):
        await unit.look_up(due_tasks, [unit.now])
        by_taker = (await unit.look_up(queues, claimers))[next(iter(claimers))]
        tasks += [task for queue in by_taker.values() for task in queue.tasks]
    await unit.look_up(texts, text_seqs(tasks))


async def _groups(context: Context, ids: Collection[str]) -> Mapping[str, GroupRow]:
    """Those of the takers that are groups."""
    group_ids = [id for id in ids if not id.startswith("u_")]
    found = await context.groups(group_ids)
    return {id: found[id] for id in group_ids}


async def taker_ids(context: Context, task: TaskRow, most: int | None = None) -> set[str]:
    """The subjects that may take it, with at most so many from each group."""
    groups = await _groups(context, task.takers)
    return {
        id
        for taker in task.takers
        for id in (groups[taker].members[:most] if taker in groups else [taker])
    }


async def taker_names(context: Context, ids: set[str]) -> dict[str, str]:
    groups = await _groups(context, ids)
    members = await context.members(ids.difference(groups))
    return {id: groups[id].name if id in groups else members[id].subject.handle for id in ids}
