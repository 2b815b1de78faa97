"""The sweep removes what a space no longer needs. Features add its steps with `@sweeps`.

A step finds its work without the space's lock, and does it in short turns, between which other
writes commit. It checks again in each turn, and is safe to stop or to run on two servers at once.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.unit import Unit
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/sweeping")

T = TypeVar("T")

ROWS_IN_A_TURN = 1000
# What has ended is kept this long, for retries and for clear errors. With an hourly sweep, it is
# gone within a week.
GRACE = timedelta(days=6)

_PAUSE_SECONDS = 3600
_SHORTEST_PAUSE_SECONDS = 10
_SPACES_AT_ONCE = 20


class Sweep:
    """One run of the steps in one space."""

    def __init__(self, executor: Executor, context: Context) -> None:
        self.context, self.now, self.fetch = context, context.now, context.fetch
        self.removed = Counter[str]()  # by what an operator would call them
        self._executor = executor

    async def turn(self, work: Callable[[Unit], Awaitable[T]]) -> T:
        """Run `work` under the lock. Like any write, it may run twice."""
        return await self._executor.transact(self.context.space.id, work)

    async def drain(self, statement: str, *arguments: object, counted_as: str = "") -> None:
        """Repeat a statement that gives a row for each that it deletes, up to its last argument."""
        while rows := await self.turn(lambda u: u.fetch(statement, *arguments, ROWS_IN_A_TURN)):
            self.removed[counted_as] += len(rows)
            if len(rows) < ROWS_IN_A_TURN:
                return


Step = Callable[[Sweep], Awaitable[None]]
_STEPS: list[Step] = []


def sweeps(step: Step) -> Step:
    _STEPS.append(step)
    return step


async def sweep_space(executor: Executor, space: int) -> dict[str, int]:
    """Gives how many it removed of each kind."""
    sweep = Sweep(executor, await executor.context(space))
    for step in _STEPS:
        await step(sweep)
    return {kind: count for kind, count in sorted(sweep.removed.items()) if kind and count}


async def sweep_spaces(executor: Executor, name: str | None = None) -> dict[str, dict[str, int]]:
    """All of them, or the one with this name."""
    spaces = await executor.services.database.fetch(SQL.spaces, name)
    return {name: await sweep_space(executor, id) for id, name in spaces}


async def sweep_soon(unit: Unit) -> None:
    await unit.fetch(SQL.hasten, unit.now)


@periodic(every=_SHORTEST_PAUSE_SECONDS)
async def sweep_due_spaces(executor: Executor) -> bool:
    database, clock = executor.services.database, executor.services.clock
    due = await database.fetch(SQL.due, clock(), _PAUSE_SECONDS, _SPACES_AT_ONCE)
    for space, shortest in due:
        pause = min(max((shortest or _PAUSE_SECONDS), _SHORTEST_PAUSE_SECONDS), _PAUSE_SECONDS)
        now = clock()
        if await database.in_space(space).fetch(SQL.begin, now, now + timedelta(seconds=pause)):
            await sweep_space(executor, space)
    return bool(due)
