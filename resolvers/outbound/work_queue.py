"""Durable background work. Any server may lease a due task; only the last lease may write."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from restante.resolvers.engine.background import chore
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.unit import Unit
from restante.resolvers.outbound.sender import Outbound
from restante.storage.postgres.sql import Queries

SQL = Queries("outbound/work_queue")

LEASE = timedelta(seconds=30)
_DRAIN_SECONDS = 10


class LeaseLostError(Exception):
    """Another server has taken the task over."""


@dataclass(frozen=True, slots=True)
class Lease:
    executor: Executor
    outbound: Outbound
    id: str
    space: int
    lane: str
    fence: int

    async def write(self, query: str, /, *arguments: Any) -> None:
        """Run a statement that takes the task's id and fence, and gives a row if they hold."""
        if not await self.executor.services.database.fetch(query, self.id, self.fence, *arguments):
            raise LeaseLostError


# Ends its lease with a write, or else the task comes round again when the lease runs out.
Handler = Callable[[Lease], Awaitable[None]]

_HANDLERS: dict[str, Handler] = {}
_SLOTS: dict[str, int] = {}


def handles(kind: str, *, slots: int) -> Callable[[Handler], Handler]:
    """A process runs up to `slots` tasks at once in each lane of this kind."""

    def register(handler: Handler) -> Handler:
        _HANDLERS[kind], _SLOTS[kind] = handler, slots
        return handler

    return register


async def add_task(unit: Unit, id: str, kind: str, lane: str = "") -> None:
    await unit.fetch(SQL.add, id, unit.space.id, f"{kind} {lane}", unit.now)
    unit.services.alarms.expected.add(unit.space.id)


async def nudge(unit: Unit, id: str) -> None:
    """Make a task due now or, if it is leased, as soon as the lease ends."""
    await unit.fetch(SQL.nudge, id, unit.now)
    unit.services.alarms.expected.add(unit.space.id)


async def _run(lease: Lease) -> None:
    try:
        await _HANDLERS[lease.lane.partition(" ")[0]](lease)
    except LeaseLostError:
        pass
    except Exception as error:
        as_refusal(error)  # logs it
    await lease.executor.services.hooks.reach("after_task")


@chore(every=0)
async def run_tasks(executor: Executor) -> bool:
    """Runs until the server stops, and then gives calls under way a moment to end."""
    services = executor.services
    alarms = services.alarms
    services.signals.listeners.append(alarms.committed)
    running: dict[asyncio.Task[None], str] = {}

    def ended(task: asyncio.Task[None]) -> None:
        del running[task]
        alarms.tasks.set()

    async with Outbound() as outbound:
        try:
            while True:
                await alarms.tasks.sleep()
                if services.signals.closed:
                    continue
                now, busy = services.clock(), Counter(running.values())
                try:
                    rows = await services.database.fetch(SQL.claim, now, now + LEASE, _SLOTS, busy)
                    for row in rows:
                        lease = Lease(executor, outbound, *row)
                        task = asyncio.create_task(_run(lease), name=f"background {lease.id}")
                        running[task] = row["lane"]
                        task.add_done_callback(ended)
                    await services.hooks.reach("after_claim")
                except Exception as error:
                    as_refusal(error)
        finally:
            if running:
                _, late = await asyncio.wait(running, timeout=_DRAIN_SECONDS)
                for task in late:
                    task.cancel()
                await asyncio.gather(*late, return_exceptions=True)
