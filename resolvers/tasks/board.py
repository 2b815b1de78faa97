"""Reading tasks: one, the board, its changes, and the links to them."""

from collections.abc import Sequence

from restante.resolvers.engine.binding import Waits, loads, reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.paging import fitting
from restante.resolvers.engine.signals import ANY_COMMIT
from restante.resolvers.tasks.lookups import SQL, named_tasks, readable_tasks
from restante.resolvers.tasks.records import task_records
from restante.resolvers.tasks.states import ENDED, HELD, OFFERED
from restante.schema.core.models import NoArguments, PageArguments
from restante.schema.operations.leases.lease import Lease
from restante.schema.operations.mail.message import Thread
from restante.schema.operations.tasks import task
from restante.schema.operations.tasks.notice import TaskNotice
from restante.schema.operations.tasks.task import Task, TaskPage
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import TaskRow

_OPEN = (*OFFERED, *HELD, "failed")
_ALL = (*OFFERED, *HELD, *ENDED)
_ONWARD = SQL.page.format(beyond=">", direction="asc")
_BACKWARD = SQL.page.format(beyond="<", direction="desc")


def _reader(context: Context) -> list[str] | None:
    """The names of which a task's team must have one. An owner needs none."""
    return None if context.caller.role == "owner" else list(context.caller.names)


def _tasks(rows: Sequence[Row]) -> list[TaskRow]:
    return [TaskRow(*row[:-1]) for row in rows]  # without the weight


@reads(task.GET)
async def get(context: Context, arguments: task.TaskArguments) -> Task:
    return (await task_records(context, await named_tasks(context, [arguments.id], "id")))[0]


async def held_tasks(context: Context, limit: int) -> list[Task]:
    me = context.caller.subject
    bounds = (0, limit, me, None, context.now, False)
    rows = await context.fetch(_ONWARD, _reader(context), HELD, *bounds)
    return [each for each in await task_records(context, _tasks(rows)) if each.state in HELD]


@reads(task.LIST)
async def list_tasks(context: Context, arguments: task.ListArguments) -> TaskPage:
    await context.require_home()
    assignee, maker = [
        name and (await context.named_members([name], field))[0].id
        for field, name in (("assignee", arguments.assignee), ("maker", arguments.maker))
    ]
    states = [s for s in (_OPEN if arguments.open else _ALL) if arguments.state in (None, s)]
    options = [name for name in ("overdue", "newest_first") if getattr(arguments, name)]
    listing = ("tasks", states, assignee, maker, *options)
    page, start = (_BACKWARD, context.space.seq + 1) if arguments.newest_first else (_ONWARD, 0)
    [after] = await feed_position(context, listing, arguments.cursor, start)
    bounds = (after, arguments.limit + 1, assignee, maker, context.now, arguments.overdue)
    rows = await context.fetch(page, _reader(context), states, *bounds)
    kept = _tasks(fitting(rows, arguments.limit))
    shown = [
        each
        for each in await task_records(context, kept)
        if each.state in states and (each.assignee or not assignee)
    ]
    cursor = feed_cursor(context, listing, kept[-1].seq if kept else after)
    return TaskPage(items=shown, cursor=cursor, has_more=len(rows) > len(kept))


@reads(task.CHANGES, waits=Waits(lambda arguments: arguments.wait, watches=lambda _: ANY_COMMIT))
async def list_changes(context: Context, arguments: task.ChangesArguments) -> TaskPage:
    await context.require_home()
    [after] = await feed_position(context, "task changes", arguments.cursor, 0)
    head = context.space.seq
    rows = await context.fetch(SQL.changes, _reader(context), after, head, arguments.limit + 1)
    kept = _tasks(fitting(rows, arguments.limit))
    has_more = len(rows) > len(kept)
    cursor = feed_cursor(context, "task changes", kept[-1].changed_seq if has_more else head)
    return TaskPage(items=await task_records(context, kept), cursor=cursor, has_more=has_more)


async def _linked(context: Context, ids: Sequence[str | None]) -> list[Task | None]:
    rows = await readable_tasks(context, filter(None, ids))
    found = {each.id: each for each in await task_records(context, list(rows.values()))}
    return [found.get(id or "") for id in ids]


@loads(task.NOTICE_TASK)
async def task_of_notice(
    context: Context, notices: Sequence[TaskNotice], _: NoArguments
) -> list[Task | None]:
    return await _linked(context, [notice.task_id for notice in notices])


@loads(task.LEASE_TASK)
async def task_of_lease(
    context: Context, leases: Sequence[Lease], _: NoArguments
) -> list[Task | None]:
    return await _linked(context, [lease.task for lease in leases])


@loads(task.TASK_THREAD)
async def thread_of_task(_: Context, tasks: Sequence[Task], __: NoArguments) -> list[Thread]:
    return [Thread(id=each.thread) for each in tasks]


@loads(task.DEPENDENCIES)
async def dependencies(
    context: Context, tasks: Sequence[Task], arguments: PageArguments
) -> list[TaskPage]:
    spans = []
    for each in tasks:
        [start] = context.position(("after", each.id), arguments.cursor, 0)
        spans.append((each, start, min(start + arguments.limit, len(each.after))))
    ids = [id for each, start, end in spans for id in each.after[start:end]]
    found = {linked.id: linked for linked in await _linked(context, ids) if linked}
    return [
        TaskPage(
            items=[found[id] for id in each.after[start:end] if id in found],
            cursor=context.cursor(("after", each.id), end),
            has_more=end < len(each.after),
        )
        for each, start, end in spans
    ]
