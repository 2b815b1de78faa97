"""Real server processes on one fresh PostgreSQL, and the table of results."""

import asyncio
import os
import re
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import aiohttp
import asyncpg
from yarl import URL

from restante.app.server.runtime import open_executor
from restante.app.server.settings import Settings
from restante.resolvers.engine.executor import Executor
from restante.resolvers.search.documents import SQL as SEARCH
from restante.schema.codec import b64
from restante.schema.core.packet import make_packet
from restante.schema.core.registry import REGISTRY
from restante.schema.keys import SigningKey
from restante.storage.embedded import embedded_postgres
from tests.bench.load import Timing, load, post
from tests.bench.text import prose

MSG = str(Path(sys.executable).with_name("msg"))
_RESERVATIONS: list[socket.socket] = []


def fresh_id() -> str:
    return os.urandom(16).hex()


def reserve_port() -> int:
    """A port that a server can take at any time, but that Linux gives to nobody as a free one."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _RESERVATIONS.append(holder)
    return int(holder.getsockname()[1])


async def indexed(executor: Executor, serving: Callable[[], bool] = lambda: True) -> None:
    """Wait for the search index, whose work would otherwise fall into the next measurement."""
    for lane in ("notes", "mail"):
        while serving() and await executor.services.database.fetch(SEARCH.spaces_behind, lane):
            await asyncio.sleep(0.05)


@dataclass
class Server:
    url: str
    database_url: str
    process: asyncio.subprocess.Process
    # What `msg` needs to reach this server, and an Executor on its database for setting up.
    environment: dict[str, str]
    executor: Executor

    async def root(self, operation: str, /, **arguments: Any) -> Any:
        return (await self.executor.call_root(REGISTRY.find(operation), arguments)).unwrap()

    async def agent(self, handle: str, space: str = "main") -> "Agent":
        key = SigningKey()
        added = await self.root(
            "root.agent_add", space=space, handle=handle, public_key=b64(key.public_key)
        )
        issued = await self.root("root.token_add", space=space, subject=handle)
        return Agent(self, space, handle, added.subject, key, issued.token)

    async def indexed(self) -> None:
        await indexed(self.executor, lambda: self.process.returncode is None)

    def _cpu_seconds(self) -> dict[int, float]:
        database, seconds = self.database_url.partition("?")[0].rpartition("/")[2], {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):  # it has just ended
                pid, title = int(process.name), (process / "cmdline").read_bytes()
                if pid == self.process.pid or f" {database} ".encode() in title:
                    ticks = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
                    seconds[pid] = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
        return seconds

    def cpu_meter(self) -> Callable[[], float]:
        """Gives the CPU seconds that it and its PostgreSQL sessions have spent from now on."""
        before = self._cpu_seconds()
        return lambda: sum(now - before.get(pid, 0) for pid, now in self._cpu_seconds().items())

    def memory_mib(self, measure: str = "VmRSS") -> float:
        """Resident memory now or, with `VmHWM`, at its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(rf"{measure}:\s+(\d+)", status)[0]) / 1024


@dataclass
class Agent:
    server: Server
    space: str
    handle: str
    subject: str
    key: SigningKey
    token: str

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    async def call(self, operation: str, /, **arguments: Any) -> Any:
        """For setting up: this does not go through the server."""
        result = await self.server.executor.call(
            REGISTRY.find(operation), arguments, token=self.token, request_id=fresh_id()
        )
        return result.unwrap()

    def rest(self, operation: str, arguments: dict[str, Any]) -> bytes:
        body = {"request_id": fresh_id(), "arguments": arguments}
        return post(self.server.url, f"/-/p/{operation}", body, self.headers)

    def signed(self, operation: str, arguments: dict[str, Any]) -> bytes:
        packet = make_packet(
            operation,
            arguments,
            request_id=fresh_id(),
            target_service=self.server.url,
            subject=self.subject,
            expires_at=datetime.now(UTC) + timedelta(seconds=280),
            key=self.key,
        )
        return post(self.server.url, f"/-/p/{operation}", packet)

    def graphql(self, document: str, **variables: Any) -> bytes:
        path = "/-/graphql" if document.startswith("mutation") else "/_read/graphql"
        return post(
            self.server.url, path, {"query": document, "variables": variables}, self.headers
        )


@dataclass
class Case:
    """`request` makes one encoded request. Every answer must contain `expect`."""

    url: str
    request: Callable[[], bytes]
    expect: bytes
    count: int
    connections: int = 32


class Lab:
    def __init__(self, stack: AsyncExitStack, folder: Path, cluster_url: str, quick: bool) -> None:
        self.stack = stack
        self.folder = folder
        self.quick = quick
        # Each round's share of a case's count. The first only warms up.
        self.rounds = (0.1, 1) if quick else (0.1, 1, 1, 1)
        self._cluster_url = cluster_url
        self._floor_url: str | None = None
        self._has_table = False
        self._servers: list[Server] = []

    def size(self, full: int) -> int:
        """A count for this run: all of it, or a twentieth with --quick."""
        return max(full // 20, 1) if self.quick else full

    async def database(self) -> str:
        name = f"bench_{fresh_id()}"
        connection = await asyncpg.connect(self._cluster_url)
        await connection.execute(f"create database {name}")
        await connection.close()
        return str(URL(self._cluster_url).with_path(f"/{name}", keep_query=True))

    async def start(self, *command: str, **environment: str) -> asyncio.subprocess.Process:
        """A process that ends with the suite."""
        process = await asyncio.create_subprocess_exec(
            *command, env=os.environ | environment, stdout=asyncio.subprocess.DEVNULL
        )
        self.stack.push_async_callback(stop, process)
        return process

    async def server(self, *flags: str, like: Server | None = None, **environment: str) -> Server:
        """`msg serve` on a fresh database, or on the storage of the server `like`."""
        port, home = reserve_port(), self.folder / fresh_id()
        url = f"http://127.0.0.1:{port}"
        storage = (
            like.environment
            if like
            else {
                "MSG_DATABASE_URL": await self.database(),
                "MSG_DATA": str(home / "data"),
                "MSG_CONFIG_DIR": str(home / "config"),
            }
        )
        usual = {"MSG_RATE_LIMIT": "0", "MSG_SERVER": url, "MSG_EMBEDDING_MODEL": "none"}
        environment = storage | usual | environment
        process = await self.start(MSG, "serve", "--port", str(port), *flags, **environment)
        await healthy(url, process)
        named: dict[str, Any] = {k.removeprefix("MSG_").lower(): v for k, v in environment.items()}
        settings = Settings(**{k: v for k, v in named.items() if k in Settings.model_fields})
        executor = await self.stack.enter_async_context(open_executor(settings))
        # The server adds it too, but only once it listens.
        await executor.call_root(REGISTRY.find("root.space_add"), {"name": "main"})
        server = Server(url, environment["MSG_DATABASE_URL"], process, environment, executor)
        self._servers.append(server)
        return server

    async def floor_url(self) -> str:
        if self._floor_url is None:
            port, database = reserve_port(), await self.database()
            process = await self.start(
                sys.executable, "-m", "tests.bench.floor", database, str(port)
            )
            self._floor_url = f"http://127.0.0.1:{port}"
            await healthy(self._floor_url, process)
        return self._floor_url

    async def insert_floor(self, connections: int = 32, size: int = 1024, count: int = 0) -> Case:
        url = await self.floor_url()

        def request() -> bytes:
            arguments = {"to": ["bob"], "body": prose(size)}
            return post(url, "/insert", {"request_id": fresh_id(), "arguments": arguments})

        return Case(
            url, request, b'"id"', count or (12_000 if connections > 1 else 2000), connections
        )

    async def page_floor(self, connections: int = 32) -> Case:
        url = await self.floor_url()
        request = post(url, "/page", {"arguments": {"limit": 50}})
        return Case(
            url, lambda: request, b'"items"', 6000 if connections > 1 else 2000, connections
        )

    async def time(self, *cases: Case) -> Sequence[Timing]:
        """The median of three rounds, in which the cases take turns, after a short warm-up."""
        rounds: list[list[Timing]] = []
        for share in self.rounds:
            rounds.append([])
            for case in cases:
                count = max(int(self.size(case.count) * share), case.connections)
                requests = [case.request() for _ in range(count)]
                for server in self._servers:
                    await server.indexed()
                rounds[-1].append(await load(case.url, requests, case.connections, case.expect))
        return [Timing.median(timings) for timings in zip(*rounds[1:], strict=True)]

    def report(
        self,
        case: str,
        value: float,
        unit: str,
        baseline: float | None = None,
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """A row. The target is for the ratio to `baseline` or, without one, for the value."""
        judged, sign = (value / baseline, "×") if baseline else (value, f" {unit}")
        target = ""
        if at_least is not None:
            target = f"≥ {at_least:g}{sign}" + ("" if judged >= at_least else ", missed")
        if at_most is not None:
            target = f"≤ {at_most:g}{sign}" + ("" if judged <= at_most else ", missed")
        if not self._has_table:
            print("| Case | Measured | Baseline | Ratio | Target |\n|---|---|---|---|---|")
            self._has_table = True
        against = f"{figure(baseline)} {unit} | {judged:.2f}×" if baseline else " | "
        print(f"| {case} | {figure(value)} {unit} | {against} | {target} |", flush=True)


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


async def stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
    await process.wait()


async def healthy(url: str, process: asyncio.subprocess.Process) -> None:
    async with aiohttp.ClientSession() as http, asyncio.timeout(60):
        while process.returncode is None:
            with suppress(aiohttp.ClientError):
                async with http.get(f"{url}/-/health") as answer:
                    if answer.ok:
                        return
            await asyncio.sleep(0.01)
    raise RuntimeError(f"The process for {url} ended with status {process.returncode}.")


@asynccontextmanager
async def open_lab(quick: bool) -> AsyncIterator[Lab]:
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="restante-bench-")))
        url = os.environ.get("MSG_TEST_DATABASE_URL")
        url = url or stack.enter_context(embedded_postgres(folder / "cluster"))
        yield Lab(stack, folder, url, quick)
