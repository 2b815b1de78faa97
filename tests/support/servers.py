"""Real servers in this process, with a clock and fault points that a test can reach."""

import asyncio
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import aiohttp

import restante.app.server.application
from restante.app.server.application import listen, serving
from restante.app.server.runtime import open_executor
from restante.app.server.settings import Settings
from restante.resolvers.engine.background import run_background
from tests.support.citus import ensure_distributed

IN_BACKGROUND = ContextVar("in_background", default=False)


async def _run_marked_background(executor):
    IN_BACKGROUND.set(True)
    await run_background(executor)


restante.app.server.application.run_background = _run_marked_background


class Clock:
    """The real time, plus however far the test has advanced it."""

    def __init__(self):
        self.ahead = timedelta()
        self._stopped_at = None

    def __call__(self):
        if self._stopped_at:
            self._stopped_at += timedelta(microseconds=1)  # so that events keep their order
        return (self._stopped_at or datetime.now(UTC)) + self.ahead

    def stop(self):
        """From now on nothing expires or falls due just because the machine is slow."""
        self._stopped_at = datetime.now(UTC)

    def advance(self, seconds):
        self.ahead += timedelta(seconds=seconds)


class Gate:
    """Holds whoever reaches a fault point until the test opens it."""

    def __init__(self):
        self.reached = asyncio.Event()
        self._opened = asyncio.Event()

    async def __call__(self):
        self.reached.set()
        await self._opened.wait()

    def open(self):
        self._opened.set()


@dataclass
class Server:
    settings: Settings
    executor: object
    clock: Clock
    url: str
    http: aiohttp.ClientSession

    def pause_at(self, point):
        gate = Gate()
        self.executor.services.hooks.once(point, gate)
        return gate

    def fail_at(self, point, error=None):
        async def fail():
            raise error or ConnectionResetError(point)

        self.executor.services.hooks.once(point, fail)

    async def passing(self, point):
        """Wait until the server next passes a point. Start this before whatever leads there."""
        gate = self.pause_at(point)
        gate.open()
        await gate.reached.wait()


@asynccontextmanager
async def run_server(clock=None, **options):
    settings = Settings(**{"port": 0, "rate_limit": 0} | options)
    clock = clock or Clock()
    await ensure_distributed(settings.database_url)
    with listen(settings) as listener:
        async with (
            open_executor(settings, clock) as executor,
            serving(executor, settings, listener) as url,
            aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(limit=0)) as http,
        ):
            yield Server(settings, executor, clock, url, http)
