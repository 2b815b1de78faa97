"""A blob store as a server uses it: it takes writes only while it is the database's own."""

import logging
from asyncio import gather
from collections.abc import AsyncGenerator, AsyncIterable, Sequence
from datetime import datetime

from restante.storage.blobs import heartbeat
from restante.storage.blobs.ownership import SQL, Ownership, WrongBlobStore, read_owner
from restante.storage.blobs.store import BlobEntry, BlobStore, BlobStoreError, StoredBlob, for_each
from restante.storage.postgres.database import Sql

log = logging.getLogger(__name__)


class OwnedBlobStore(BlobStore):
    def __init__(self, pair: Ownership) -> None:
        self.pair, self._store = pair, pair.store
        self._warned = False
        self.place = pair.store.place

    @classmethod
    async def open(cls, sql: Sql, store: BlobStore) -> "OwnedBlobStore":
        """Neither creates the store nor binds it to the database."""
        return cls(await Ownership.of(sql, store))

    async def create(self) -> None:
        """Also binds the store to the database and probes it, or raises WrongBlobStore."""
        await self.pair.bind()
        await self._store.check_health()
        await self.renew_heartbeat()

    async def _require_own(self) -> str:
        owner, record = await gather(read_owner(self._store), self.pair.record())
        if not (owner and record and owner.id == record["id"]):
            if owner and record and record["place"] == self.place:
                raise self.pair.foreign(owner, record)
            raise self.pair.elsewhere(record)
        self.pair.require_same_database(owner)
        return owner.id

    async def is_own(self) -> bool:
        try:
            await self._require_own()
        except BlobStoreError:
            return False
        return True

    async def seconds_until_deleting(self) -> float:
        """0 if this database may delete now. Raises WrongBlobStore if it never may."""
        # The same URL may lead to another instance by now.
        self.pair = await Ownership.of(self.pair.sql, self._store)
        id = await self._require_own()
        if not (seconds := await heartbeat.seconds_to_wait(self.pair, id)):
            await heartbeat.renew(self.pair, id)
        return seconds

    async def renew_heartbeat(self) -> bool:
        """Whether this database may delete now."""
        try:
            return not await self.seconds_until_deleting()
        except heartbeat.OlderCopy as error:
            if not self._warned:
                log.warning("Clean-up deletes no blobs", exc_info=error)
                self._warned = True
            return False

    async def put(self, key: str, chunks: AsyncIterable[bytes]) -> StoredBlob:
        stored = await self._store.put(key, chunks)
        await self._require_own()  # after the put, so that a concurrent move misses no blob
        return stored

    async def put_bytes(self, key: str, data: bytes) -> StoredBlob:
        stored = await self._store.put_bytes(key, data)
        await self._require_own()
        return stored

    async def delete(self, key: str) -> None:
        if not await self.delete_if_allowed([key]):
            raise WrongBlobStore(f"This database may not delete from {self.place} now.")

    async def delete_if_allowed(self, keys: Sequence[str]) -> bool:
        if allowed := await self.renew_heartbeat():
            await gather(*map(self._store.delete, keys))
        return allowed

    async def erase_discarded(self, now: datetime) -> None:
        """For a purge. Clean-up only deletes, which in a versioned bucket keeps the bytes."""
        keys = [key for (key,) in await self.pair.sql.fetch(SQL.discarded, now)]
        if await self.renew_heartbeat():
            await for_each(keys, self._store.erase)

    async def discard_unfinished(self, before: datetime) -> int:
        return await self._store.discard_unfinished(before) if await self.renew_heartbeat() else 0

    async def check_health(self) -> None:
        await self._store.check_health()
        await self._require_own()

    def get(self, key: str, start: int = 0, length: int | None = None) -> AsyncGenerator[bytes]:
        return self._store.get(key, start, length)

    async def size(self, key: str) -> int:
        return await self._store.size(key)

    def list_blobs(self, prefix: str = "") -> AsyncGenerator[BlobEntry]:
        return self._store.list_blobs(prefix)

    async def is_present(self) -> bool:
        return await self._store.is_present()

    async def read_label(self, name: str) -> bytes | None:
        return await self._store.read_label(name)

    async def write_label(self, name: str, value: bytes) -> None:
        await self._store.write_label(name, value)
