"""What a purge takes: the resource that is named, and everything that holds the same bytes."""

from dataclasses import dataclass
from typing import NamedTuple

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.schema.codec import digest
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.names import composed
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
    paths: list[str]  # in the collection that is named


def item_hash(collection: str, path: str) -> str:
    """What the ledger keeps in place of a path, which may itself be the secret."""
    return digest(f"{collection}/{composed(path)}".encode())


async def item_with_hash(context: Context, collection: str, hash: str) -> str | None:
    paths = await context.fetch(SQL.paths, collection)
    return next((path for (path,) in paths if item_hash(collection, path) == hash), None)


async def _named_paths(context: Context, named: Resource, item: str | None) -> list[str]:
    if item and named.row.type != "collection":
        raise errors.INVALID_ARGUMENT(
            f"This is a {named.row.type}, and only a collection has items. Leave `item` out.",
            field="item",
        )
    paths = [path for (path,) in await context.fetch(SQL.paths, named.id)]
    if not item:
        return paths
    spellings = [path for path in paths if composed(path) == composed(item)]
    hash = item_hash(named.id, item)
    if not (spellings or await context.fetch(SQL.item_was_purged, named.id, hash)):
        raise errors.NOT_FOUND(
            f"The collection never had an item {quoted(item)}. Check its path.", field="item"
        )
    return spellings


async def find_targets(context: Context, arguments: PurgeArguments) -> Targets:
    named = await context.resource(arguments.id, types=_TYPES)
    paths = await _named_paths(context, named, arguments.item)
    versions = [ItemVersion(*row) for row in await context.fetch(SQL.versions_of, named.id, paths)]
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
    if digests := [each for (each,) in await context.fetch(SQL.file_digests, files)]:
        ids += [id for (id,) in await context.fetch(SQL.same_bytes, digests)]
        versions += [ItemVersion(*row) for row in await context.fetch(SQL.same_versions, digests)]
    found = await context.readable_ids(dict.fromkeys(ids))
    return Targets(named, list(found.values()), sorted(set(versions), key=lambda v: v[:3]), paths)
