"""Collections as a write finds them, loaded at once for all the writes of a transaction.

What the transaction has changed since is kept beside what was loaded, and takes precedence.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.context import Context, resource_rows
from restante.resolvers.engine.transaction import Preload, SharedTransaction
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import has_name
from restante.resolvers.memory.heads import (
    Head,
    Revision,
    as_resource_name,
    create_collection,
    home_and_name,
    open_collection,
    own_name,
)
from restante.resolvers.memory.versions import Version, few_at_a_time
from restante.schema.core.limits import MIB
from restante.schema.operations.memory.item_paths import fold
from restante.storage.postgres.rows import ResourceRow
from restante.storage.postgres.sql import Queries, Sql

SQL = Queries("memory/newest")

# Nobody has been authorized when the keys are loaded, so the work has bounds.
_TEXT_BYTES = 2 * MIB  # of all texts that one statement loads
_RELOADED_ITEMS = 256  # after another write's statement; with more, each write loads its own
_ADDED_PATHS = 128  # that each later write of the transaction compares its own with

Name = tuple[str, str]  # from `home_and_name`


class _StoredHead(NamedTuple):
    row: ResourceRow
    description: str | None
    revision: Revision
    unreserved: bool


class _ItemKey(NamedTuple):
    collection: str
    path: str
    with_text: bool


class _Item(NamedTuple):
    version: Version
    near: list[str]  # if the path is free, the live ones that it could collide with


class Items(NamedTuple):
    versions: dict[str, Version]
    near: list[str] | None  # all that a free one among them could collide with, if that is known


@dataclass(slots=True)
class _Changes:
    head: Head
    versions: dict[str, Version] = field(default_factory=dict)
    added: list[str] | None = field(default_factory=list)  # None after a deletion, or very many


async def _heads(sql: Sql, names: list[Name]) -> dict[Name, _StoredHead | None]:
    found: dict[Name, _StoredHead | None] = dict.fromkeys(names)
    width = len(ResourceRow._fields)
    for place, unreserved, *row in await sql.fetch(SQL.heads, *zip(*names, strict=True)):
        head = ResourceRow(*row[:width]), row[width], Revision(*row[width + 1 :])
        found[names[place - 1]] = _StoredHead(*head, unreserved)
    return found


async def _items(sql: Sql, keys: list[_ItemKey]) -> dict[_ItemKey, _Item]:
    share = _TEXT_BYTES // max(sum(key.with_text for key in keys), 1)
    wanted = [(id, fold(path), path, share if with_text else None) for id, path, with_text in keys]
    rows = await sql.fetch(SQL.items, *zip(*wanted, strict=True))
    return {
        key: _Item(Version.stored(row, row["text"]), row["near"] or [])
        for key, row in zip(keys, rows, strict=True)
    }


async def neighbours(context: Context, head: Head, folded: list[str | None]) -> set[str]:
    """The live paths at and on either side of these."""
    near: set[str] = set()
    for some in few_at_a_time(folded):
        for row in await context.select(SQL.items, [head.id] * len(some), some, [], []):
            near.update(row["near"])
    return near


async def _changes(sql: Sql, ids: list[str]) -> dict[str, _Changes]:
    """Only ever remembered, so that it is forgotten together with what it corrects."""
    return {}


def _item_keys(id: str, paths: Collection[str], texts: Collection[str]) -> list[_ItemKey]:
    return [_ItemKey(id, path, path in texts) for path in paths]


def preload(
    subject: str, collection: str, paths: Collection[str], texts: Collection[str]
) -> Preload:
    """For `open_or_create` and `items_now`."""
    name = home_and_name(subject, collection)

    def item_keys(transaction: SharedTransaction) -> list[_ItemKey]:
        stored = transaction.found[_heads][name]
        return _item_keys(stored.row.id, paths, texts) if stored else []

    return [(_heads, [name]), (_items, item_keys)]


async def open_or_create(unit: Unit, collection: str) -> Head:
    name, path = home_and_name(unit.caller.subject, collection), as_resource_name(unit, collection)
    if stored := (await unit.look_up(_heads, [name]))[name]:
        if changes := (await unit.look_up(_changes, ())).get(stored.row.id):
            resource, revision = changes.head.resource, changes.head.revision
        else:
            [resource], revision = await unit.place([stored.row]), stored.revision
        if has_name(resource, path):
            await unit.authorize(
                resource, path, Need.WRITE, types=("collection",), field="collection"
            )
            return Head(resource, stored.description, revision, stored.unreserved)
    if own_name(unit, collection) is not None and not await unit.find(path):
        return await create_collection(unit, collection, None, "collection")
    return await open_collection(unit, collection, Need.WRITE)


async def items_now(
    unit: Unit, head: Head, paths: Collection[str], texts: Collection[str]
) -> Items:
    """What the paths hold. Those in `texts` have their text, unless that is much to load."""
    if len(unit.wanted(_items)) > _RELOADED_ITEMS:
        unit.wanted(_items).clear()
    keys = _item_keys(head.id, paths, texts)
    found = await unit.look_up(_items, keys)
    changes = (await unit.look_up(_changes, ())).get(head.id) or _Changes(head)
    versions = {key.path: changes.versions.get(key.path) or found[key].version for key in keys}
    if changes.added is None:
        return Items(versions, None)
    return Items(versions, changes.added + [path for key in keys for path in found[key].near])


async def remember_revision(
    unit: Unit, head: Head, versions: Mapping[str, Version], added: Collection[str]
) -> None:
    """Tell later writes of a revision that is only buffered. `head` has that revision."""
    changes = (await unit.look_up(_changes, ())).get(head.id) or _Changes(head)
    changes.head = head
    changes.versions.update(versions)
    if changes.added is not None:
        changes.added += added
        if head.revision.deleted or len(changes.added) > _ADDED_PATHS:
            changes.added = None
    unit.remember(_changes, {head.id: changes})
    unit.remember(resource_rows, {head.id: head.resource.row})
