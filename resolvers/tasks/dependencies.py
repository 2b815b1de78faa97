"""Which tasks wait for which. Each side of an unfinished dependency names the other."""

from collections.abc import Collection, Sequence

from restante.resolvers.access.caller import Caller
from restante.resolvers.engine.unit import Unit
from restante.resolvers.tasks.changes import store
from restante.resolvers.tasks.lookups import SQL, current, named_tasks
from restante.resolvers.tasks.thread import set_team
from restante.schema.core import errors
from restante.schema.operations.tasks.task import DEPENDENCY_CYCLE, PLAN_TASKS
from restante.storage.postgres.rows import TaskRow


def manages(caller: Caller, task: TaskRow) -> bool:
    return caller.subject == task.maker or caller.role == "owner"


async def add_dependents(
    unit: Unit, before: TaskRow, ids: Collection[str], takers: Collection[str]
) -> None:
    """Their takers get to read the task before theirs, if the caller has the say over it."""
    if manages(unit.caller, before):
        before = await set_team(unit, before, {*before.team, *takers})
    if before.state != "done":
        before = before._replace(blocks=sorted({*before.blocks, *ids}))
    if len(before.blocks) > PLAN_TASKS.default:
        raise errors.LIMIT_EXCEEDED(
            f"At most {PLAN_TASKS.default} tasks may wait for {before.id} ({PLAN_TASKS.name}).",
            field="after",
        )
    store(unit, before)


async def set_dependencies(unit: Unit, task: TaskRow, names: Sequence[str]) -> TaskRow:
    """Replace `after`. The task's own row is still to be stored."""
    wanted = await named_tasks(unit, names, "after")
    unfinished = [before.id for before in wanted if before.state != "done"]
    if unfinished and await unit.fetch_value(SQL.waits_for, unfinished, task.id):
        raise DEPENDENCY_CYCLE(field="after")
    for dropped in await current(unit, sorted(set(task.blocked_by).difference(unfinished))):
        store(unit, dropped._replace(blocks=[id for id in dropped.blocks if id != task.id]))
    return task._replace(after=[before.id for before in wanted], blocked_by=unfinished)
