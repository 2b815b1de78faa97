"""Long work that a write finds it needs, done beforehand so that it holds the lock only briefly."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from time import perf_counter
from typing import TypeVar, cast
from weakref import WeakValueDictionary

from restante.resolvers.engine.bulk import SQL as BULK
from restante.resolvers.engine.commits import Commits
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit

T = TypeVar("T")

# Does a bounded piece of work under the lock, and tells whether more is left.
Turn = Callable[[Unit], Awaitable[bool]]

_PAUSE_IN_TURNS = 3  # so that most of others' writes meet no turn
_POLL_SECONDS = 0.05  # waiting in PostgreSQL would keep a connection for each writer


class Turns:
    """Runs long jobs under a space's lock piece by piece. A space's jobs alternate."""

    def __init__(self, commits: Commits) -> None:
        self._commits = commits
        self._queues: WeakValueDictionary[int | str, asyncio.Lock] = WeakValueDictionary()

    async def finish(self, context: Context, turn: Turn) -> None:
        """A subject's jobs run one after another, so that its many weigh as another's one."""
        space, subject, head, more = context.space.id, context.caller.subject, None, True

        async def work(unit: Unit) -> tuple[bool, int]:
            return await turn(unit), unit.space.seq

        async with self._queues.setdefault(subject, asyncio.Lock()):
            while more:
                async with self._queues.setdefault(space, asyncio.Lock()):
                    started, before = perf_counter(), head
                    more, head = await self._commits.submit(space, work, subject)
                    if head != before:  # others are writing
                        await asyncio.sleep(_PAUSE_IN_TURNS * (perf_counter() - started))


Preparation = Callable[[Context, Turns], Awaitable[object]]


class UnpreparedError(Exception):
    """Undoes the write, which runs again after `prepare`, with its result in `prepared[key]`.

    Only where `Context.prepared` is not None. Otherwise the write must do the work itself.
    """

    def __init__(self, prepare: Preparation, key: Hashable = None) -> None:
        self.prepare, self.key = prepare, key


async def wait_for_bulk(unit: Unit, resource: str) -> None:
    """Its rows could block this write's, and so the whole space. Wait without the lock instead."""
    if unit.prepared is None or (await unit.select(BULK.unreserved, resource))[0][0]:
        return

    async def prepare(context: Context, _: Turns) -> None:
        while not await context.fetch_value(BULK.unreserved, resource):
            await asyncio.sleep(_POLL_SECONDS)

    raise UnpreparedError(prepare)


def read_first(unit: Unit, key: Hashable, read: Callable[[Context], Awaitable[T]]) -> T | None:
    """What `read` gave outside the lock, under the authority that still holds.

    None where that cannot be had, as after a change of authority in the same transaction.
    """
    if unit.prepared is None or unit.transaction.authority_changed:
        return None
    read_at, found = unit.prepared.get(key, (None, None))
    if read_at is not None and unit.space.keeps_authority_of(read_at):
        return cast(T, found)

    async def prepare(context: Context, _: Turns) -> object:
        return context.space, await read(context)

    raise UnpreparedError(prepare, key)
