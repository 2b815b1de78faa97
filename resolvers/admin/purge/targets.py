"""What a purge takes: the resource that is named, and everything that holds the same bytes."""

from dataclasses import dataclass
from typing import NamedTuple

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.memory.spellings import all_spellings
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.operations.admin.purge import PurgeArguments
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/purge")

_TYPES = ("message", "post", "file", "collection", "repository")


class ItemVersion(NamedTuple):
    collection: str
    path: str
    revision: int
    file: str | None


@dataclass(frozen=True)
class Targets:
    named: Resource
    resources: list[Resource]  # all but collections
    versions: list[ItemVersion]


async def _named_versions(context: Context, named: Resource, item: str | None) -> list[ItemVersion]:
    if item and named.row.type != "collection":
        raise errors.INVALID_ARGUMENT(
            f"This is a {named.row.type}, and only a collection has items. Leave `item` out.",
            field="item",
        )
    paths = await all_spellings(context, named.id, [item]) if item else None
    versions = [ItemVersion(*row) for row in await context.fetch(SQL.versions_of, named.id, paths)]
    if item and not versions:
        raise errors.NOT_FOUND(
            f"The collection never had an item {quoted(item)}. Check its path.", field="item"
        )
    return versions


async def find_targets(context: Context, arguments: PurgeArguments) -> Targets:
    named = await context.resource(arguments.id, types=_TYPES)
    versions = await _named_versions(context, named, arguments.item)
    holders = [named.id]
    if named.row.team and named.row.type == "message" and not named.row.reply_to:  # a task
        holders = [id for (id,) in await context.fetch(SQL.thread, named.row.thread)]
    if named.row.type == "file":
        files = [named.id]
    elif named.row.type == "collection":
        first = min((version.revision for version in versions), default=None)
        files = [version.file for version in versions if version.file]
        files += [id for (id,) in await context.fetch(SQL.sources, named.id, first)]
        if not arguments.item:  # an interrupted push leaves files that no item names
            files += [id for (id,) in await context.fetch(SQL.attachments, holders)]
    elif arguments.keep_attachments:
        files = []
    else:
        files = [id for (id,) in await context.fetch(SQL.attachments, holders)]
    if named.row.type == "post":
        files += [id for (id,) in await context.fetch(SQL.sources, named.id, 0)]

    ids = files if named.row.type == "collection" else [*holders, *files]
    if digests := [digest for (digest,) in await context.fetch(SQL.file_digests, files)]:
        ids += [id for (id,) in await context.fetch(SQL.same_bytes, digests)]
        versions += [ItemVersion(*row) for row in await context.fetch(SQL.same_versions, digests)]
    found = await context.readable_ids(dict.fromkeys(ids))
    return Targets(named, list(found.values()), sorted(set(versions), key=lambda v: v[:3]))
