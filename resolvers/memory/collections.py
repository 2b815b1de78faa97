from collections.abc import Iterable, Sequence
from operator import itemgetter

from restante.resolvers.access.authorizer import Need, allowed
from restante.resolvers.engine.binding import loads, reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.inbox_items import builds
from restante.resolvers.mail.inbox_view import details_of
from restante.resolvers.members.observing import observed_folders
from restante.resolvers.members.subjects import home_folder
from restante.resolvers.memory.heads import (
    SQL,
    Head,
    Revision,
    create_collection,
    heads_of,
    identified,
    open_collection,
    readable_heads,
    refer_to,
)
from restante.resolvers.memory.spellings import all_spellings
from restante.resolvers.topics.rules import readable_page
from restante.schema.codec import format_time
from restante.schema.core.models import NoArguments, PageArguments
from restante.schema.operations.memory import collections as memory
from restante.schema.operations.memory.collections import (
    Collection,
    CollectionPage,
    MemoryRevision,
    MemoryRevisionPage,
)
from restante.storage.postgres.database import Row

_BEYOND_ANY_REVISION = 2**62


async def _collections(context: Context, heads: Iterable[Head]) -> list[Collection]:
    grants, records = await context.grants(), []
    for head in heads:
        resource, newest = head.resource, head.revision
        owner = str(resource.row.owner)
        writable = allowed(context.caller, grants, resource) >= Need.WRITE
        records.append(
            Collection(
                id=head.id,
                name=resource.row.name,
                path=resource.path,
                owner=(await context.members([owner]))[owner].subject,
                access="write" if writable else "read",
                description=head.description,
                revision=newest.number,
                revision_id=newest.id,
                item_count=newest.item_count,
                size=newest.size,
                modified_at=format_time(newest.created_at),
            )
        )
    return records


async def _described(context: Context, head: Head) -> Collection:
    refer_to(context, head.revision)
    return (await _collections(context, [head]))[0]


@writes(memory.CREATE)
async def create(unit: Unit, arguments: memory.CreateArguments) -> Collection:
    head = await create_collection(unit, arguments.name, arguments.description, "name")
    return await _described(unit, head)


@reads(memory.GET)
async def get(context: Context, arguments: memory.CollectionArguments) -> Collection:
    return await _described(context, await open_collection(context, arguments.collection))


@reads(memory.LIST)
async def list_collections(context: Context, arguments: PageArguments) -> CollectionPage:
    after = context.position("collections", arguments.cursor, "", "")
    # A grant may be on a collection, on a memory folder or on the home above that.
    granted = list(await context.grants())
    folders = [*granted, *(home_folder(id, "memory") for id in [context.caller.subject, *granted])]
    folders += await observed_folders(context, "memory")
    found, has_more = await readable_page(
        context,
        lambda after: context.fetch(SQL.list, folders, granted, *after, arguments.limit + 1),
        itemgetter("name", "parent"),
        after,
        arguments.limit,
    )
    heads = await heads_of(context, found)
    last = (found[-1].row.name, found[-1].row.parent) if found else after
    return CollectionPage(
        items=await _collections(context, [heads[resource.id] for resource in found]),
        cursor=context.cursor("collections", *last),
        has_more=has_more,
    )


async def _revisions(context: Context, rows: Sequence[Row]) -> list[MemoryRevision]:
    """Rows of `memory_revisions` that the caller may read."""
    revisions = [Revision(*row) for row in rows]
    ids = {revision.collection for revision in revisions}
    paths = {id: found.path for id, found in (await context.find_ids(ids)).items()}
    members = await context.members({revision.author for revision in revisions})
    return [
        MemoryRevision(
            id=revision.id,
            collection=revision.collection,
            path=paths[revision.collection],
            revision=revision.number,
            author=members[revision.author].subject,
            note=revision.note,
            added=revision.added,
            modified=revision.modified,
            deleted=revision.deleted,
            item_count=revision.item_count,
            size=revision.size,
            created_at=format_time(revision.created_at),
        )
        for revision in revisions
    ]


@builds("memory")
async def build_revisions(context: Context, rows: Sequence[Row]) -> list[MemoryRevision]:
    keys = [
        (row["id"], details["revision"])
        for row, details in zip(rows, await details_of(context, rows), strict=True)
    ]
    found = await context.fetch(SQL.revisions, *zip(*keys, strict=True))
    by_key = {
        (record.collection, record.revision): record for record in await _revisions(context, found)
    }
    return [by_key[key] for key in keys]


async def _histories(
    context: Context, heads: Sequence[Head], arguments: PageArguments, path: str | None = None
) -> dict[str, MemoryRevisionPage]:
    below, last_id, limit = _BEYOND_ANY_REVISION, None, arguments.limit
    for head in heads:
        [last_id] = context.position(("history", head.id, path), arguments.cursor, None)
        if last_id:
            below = (await identified(context, head.revision, last_id, "cursor")).number
    if path is None:
        rows = await context.fetch(SQL.history, [head.id for head in heads], below, limit + 1)
    else:
        paths = await all_spellings(context, heads[0].id, [path])
        rows = await context.fetch(SQL.path_history, heads[0].id, below, limit + 1, paths)
    found: dict[str, list[MemoryRevision]] = {head.id: [] for head in heads}
    for record in await _revisions(context, rows):
        found[record.collection].append(record)
    return {
        id: MemoryRevisionPage(
            items=(items := records[:limit]),
            cursor=context.cursor(("history", id, path), items[-1].id if items else last_id),
            has_more=len(records) > limit,
        )
        for id, records in found.items()
    }


@reads(memory.HISTORY)
async def history(context: Context, arguments: memory.HistoryArguments) -> MemoryRevisionPage:
    head = await open_collection(context, arguments.collection)
    return (await _histories(context, [head], arguments, arguments.path))[head.id]


@loads(memory.COLLECTION_REVISIONS)
async def revisions_of(
    context: Context, collections: Sequence[Collection], arguments: PageArguments
) -> list[MemoryRevisionPage | None]:
    heads = await readable_heads(context, {collection.id for collection in collections})
    pages = await _histories(context, heads, arguments)
    return [pages.get(collection.id) for collection in collections]


@loads(memory.REVISION_COLLECTION)
async def collection_of(
    context: Context, revisions: Sequence[MemoryRevision], _: NoArguments
) -> list[Collection | None]:
    heads = await readable_heads(context, {revision.collection for revision in revisions})
    found = {record.id: record for record in await _collections(context, heads)}
    return [found.get(revision.collection) for revision in revisions]
