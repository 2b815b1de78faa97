"""Two servers on one PostgreSQL and one blob store, with a proxy on every link."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from yarl import URL

from restante.app.server.runtime import open_executor
from restante.app.server.settings import Settings
from restante.schema.core.registry import REGISTRY
from restante.storage.embedded import embedded_postgres
from restante.storage.embedded.endpoint import DATABASE, ROLE, SOCKET_NAME
from tests.bench.lab import fresh_id, healthy
from tests.chaos.processes import ServerProcess
from tests.chaos.proxy import Proxy, Streams, open_proxy
from tests.support import citus


@dataclass
class Node:
    name: str  # also its application_name in PostgreSQL
    server: ServerProcess
    clients: Proxy
    database: Proxy

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.clients.port}"


@dataclass
class Stage:
    data: Path
    database_url: str  # past the proxies
    s3: Proxy
    nodes: list[Node]

    async def recovered(self) -> None:
        for node in self.nodes:
            await healthy(node.server.url, node.server.process)

    async def enrol(self, handles: Iterable[str]) -> dict[str, str]:
        """Add agents to /main, and give their tokens."""
        return await enrol(Settings(data=self.data, database_url=self.database_url), handles)


async def enrol(settings: Settings, handles: Iterable[str]) -> dict[str, str]:
    tokens = {}
    async with open_executor(settings, claim_blobs=False) as executor:
        await executor.call_root(REGISTRY.find("root.space_add"), {"name": "main"})
        for handle in handles:
            (await executor.call_root(REGISTRY.find("root.agent_add"), {"handle": handle})).unwrap()
            issued = await executor.call_root(REGISTRY.find("root.token_add"), {"subject": handle})
            tokens[handle] = issued.unwrap().token
    return tokens


@asynccontextmanager
async def open_stage(logs: Path, data: Path, s3_port: int | None) -> AsyncIterator[Stage]:
    """Without an S3 store, the servers share a blob folder in `data`."""
    async with AsyncExitStack() as stack:

        async def proxy(connect: Callable[[], Awaitable[Streams]]) -> Proxy:
            return await stack.enter_async_context(open_proxy(connect))

        reach_database: Callable[[], Awaitable[Streams]]
        if citus.WORKERS:
            database_url = await stack.enter_async_context(citus.new_cluster())
            url = URL(database_url)
            reach_database = partial(asyncio.open_connection, url.host, url.port)
        else:
            database_url = stack.enter_context(embedded_postgres(data))
            socket = Path(URL(database_url).query["host"], SOCKET_NAME)
            url = URL(f"postgresql://{ROLE}@127.0.0.1/{DATABASE}")
            reach_database = partial(asyncio.open_unix_connection, socket)
        s3 = await proxy(partial(asyncio.open_connection, "127.0.0.1", s3_port))
        bucket = {
            "MSG_S3_ENDPOINT": f"http://127.0.0.1:{s3.port}",
            "MSG_S3_BUCKET": f"chaos-{fresh_id()}",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        nodes = []
        for name in ("a", "b"):
            server = ServerProcess(logs / f"{name}.log", {})
            clients = await proxy(partial(asyncio.open_connection, "127.0.0.1", server.port))
            database = await proxy(reach_database)
            node = Node(name, server, clients, database)
            server.environment = {
                "MSG_DATABASE_URL": str(
                    url.with_host("127.0.0.1")
                    .with_port(database.port)
                    .with_query(sslmode="disable", application_name=name)
                ),
                "MSG_PUBLIC_URL": node.url,
                "MSG_DATA": str(data),
                "MSG_CONFIG_DIR": str(logs / f"{name}-config"),
            } | (bucket if s3_port else {})
            stack.push_async_callback(server.end)
            await server.start()
            nodes.append(node)
        yield Stage(data, database_url, s3, nodes)
