"""Spreads the spaces over a Citus cluster. All rows of a space lie on one worker."""

import asyncpg

from restante.storage.postgres.database import Row, UnusableDatabaseError
from restante.storage.postgres.sql import Queries

SQL = Queries("postgres/citus")
_BACKUP = Queries("admin/backup")

# Statements of a space join these, so every worker has a copy.
_REPLICATED = ("tools", "outbound_targets")
SERVER_WIDE = (*_REPLICATED, "migrations", "server_keys", "server_state", "unique_names")

SHARDS = 32


async def is_distributed(connection: "asyncpg.Connection[Row]") -> bool:
    return bool(
        await connection.fetchval(SQL.state) and await connection.fetchval(SQL.is_distributed)
    )


async def require_workers(connection: "asyncpg.Connection[Row]") -> list[str]:
    if not await connection.fetchval(SQL.state):
        raise UnusableDatabaseError(
            "This database has no Citus. Run CREATE EXTENSION citus in it and on each worker, and "
            "add the workers with citus_add_node."
        )
    if workers := [name for (name,) in await connection.fetch(SQL.workers)]:
        return workers
    raise UnusableDatabaseError("This Citus cluster has no workers. Add some with citus_add_node.")


async def distribute(connection: "asyncpg.Connection[Row]", shards: int = SHARDS) -> list[str]:
    """In the caller's transaction, distribute the tables that are not yet. Gives their names."""
    found = [name for (name,) in await connection.fetch(SQL.undistributed)]
    tables = [name for name in found if name in _REPLICATED or name not in SERVER_WIDE]
    if not tables:
        return []
    await connection.execute(SQL.begin)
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
    return tables
