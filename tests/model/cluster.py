"""Two servers on one database and blob store, which run nothing that a history did not ask for."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import asyncpg

from restante.resolvers.files.cleanup import clean_up
from restante.resolvers.outbound.deliveries import watch_for_news
from restante.resolvers.outbound.work_queue import run_work_queue
from restante.schema.core.registry import REGISTRY
from tests.model.receiver import Receiver
from tests.support.receivers import settle
from tests.support.servers import run_server

_LOCK_WAITS = (
    "select count(*) from pg_stat_activity "
    "where datname = current_database() and wait_event_type = 'Lock'"
)


class StillClock:
    """It moves only when told to, so that a history can stand exactly on an expiry."""

    def __init__(self):
        self._now = datetime.now(UTC)

    def __call__(self):
        return self._now

    def advance(self, seconds):
        self._now += timedelta(seconds=seconds)


class Stall:
    """Holds the next request that reaches a fault point, until it is resumed or failed."""

    def __init__(self, server, point):
        loop = asyncio.get_running_loop()
        self.point, self.reached, self._verdict = point, loop.create_future(), loop.create_future()
        server.executor.services.hooks.once(point, self._hold)

    async def _hold(self):
        self.reached.set_result(None)
        if await self._verdict == "fail":
            raise ConnectionResetError(self.point)

    async def catches(self, task):
        """Whether the task's request stops here, rather than being answered first."""
        await asyncio.wait([self.reached, task], return_when=asyncio.FIRST_COMPLETED)
        if not self.reached.done():
            self.resume()
        return self.reached.done()

    def resume(self, verdict="go on"):
        if not self._verdict.done():
            self._verdict.set_result(verdict)

    def fail(self):
        self.resume("fail")


class Node:
    """A server, and after each crash its successor."""

    def __init__(self, **options):
        self._options = options
        self._stalls = []

    async def start(self):
        self._running = AsyncExitStack()
        with mock.patch("restante.app.server.application.run_background", mock.AsyncMock()):
            self.server = await self._running.enter_async_context(run_server(**self._options))

    async def kill(self):
        """Cut it off from the database first, so that it can finish and tidy nothing."""
        self.server.executor.services.database._pool.terminate()
        await self.server.http.close()
        for stall in self._stalls:
            # A queue must still drain, if only into errors that nobody hears.
            stall.resume("go on" if stall.point == "before_transaction" else "fail")
        self._stalls.clear()
        await self._running.aclose()

    async def crash(self):
        await self.kill()
        await self.start()

    def stall(self, point):
        self._stalls.append(Stall(self.server, point))
        return self._stalls[-1]

    async def queues(self, task):
        """Whether the task's request joins a commit queue, rather than being answered first."""
        commits, joined = self.server.executor.commits, asyncio.get_running_loop().create_future()
        submit = commits.submit

        def noted(*arguments):
            joined.set_result(None)
            return submit(*arguments)

        with mock.patch.object(commits, "submit", noted):
            await asyncio.wait([joined, task], return_when=asyncio.FIRST_COMPLETED)
        return joined.done()


@dataclass
class Cluster:
    nodes: list[Node]
    clock: StillClock
    data: Path
    receiver: Receiver
    _watcher: asyncpg.Connection

    async def root(self, operation, /, **arguments):
        """Only to set a history up. No network entry runs these."""
        executor = self.nodes[0].server.executor
        return vars((await executor.call_root(REGISTRY.find(operation), arguments)).unwrap())

    async def clean_up(self):
        while await clean_up(self.nodes[0].server.executor):
            pass

    async def call_webhooks(self, server):
        """Make every attempt that is due."""
        server = self.nodes[server].server
        work = [
            asyncio.create_task(job(server.executor)) for job in (run_work_queue, watch_for_news)
        ]
        server.executor.services.alarms.news.set()
        try:
            # When a notice arrives is up to the server, so no history could foretell it.
            with mock.patch("restante.resolvers.outbound.deliveries.tell_of_end", mock.AsyncMock()):
                await settle(server)
        finally:
            for task in work:
                task.cancel()
            await asyncio.wait(work)

    async def blocks(self, task):
        """Whether the task's request waits for a lock, rather than being answered first."""
        while not task.done():
            if await self._watcher.fetchval(_LOCK_WAITS):
                return True
        return False


@asynccontextmanager
async def open_cluster(database_url, data):
    clock = StillClock()
    nodes = [Node(clock=clock, database_url=database_url, data=data, notify=False) for _ in "ab"]
    async with AsyncExitStack() as stack:
        # Rules name a claim by its attempt, before they have seen its id.
        stack.enter_context(mock.patch("restante.resolvers.engine.claims.randbelow", lambda _: -1))
        for node in nodes:
            await node.start()
            stack.push_async_callback(node.kill)
        watcher = await asyncpg.connect(database_url)
        stack.push_async_callback(watcher.close)
        cluster = Cluster(nodes, clock, data, await Receiver().start(stack), watcher)
        await cluster.root("root.outbound_allow", origin=cluster.receiver.origin)
        yield cluster
