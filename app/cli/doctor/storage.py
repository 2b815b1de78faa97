"""Checks that open the storage as the server would, but create no data and migrate nothing."""

from contextlib import ExitStack
from importlib.resources import files

import uvloop

from restante.app.cli.doctor.findings import Finding
from restante.app.cli.storage import load_settings
from restante.app.server.logs import describe
from restante.app.server.settings import Settings
from restante.schema.core.errors import RestanteError
from restante.storage.blobs import BlobStoreError, open_blob_store
from restante.storage.blobs.heartbeat import seconds_to_wait
from restante.storage.blobs.ownership import Ownership
from restante.storage.embedded import EmbeddedPostgresError, embedded_postgres
from restante.storage.postgres import citus
from restante.storage.postgres.database import Database, UnusableDatabaseError, open_database
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/doctor")


async def _check_both(url: str, settings: Settings) -> list[Finding]:
    async with open_database(url, allow_unflushed=settings.allow_unflushed) as database:
        return [await _database(database), await _check_blobs(settings, database)]


async def _database(database: Database) -> Finding:
    [facts] = await database.fetch(SQL.facts)
    rows = await database.fetch(SQL.migrations) if facts["migrated"] else []
    applied = {f"{name}.sql" for (name,) in rows}
    known = {file.name for file in (files("restante.storage") / "migrations").iterdir()}
    if applied - known:
        return Finding("database", "failed", "A newer Restante wrote it.", "Upgrade Restante.")
    if facts["read_only"]:
        fix = "Connect to the primary, with default_transaction_read_only off."
        return Finding("database", "failed", "PostgreSQL takes no writes.", fix)
    if not facts["may_create"]:
        fix = "Make the role the owner of its database: ALTER DATABASE name OWNER TO role."
        return Finding("database", "failed", "The role may not create tables.", fix)
    workers = await citus.workers_flushing(database)
    if down := [worker for worker, flushes in workers.items() if flushes is None]:
        detail = f"Citus cannot reach {', '.join(down)}, so the spaces there are unavailable."
        return Finding("database", "failed", detail, "Start the worker, or promote its standby.")
    state = f"Migrations for the next start: {len(known - applied)}."
    if await citus.is_distributed(database):
        state = f"Citus workers: {len(workers)}. {state}"
    return Finding("database", "ok", f"PostgreSQL {facts['version']}, opened directly. {state}")


def _check_stores(settings: Settings) -> list[Finding]:
    """Only the database's finding, if it cannot be opened."""
    if not settings.database_url and not (settings.data / "postgres").exists():
        fix = "Give the --data or --database-url that `msg serve` has."
        return [Finding("database", "skipped", f"There is none in {settings.data}.", fix)]
    try:
        with ExitStack() as stack:
            url = settings.database_url or stack.enter_context(embedded_postgres(settings.data))
            return uvloop.run(_check_both(url, settings))
    except (UnusableDatabaseError, EmbeddedPostgresError) as error:
        return [Finding.of_error("database", error)]
    except Exception as error:
        fix = "See PostgreSQL's log, and check that the role owns the database and its tables."
        return [Finding("database", "failed", f"A query failed ({describe(error)}).", fix)]


async def _check_blobs(settings: Settings, database: Database | None = None) -> Finding:
    folder = settings.data / "blobs"
    try:
        async with open_blob_store(folder, settings.s3_endpoint, settings.s3_bucket) as store:
            if database:
                pair = await Ownership.of(database, store)
                _, owner = await pair.check()
                if owner:
                    await seconds_to_wait(pair, owner.id)
            if not await store.is_present():
                detail = f"There is no {store.place}. The server's first start creates it."
                return Finding("blobs", "skipped", detail)
            await store.check_health()
    except BlobStoreError as error:
        return Finding.of_error("blobs", error)
    return Finding("blobs", "ok", f"{store.place}, opened directly.")


def check_storage(flags: dict[str, str | None]) -> list[Finding]:
    try:
        settings = load_settings(**flags)
    except RestanteError as error:
        about_s3 = str(error.field_path).startswith("s3")
        return [
            Finding(
                "blobs" if about_s3 else "database", "failed", "A setting is wrong.", error.message
            )
        ]
    database, *blobs = _check_stores(settings)
    return [database, *(blobs or [uvloop.run(_check_blobs(settings))])]
