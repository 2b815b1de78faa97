"""A server's storage as backup, restore and verify use it: unmigrated, and with no deadlines."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import asyncpg

from restante.storage.backup.folder import BackupError, Blob, private_file
from restante.storage.blobs import BlobNotFound, BlobStore
from restante.storage.blobs.ownership import SQL as OWNER
from restante.storage.blobs.ownership import Ownership, new_id, read_owner, some_keys, write_owner
from restante.storage.blobs.store import LEDGER_PREFIX, digest_of
from restante.storage.postgres import citus, database
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/backup")

Connection: TypeAlias = "asyncpg.Connection[Row]"

_KEYS_PER_STATEMENT = 1000
_PING_SECONDS = 10


class ShardsMovedError(BackupError):
    def __init__(self) -> None:
        super().__init__("shards_moving", "Citus moved a shard meanwhile. Try again.")


@dataclass
class Store:
    connection: Connection
    blobs: BlobStore
    connect: Callable[[], Awaitable[Connection]]

    async def reconnect_if_dropped(self) -> bool:
        """PostgreSQL or a firewall may end a connection that idles while blobs are copied."""
        try:
            async with asyncio.timeout(_PING_SECONDS):
                await self.connection.execute(database.SQL.ping)
        except Exception as error:
            if not (self.connection.is_closed() or database.outage(error)):
                raise
            self.connection.terminate()
            self.connection = await self.connect()
            return True
        return False

    async def require_used(self) -> list[str]:
        """Gives the tables' quoted names."""
        names = [row["quoted"] for row in await self.connection.fetch(SQL.tables)]
        if "server_keys" not in names:
            raise no_store("this database")
        return names

    async def require_its_blobs(self) -> None:
        await self.require_used()
        await (await Ownership.of(self.connection, self.blobs)).require_readable()

    async def bind_for_restore(self, *, take_over: bool) -> None:
        """Once the rows are loaded. A store that another database may be using is refused."""
        pair = await Ownership.of(self.connection, self.blobs)
        owner, keys = await read_owner(self.blobs), await some_keys(self.blobs)
        ours = owner and (owner.restoring or owner.database == pair.database)
        found = None
        if owner and not ours:
            found = f"belongs to {owner.database}"
        elif keys and not take_over:
            async for key in self.strays(self.blobs):
                found = f"holds blobs that are not in this backup, such as {key}"
                break
            found = found or (None if owner else "holds blobs that a server may be using")
        if found and not take_over:
            raise BackupError(
                "target_not_empty",
                f"The target's blob store {self.blobs.place} {found}. Nothing was changed. Restore "
                "into an empty bucket, or with a new --data and no S3 settings. If this restore "
                "replaces the store's server for good, add --take-over.",
            )
        await self.blobs.create()
        await self.blobs.check_health()
        await write_owner(self.blobs, owner := pair.label(new_id(), restoring=True))
        await self.connection.execute(OWNER.bind, owner.id, self.blobs.place)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[list[Row]]:
        """A transaction that sees one moment and delays no write. Gives the tables."""
        await self.reconnect_if_dropped()
        connection, names = self.connection, await self.require_used()
        placements = await citus.placements(connection)
        async with connection.transaction(isolation="repeatable_read", readonly=True):
            async with AsyncExitStack() as stack:
                if placements:
                    await stack.enter_async_context(citus.one_moment(connection, self.connect))
                # The lock comes first: unlike a query, it does not fix the snapshot.
                await connection.execute(SQL.hold_tables.format(tables=", ".join(names)))
                await connection.execute(SQL.configure)
            yield await connection.fetch(SQL.tables)
        # A worker's snapshot lacks the rows that moved there later, and Citus does not say so.
        if placements != await citus.placements(connection):
            raise ShardsMovedError

    async def list_references(self, path: Path) -> None:
        with private_file(path) as file:
            await self.connection.copy_from_query(SQL.blobs, output=file)

    async def unreferenced(self, keys: list[str]) -> list[str]:
        return [key for (key,) in await self.connection.fetch(SQL.unreferenced, keys)]

    async def strays(self, blobs: BlobStore) -> AsyncIterator[str]:
        """The keys in `blobs` that the database does not refer to."""
        keys: list[str] = []
        async for entry in blobs.list_blobs():
            if not entry.key.startswith(LEDGER_PREFIX):
                keys.append(entry.key)
            if len(keys) == _KEYS_PER_STATEMENT:
                for key in await self.unreferenced(keys):
                    yield key
                keys = []
        for key in await self.unreferenced(keys):
            yield key


def no_store(place: object) -> BackupError:
    return BackupError(
        "no_store",
        f"No server has used {place}. Give the --data or --database-url that `msg serve` has.",
    )


async def fault_of(blobs: BlobStore, blob: Blob) -> str | None:
    """Reads the whole blob. It is `missing`, `damaged`, or sound."""
    try:
        return None if blob.digest == await digest_of(blobs, blob.key) else "damaged"
    except BlobNotFound:
        return "missing"
