"""What backup, restore and verify share. They open the storage without migrating it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from functools import partial
from typing import Any, TypeVar

import asyncpg
import uvloop

from restante.app.cli.frame import Frame
from restante.app.cli.storage import load_settings, showing_progress
from restante.app.server.runtime import storage_errors
from restante.app.server.settings import Settings
from restante.schema.core.errors import RestanteError
from restante.storage.backup.folder import BackupError, BackupFolder, Manifest, listed_blobs
from restante.storage.backup.store import Store, no_store
from restante.storage.blobs import open_blob_store
from restante.storage.embedded import embedded_postgres
from restante.storage.postgres.connection import connect
from restante.storage.postgres.database import open_database

T = TypeVar("T")


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    async with AsyncExitStack() as stack:
        url = settings.database_url or stack.enter_context(embedded_postgres(settings.data))
        async with open_database(url, allow_unflushed=settings.allow_unflushed):
            pass  # it has checked PostgreSQL's version and settings
        blobs = open_blob_store(settings.data / "blobs", settings.s3_endpoint, settings.s3_bucket)
        opened = await stack.enter_async_context(blobs)
        store = Store(await connect(url), opened, partial(connect, url))
        stack.callback(lambda: store.connection.terminate())
        yield store


@contextmanager
def backup_errors() -> Iterator[None]:
    try:
        with storage_errors():
            yield
    except BackupError as error:
        raise RestanteError(error.code, str(error)) from None
    except asyncpg.InsufficientPrivilegeError as error:
        raise RestanteError(
            "storage_unusable", f"PostgreSQL says: {error}. Connect as the database's owner."
        ) from None


def with_store(
    frame: Frame,
    flags: dict[str, Any],
    work: Callable[[Store, Settings], Awaitable[T]],
    *,
    create: bool = False,
) -> T:
    settings = load_settings(data=frame.data, database_url=frame.database_url, **flags)

    async def run() -> T:
        if not (create or settings.database_url or (settings.data / "postgres").exists()):
            raise no_store(settings.data)
        async with open_store(settings) as store:
            return await work(store, settings)

    with backup_errors(), showing_progress(frame):
        return uvloop.run(run())


def summary(folder: BackupFolder, manifest: Manifest) -> dict[str, Any]:
    blobs, size = 0, sum(table.size for table in manifest.tables.values())
    for blob in listed_blobs(folder.blob_list):
        blobs, size = blobs + 1, size + blob.size
    return {
        "folder": str(folder.root),
        "taken_at": manifest.taken_at.isoformat(timespec="seconds"),
        "rows": sum(table.rows for table in manifest.tables.values()),
        "blobs": blobs,
        "size": size,
    }


def describe(data: dict[str, Any]) -> str:
    return "{rows:,} rows and {blobs:,} blobs ({size:,} bytes in all) as of {taken_at}".format(
        **data
    )
