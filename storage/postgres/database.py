"""Connections to PostgreSQL, and what their failures mean to a caller."""

import asyncio
import errno
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import asyncpg
import orjson

from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import QUEUED_READS
from restante.storage.blobs import BlobStoreUnavailable
from restante.storage.postgres import citus
from restante.storage.postgres.connection import CONNECT_SECONDS, connect, target_of
from restante.storage.postgres.connection import UnusableDatabaseError as UnusableDatabaseError
from restante.storage.postgres.lanes import Lanes, Ration
from restante.storage.postgres.sql import InSpace, Queries
from restante.storage.postgres.sql import Sql as Sql

log = logging.getLogger(__name__)

SQL = Queries("postgres/sessions")

Row = asyncpg.Record
Transaction: TypeAlias = "asyncpg.pool.PoolConnectionProxy[Row]"
_CONNECTIONS = 20
_LANE_CONNECTIONS = 8
_FULL_SECONDS = 5
_IDLE_SECONDS = 120  # a firewall may have forgotten a connection that was silent for longer
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_STATEMENT_SECONDS = 40  # only for a silent network: PostgreSQL's own timeouts come first

_OUTAGES = (
    OSError,  # includes timeouts
    BlobStoreUnavailable,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.PostgresSystemError,
    asyncpg.TransactionRollbackError,
    asyncpg.LockNotAvailableError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.TransactionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,
)
# Citus gives no code when it loses a worker or a shard, and drops a worker's code during an insert.
_CITUS_OUTAGE = re.compile(
    r"failure on connection marked as essential|could not commit transaction|failed to prepare "
    r"transaction|server closed the connection|connection not open|no connection to the server"
    r'|SSL (SYSCALL|connection)|could not (send|receive) data|relation "\S+_\d+" does not exist'
    r"|terminating connection|canceling statement|deadlock detected|out of memory"
    r"|could not (extend|write)|cannot execute .* in a read-only"
)


def columns(rows: Sequence[Row]) -> dict[str, tuple[Any, ...]]:
    """Rows, of which there must be one, by column. This is far faster than `row[name]` for each."""
    return dict(zip(rows[0].keys(), zip(*rows, strict=True), strict=True))


def outage(error: BaseException) -> RestanteError | None:
    """The retryable error for a failure of storage; None for any other, which is a bug."""
    no_room = isinstance(error.__cause__, OSError) and error.__cause__.errno in _NO_ROOM
    if no_room or isinstance(error, asyncpg.DiskFullError):
        return errors.STORAGE_CAPACITY_EXCEEDED()
    if isinstance(error, _OUTAGES) and not isinstance(error, ValueError):
        return errors.DEPENDENCY_UNAVAILABLE()
    uncoded = isinstance(error, asyncpg.InternalServerError | asyncpg.UndefinedTableError)
    if uncoded and _CITUS_OUTAGE.match(str(error)):
        return errors.DEPENDENCY_UNAVAILABLE()
    return None


def refused_by_worker(error: BaseException) -> bool:
    """Whether a Citus worker failed while it took rows. Citus drops the code of that error."""
    return getattr(error, "server_source_filename", None) == "multi_copy.c"


class _Sessions:
    """How connections are set up, and how their transactions begin."""

    def __init__(self, version: int, pooled: bool) -> None:
        self._limits = SQL.bound_waits
        if version >= 170000:
            self._limits += "\n" + SQL.bound_transaction
        # Behind a pooler each transaction may get another session, so it brings its own settings.
        self.pooled = pooled
        self.on_citus = False
        self.begin: list[str] = []

    async def configure(self, connection: "asyncpg.Connection[Row]") -> None:
        self.on_citus = await connection.fetchval(SQL.citus_is_loaded)
        settings, begin = SQL.configure_session, SQL.begin
        if self.on_citus:
            settings += "\n" + SQL.configure_for_citus
        if self.pooled:
            begin += "\n" + settings.replace("\nset ", "\nset local ")
        else:
            await connection.execute(settings)
        # Citus sends a worker the whole text in which a setting came, so that must hold no BEGIN.
        self.begin = [begin, self._limits] if self.on_citus else [f"{begin}\n{self._limits}"]
        await connection.set_type_codec(
            "jsonb",
            schema="pg_catalog",
            format="binary",  # as it must be to nest in a row: a version byte, then the text
            encoder=lambda value: b"\x01" + orjson.dumps(value),
            decoder=lambda data: orjson.loads(data[1:]),
        )


class Database:
    def __init__(
        self, pool: "asyncpg.Pool[Row]", url: str, sessions: _Sessions, listen_url: str | None
    ) -> None:
        self.url = url
        self.pooled = sessions.pooled
        self._sessions = sessions
        self.listen_url = listen_url
        self._pool = pool
        # Idle connections kept out of the pool, which costs as much to use as a small statement.
        self._at_hand: list[tuple[Transaction, float]] = []
        self._acquiring = 0
        self._lanes = Lanes(_LANE_CONNECTIONS, Ration(QUEUED_READS, "reads in line"))
        self._full_at = -math.inf

    @property
    def on_citus(self) -> bool:
        return self._sessions.on_citus

    def was_just_full(self) -> bool:
        """Whether the disk was full lately. A probe cannot tell: a small write may still fit."""
        return time.monotonic() - self._full_at < _FULL_SECONDS

    def in_space(self, space: int) -> Sql:
        return InSpace(self, space)

    def lane(self, caller: str) -> Sql:
        """For a caller's reads, which get only its ration of the connections."""
        return _Lane(self, self._lanes, caller)

    async def fetch(
        self, query: str, /, *arguments: Any, seconds: float | None = None
    ) -> list[Row]:
        """With `seconds`, a connection that is silent for that long is given up."""
        if self.pooled:
            async with asyncio.timeout(seconds), self.transaction() as connection:
                return await connection.fetch(query, *arguments)
        connection = await self._acquire(seconds or CONNECT_SECONDS)
        try:
            rows = await connection.fetch(query, *arguments, timeout=seconds)
        except BaseException as error:
            if isinstance(error, TimeoutError):
                _abandon(connection)  # or the pool would wait for it to confirm the cancellation
            await self._pool.release(connection, timeout=CONNECT_SECONDS)
            raise
        await self._release(connection)
        return rows

    @asynccontextmanager
    async def transaction(self, space: int | None = None) -> AsyncIterator[Transaction]:
        """Leaves normally only once the commit is flushed. Name a `space` that it will lock."""
        connection = await self._acquire(CONNECT_SECONDS)
        try:
            for statements in self._sessions.begin:
                await connection.execute(statements)
            if space is not None and self.on_citus:
                await connection.execute(SQL.hold_shard, space)
            yield connection
            # PostgreSQL answers a commit after a failed statement with a rollback, not an error.
            if await connection.execute(SQL.commit) != "COMMIT":
                raise RuntimeError("A statement failed unnoticed, so nothing was committed.")
        except BaseException as error:
            cause = error.__cause__ or error
            if isinstance(cause, asyncpg.DiskFullError):
                self._full_at = time.monotonic()
            try:
                if isinstance(error, Exception) and not outage(error) and not outage(cause):
                    await connection.execute(SQL.rollback)
                else:
                    _abandon(connection)
            finally:
                await self._pool.release(connection, timeout=CONNECT_SECONDS)
            raise
        await self._release(connection)

    async def _release(self, connection: Transaction) -> None:
        """For a connection that has just worked."""
        if self._acquiring or len(self._at_hand) >= _LANE_CONNECTIONS:
            await self._pool.release(connection, timeout=CONNECT_SECONDS)
        else:
            self._at_hand.append((connection, time.monotonic()))

    async def _acquire(self, seconds: float) -> Transaction:
        while self._at_hand:
            connection, idle_since = self._at_hand.pop()
            with suppress(asyncpg.InterfaceError):  # one that died is back in the pool already
                if time.monotonic() - idle_since < _IDLE_SECONDS and not connection.is_closed():
                    return connection
                connection.terminate()
        self._acquiring += 1
        try:
            async with asyncio.timeout(seconds):
                return await self._pool.acquire()
        except asyncpg.PostgresError as error:  # whatever the reason, no request is to blame
            raise ConnectionError(f"PostgreSQL refused a connection: {error}") from error
        finally:
            self._acquiring -= 1

    async def connect(self) -> "asyncpg.Connection[Row]":
        """A connection outside the pool, for listening."""
        return await connect(self.listen_url or self.url, command_timeout=CONNECT_SECONDS)


@dataclass(slots=True)
class _Lane:
    database: Database
    lanes: Lanes
    caller: str

    async def fetch(self, query: str, /, *arguments: Any) -> list[Row]:
        await self.lanes.enter(self.caller)
        try:
            return await self.database.fetch(query, *arguments)
        finally:
            self.lanes.leave(self.caller)


def _abandon(connection: Transaction) -> None:
    with suppress(asyncpg.InterfaceError):  # the pool may have seen it die first
        connection.terminate()


async def _facts(url: str) -> dict[str, Any]:
    connection = await connect(url, command_timeout=CONNECT_SECONDS)
    try:
        [facts] = await connection.fetch(SQL.facts, connection.get_server_pid())
        return dict(facts, workers=await citus.workers_flushing(connection))
    finally:
        await connection.close(timeout=CONNECT_SECONDS)


async def _keep_session(connection: "asyncpg.Connection[Row]") -> None:
    """Nothing outlives a transaction here, so a release needs no reset query."""


def _check(facts: dict[str, Any], allow_unflushed: bool) -> None:
    if facts["version"] < 150000:
        raise UnusableDatabaseError("Restante needs PostgreSQL 15 or later. Upgrade the server.")
    if facts["encoding"] != "UTF8":
        raise UnusableDatabaseError(
            f"The database's encoding is {facts['encoding']}. Create one with ENCODING 'UTF8'."
        )
    if not facts["flushes"] and not allow_unflushed:
        raise UnusableDatabaseError(
            "PostgreSQL has fsync off, so a crash could lose acknowledged writes. Turn it on. If "
            "the provider makes commits durable by other means, set MSG_ALLOW_UNFLUSHED=1."
        )
    for worker, flushes in facts["workers"].items():
        if flushes is False and not allow_unflushed:
            raise UnusableDatabaseError(
                f"The Citus worker {worker} has fsync or synchronous_commit off, so a crash could "
                "lose acknowledged writes. Turn both on."
            )
    if not facts["waits_for_flush"]:
        raise UnusableDatabaseError(
            "PostgreSQL has synchronous_commit off, so a crash could lose acknowledged writes. "
            "Turn it on, as with ALTER ROLE CURRENT_USER SET synchronous_commit = on."
        )


@asynccontextmanager
async def open_database(
    url: str, *, allow_unflushed: bool = False, listen_url: str | None = None
) -> AsyncIterator[Database]:
    """`listen_url` leads past a pooler, through which LISTEN hears nothing."""
    note = ""
    try:
        note = target_of(url).note
        if listen_url:
            target_of(listen_url)  # refuses a bad one now, and not in the background
        facts = await _facts(url)
        _check(facts, allow_unflushed)
        pooled = facts["pooled"] or target_of(url).pooled
        sessions = _Sessions(facts["version"], pooled)
        pool = await asyncpg.create_pool(
            connect=lambda dsn=None, **options: connect(url, **options),
            min_size=0,
            max_size=_CONNECTIONS,
            command_timeout=_STATEMENT_SECONDS,
            statement_cache_size=0 if pooled else 512,  # a named statement lives in one session
            max_cached_statement_lifetime=0,
            init=sessions.configure,
            reset=_keep_session,
        )
    except (OSError, ValueError, asyncpg.PostgresError) as error:
        raise UnusableDatabaseError(
            f"Cannot connect to PostgreSQL: {str(error) or 'no answer'}. Check the database URL. "
            f"{note}".strip()
        ) from error
    if note:
        log.info("%s", note)
    try:
        listen_url = listen_url or (None if pooled else url)
        yield Database(pool, url, sessions, listen_url)
    finally:
        pool.terminate()
