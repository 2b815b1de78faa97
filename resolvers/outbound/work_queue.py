"""Durable background work. Any server may take a due item; only the last to take it may write."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.unit import Unit
from restante.resolvers.outbound.sender import Outbound
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries, Sql

SQL = Queries("outbound/work_queue")

VISIBILITY_TIMEOUT = timedelta(seconds=30)
_DRAIN_SECONDS = 10


class TakenOverError(Exception):
    """Another server has taken the item over."""


@dataclass(frozen=True, slots=True)
class WorkItem:
    executor: Executor
    outbound: Outbound
    id: str
    space: int
    lane: str
    fence: int

    @property
    def sql(self) -> Sql:
        return self.executor.services.database.in_space(self.space)

    async def write(self, query: str, /, *arguments: Any) -> None:
        """Run a statement that takes the item's id and fence, and gives a row if they hold."""
        if not await self.sql.fetch(query, self.id, self.fence, *arguments):
            raise TakenOverError


# Ends its item with a write, or else the item is due again after the visibility timeout.
Handler = Callable[[WorkItem], Awaitable[None]]

_HANDLERS: dict[str, Handler] = {}
_SLOTS: dict[str, int] = {}


def handles(kind: str, *, slots: int) -> Callable[[Handler], Handler]:
    """A process runs up to `slots` items at once in each lane of this kind."""

    def register(handler: Handler) -> Handler:
        _HANDLERS[kind], _SLOTS[kind] = handler, slots
        return handler

    return register


async def enqueue(unit: Unit, id: str, kind: str, lane: str = "") -> None:
    await unit.fetch(SQL.add, id, f"{kind} {lane}", unit.now)
    unit.services.alarms.expected.add(unit.space.id)


async def nudge(unit: Unit, id: str) -> None:
    """Make an item due now or, if a server is running it, as soon as that run ends."""
    await unit.fetch(SQL.nudge, id, unit.now)
    unit.services.alarms.expected.add(unit.space.id)


async def _run(work_item: WorkItem) -> None:
    try:
        await _HANDLERS[work_item.lane.partition(" ")[0]](work_item)
    except TakenOverError:
        pass
    except Exception as error:
        as_refusal(error)  # logs it
    await work_item.executor.services.hooks.reach("after_work_item")


async def _dequeue(services: Services, busy: Counter[str]) -> AsyncIterator[Row]:
    """Takes what is due, as far as its lane has free slots."""
    database, now = services.database, services.clock()
    for space, lane in await database.fetch(SQL.lanes_due, now):
        if (free := _SLOTS.get(lane.partition(" ")[0], 0) - busy[lane]) > 0:
            until = now + VISIBILITY_TIMEOUT
            for row in await database.in_space(space).fetch(SQL.dequeue, lane, now, until, free):
                busy[lane] += 1
                yield row


@periodic(every=0)
async def run_work_queue(executor: Executor) -> bool:
    """Runs until the server stops, and then gives calls under way a moment to end."""
    services = executor.services
    alarms = services.alarms
    services.signals.listeners.append(alarms.committed)
    running: dict[asyncio.Task[None], str] = {}

    def ended(task: asyncio.Task[None]) -> None:
        del running[task]
        alarms.work_queue.set()

    async with Outbound() as outbound:
        try:
            while True:
                await alarms.work_queue.sleep()
                if services.signals.closed:
                    continue
                try:
                    async for row in _dequeue(services, Counter(running.values())):
                        work_item = WorkItem(executor, outbound, *row)
                        task = asyncio.create_task(
                            _run(work_item), name=f"background {work_item.id}"
                        )
                        running[task] = row["lane"]
                        task.add_done_callback(ended)
                    await services.hooks.reach("after_dequeue")
                except Exception as error:
                    as_refusal(error)
        finally:
            if running:
                _, late = await asyncio.wait(running, timeout=_DRAIN_SECONDS)
                for task in late:
                    task.cancel()
                await asyncio.gather(*late, return_exceptions=True)
