"""Brings the index up to the feed. It takes no space's lock, so no write ever waits for it."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.search.documents import SQL, Document, Key, load_documents
from restante.resolvers.search.lanes import Lane
from restante.resolvers.search.store import Indexed, for_all_that_can, prepare, remove, store
from restante.schema.core.limits import MIB
from restante.storage.postgres.database import Row, Transaction

# A merge rewrites the list of each word in a chunk, so a large chunk costs less for each document.
CHUNK_DOCUMENTS = 4000
_CHUNK_BYTES = 8 * MIB
_CHUNK_LEXEMES = 750_000  # or text in which no word repeats would outlast a statement's timeout
_CHUNK_SECONDS = 2.0  # on a busy server; PostgreSQL ends a transaction that idles for long
_LOADED_AT_ONCE = 500
_TURN_SECONDS = 0.0005


@asynccontextmanager
async def index_transaction(reader: Context) -> AsyncIterator[tuple[Context, Transaction]]:
    """With a context whose statements run in it."""
    services = reader.services
    async with services.database.transaction(reader.space.id) as connection:
        await connection.execute(SQL.skip_flush)
        yield Context(services, connection, reader.space, reader.cache, reader.now), connection


def _position_after(rows: Sequence[Row], taken: int) -> tuple[int, str]:
    """The last feed item that is wholly done, and how far into the next one `taken` rows reach."""
    last = rows[taken - 1]
    if taken < len(rows) and rows[taken]["seq"] == last["seq"]:
        return last["seq"] - 1, last["part"]
    return last["seq"], ""


async def _load(context: Context, keys: list[Key]) -> dict[Key, Document]:
    documents: dict[Key, Document] = {}

    async def load(some: list[Key]) -> None:
        documents.update(await load_documents(context, some))

    for start in range(0, len(keys), _LOADED_AT_ONCE):
        await for_all_that_can(load, keys[start : start + _LOADED_AT_ONCE])
    return documents


async def _prepare_all(
    rows: Sequence[Row], documents: dict[Key, Document]
) -> tuple[list[Indexed], int]:
    """The documents of the first rows, and how many rows that covers."""
    made: list[Indexed] = []
    lexemes, resumed = 0, time.monotonic()
    deadline = resumed + _CHUNK_SECONDS
    for covered, row in enumerate(rows):
        if lexemes > _CHUNK_LEXEMES or resumed > deadline:
            return made, covered
        if document := documents.pop((row["resource"], row["item"]), None):
            omission = "unread" if document.file else None
            made.append(await prepare(document, row["seq"], omission))  # type: ignore[arg-type]
            lexemes += sum(e.words.count(" ") + e.marked.count(" ") for e in made[-1].entries)
        if time.monotonic() - resumed > _TURN_SECONDS:
            await asyncio.sleep(0)  # requests go first
            resumed = time.monotonic()
    return made, len(rows)


def _keys(rows: Sequence[Row]) -> list[Key]:
    return list({(row["resource"], row["item"]): None for row in rows if row["resource"]})


async def index_chunk(
    reader: Context, lane: Lane, most_documents: int | None = None, most_bytes: int = _CHUNK_BYTES
) -> int | None:
    """Index the lane's next feed items. Gives how far it is, or None if another is at it."""
    services, head, most = reader.services, reader.space.seq, most_documents or CHUNK_DOCUMENTS
    async with index_transaction(reader) as (context, connection):
        progress = await context.fetch(SQL.try_lane, lane, lane.first_number)
        if not progress:
            return None
        seq, part, number = progress[0]
        if seq >= head:
            return int(seq)
        rows = await context.fetch(SQL.changes, lane, seq, part, head, most + 1)
        taken = fitting(rows, most, most_bytes)
        documents = await _load(context, _keys(taken))
        making = asyncio.create_task(_prepare_all(taken, documents))
        try:
            if len(taken) < len(rows):  # a backlog: PostgreSQL merges the last chunk meanwhile
                await context.fetch(SQL.merge_entries)
            made, covered = await making
        finally:
            making.cancel()
        await remove(context, _keys(taken[:covered]))
        number = await store(context, connection, lane, number, made)
        seq, part = (head, "") if covered == len(rows) else _position_after(rows, covered)
        await context.fetch(SQL.advance, lane, seq, part, number)
        if made and seq == head:  # until new entries are merged, every search reads them all
            await context.fetch(SQL.merge_entries)
        if rows:
            await services.hooks.reach("before_index_commit")
    return int(seq)
