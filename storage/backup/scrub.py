"""After a purge or a scrub: gets the old rows out of PostgreSQL's files."""

import asyncio
import time

import asyncpg

from restante.storage.backup.store import SQL, Connection
from restante.storage.postgres.citus import on_workers

# Where they replace text. The planner's samples come last, as each rewrite renews them.
_TABLES = (
    "revisions", "revision_signatures", "resources", "deliveries", "requests", "search_entries",
    "search_vectors", "message_terms", "memory_versions", "memory_revisions", "collections",
    "transfers", "extents", "jobs", "git_repositories", "git_refs", "git_ref_changes",
    "git_lfs_objects", "consumers", "credentials", "deletions", "leases", "memory_paths",
    "presence", "saved_queries", "secret_findings", "webhook_attempts", "pg_statistic",
)  # fmt: skip
WAIT_SECONDS = 10.0


async def _seen_on_a_worker(connection: Connection, newest: dict[str, str | None]) -> bool:
    """Each Citus worker numbers its own transactions."""
    for worker, transaction in newest.items():
        still_seen = SQL.still_seen.replace("$1", str(int(transaction or 0)))
        if not transaction or (await on_workers(connection, still_seen)).get(worker) != "f":
            return True
    return False


async def _unseen(connection: Connection) -> bool:
    newest = await connection.fetchval(SQL.newest_transaction)
    on_each = await on_workers(connection, SQL.newest_transaction)
    deadline = time.monotonic() + WAIT_SECONDS
    while await connection.fetchval(SQL.still_seen, newest) or await _seen_on_a_worker(
        connection, on_each
    ):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.02)
    return True


async def rewrite_tables(connection: Connection) -> bool:
    """False if a long transaction, such as a backup's, was in the way."""
    await connection.execute(SQL.configure_rewrite)
    for table in _TABLES:
        if table in (_TABLES[0], _TABLES[-1]) and not await _unseen(connection):
            return False
        try:
            await connection.execute(SQL.rewrite.format(table=table))
        except (asyncpg.LockNotAvailableError, asyncpg.DeadlockDetectedError):
            return False
    # Citus passes on the rewrite of a space's table, but each worker has samples of its own.
    rewritten = await on_workers(connection, SQL.rewrite.format(table=_TABLES[-1]))
    return None not in rewritten.values()


async def overwrite_log(connection: Connection) -> None:
    """For the embedded PostgreSQL, whose write-ahead log nothing else reads.

    A checkpoint does not empty old segments but renames them for reuse, so each is then used up.
    """
    await connection.execute(SQL.next_log_segment)
    await connection.execute(SQL.checkpoint)
    for _ in range(await connection.fetchval(SQL.log_segments)):
        await connection.execute(SQL.next_log_segment)
    await connection.execute(SQL.checkpoint)
