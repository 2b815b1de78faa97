"""Restores a backup in one transaction, so the database holds all of it or stays empty."""

import asyncpg

from restante.storage.backup.folder import (
    BackupError,
    BackupFolder,
    Blob,
    Manifest,
    listed_blobs,
    too_new,
)
from restante.storage.backup.store import SQL, Connection, Store, fault_of
from restante.storage.blobs.store import for_each
from restante.storage.postgres import database
from restante.storage.postgres.migrate import apply_migrations, migration_files


def check_level(manifest: Manifest) -> None:
    if unknown := manifest.migrations.keys() - migration_files().keys():
        raise too_new(f"migration {manifest.migrations[max(unknown)]}")


async def restore_backup(
    store: Store,
    folder: BackupFolder,
    manifest: Manifest,
    emptying: str,
    *,
    take_over: bool = False,
) -> list[str]:
    """Takes a checked backup. Gives its tables that are not Restante's, and were left out.

    `emptying` says how to get an empty database, for the message that refuses this one.
    """
    connection, known = store.connection, migration_files()
    async with connection.transaction(isolation="read_committed"):
        await connection.execute(SQL.configure)
        await _refuse_used(connection, emptying)
        await connection.execute(database.SQL.prepare_migrations)  # also keeps servers out
        if await connection.fetch(database.SQL.applied_migrations):  # a server migrated first
            await _refuse_used(connection, emptying)
        await apply_migrations(connection, {n: known[n] for n in manifest.migrations})
        foreign = await _load(connection, folder, manifest)
        await apply_migrations(
            connection,
            {n: f for n, f in known.items() if n not in manifest.migrations},
            announce=True,
        )
        await connection.execute(SQL.doubt_jobs)
        await store.bind_for_restore(take_over=take_over)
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


async def _put_blobs(store: Store, folder: BackupFolder) -> None:
    """Those that an interrupted restore left are kept, if they are sound."""
    blobs = store.blobs

    async def put(blob: Blob) -> None:
        if not (fault := await fault_of(blobs, blob)):
            return
        if fault == "damaged":
            await blobs.delete(blob.key)
        stored = await blobs.put(blob.key, folder.read_blob(blob.key))
        if blob.digest != f"sha256:{stored.sha256}":
            raise folder.damaged(folder.blobs / blob.key, "changed while it was being restored")

    await for_each(listed_blobs(folder.blob_list), put)
