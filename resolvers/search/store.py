"""Writes documents into the index. A document that cannot be indexed fails no other."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

import asyncpg

from restante.resolvers.engine.context import Context
from restante.resolvers.search import labels
from restante.resolvers.search.documents import SQL, Document, Key
from restante.resolvers.search.entries import Entry, Omission, entries, failure
from restante.storage.postgres.database import Transaction, outage, refused_by_worker

log = logging.getLogger(__name__)

_LONG_TEXT = 8000


class Indexed(NamedTuple):
    document: Document
    entries: list[Entry]


def report(key: Key, error: Exception) -> None:
    name = "/".join(filter(None, key))
    log.error("Search leaves out %s: indexing it failed", name, exc_info=error)


async def prepare(document: Document, seq: int, omission: Omission | None) -> Indexed:
    try:
        if len(document.texts["body"]) > _LONG_TEXT:
            return Indexed(document, await asyncio.to_thread(entries, document, seq, omission))
        return Indexed(document, entries(document, seq, omission))
    except Exception as error:
        report(document.key, error)
        return Indexed(document, [failure(document, seq)])


def _may_be_a_documents(error: Exception) -> bool:
    """A fault of the database itself must fail the chunk, or every document would be left out."""
    if isinstance(error, asyncpg.PostgresError) and not refused_by_worker(error):
        return isinstance(error, asyncpg.DataError | asyncpg.ProgramLimitExceededError)
    return not outage(error)


async def for_all_that_can(
    work: Callable[[list[Key]], Awaitable[None]], keys: list[Key]
) -> list[Key]:
    """Halves what fails until the documents to blame are found, and gives those."""
    try:
        await work(keys)
    except Exception as error:
        if not _may_be_a_documents(error):
            raise
        if len(keys) == 1:
            report(keys[0], error)
            return keys
        half = len(keys) // 2
        return await for_all_that_can(work, keys[:half]) + await for_all_that_can(work, keys[half:])
    return []


def _topic_of(document: Document) -> str | None:
    holder = next(row for row in document.resource.lineage() if row.type in ("topic", "user"))
    return holder.id if holder.type == "topic" else None


async def remove(context: Context, keys: Collection[Key]) -> None:
    if keys:
        await context.fetch(SQL.remove, *zip(*keys, strict=True))


async def put(context: Context, lock: str, number: int, rows: list[Entry]) -> None:
    columns = zip(*rows, strict=True)
    await context.fetch(SQL.put, lock, labels.BLOCK_SIZE, number, *columns)


async def store(
    context: Context, connection: Transaction, lock: str, number: int, made: list[Indexed]
) -> int:
    """Add entries that are numbered on from `number`, and give the last number.

    The context's statements run on `connection`, which holds the lane `lock`.
    """
    by_key = {each.document.key: each for each in made}
    if topics := {topic for each in made if (topic := _topic_of(each.document))}:
        # From the clock, so that no version comes twice, even after the index is built again.
        await context.fetch(SQL.add_topics, lock, sorted(topics), time.time_ns() // 1000)

    async def try_to_put(keys: list[Key]) -> None:
        nonlocal number
        rows = [entry for key in keys for entry in by_key[key].entries]
        await connection.execute(SQL.before_put)
        try:
            await put(context, lock, number, rows)
        except Exception as error:
            if _may_be_a_documents(error):
                await connection.execute(SQL.undo_put)
            raise
        number += len(rows)

    for key in await for_all_that_can(try_to_put, list(by_key)) if made else ():
        document, [first, *_] = by_key[key]
        by_key[key] = Indexed(document, [failure(document, first.seq)])
        await try_to_put([key])
    return number
