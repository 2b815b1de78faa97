"""Giving the best ready task to one worker."""

from collections.abc import Mapping

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import Waits, writes
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.signals import ANY_COMMIT, ANY_OFFER, one_waiter
from restante.resolvers.engine.unit import Unit
from restante.resolvers.tasks.changes import catch_up, catch_up_all, change
from restante.resolvers.tasks.lookups import (
    Queue,
    load_together,
    named_tasks,
    queues,
    task_id,
    task_rows,
)
from restante.resolvers.tasks.records import task_records
from restante.resolvers.tasks.states import claim_of, order
from restante.schema.core import errors
from restante.schema.operations.tasks.task import CLAIM, ClaimArguments, ClaimedTasks
from restante.storage.postgres.rows import TaskRow


def _preload(subject: str, arguments: ClaimArguments) -> Preload:
    if arguments.id:
        return [(task_rows, [task_id(arguments.id)])]
    return [(queues, [(subject, id(arguments))])]


async def _my_queues(unit: Unit, key: int) -> dict[str, Queue]:
    claimer = (unit.caller.subject, key)
    by_taker = (await unit.look_up(queues, [claimer]))[claimer]
    return {taker: by_taker[taker] for taker in unit.caller.names if taker in by_taker}


async def _best_of(unit: Unit, mine: Mapping[str, Queue]) -> TaskRow | None:
    """Among what was ready when the transaction began, and what it has changed since."""
    loaded = {task.id: task for queue in mine.values() for task in queue.tasks}
    known, names = {**loaded, **await unit.look_up(task_rows, ())}, unit.caller.names
    ready = (t for t in known.values() if t.state == "ready" and not names.isdisjoint(t.takers))
    return min(ready, key=order, default=None)


async def _best(unit: Unit, arguments: ClaimArguments) -> TaskRow | None:
    await catch_up_all(unit)
    mine = await _my_queues(unit, id(arguments))
    best = await _best_of(unit, mine)
    if any(q.horizon and (best is None or order(best) > q.horizon) for q in mine.values()):
        # Other writes used up a queue. Under a key that is new, it is read again.
        mine = await _my_queues(unit, -unit.next_seq)
        best = await _best_of(unit, mine)
    if best and arguments.wait:
        # This worker may have been woken for another task, or be the only one woken for many.
        for taker, queue in mine.items():
            if queue.horizon or taker not in best.takers:
                unit.wake(one_waiter(taker))
    return best


async def _named(unit: Unit, name: str) -> TaskRow | None:
    [task] = await named_tasks(unit, [name], "id")
    if unit.caller.names.isdisjoint(task.takers):
        raise errors.PERMISSION_DENIED(
            "This task is not offered to you. Its maker can change `to`.", field="id"
        )
    task = await catch_up(unit, task)
    return task if task.state == "ready" else None


_WAITS = Waits[ClaimArguments](
    lambda arguments: arguments.wait,
    lambda claimed: bool(claimed.items),
    lambda arguments: ANY_COMMIT if arguments.id else ANY_OFFER,
)


@writes(CLAIM, preload=_preload, waits=_WAITS)
async def claim(unit: Unit, arguments: ClaimArguments) -> ClaimedTasks:
    await unit.require_home()
    await load_together(unit)
    task = await (_named(unit, arguments.id) if arguments.id else _best(unit, arguments))
    if task is None:
        unit.took_nothing = True
        return ClaimedTasks(items=[])
    held = task._replace(
        state="working",
        assignee=unit.caller.subject,
        seconds=arguments.seconds,
        **claim_of(task).following(unit.now, arguments.seconds)._asdict(),
    )
    unit.needs.append(f"{Need.READ.name} {task.id}")
    held = await change(unit, task, held, "claimed")
    return ClaimedTasks(items=await task_records(unit, [held]))
