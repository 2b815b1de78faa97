"""Keeps revocations and purges outside the database, so that going back does not undo them.

An entry is first a row of `ledger`, written in the transaction that it describes. After the
commit it is copied to each store. So an entry in a store that the database lacks has been lost, and
`admin/ledger_replay.py` applies it again. Entries hold ids and names, never a secret.
One with `until` is about something that expires then in any history, so it need not be kept longer.

Entries are filed under the place (the address) of the database that made them. A copy that is
opened at another place takes over those entries once. From then on the two keep separate ledgers.
"""

import asyncio
import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from math import inf
from typing import Any

import orjson

from restante.storage.blobs.store import BlobExists, BlobNotFound, BlobStore, BlobStoreError
from restante.storage.postgres.database import Sql
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/ledger")
log = logging.getLogger(__name__)

_ANSWER_SECONDS = 5  # how long a revocation's answer, or a call, waits for a store


def _warn(error: Exception) -> None:
    log.warning("A copy of the ledger is out of reach: %r", error)


class Ledger:
    def __init__(self, database: Sql, stores: Sequence[BlobStore], place: str) -> None:
        self.place = place
        self.behind = False  # the database has gone back, and no request may pass yet
        self.compared_at = 0.0
        self._database = database
        self._stores = stores
        self._authorities: dict[int, int] = {}

    def highest_authority(self, space: int) -> int:
        return self._authorities.get(space, 0)

    def note_authority(self, space: int, authority: int, at_least: int) -> None:
        """Notice a counter that went back. `at_least` is the highest seen before it was read."""
        if authority < at_least:
            self.behind = True
            self._authorities.clear()
        self._authorities[space] = max(authority, self.highest_authority(space))

    async def _put(self, store: BlobStore, ids: Collection[str]) -> None:
        for id, entry in await self._database.fetch(SQL.entries, list(ids)) if ids else ():
            with suppress(BlobExists):
                await store.put_bytes(f"ledger/{self.place}/{id}", orjson.dumps(entry))

    async def copy_out(self, ids: Collection[str]) -> None:
        """Copy new entries to the stores. `compare` makes up for any failure."""
        for store in self._stores:
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    await self._put(store, ids)
            except Exception as error:  # the revocation has committed, so the answer is a success
                _warn(error)

    async def enter_call(self, job: str, attempt: int) -> bool:
        """Record a tool call; False if this or any other copy of the database has made it."""
        key = f"ledger/calls/{job}.{attempt}"
        for store in self._stores:
            try:
                async with asyncio.timeout(_ANSWER_SECONDS):
                    if await store.exists(key):
                        return False
                    await store.put_bytes(key, b"")
            except BlobExists:
                return False
            except (BlobStoreError, TimeoutError) as error:
                _warn(error)
        return True

    async def compare(
        self, places: Collection[str], now: datetime
    ) -> tuple[dict[str, dict[str, Any]], bool]:
        """Give each store what it lacks, and take from it the expired entries that a sweep took.

        Gives the entries, by id, that the database lacks, and whether every store answered.
        """
        known = {id for (id,) in await self._database.fetch(SQL.ids)}
        lost: dict[str, dict[str, Any]] = {}
        reached = True
        for store in self._stores:
            try:
                for place in places:
                    prefix = f"ledger/{place}/"
                    ids = {e.key.removeprefix(prefix) async for e in store.list_blobs(prefix)}
                    for id in ids.difference(known, lost):
                        try:
                            entry = orjson.loads(await store.get_bytes(prefix + id))
                        except orjson.JSONDecodeError:
                            log.error("A copy of the ledger's entry %s is damaged", prefix + id)
                            continue
                        except BlobNotFound:  # another server has just taken it
                            continue
                        if entry.get("until", inf) > now.timestamp():
                            lost[id] = entry
                        else:
                            await store.delete(prefix + id)
                    if place == self.place:
                        await self._put(store, known - ids)
            except BlobStoreError as error:
                _warn(error)
                reached = False
        return lost, reached
