"""Brings the index up to the feed. It takes no space's lock, so no write ever waits for it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

import asyncpg

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.search import labels
from restante.resolvers.search.documents import SQL, Document, Key, load_documents
from restante.resolvers.search.entries import Entry, entry
from restante.schema.core.limits import MIB
from restante.schema.operations.search.lexical import CATCH_UP_ITEMS
from restante.storage.postgres.database import Row, Transaction, outage
from restante.storage.postgres.sql import InSpace

log = logging.getLogger(__name__)

# A merge rewrites the list of each word in a chunk, so a large chunk costs less for each document.
_CHUNK_DOCUMENTS = 4000
_CHUNK_BYTES = 8 * MIB
_CHUNK_LEXEMES = 750_000  # or text in which no word repeats would outlast a statement's timeout
_CHUNK_SECONDS = 2.0  # on a busy server; PostgreSQL ends a transaction that idles for long
_LOADED_AT_ONCE = 500
_YIELD_SECONDS = 0.0005
_CATCH_UP_SECONDS = 2.0


def _position_after(rows: Sequence[Row], taken: int) -> tuple[int, str]:
    """The last feed item that is wholly done, and how far into the next one `taken` rows reach."""
    last = rows[taken - 1]
    if taken < len(rows) and rows[taken]["seq"] == last["seq"]:
        return last["seq"] - 1, last["part"]
    return last["seq"], ""


def _leave_out(key: Key, error: Exception) -> None:
    log.error(
        "Search leaves out %s: indexing it failed", "/".join(filter(None, key)), exc_info=error
    )


def _may_be_a_documents(error: Exception) -> bool:
    """A fault of the database itself must fail the chunk, or every document would be left out."""
    if isinstance(error, asyncpg.PostgresError):
        return isinstance(error, asyncpg.DataError | asyncpg.ProgramLimitExceededError)
    return not outage(error)


async def _for_all_that_can(work: Callable[[list[Key]], Awaitable[None]], keys: list[Key]) -> None:
    """Halves what fails until the documents to blame are found."""
    try:
        await work(keys)
    except Exception as error:
        if not _may_be_a_documents(error):
            raise
        if len(keys) == 1:
            _leave_out(keys[0], error)
        else:
            await _for_all_that_can(work, keys[: len(keys) // 2])
            await _for_all_that_can(work, keys[len(keys) // 2 :])


async def _load(context: Context, keys: list[Key]) -> dict[Key, Document]:
    documents: dict[Key, Document] = {}

    async def load(some: list[Key]) -> None:
        documents.update(await load_documents(context, some))

    for start in range(0, len(keys), _LOADED_AT_ONCE):
        await _for_all_that_can(load, keys[start : start + _LOADED_AT_ONCE])
    return documents


async def _store(connection: Transaction, space: int, entries: list[Entry]) -> None:
    by_key = {(made.resource, made.item): made for made in entries}

    async def put(some: list[Key]) -> None:
        await connection.execute(SQL.before_put)
        try:
            columns = zip(*(by_key[key] for key in some), strict=True)
            await InSpace(connection, space).fetch(SQL.put, labels.BLOCK_SIZES[0], *columns)
        except Exception as error:
            if _may_be_a_documents(error):
                await connection.execute(SQL.undo_put)
            raise

    await _for_all_that_can(put, list(by_key))


async def _entries(
    rows: Sequence[Row], documents: dict[Key, Document], number: int
) -> tuple[list[Entry], int]:
    """Entries that are numbered on from `number`, and how many of the rows they cover."""
    entries: list[Entry] = []
    lexemes, resumed = 0, time.monotonic()
    deadline = resumed + _CHUNK_SECONDS
    for covered, row in enumerate(rows):
        if lexemes > _CHUNK_LEXEMES or resumed > deadline:
            return entries, covered
        if document := documents.pop((row["resource"], row["item"]), None):
            try:
                entries.append(made := entry(document, number + len(entries) + 1))
                lexemes += made.words.count(" ") + made.marked.count(" ")
            except Exception as error:
                _leave_out(document.key, error)
        if time.monotonic() - resumed > _YIELD_SECONDS:
            await asyncio.sleep(0)  # requests go first
            resumed = time.monotonic()
    return entries, len(rows)


async def index_chunk(reader: Context, most_bytes: int = _CHUNK_BYTES) -> int | None:
    """Index the next feed items. Gives how far the index is, or None if another is at it."""
    services, space = reader.services, reader.space.id
    async with services.database.transaction() as connection:
        context = Context(services, connection, reader.space, reader.cache, reader.now)
        if not await context.fetch_value(SQL.try_lock):
            return None
        [(seq, part, number)] = await context.fetch(SQL.start)
        bounds = (seq, part, reader.space.seq, _CHUNK_DOCUMENTS + 1)
        rows = await context.fetch(SQL.changes, *bounds)
        if not rows:
            return int(seq)
        taken = fitting(rows, _CHUNK_DOCUMENTS, most_bytes)
        keys = list({(row["resource"], row["item"]): None for row in taken if row["resource"]})
        documents = await _load(context, keys)
        if gone := keys - documents.keys():
            await context.fetch(SQL.remove, *zip(*gone, strict=True))
        making = asyncio.create_task(_entries(taken, documents, number))
        try:
            if len(taken) < len(rows):  # a backlog: PostgreSQL merges the last chunk meanwhile
                await connection.fetch(SQL.merge_entries)
            entries, covered = await making
        finally:
            making.cancel()
        if entries:
            await _store(connection, space, entries)
        seq, part = _position_after(rows, covered)
        await context.fetch(SQL.advance, seq, part, number + len(entries))
        if seq == reader.space.seq:  # until new entries are merged, every search reads them all
            await connection.fetch(SQL.merge_entries)
        await services.hooks.reach("before_index_commit")
    return seq


async def catch_up(context: Context) -> tuple[int, int]:
    """Index up to the context's head if that is near.

    Gives how many feed items are still missing, and the newest document's number.
    """
    deadline = time.monotonic() + _CATCH_UP_SECONDS
    while True:
        [(seq, number)] = await context.fetch(SQL.progress)
        behind = max(context.space.seq - seq, 0)
        if behind > CATCH_UP_ITEMS.default:  # or it only seems so, across a gap in the numbers
            behind = await context.fetch_value(SQL.items_between, seq, context.space.seq)
        if not 0 < behind <= CATCH_UP_ITEMS.default or time.monotonic() > deadline:
            return behind, number
        if await index_chunk(context, MIB) is None:
            await asyncio.sleep(0.005)
