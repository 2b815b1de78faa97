"""Indexes the text of files, which are first found by name alone, and text that was rewritten."""

import codecs
from collections import defaultdict
from contextlib import aclosing
from dataclasses import replace

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.files import contents
from restante.resolvers.files.records import StoredFile, stored_files
from restante.resolvers.search.documents import SQL, Document, Key, load_documents
from restante.resolvers.search.entries import Omission
from restante.resolvers.search.index import index_transaction
from restante.resolvers.search.lanes import LANE_NUMBERS, Lane, is_mail
from restante.resolvers.search.store import Indexed, prepare, remove, report, store
from restante.schema.core.limits import MIB
from restante.schema.operations.search.query import INDEXED_FILE_BYTES
from restante.storage.postgres.database import Row, outage

FILES_AT_ONCE = 32
_MEDIA = ("image/", "audio/", "video/")  # nobody expects their text to be found
_ALL_LANES = len(Lane) * LANE_NUMBERS


async def _text_of(context: Context, file: StoredFile) -> tuple[str, Omission | None]:
    most, decoder = INDEXED_FILE_BYTES.default, codecs.getincrementaldecoder("utf-8")()
    whole = file.content.size <= most
    try:
        async with aclosing(contents.stream(context.services, file.content, 0, most)) as blocks:
            text = "".join([decoder.decode(block) async for block in blocks])
        return text + decoder.decode(b"", final=whole), None if whole else "too_long"
    except UnicodeDecodeError:
        return "", None if file.media_type.startswith(_MEDIA) else "not_text"


async def _indexed(context: Context, document: Document, seq: int) -> Indexed:
    if document.file is None:
        return await prepare(document, seq, None)
    try:
        resources = await context.find_ids([document.file])
        [file] = await stored_files(context, list(resources.values()))
        text, omission = await _text_of(context, file)
    except Exception as error:
        if outage(error):
            raise
        report(document.key, error)
        text, omission = "", "failed"
    return await prepare(replace(document, texts=document.texts | {"body": text}), seq, omission)


def _lane(document: Document) -> Lane:
    if is_mail(document.resource):
        return Lane.MAIL
    return Lane.FILES if document.file else Lane.NOTES


async def _replace(
    reader: Context, lane: Lane, rows: dict[int, Row], made: dict[int, Indexed]
) -> None:
    """Each entry by its number, unless a change or a purge has taken it since it was read."""
    async with index_transaction(reader) as (context, connection):
        await context.fetch(SQL.take_lane, lane.lock, lane.lock.first_number)
        [(seq, part, number)] = await context.fetch(SQL.take_lane, lane, lane.first_number)
        standing = [n for (n,) in await context.fetch(SQL.standing, list(rows))]
        await remove(context, [_key(rows[n]) for n in standing])
        new = [made[n] for n in standing if n in made]
        number = await store(context, connection, lane.lock, number, new)
        await context.fetch(SQL.advance, lane, seq, part, number)
        await context.fetch(SQL.merge_entries)


def _key(row: Row) -> Key:
    return row["resource"], row["item"]


async def read_files(context: Context, below: int = _ALL_LANES) -> None:
    """Index the first few unread entries below a number."""
    rows = fitting(await context.fetch(SQL.unread, below, FILES_AT_ONCE), FILES_AT_ONCE, MIB)
    documents = await load_documents(context, list(map(_key, rows)))
    by_lane: defaultdict[Lane, dict[int, Row]] = defaultdict(dict)
    made = {}
    for row in rows:
        number, document = row["number"], documents.get(_key(row))
        by_lane[_lane(document) if document else Lane.of(number)][number] = row
        if document:
            made[number] = await _indexed(context, document, row["seq"])
    for lane, of_lane in by_lane.items():
        await _replace(context, lane, of_lane, made)
