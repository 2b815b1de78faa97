"""The step before a write is queued, in which it may use the blob store outside a transaction."""

import asyncio
import os
from collections.abc import AsyncIterable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from restante.resolvers.engine.bulk import Bulk
from restante.resolvers.engine.commits import Commits
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.transaction import SQL as COMMIT
from restante.resolvers.engine.unit import Unit
from restante.schema.core import errors
from restante.schema.operations.engine.batch import NOT_BATCHABLE
from restante.schema.operations.files.file import RESERVATION_ENDED, RESERVATION_SECONDS
from restante.storage.postgres.rows import ExtentRow, RequestRow
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/staging")

_WRITES_IN_FLIGHT = 16


class AlreadyCommittedError(Exception):
    """Another attempt has committed the request, so this one only replays it."""


class NeedsStagingError(errors.RestanteError):
    """A write finds that it must be staged after all, or that what was staged is stale.

    The write then runs again with the step, after others that gave the same `resource`. Only in an
    atomic batch does the caller see this error.
    """

    def __init__(self, resource: str, cause: str = "This is staged") -> None:
        message = f"{cause}, which a transaction cannot roll back. Send this outside the batch."
        super().__init__(NOT_BATCHABLE.name, message)
        self.resource = resource


class Staging(Context):
    """The context of a write's `prepare`. It reads, reserves blob keys and stores blobs.

    A step that only reads blobs reserves nothing. Whatever it authorized is checked again under
    the lock. A stored blob is deleted unless the write refers to it (`contents.keep`).
    """

    def __init__(
        self,
        context: Context,
        commits: Commits,
        pending: RequestRow,
        repeats: Callable[[bytes], bool],
        body: AsyncIterable[bytes] | None,
    ) -> None:
        services = context.services
        super().__init__(services, services.database, context.space, context.cache, context.now)
        self.caller = context.caller
        self.body = body  # the raw bytes of a request that came as a stream
        self.in_url = False
        self.value: Any = None  # what the step gave
        self.bulk: Bulk | None = None  # set by a step whose write has very many rows
        # Once reserved: an id for what the write creates, the same on every retry.
        self.resource_id = ""
        self._commits = commits
        self._pending = pending
        self._repeats = repeats  # whether a stored fingerprint is of the same request
        self._keys: list[str] = []

    async def check_request_id(self, context: Context) -> None:
        pending = self._pending
        for row in await context.fetch(COMMIT.stored_request, pending.subject, pending.request_id):
            if not self._repeats(row["fingerprint"]):
                raise errors.IDEMPOTENCY_CONFLICT(field="request_id")
            if row["result"]:
                raise AlreadyCommittedError

    async def reserve(self, count: int = 1, until: datetime | None = None) -> list[str]:
        """Commit the request's reservation, and give fresh blob keys that it covers."""
        names = [os.urandom(16).hex() for _ in range(count)]
        keys = [f"{self.space.id}/{name[:2]}/{name}" for name in names]
        request = self._pending._replace(needs=list(dict.fromkeys(self.needs)))

        async def reserve(unit: Unit) -> str:
            await self.check_request_id(unit)
            expires_at = until or unit.now + timedelta(seconds=RESERVATION_SECONDS.default)
            reservation = (new_id("r"), keys, expires_at)
            resource_id: str = await unit.fetch_value(SQL.reserve, *request[1:6], *reservation)
            return resource_id

        resource_id = await self._commits.submit(self.space.id, reserve, request.subject)
        if self.resource_id not in ("", resource_id):  # the earlier reservation has ended
            raise RESERVATION_ENDED()
        self.resource_id = resource_id
        self._keys += keys
        await self.services.hooks.reach("reserved")
        return keys

    async def put(self, key: str, data: bytes | AsyncIterable[bytes]) -> ExtentRow:
        """Store bytes at a reserved key, as a content of their own."""
        blobs = self.services.blobs
        put = blobs.put_bytes(key, data) if isinstance(data, bytes) else blobs.put(key, data)
        stored = await put
        await self.services.hooks.reach("blob_written")
        return ExtentRow(new_id("b"), 0, stored.size, f"sha256:{stored.sha256}", key, self.space.id)

    async def store(self, values: Sequence[bytes | AsyncIterable[bytes]]) -> list[ExtentRow]:
        """Reserve a key for each value, and store them."""
        keys = await self.reserve(len(values))
        extents: list[ExtentRow] = []
        for first in range(0, len(keys), _WRITES_IN_FLIGHT):
            some = slice(first, first + _WRITES_IN_FLIGHT)
            extents += await asyncio.gather(*map(self.put, keys[some], values[some]))
        return extents

    async def _end(self, unit: Unit) -> datetime | None:
        reservation = (self._pending.subject, self._pending.request_id, self.resource_id)
        expires_at: datetime | None = await unit.fetch_value(
            SQL.end_reservation, *reservation, self._keys, unit.now
        )
        return expires_at

    async def settle(self, unit: Unit, *, reserved: bool) -> None:
        """End the reservation in the write that publishes, which fails if it has ended already."""
        if self.resource_id:
            expires_at = await self._end(unit)
            if expires_at is None or expires_at <= unit.now:
                raise RESERVATION_ENDED()
        elif reserved:  # by another attempt; this one found nothing left to store
            key = (self._pending.subject, self._pending.request_id)
            resource_id = await unit.fetch_value(SQL.reservation, *key)
            await unit.fetch(SQL.end_reservation, *key, resource_id, [], unit.now)

    async def release(self) -> None:
        """End the reservation of a refused write, so that it leaves nothing."""
        if self.resource_id:
            await self._commits.submit(self.space.id, self._end, self._pending.subject)
