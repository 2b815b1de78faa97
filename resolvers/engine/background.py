"""Background work that `msg serve` repeats. Each step must be safe on several servers at once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal

# Does a bounded piece of work, and tells whether more is waiting.
Step = Callable[[Executor], Awaitable[bool]]


@dataclass(frozen=True)
class _PeriodicStep:
    step: Step
    every: float
    after_commit: float | None


_PERIODIC_STEPS: list[_PeriodicStep] = []


def periodic(*, every: float, after_commit: float | None = None) -> Callable[[Step], Step]:
    """Run a step every so many seconds, and also `after_commit` seconds after any commit."""

    def register(step: Step) -> Step:
        _PERIODIC_STEPS.append(_PeriodicStep(step, every, after_commit))
        return step

    return register


async def _repeat(executor: Executor, entry: _PeriodicStep) -> None:
    committed = asyncio.Event()
    if entry.after_commit is not None:
        executor.services.signals.listeners.append(lambda _space: committed.set())
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(entry.every):
                await committed.wait()
            await asyncio.sleep(entry.after_commit or 0)
        committed.clear()
        try:
            while await entry.step(executor):
                await asyncio.sleep(0)
        except Exception as error:
            as_refusal(error)  # logs it; the next round tries again


async def run_background(executor: Executor) -> None:
    async with asyncio.TaskGroup() as group:
        group.create_task(executor.services.signals.run())
        for entry in _PERIODIC_STEPS:
            group.create_task(_repeat(executor, entry))
