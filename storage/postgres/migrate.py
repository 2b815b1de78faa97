"""Applies the numbered files in `migrations/`."""

import asyncio
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import asyncpg

from restante.storage.postgres import citus
from restante.storage.postgres.connection import connect
from restante.storage.postgres.database import SQL, Database, Row, UnusableDatabaseError

log = logging.getLogger(__name__)

Connection: TypeAlias = "asyncpg.Connection[Row]"

QUIET_SECONDS = 3.0  # whatever ends sooner is not worth a line
_REPORT_SECONDS = 10
_RAISED = "00000"  # the code of RAISE NOTICE


def migration_files() -> dict[int, Path]:
    found = Path(__file__).parents[1].glob("migrations/*.sql")
    return {int(file.name.partition("_")[0]): file for file in found}


@contextmanager
def _reporting(activity: str) -> Iterator[None]:
    """Logs the activity from time to time, for as long as it lasts."""
    started = time.monotonic()

    async def report() -> None:
        await asyncio.sleep(QUIET_SECONDS)
        while True:
            log.info("%s (%.0f s so far)", activity, time.monotonic() - started)
            await asyncio.sleep(_REPORT_SECONDS)

    reporter = asyncio.create_task(report())
    try:
        yield
    finally:
        reporter.cancel()


async def apply_migrations(
    connection: Connection, migrations: Mapping[int, Path], *, announce: bool = False
) -> None:
    """With `announce`, logs each one and what it tells by RAISE NOTICE, which must quote no row."""

    def relay(_: object, notice: asyncpg.PostgresLogMessage) -> None:
        if announce and notice.sqlstate == _RAISED:
            log.info("Migrating: %s", notice.message)

    connection.add_log_listener(relay)
    try:
        for number, file in sorted(migrations.items()):
            if announce:
                log.info("Applying migration %s", file.stem)
            with _reporting(f"Still applying migration {file.stem}"):
                await connection.execute(file.read_text(encoding="utf-8"))
            await connection.execute(SQL.record_migration, number, file.stem)
    finally:
        connection.remove_log_listener(relay)


async def migrate_on(connection: Connection) -> None:
    known = migration_files()
    await connection.execute(SQL.begin_migrations)
    with _reporting("Waiting for another process that is migrating or restoring the database"):
        await connection.execute(SQL.prepare_migrations)
    applied = {row["number"]: row["name"] for row in await connection.fetch(SQL.applied_migrations)}
    if unknown := applied.keys() - known.keys():
        raise UnusableDatabaseError(
            f"A newer Restante wrote this database (migration {applied[max(unknown)]}). "
            "Upgrade Restante to open it."
        )
    missing = {number: file for number, file in known.items() if number not in applied}
    if distributed := bool(missing) and await citus.is_distributed(connection):
        await connection.execute(citus.SQL.begin)
    await apply_migrations(connection, missing, announce=bool(applied))
    if distributed:  # a migration may have added tables
        await citus.distribute_new_tables(connection)
    await connection.execute(SQL.commit)
    if applied and missing:
        log.info("Migrated the database")


async def migrate(database: Database) -> None:
    """All or nothing, under a lock, so servers may start together. It takes as long as it needs."""
    connection = await connect(database.url)  # without the pool's timeouts and plan settings
    try:
        await migrate_on(connection)
    except (asyncpg.PostgresError, ConnectionError) as error:
        cause = error.args[0] if isinstance(error, asyncpg.PostgresError) else "no connection"
        raise UnusableDatabaseError(  # without the error's detail, which may quote a row
            f"Migrating the database failed: {cause}. A migration applies whole or not at all, "
            "so nothing is lost. Remove the cause, stop any older servers, and start again."
        ) from error
    finally:
        connection.terminate()


async def server_key(database: Database, purpose: str) -> bytes:
    """The secret that all servers on this database use for one purpose."""
    [[secret]] = await database.fetch(SQL.server_key, purpose, os.urandom(32))
    return bytes(secret)
