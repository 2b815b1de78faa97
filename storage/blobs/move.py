"""Moves a database's blobs from one store to another. After an interruption it runs again.

The source is closed to writes between two passes, so the second finds whatever servers added during
the first. Nothing leaves the source until the database names the target.
"""

import hashlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from restante.storage.blobs import heartbeat
from restante.storage.blobs.ownership import SQL, Ownership, WrongBlobStore, read_owner, write_owner
from restante.storage.blobs.store import (
    LEDGER_PREFIX,
    BlobNotFound,
    BlobStore,
    BlobStoreError,
    digest_of,
    for_each,
)

_PAGE = 1000


@dataclass
class Moved:
    source: str
    target: str
    blobs: int = 0
    size: int = 0


async def _pages(store: BlobStore) -> AsyncIterator[list[str]]:
    keys: list[str] = []
    async for entry in store.list_blobs():
        keys.append(entry.key)
        if len(keys) == _PAGE:
            yield keys
            keys = []
    yield keys


def _successor(id: str) -> str:
    """The target's id follows from the source's, so that a second run knows the first's work."""
    return hashlib.sha256(id.encode()).hexdigest()[:32]


def _one_store(moved: Moved) -> WrongBlobStore:
    return WrongBlobStore(
        f"{moved.source} is {moved.target} under another name, a copy of it, or another "
        "database's store. Nothing was moved. Check --from."
    )


async def move_blobs(source: Ownership, target: Ownership) -> Moved:
    if source.store.place == target.store.place:
        raise WrongBlobStore(
            f"The blobs are in {target.store.place} already. Name their new store with "
            "--s3-endpoint and --s3-bucket, or --data."
        )
    if not await source.store.is_present():
        raise WrongBlobStore(f"There is no blob store {source.store.place}. Name it with --from.")
    await source.store.create()
    record, old = await source.record(), await read_owner(source.store)
    new = await read_owner(target.store)
    moved = Moved(source.store.place, target.store.place)

    if record and new and new.id == record["id"]:
        # The target is in use. What is left is an interrupted move's, or lies in a second store
        # that a release without labels let a server use.
        if old and _successor(old.id) != new.id:
            raise _one_store(moved)
        await target.bind()
    else:
        if not (old and old.moved_to and record and old.id == record["id"]):
            await source.bind()
        if not (old := await read_owner(source.store)):
            raise source.elsewhere(record)
        source.require_same_database(old.model_copy(update={"moved_to": None}))
        if seconds := await heartbeat.seconds_to_wait(source, old.id):
            raise WrongBlobStore(
                f"PostgreSQL has just restarted, or is a copy of the one that uses {moved.source}. "
                f"Nothing was moved. Run this again in {seconds:.0f} s."
            )
        if (new := await read_owner(target.store)) == old:
            raise _one_store(moved)
        id = _successor(old.id)
        if new and new.id != id and not (new.moved_to and new.database == target.database):
            raise target.foreign(new, None)
        if not new:
            await target.require_no_strangers()
        await target.store.create()
        await target.store.check_health()
        await write_owner(target.store, target.label(id))
        await _copy(source.store, target.store)
        await write_owner(source.store, old.model_copy(update={"moved_to": moved.target}))
        await _copy(source.store, target.store)
        await _drop_deleted(source.store, target)
        await target.sql.fetch(SQL.bind, id, moved.target)
        await target.sql.fetch(SQL.set_leaving, moved.source)

    await _empty(source.store, target, moved, keep_source=not old)
    await target.sql.fetch(SQL.set_leaving, None)
    return moved


async def _empty(source: BlobStore, target: Ownership, moved: Moved, *, keep_source: bool) -> None:
    """A source with no label is kept, since another database may be using it too."""

    async def settle(key: str) -> None:
        if key in needed or key.startswith(LEDGER_PREFIX):
            if not await target.store.exists(key):
                await target.store.put(key, source.get(key))
            if await digest_of(source, key) != await digest_of(target.store, key):
                raise BlobStoreError(
                    f"The blob {key} differs between {moved.source} and {moved.target}, so both "
                    "were kept. Delete the second, and run this again."
                )
        if key in needed:
            size = await source.size(key)
            moved.blobs, moved.size = moved.blobs + 1, moved.size + size
        if not keep_source:
            await source.delete(key)

    async for keys in _pages(source):
        needed = {key for (key,) in await target.sql.fetch(SQL.referenced, keys)}
        await for_each(keys, settle)


async def _copy(source: BlobStore, target: BlobStore) -> None:
    async def copy(key: str) -> None:
        try:
            if not await target.exists(key):
                await target.put(key, source.get(key))
        except BlobNotFound:
            pass  # clean-up or a purge has just deleted it

    async for keys in _pages(source):
        await for_each(keys, copy)


async def _drop_deleted(source: BlobStore, target: Ownership) -> None:
    """A blob that was purged after it had been copied must not live on."""

    async def drop(key: str) -> None:
        if not key.startswith(LEDGER_PREFIX) and not await source.exists(key):
            await target.store.delete(key)

    async for keys in _pages(target.store):
        kept = {key for (key,) in await target.sql.fetch(SQL.referenced, keys)}
        await for_each(set(keys) - kept, drop)
