"""A blob store has one owning database, and a database has one blob store.

Both hold the same random id: the database in `server_state`, the store in its `owner` label. A copy
of the database has that id too, so the label also says where the owner lives. `heartbeat.py` deals
with copies that seem to live in the same place.
"""

import asyncio
import secrets
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from restante.storage.blobs.store import LEDGER_PREFIX, BlobStore, BlobStoreUnavailable
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.sql import Queries

SQL = Queries("blobs/owner")

TAKE_OVER = "`msg admin blobs take-over`"
_SETTINGS = "--data, --s3-endpoint and --s3-bucket"
_KEYS_TO_RECOGNISE = 1000


class WrongBlobStore(BlobStoreUnavailable):
    """The store is not this database's. The message names both, and the remedy."""


class Owner(BaseModel):
    id: str
    database: str  # where the owner lives
    place: str  # where the store was when it was labelled
    restoring: bool = False  # until the restored database first opens it
    moved_to: str | None = None


def new_id() -> str:
    return secrets.token_hex(16)


async def read_owner(store: BlobStore) -> Owner | None:
    if (label := await store.read_label("owner")) is None:
        return None
    try:
        return Owner.model_validate_json(label)
    except ValidationError:
        return Owner(id="", database="a database that its damaged .owner does not name", place="")


async def write_owner(store: BlobStore, owner: Owner) -> None:
    await store.write_label("owner", owner.model_dump_json().encode())


async def some_keys(store: BlobStore) -> list[str]:
    keys: list[str] = []
    if await store.is_present():
        await store.create()  # a copied folder may have lost its empty subfolder
        async with aclosing(store.list_blobs()) as entries:
            async for entry in entries:
                if not entry.key.startswith(LEDGER_PREFIX):
                    keys.append(entry.key)
                if len(keys) == _KEYS_TO_RECOGNISE:
                    break
    return keys


@dataclass
class Ownership:
    """One database and one store, which may or may not belong together."""

    sql: Sql
    store: BlobStore
    facts: Row

    @classmethod
    async def of(cls, sql: Sql, store: BlobStore) -> Self:
        [facts] = await sql.fetch(SQL.database)
        return cls(sql, store, facts)

    @property
    def database(self) -> str:
        facts = self.facts
        where = f" in {Path(facts['folder']).resolve()}" if facts["folder"] else ""
        return f"the database {facts['name']} of PostgreSQL cluster {facts['cluster']}{where}"

    @property
    def is_local(self) -> bool:
        return Path(self.store.place).is_absolute()

    def label(self, id: str, *, restoring: bool = False) -> Owner:
        return Owner(id=id, database=self.database, place=self.store.place, restoring=restoring)

    async def record(self) -> Row | None:
        rows = await self.sql.fetch(SQL.record) if self.facts["has_state"] else []
        return rows[0] if rows else None

    async def sample(self) -> list[bool]:
        """For a few of the database's blobs, whether the store has it."""
        rows = await self.sql.fetch(SQL.some_blobs) if self.facts["has_blobs"] else []
        if not await self.store.is_present():
            return [False] * len(rows)
        await self.store.create()  # a copied folder may have lost its empty subfolder
        return await asyncio.gather(*(self.store.exists(key) for (key,) in rows))

    async def check(self) -> tuple[Row | None, Owner | None]:
        """Raises unless the store is this database's, or may become so without harm."""
        # Another process may be in `bind`, which writes the record, the label, then the record.
        while True:
            record, owner = await self.record(), await read_owner(self.store)
            try:
                await self._judge(record, owner)
            except WrongBlobStore:
                now = await self.record()
                if (now and now[:3]) == (record and record[:3]):
                    raise
            else:
                return record, owner

    async def _judge(self, record: Row | None, owner: Owner | None) -> None:
        if owner and record and owner.id == record["id"]:
            self.require_same_database(owner, copied_too=self.is_local)
            # A store at a new place may be an old copy, which lacks newer blobs.
            if record["place"] != self.store.place and not all(await self.sample()):
                raise self.elsewhere(record)
            return
        bound = record if record and record["labelled"] else None
        if owner and owner.database != self.database:
            raise self.foreign(owner, bound)
        if found := await self.sample():
            if owner and bound and bound["place"] == self.store.place:
                raise self.foreign(owner, None)
            if bound or owner or not any(found):
                raise self.elsewhere(bound)
        elif bound and (await self.sql.fetch(SQL.has_blobs_in_flight))[0][0]:
            raise self.elsewhere(bound)
        elif not owner:
            await self.require_no_strangers()

    async def require_no_strangers(self) -> None:
        """A store with no label may still be in use, by a release that wrote none."""
        if (keys := await some_keys(self.store)) and not (
            self.facts["has_blobs"] and (await self.sql.fetch(SQL.knows_any, keys))[0][0]
        ):
            raise WrongBlobStore(
                f"The blob store {self.store.place} holds another database's blobs, such as "
                f"{keys[0]}. Give this database a store of its own with {_SETTINGS}, or if the "
                f"other is gone for good, run {TAKE_OVER}."
            )

    def require_same_database(self, owner: Owner, *, copied_too: bool = False) -> None:
        """With `copied_too`, a database and a store that were copied together are a new pair."""
        if owner.moved_to:
            raise WrongBlobStore(
                f"The blobs in {self.store.place} were moved to {owner.moved_to}. Name that store "
                f"with {_SETTINGS}. If the move was interrupted, run `msg admin blobs move` again."
            )
        if owner.database != self.database and not (copied_too and owner.place != self.store.place):
            raise self.foreign(owner, None)

    async def bind(self) -> str:
        """Checks, then binds the two if they are not yet bound. Gives the id that they share."""
        while True:
            record, owner = await self.check()
            await self.store.create()
            if record and ((owner and owner.id == record["id"]) or self._is_proposed(record)):
                break
            await self.sql.fetch(SQL.propose, new_id(), self.store.place, record and record["id"])
        id: str = record["id"]
        if owner != self.label(id):
            await write_owner(self.store, self.label(id))
        if not record["labelled"] or record["place"] != self.store.place:
            await self.sql.fetch(SQL.bind, id, self.store.place)
        return id

    def _is_proposed(self, record: Row) -> bool:
        return not record["labelled"] and record["place"] == self.store.place

    async def take_over(self, *, allow_missing: bool = False) -> None:
        """Under a new id, so that whichever database had the store can no longer change it."""
        if not allow_missing and not all(await self.sample()):
            raise WrongBlobStore(
                f"The blob store {self.store.place} lacks some of this database's blobs. Nothing "
                f"was changed. Check {_SETTINGS}. If they are lost, add --allow-missing."
            )
        await self.store.create()
        await write_owner(self.store, owner := self.label(new_id()))
        await self.sql.fetch(SQL.bind, owner.id, self.store.place)

    async def require_readable(self) -> None:
        """For those who only read, it is enough that the blobs are there."""
        if (found := await self.sample()) and not any(found):
            record, owner = await self.record(), await read_owner(self.store)
            if record and not (owner and owner.id == record["id"] and not owner.moved_to):
                raise self.elsewhere(record)

    def elsewhere(self, record: Row | None) -> WrongBlobStore:
        here = self.store.place
        if record and record["place"] == here:
            return WrongBlobStore(
                f"This database keeps its blobs in {here}, which is missing or has lost its "
                ".owner file. Mount it or put it back, or restore a backup. To go on with what "
                f"is there, run {TAKE_OVER}."
            )
        if not record:
            return WrongBlobStore(
                f"This database's blobs are not in {here}. Mount it, or correct {_SETTINGS}, or "
                "bring them over with `msg admin blobs move --from PLACE`. If they are lost, run "
                f"{TAKE_OVER}."
            )
        return WrongBlobStore(
            f"This database keeps its blobs in {record['place']}, but the settings name {here}. "
            f"Correct {_SETTINGS}, or keep them and run `msg admin blobs move` to bring the blobs "
            f"over. If you have copied them yourself, run {TAKE_OVER}."
        )

    def foreign(self, owner: Owner, record: Row | None) -> WrongBlobStore:
        own = record and record["place"] != self.store.place
        mine = f", which keeps its blobs in {record['place']}" if record and own else ""
        other = "a copy of this database" if owner.database == self.database else owner.database
        return WrongBlobStore(
            f"The blob store {self.store.place} belongs to {other}, not to {self.database}{mine}. "
            f"Give each database a store of its own with {_SETTINGS}. If this one replaces the "
            f"other for good, run {TAKE_OVER}."
        )
