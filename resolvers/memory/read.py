import asyncio
import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from restante.resolvers.engine.binding import loads, reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import PAGE_WEIGHT, weigh
from restante.resolvers.files import contents
from restante.resolvers.files.records import StoredFile, stored_files
from restante.resolvers.memory.heads import (
    SQL,
    Revision,
    identified,
    numbered,
    open_collection,
    refer_to,
)
from restante.resolvers.memory.spellings import all_spellings
from restante.resolvers.memory.versions import change_kind
from restante.schema.core import errors
from restante.schema.core.names import composed
from restante.schema.operations.files.file import FILE_READ_BYTES
from restante.schema.operations.memory import collections as memory
from restante.schema.operations.memory.collections import (
    Collection,
    ItemsArguments,
    MemoryChange,
    MemoryChangePage,
    MemoryItem,
    MemoryItemPage,
    MemoryRevision,
)
from restante.schema.operations.memory.item_paths import fold
from restante.storage.postgres.database import Row

# No path sorts outside these: none is empty, and this code point is not a character.
_ALL_PATHS = ("", "\U0010ffff" * 257)
_INSIDE_A_CHARACTER = bytes(range(0x80, 0xC0))  # in UTF-8


@dataclass
class _Listing:
    """One revision's items on their way to a page."""

    revision: Revision
    name: object  # what its cursors are bound to
    after: tuple[int, str] = (0, "")  # the revision and path of the last item before this page
    rows: Sequence[Row] = ()


def _listing_name(collection: str, arguments: ItemsArguments, since: str | None = None) -> object:
    selection = arguments.paths, arguments.folder, arguments.include_tombstones, since
    return "items", collection, *selection, *filter(None, [arguments.path_contains])


async def _resume(
    context: Context, listing: _Listing, cursor: str | None, *, may_move: bool
) -> None:
    """Go on where a cursor stands, in the revision that its first page showed."""
    if cursor is None:
        return
    id, *after = context.position(listing.name, cursor)
    if id != listing.revision.id and not may_move:
        raise errors.INVALID_CURSOR(field="cursor")
    listing.revision = await identified(context, listing.revision, id, "cursor")
    listing.after = tuple(after)


async def _named(context: Context, revision: Revision, paths: list[str]) -> list[Row]:
    """One version for each name: a tombstone only if no spelling of it has content."""
    spelt = await all_spellings(context, revision.collection, paths)
    found = await context.fetch(SQL.versions, *revision[:2], spelt)
    found.sort(key=lambda row: (row["digest"] is not None, row["revision"]))
    by_name = {composed(row["path"]): row for row in found}
    return sorted(by_name.values(), key=lambda row: row["path"])


async def _ranges(
    context: Context, listings: list[_Listing], folder: str | None
) -> list[tuple[str, str]]:
    """The bounds, in order, between which the folder's paths lie."""
    if not folder:
        return [_ALL_PATHS]
    spelt: set[str] = set()
    for collection in {listing.revision.collection for listing in listings}:
        spelt.update(await all_spellings(context, collection, [folder]))
    return sorted((f"{each}/", f"{each}0") for each in spelt)  # "0" follows "/"


async def _select(context: Context, listings: list[_Listing], arguments: ItemsArguments) -> None:
    """Find each listing's rows in the order of their paths, and one more if there is one."""
    after = max((listing.after[1] for listing in listings), default="")
    part = fold(arguments.path_contains or "")
    if arguments.paths is not None:
        folder = f"{composed(arguments.folder)}/" if arguments.folder else ""
        paths = [
            path
            for path in arguments.paths
            if composed(path).startswith(folder) and part in fold(path)
        ]
        for listing in listings:
            found = await _named(context, listing.revision, paths)
            shown = (row for row in found if row["digest"] or arguments.include_tombstones)
            listing.rows = [row for row in shown if row["path"] > after]
        return
    rows: list[list[Row]] = [[] for _ in listings]
    for low, high in await _ranges(context, listings, arguments.folder):
        for row in await context.fetch(
            SQL.pages,
            [listing.revision.collection for listing in listings],
            [listing.revision.number for listing in listings],
            *(max(low, after), high, arguments.limit + 1, arguments.include_tombstones, part),
        ):
            rows[row["place"] - 1].append(row)
    for listing, its_rows in zip(listings, rows, strict=True):
        listing.rows = its_rows


async def _pages(
    context: Context, listings: list[_Listing], arguments: ItemsArguments, budget: int = PAGE_WEIGHT
) -> list[MemoryItemPage]:
    """Content is loaded only for the rows that fit."""
    with_content = arguments.paths is not None or not arguments.names_only
    pages, keys, holders = [], [], []
    for listing in listings:
        revision, rows = listing.revision, listing.rows[: arguments.limit]
        totals = accumulate(weigh(row["path"]) + with_content * row["weight"] for row in rows)
        rows = rows[: bisect_right(list(totals), budget // len(listings)) or 1]
        items = [_item(row) for row in rows]
        after = (items[-1].revision, items[-1].path) if items else listing.after
        pages.append(
            MemoryItemPage(
                collection=revision.collection,
                revision=revision.number,
                revision_id=revision.id,
                item_count=revision.item_count,
                items=items,
                cursor=context.cursor(listing.name, revision.id, *after),
                has_more=len(items) < len(listing.rows),
            )
        )
        if with_content:
            keys += [(revision.collection, item.path, item.revision) for item in items]
            holders += items
    if keys:
        stored = await context.fetch(SQL.contents, *zip(*keys, strict=True))
        for item, (text, metadata) in zip(holders, stored, strict=True):
            item.text, item.metadata = text, metadata and json.loads(metadata)
    return pages


def _item(row: Row) -> MemoryItem:
    return MemoryItem(
        path=row["path"],
        size=row["size"],
        digest=row["digest"],
        revision=row["revision"],
        deleted=row["digest"] is None,
        file=row["file"],
    )


async def _changes(context: Context, before: Revision, listing: _Listing, limit: int) -> list[Row]:
    numbers = before.number, listing.revision.number
    after = max(listing.after, (before.number + 1, ""))
    return await context.fetch(SQL.changes, before.collection, *numbers, *after, limit + 1)


async def _add_file_parts(context: Context, items: list[MemoryItem], offset: int) -> None:
    """The files of a page share what one `file.read` may give."""

    async def add(item: MemoryItem, file: StoredFile) -> None:
        start, length = min(offset, item.size), FILE_READ_BYTES.default // len(items)
        data = await contents.read(context.services, file.content, start, length)
        skipped = min(len(data) - len(data.lstrip(_INSIDE_A_CHARACTER)), 3) if start else 0
        item.text = contents.as_text(data[skipped:], last=start + len(data) == item.size)
        item.text_offset = None if item.text is None else start + skipped

    found = await context.find_ids({str(item.file) for item in items})
    files = await stored_files(context, [found[str(item.file)] for item in items])
    await asyncio.gather(*map(add, items, files))


@reads(memory.READ)
async def read(context: Context, arguments: memory.ReadArguments) -> MemoryItemPage:
    head = await open_collection(context, arguments.collection)
    revision = await numbered(context, head, arguments.revision, "revision")
    listing = _Listing(revision, _listing_name(head.id, arguments, arguments.since))
    await _resume(context, listing, arguments.cursor, may_move=arguments.revision is None)
    if arguments.since is None:
        await _select(context, [listing], arguments)
    elif arguments.since != listing.revision.id:
        before = await identified(context, head.revision, arguments.since, "since")
        if before.number > listing.revision.number:
            raise errors.INVALID_ARGUMENT(
                f"`since` is revision {before.number}, which follows revision "
                f"{listing.revision.number}. Give an earlier one.",
                field="since",
            )
        listing.rows = await _changes(context, before, listing, arguments.limit)
    refer_to(context, listing.revision)
    offset = arguments.file_offset
    with_content = arguments.paths is not None or not arguments.names_only
    if offset is None or not with_content or not any(row["file"] for row in listing.rows):
        return (await _pages(context, [listing], arguments))[0]
    # JSON takes up to six bytes for one of text.
    [page] = await _pages(context, [listing], arguments, PAGE_WEIGHT - 6 * FILE_READ_BYTES.default)
    await _add_file_parts(context, [item for item in page.items if item.file], offset)
    return page


async def _linked_pages(
    context: Context, keys: list[tuple[str, int]], arguments: ItemsArguments, *, may_move: bool
) -> list[MemoryItemPage | None]:
    readable = await context.readable_ids({collection for collection, _ in keys})
    wanted = [key for key in set(keys) if key[0] in readable]
    if not wanted:
        return [None] * len(keys)
    rows = await context.fetch(SQL.revisions, *zip(*wanted, strict=True))
    listings = [_Listing(Revision(*row), _listing_name(row[0], arguments)) for row in rows]
    for listing in listings:
        await _resume(context, listing, arguments.cursor, may_move=may_move)
    await _select(context, listings, arguments)
    pages = await _pages(context, listings, arguments)
    by_key = {(row[0], row[1]): page for row, page in zip(rows, pages, strict=True)}
    return [by_key.get(key) for key in keys]


@loads(memory.COLLECTION_ITEMS)
async def items_of_collections(
    context: Context, collections: Sequence[Collection], arguments: ItemsArguments
) -> list[MemoryItemPage | None]:
    keys = [(collection.id, collection.revision) for collection in collections]
    return await _linked_pages(context, keys, arguments, may_move=True)


@loads(memory.REVISION_ITEMS)
async def items_of_revisions(
    context: Context, revisions: Sequence[MemoryRevision], arguments: ItemsArguments
) -> list[MemoryItemPage | None]:
    keys = [(revision.collection, revision.revision) for revision in revisions]
    return await _linked_pages(context, keys, arguments, may_move=False)


@reads(memory.DIFF)
async def diff(context: Context, arguments: memory.DiffArguments) -> MemoryChangePage:
    head = await open_collection(context, arguments.collection)
    name = "diff", head.id, arguments.from_revision, arguments.to_revision
    end = await numbered(context, head, arguments.to_revision, "to_revision")
    listing = _Listing(end, name)
    await _resume(context, listing, arguments.cursor, may_move=arguments.to_revision is None)
    end, first = listing.revision, arguments.from_revision
    first = max(end.number - 1, 0) if first is None else first
    start = await numbered(context, head, first, "from_revision")
    # Going back in time finds the same paths, with the two sides changing places.
    earlier, listing.revision = sorted((start, end), key=lambda revision: revision.number)
    found = await _changes(context, earlier, listing, arguments.limit)
    rows = found[: arguments.limit]
    after = (rows[-1]["revision"], rows[-1]["path"]) if rows else listing.after
    return MemoryChangePage(
        from_revision=start.number,
        to_revision=end.number,
        items=[_change(row, backwards=earlier is not start) for row in rows],
        cursor=context.cursor(name, end.id, *after),
        has_more=len(found) > len(rows),
    )


def _change(row: Row, *, backwards: bool) -> MemoryChange:
    old, new = (row["old_digest"], row["old_size"] or 0), (row["digest"], row["size"])
    if backwards:
        old, new = new, old
    return MemoryChange(
        path=row["path"],
        change=change_kind(old[0], new[0]),
        old_digest=old[0],
        new_digest=new[0],
        old_size=old[1],
        new_size=new[1],
    )
