"""Spreads the spaces over a Citus cluster. All rows of a space lie on one worker."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeAlias

import asyncpg

from restante.storage.postgres.connection import UnusableDatabaseError
from restante.storage.postgres.sql import Queries, Sql

SQL = Queries("postgres/citus")
_BACKUP = Queries("admin/backup")
_SESSIONS = Queries("postgres/sessions")

Connection: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

# Statements of a space join these, so every worker has a copy.
_REPLICATED = ("tools", "outbound_targets")
SERVER_WIDE = (*_REPLICATED, "migrations", "server_keys", "server_state", "unique_names")

SHARDS = 32


async def is_distributed(sql: Sql) -> bool:
    return bool((await sql.fetch(SQL.state))[0][0] and (await sql.fetch(SQL.is_distributed))[0][0])


async def placements(connection: Connection) -> list[str] | None:
    """Where the shards lie. None unless the database is distributed."""
    return await connection.fetchval(SQL.placements) if await is_distributed(connection) else None


async def on_workers(sql: Sql, statement: str) -> dict[str, str | None]:
    """Each worker's answer as text, or None where it failed. Empty without Citus."""
    if not (await sql.fetch(SQL.state))[0][0]:
        return {}
    answers = await sql.fetch(SQL.on_workers, statement)
    return {worker: result if success else None for worker, success, result in answers}


async def workers_flushing(sql: Sql) -> dict[str, bool | None]:
    """Whether each worker's commits are durable. None for one that does not answer."""
    answers = await on_workers(sql, SQL.worker_flushes)
    return {worker: answer == "t" if answer else None for worker, answer in answers.items()}


@asynccontextmanager
async def one_moment(
    connection: Connection, connect: Callable[[], Awaitable[Connection]]
) -> AsyncIterator[None]:
    """Around the first statements of a transaction that must see the cluster as one database.

    Each machine takes its own snapshot, which is enough for a space. They agree about the
    server-wide tables because nothing writes to those meanwhile.
    """
    other = await connect()
    try:
        async with other.transaction():
            shared = ", ".join((*_REPLICATED, "unique_names"))
            await other.execute(SQL.hold_shared.format(tables=shared))
            await connection.execute(SQL.begin)
            yield
            await connection.execute(SQL.reach_workers)
    finally:
        other.terminate()


async def require_workers(connection: Connection) -> list[str]:
    if not await connection.fetchval(SQL.state):
        raise UnusableDatabaseError(
            "This database has no Citus. Run CREATE EXTENSION citus in it and on each worker, and "
            "add the workers with citus_add_node."
        )
    if workers := [name for (name,) in await connection.fetch(SQL.workers)]:
        return workers
    raise UnusableDatabaseError("This Citus cluster has no workers. Add some with citus_add_node.")


async def configure_workers(connection: Connection) -> None:
    """A session's settings stay on the coordinator. A role's reach all workers, even new ones."""
    for (statement,) in await connection.fetch(SQL.role_settings):
        await connection.execute(statement)


async def distribute(connection: Connection, shards: int = SHARDS) -> list[str]:
    """All or nothing, while servers run. Gives the tables that were not distributed before."""
    while True:
        try:
            async with connection.transaction(isolation="read_committed"):
                await connection.execute(_BACKUP.configure)
                await connection.execute(_SESSIONS.prepare_migrations)  # one at a time
                tables = await distribute_new_tables(connection, shards)
        except asyncpg.DeadlockDetectedError:  # with a request, while the locks were being taken
            continue
        for table in tables:
            await connection.execute(SQL.analyze.format(table=table))
        return tables


async def distribute_new_tables(connection: Connection, shards: int = SHARDS) -> list[str]:
    """In the caller's transaction."""
    found = [name for (name,) in await connection.fetch(SQL.undistributed)]
    tables = [name for name in found if name in _REPLICATED or name not in SERVER_WIDE]
    if not tables:
        return []
    await connection.execute(SQL.begin)
    await connection.execute(SQL.lock.format(tables=", ".join(tables)))
    foreign_keys = await connection.fetch(_BACKUP.foreign_keys)  # they would dictate an order
    for key in foreign_keys:
        await connection.execute(key["before_loading"])
    for table in tables:
        if table == "spaces":
            await connection.execute(SQL.distribute_spaces, shards)
        else:
            await connection.execute(
                SQL.replicate if table in _REPLICATED else SQL.distribute, table
            )
        await connection.execute(SQL.drop_local_rows, table)
    for key in foreign_keys:
        await connection.execute(key["after_loading"])
    if "unique_names" in found:
        await connection.execute(SQL.enlist)
    await configure_workers(connection)
    return tables
