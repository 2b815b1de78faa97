"""Restores a backup in one transaction, so the database holds all of it or stays empty."""

import secrets
from datetime import UTC, datetime, timedelta

import asyncpg

from restante.storage import database
from restante.storage.backup.folder import (
    BackupError,
    BackupFolder,
    Blob,
    Manifest,
    listed_blobs,
    too_new,
)
from restante.storage.backup.store import SQL, Connection, Store, fault_of, for_each
from restante.storage.migrate import apply_migrations, migration_files

# A feed jumps to the clock, and by at least this much if the clock is behind.
FEED_GAP = 100_000
_TICKS_SINCE = datetime(2026, 1, 1, tzinfo=UTC)


def check_level(manifest: Manifest) -> None:
    if unknown := manifest.migrations.keys() - migration_files().keys():
        raise too_new(f"migration {manifest.migrations[max(unknown)]}")


async def restore_backup(
    store: Store, folder: BackupFolder, manifest: Manifest, now: datetime, emptying: str
) -> list[str]:
    """Takes a checked backup. Gives its tables that are not Restante's, and were left out.

    `emptying` says how to get an empty database, for the message that refuses this one.
    """
    connection, known = store.connection, migration_files()
    async with connection.transaction(isolation="read_committed"):
        await connection.execute(SQL.configure)
        await _refuse_used(connection, emptying)
        await connection.execute(database.SQL.prepare_migrations)  # also keeps servers out
        if await connection.fetch(database.SQL.applied_migrations):  # one got in first
            await _refuse_used(connection, emptying)
        await apply_migrations(connection, {n: known[n] for n in manifest.migrations})
        foreign = await _load(connection, folder, manifest)
        await apply_migrations(
            connection,
            {n: f for n, f in known.items() if n not in manifest.migrations},
            announce=True,
        )
        await _fork(connection, now)
        await _put_blobs(store, folder)
    return foreign


async def _refuse_used(connection: Connection, emptying: str) -> None:
    tables = {row["name"] for row in await connection.fetch(SQL.tables)}
    if not tables:
        return
    if not {"revisions", "collections"} <= tables:
        found = f"The database already has tables, such as {min(tables)}."
    elif await connection.fetchval(SQL.has_content):
        found = "The target already holds messages, posts, files or memory."
    else:
        found = (
            "A server or `msg admin` has already used the target, though it holds no messages, "
            "posts, files or memory."
        )
    raise BackupError(
        "target_not_empty", f"{found} Nothing was changed. {emptying} Then restore before serving."
    )


async def _load(connection: Connection, folder: BackupFolder, manifest: Manifest) -> list[str]:
    tables = await connection.fetch(SQL.tables)
    # Only a superuser may switch foreign keys off. Adding them again also checks every row.
    foreign_keys = await connection.fetch(SQL.foreign_keys)
    for key in foreign_keys:
        await connection.execute(key["before_loading"])
    for name, quoted, _ in tables:
        if not (table := manifest.tables.get(name)):
            raise folder.damaged(folder.manifest, f"lacks the table {name}")
        await connection.execute(SQL.before_loading.format(table=quoted))
        try:
            await connection.copy_to_table(name, columns=table.columns, source=folder.table(name))
        except (asyncpg.DataError, asyncpg.UndefinedColumnError) as error:
            raise folder.damaged(folder.table(name), f"does not fit its table: {error}") from None
        await connection.execute(SQL.after_loading.format(table=quoted))
    for key in foreign_keys:
        await connection.execute(key["after_loading"])
    for name, _, _ in await connection.fetch(SQL.sequences):
        if last := manifest.sequences.get(name):
            await connection.execute(SQL.set_sequence, name, last)
    return sorted(manifest.tables.keys() - {table["name"] for table in tables})


async def _fork(connection: Connection, now: datetime) -> None:
    """Start a history that nothing handed out by the lost one can be mistaken for."""
    # No counter grows by one a microsecond, so this is above whatever any earlier history reached.
    # However many restores there are, it stays under 2^53 until the year 2311.
    ticks = (now - _TICKS_SINCE) // timedelta(microseconds=1)
    for space, epoch, earlier in await connection.fetch(SQL.epochs):
        while (new := secrets.randbits(31)) in (0, epoch, *earlier):
            pass
        # Random, so that even with a wrong clock two restores do not number their items alike.
        gap = FEED_GAP + secrets.randbelow(FEED_GAP) if space else 0
        await connection.execute(SQL.fork, space, new, gap, ticks, now)
    for name, last, wide in await connection.fetch(SQL.sequences):
        if wide:  # a cursor names its consumer by such a number
            await connection.execute(SQL.set_sequence, name, max(last or 1, ticks))
    await connection.execute(SQL.doubt_jobs)


async def _put_blobs(store: Store, folder: BackupFolder) -> None:
    """Those that an interrupted restore left are kept, if they are sound."""
    blobs = store.blobs
    async for key in store.strays(blobs):
        raise BackupError(
            "target_not_empty",
            f"The target's blob store holds blobs that are not in this backup, such as {key}. "
            "Nothing was changed. Restore into an empty bucket, or with a new --data.",
        )

    async def put(blob: Blob) -> None:
        if not (fault := await fault_of(blobs, blob)):
            return
        if fault == "damaged":
            await blobs.delete(blob.key)
        stored = await blobs.put(blob.key, folder.read_blob(blob.key))
        if blob.digest != f"sha256:{stored.sha256}":
            raise folder.damaged(folder.blobs / blob.key, "changed while it was being restored")

    await for_each(listed_blobs(folder.blob_list), put)
