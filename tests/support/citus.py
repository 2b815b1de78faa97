"""Runs tests on a Citus cluster: a database is distributed before its first server starts.

MSG_TEST_DATABASE_URL is its coordinator. MSG_TEST_CITUS_WORKERS is `host:port,host:port`.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path

import asyncpg
from yarl import URL

from restante.storage.postgres import citus
from restante.storage.postgres.connection import connect
from restante.storage.postgres.migrate import migrate_on, migration_files
from restante.storage.postgres.sql import QUERIES

WORKERS = [
    (host, int(port))
    for node in filter(None, os.environ.get("MSG_TEST_CITUS_WORKERS", "").split(","))
    for host, port in [node.split(":")]
]
_COORDINATOR = URL(os.environ.get("MSG_TEST_DATABASE_URL", ""))
_PLACE = """select shardid, nodename, nodeport from pg_dist_shard_placement where shardid = (
    select get_shard_id_for_distribution_column('spaces', $1::integer))"""
_MOVE = "select citus_move_shard_placement($1, $2::text, $3, $4::text, $5, $6)"
_END_SESSIONS = "select pg_terminate_backend(pid) from pg_stat_activity where datname = $1"
# Then a copy of the template cannot take its place.
_IS_USED = """select to_regclass('migrations') is not null
    or exists (select from pg_db_role_setting where setdatabase = d.oid)
    or exists (select from pg_stat_activity where datid = d.oid and pid <> pg_backend_pid())
from pg_database d where datname = current_database()"""
_PREPARING = asyncio.Lock()
created: list[str] = []  # the names of the tests' databases


def nodes(name: str) -> list[str]:
    """The URLs of a database on the coordinator, and then on each worker."""
    coordinator = _COORDINATOR.with_path(f"/{name}")
    workers = (coordinator.with_host(host).with_port(port) for host, port in WORKERS)
    return [str(url) for url in (coordinator, *workers)]


@asynccontextmanager
async def connected(url: str) -> AsyncIterator[citus.Connection]:
    connection = await connect(url)
    try:
        yield connection
    finally:
        connection.terminate()


async def run(url: str, statement: str, *arguments: object) -> list[asyncpg.Record]:
    async with connected(url) as connection:
        return await connection.fetch(statement, *arguments)


async def _on_every_node(statement: str, *arguments: object) -> None:
    await asyncio.gather(*(run(url, statement, *arguments) for url in nodes("postgres")))


async def form_cluster(name: str) -> None:
    """Gives a database of the coordinator its workers, as an operator does."""
    for url in nodes("postgres")[1:]:
        await run(url, f"create database {name}")
    for url in nodes(name):
        await run(url, "create extension citus")
    async with connected(nodes(name)[0]) as connection:
        own = (_COORDINATOR.host, _COORDINATOR.port)
        await connection.execute("select citus_set_coordinator_host($1, $2)", *own)
        for place in WORKERS:
            await connection.execute("select citus_add_node($1, $2)", *place)


@asynccontextmanager
async def new_cluster() -> AsyncIterator[str]:
    """The URL of an empty database that has workers, but is not distributed."""
    name = f"test_{os.urandom(6).hex()}"
    await run(str(_COORDINATOR), f"create database {name}")
    try:
        await form_cluster(name)
        yield nodes(name)[0]
    finally:
        await drop(name)


async def distribute(name: str) -> None:
    async with connected(nodes(name)[0]) as connection:
        await migrate_on(connection)
        await citus.distribute(connection, shards=len(WORKERS))


async def place_of(name: str, space: int) -> tuple[int, tuple[str, int]]:
    """The shard of `spaces` that holds a space, and its worker's host and port."""
    [row] = await run(nodes(name)[0], _PLACE, space)
    return row["shardid"], (row["nodename"], row["nodeport"])


async def move(name: str, space: int, mode: str = "force_logical") -> None:
    """Moves a space's shards to the next worker."""
    shard, source = await place_of(name, space)
    target = WORKERS[(WORKERS.index(source) + 1) % len(WORKERS)]
    await run(nodes(name)[0], _MOVE, shard, *source, *target, mode)


@asynccontextmanager
async def worker_down(name: str, place: tuple[str, int]) -> AsyncIterator[None]:
    """Ends the database's sessions on a worker, and lets no new one in."""
    url = nodes("postgres")[1 + WORKERS.index(place)]
    await run(url, f"alter database {name} allow_connections false")
    try:
        await run(url, _END_SESSIONS, name)
        yield
    finally:
        await run(url, f"alter database {name} allow_connections true")


async def _template() -> str:
    """An empty distributed database. Later runs use it too, since it takes long to make."""
    sources = [*migration_files().values(), QUERIES / "postgres/citus.sql", Path(citus.__file__)]
    name = "template_" + sha256(b"".join(map(Path.read_bytes, sorted(sources)))).hexdigest()[:12]
    finished = "select from pg_database where datname = $1 and not datallowconn"
    if not await run(str(_COORDINATOR), finished, name):
        await drop(name)
        await run(str(_COORDINATOR), f"create database {name}")
        await form_cluster(name)
        await distribute(name)
        await _on_every_node(f"alter database {name} allow_connections false")
        await _on_every_node(_END_SESSIONS, name)
    return name


async def ensure_distributed(database_url: str | None) -> None:
    url = URL(database_url or "")
    if not WORKERS or url.port != _COORDINATOR.port:
        return
    async with _PREPARING:
        async with connected(nodes(url.name)[0]) as connection:
            if await citus.is_distributed(connection):
                return
            used = await connection.fetchval(_IS_USED)
        if used:
            await form_cluster(url.name)
            await distribute(url.name)
            return
        template = await _template()
        await drop(url.name)
        await _on_every_node(f"create database {url.name} template {template} strategy file_copy")
        async with connected(nodes(url.name)[0]) as connection:
            await citus.configure_workers(connection)


async def drop(name: str) -> None:
    for url in nodes("postgres"):
        async with connected(url) as connection:
            try:
                await connection.execute(f"drop database if exists {name} (force)")
            except asyncpg.ObjectInUseError:  # a commit was interrupted between its two phases
                prepared = "select gid from pg_prepared_xacts where database = $1"
                for (gid,) in await connection.fetch(prepared, name):
                    await run(str(URL(url).with_path(f"/{name}")), f"rollback prepared '{gid}'")
                await connection.execute(f"drop database {name} (force)")


async def dropping_new_databases() -> AsyncIterator[None]:
    """Citus keeps a process busy on every node for each database, so none may stay."""
    older = len(created)
    yield
    while created[older:]:
        await drop(created.pop())
