"""Takes a backup while servers write.

Nothing stops clean-up, a purge or a repack from deleting a blob that a snapshot still refers to.
So the blobs come first, and the tables only from a snapshot whose blobs are all safe in the folder.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version

from restante.storage.backup.folder import (
    BackupError,
    BackupFolder,
    Blob,
    Manifest,
    Table,
    listed_blobs,
    private_file,
    sum_of,
)
from restante.storage.backup.store import SQL, ShardsMovedError, Store
from restante.storage.blobs import BlobNotFound, BlobStore
from restante.storage.blobs.folder import FolderBlobStore
from restante.storage.blobs.store import for_each
from restante.storage.postgres import citus, database
from restante.storage.postgres.database import Row

_SNAPSHOTS = 20


async def take_backup(
    store: Store, folder: BackupFolder, clock: Callable[[], datetime]
) -> Manifest:
    await store.require_its_blobs()
    with folder.writing():
        manifest = await _fill(store, folder, clock)
        folder.finish(manifest)
    return manifest


async def _fill(store: Store, folder: BackupFolder, clock: Callable[[], datetime]) -> Manifest:
    copies = await FolderBlobStore.open(folder.blobs)
    # Most blobs are copied with no snapshot open, which would hold back vacuuming for hours.
    with suppress(ShardsMovedError):  # the list is made again below
        async with store.snapshot():
            await store.list_references(folder.blob_list)
    lacking = await _copy_blobs(store, folder, copies)
    for _ in range(_SNAPSHOTS):
        await store.reconnect_if_dropped()
        if kept := set(lacking).difference(await store.unreferenced(lacking)):
            raise BackupError(
                "blobs_damaged",
                f"The blob {min(kept)} is missing or damaged, so no backup was made. Check that "
                "--data and the S3 settings are the server's. `msg admin verify` names the "
                "resources; put their blobs back, or purge them.",
            )
        try:
            async with store.snapshot() as tables:
                taken_at = clock()
                await store.list_references(folder.blob_list)
                if lacking := await _copy_blobs(store, folder, copies):
                    continue
                async for key in store.strays(copies):
                    await copies.delete(key)
                return await _dump(store, folder, tables, taken_at)
        except ShardsMovedError:
            continue
        except Exception:
            # The blobs that were copied are kept, so the next snapshot is shorter.
            if not await store.reconnect_if_dropped():
                raise
    raise BackupError(
        "blobs_changing",
        "Blobs were deleted faster than they could be copied, PostgreSQL dropped the connection, "
        f"or Citus moved a shard, {_SNAPSHOTS} times. Try again.",
    )


async def _copy_blobs(store: Store, folder: BackupFolder, copies: BlobStore) -> list[str]:
    """Gives the keys that could not be copied, or the first thousand."""
    lacking: list[str] = []

    async def copy(blob: Blob) -> None:
        if len(lacking) >= 1000 or await copies.exists(blob.key):
            return
        try:
            copied = await copies.put(blob.key, store.blobs.get(blob.key))
            if blob.digest == f"sha256:{copied.sha256}":
                return
            await copies.delete(blob.key)
        except BlobNotFound:
            pass
        lacking.append(blob.key)

    await for_each(listed_blobs(folder.blob_list), copy)
    return lacking


async def _dump(store: Store, folder: BackupFolder, tables: list[Row], now: datetime) -> Manifest:
    connection, dumped = store.connection, {}
    for name, _, columns in tables:
        with private_file(folder.table(name)) as file:
            if name in citus.SERVER_WIDE:  # Citus would copy such a table outside the snapshot
                rows_of = SQL.rows_of.format(table=name, columns=", ".join(columns))
                status = await connection.copy_from_query(rows_of, output=file)
            else:
                status = await connection.copy_from_table(name, columns=columns, output=file)
        rows = int(status.removeprefix("COPY "))
        dumped[name] = Table(columns=columns, rows=rows, **vars(sum_of(folder.table(name))))
    applied = await connection.fetch(database.SQL.applied_migrations)
    return Manifest(
        release=version("restante"),
        taken_at=now,
        migrations={row["number"]: row["name"] for row in applied},
        sequences={name: last or 0 for name, last, _ in await connection.fetch(SQL.sequences)},
        tables=dumped,
        blob_list=sum_of(folder.blob_list),
    )
