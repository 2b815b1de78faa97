"""Operations that wait: tried again on each piece of news, until they have something."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from typing import TypeVar

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.services import Services
from restante.schema.core import errors

T = TypeVar("T")

# A transport sets this, so that nothing is claimed for a caller who hung up while waiting.
STILL_CONNECTED: ContextVar[Callable[[], object]] = ContextVar("connected", default=lambda: True)


class NothingYetError(Exception):
    """Ends an attempt that found nothing. A write is undone, so its id stays unused."""

    def __init__(self, context: Context, changes_at: datetime | None) -> None:
        self.space = context.space
        self.caller = context.caller
        self.interest = context.interest
        ends = [end for end in (changes_at, context.caller.expires_at) if end]
        self.seconds = (min(ends) - context.now).total_seconds() if ends else float("inf")


@contextmanager
def _counted(services: Services) -> Iterator[None]:
    for monitor in services.monitors:
        monitor.waiting(1)
    try:
        yield
    finally:
        for monitor in services.monitors:
            monitor.waiting(-1)


async def until_news(
    services: Services,
    space: int,
    watched: str,
    seconds: float,
    attempt: Callable[[bool], Awaitable[T]],
) -> T:
    """`attempt(patient)` may raise NothingYetError while it is patient. No connection is held."""
    signals, loop = services.signals, asyncio.get_running_loop()
    deadline = loop.time() + seconds
    with _counted(services), signals.watch(space, watched) as watch:
        while STILL_CONNECTED.get()():
            watch.clear()
            watch.sleeps_as = ()
            try:
                result = await attempt(loop.time() < deadline and not signals.closed)
            except NothingYetError as nothing:
                watch.seen, pause, caller = nothing.space, nothing.seconds, nothing.caller
                watch.woken_for, watch.sleeps_as = None, caller.names
                watch.interest = nothing.interest
            else:
                watch.woken_for = None
                return result
            await services.hooks.reach("before_wait")
            with signals.waits.holding(caller.subject), suppress(TimeoutError):
                async with asyncio.timeout(min(deadline - loop.time(), pause)):
                    await watch.wait()
    raise errors.SERVER_BUSY("The connection closed during the wait.")
