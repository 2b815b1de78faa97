"""Finding and creating collections, and telling which revision a request means."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import home_folder
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.models import Ref
from restante.storage.postgres.rows import ResourceRow
from restante.storage.postgres.sql import Queries

SQL = Queries("memory/collections")

_ID = re.compile(r"[a-z]+_[0-9a-f]{32}")
_IN_A_HOME = re.compile(r"(?:/[^/@]+/|/?)@([^/]+)/memory/([^/]+)")
_NAME_LENGTH = 64
_NAME_RULE = (
    f"up to {_NAME_LENGTH} letters, digits, `_`, `.` and `-`, starting with neither of the last two"
)


class Revision(NamedTuple):
    """A row of `memory_revisions`."""

    collection: str
    number: int
    id: str
    author: str
    created_at: datetime
    note: str | None = None
    added: int = 0
    modified: int = 0
    deleted: int = 0
    item_count: int = 0
    size: int = 0


@dataclass(frozen=True, slots=True)
class Head:
    """A collection and its newest revision."""

    resource: Resource
    description: str | None
    revision: Revision
    unreserved: bool = False  # true if no bulk write can have it during this transaction

    @property
    def id(self) -> str:
        return self.resource.id


def as_resource_name(context: Context, name: str) -> str:
    """The id or path that a `collection` argument stands for."""
    if _ID.fullmatch(name):
        return name
    if not name.startswith(("/", "@")):
        name = f"@{context.caller.handle}/memory/{name}"
    return _canonical(name)


def _canonical(name: str) -> str:
    return unicodedata.normalize("NFC", name.lower()).removesuffix("/")


def home_and_name(subject: str, name: str) -> tuple[str, str]:
    """What a `collection` argument likely means, as the lookup of `newest.py` takes it."""
    if match := _IN_A_HOME.fullmatch(_canonical(name)):
        return match[1], match[2]
    return ("", name) if _ID.fullmatch(name) else (subject, _canonical(name))


async def heads_of(context: Context, resources: Collection[Resource]) -> dict[str, Head]:
    by_id = {resource.id: resource for resource in resources}
    return {
        id: Head(by_id[id], description, Revision(id, *revision))
        for description, id, *revision in await context.select(SQL.heads, list(by_id))
    }


async def readable_heads(context: Context, ids: Collection[str]) -> list[Head]:
    readable = await context.readable_ids(ids)
    return list((await heads_of(context, readable.values())).values())


async def open_collection(context: Context, name: str, need: Need = Need.READ) -> Head:
    resource = await context.resource(
        as_resource_name(context, name), need, types=("collection",), field="collection"
    )
    return (await heads_of(context, [resource]))[resource.id]


def own_name(context: Context, name: str) -> str | None:
    """The last part of `name`, if it means a place in the caller's own memory folder."""
    path = as_resource_name(context, name).removeprefix(f"/{context.space.name}/")
    before, folder, own = path.removeprefix("/").partition(f"@{context.caller.handle}/memory/")
    return own if folder and not before else None


def _is_name(name: str) -> bool:
    return (
        0 < len(name) <= _NAME_LENGTH
        and name[0] not in ".-"
        and all(c in "_.-" or unicodedata.category(c)[0] in "LMN" for c in name)
        and not _ID.fullmatch(name)
    )


def collection_name(name: str) -> str:
    if not _is_name(folded := unicodedata.normalize("NFC", name.lower())):
        raise ValueError(f"must be {_NAME_RULE}")
    return folded


async def create_collection(unit: Unit, name: str, description: str | None, field: str) -> Head:
    me, now = unit.caller.subject, unit.now
    folder = await unit.folder(home_folder(me, "memory"))
    await unit.require(folder, Need.WRITE, field)
    own = own_name(unit, name)
    if own is None or not _is_name(own):
        raise errors.INVALID_ARGUMENT(
            f"{quoted(name)} cannot name a collection of yours. Use {_NAME_RULE}.", field=field
        )
    if taken := await unit.find(f"{folder.path}/{own}"):
        raise errors.CONSTRAINT_CONFLICT(
            f"{quoted(taken.path)} exists already. Use it, or pick another name.", field=field
        )
    id = new_id("r")
    first = Revision(id, 0, new_id("v"), me, now)
    seq = unit.publish("collection", "created", id, folder)
    row = ResourceRow(id, unit.space.id, "collection", folder.id, own, me, seq, now, now, first.id)
    unit.add(row)
    await unit.fetch(SQL.create, id, description, first.id, me, now)
    return Head(Resource(row, folder), description, first, unreserved=True)


async def numbered(context: Context, head: Head, number: int | None, field: str) -> Revision:
    """The revision with this number, or the newest."""
    if number is None or number == head.revision.number:
        return head.revision
    if number > head.revision.number:
        raise errors.NOT_FOUND(
            f"There is no revision {number}: the newest is {head.revision.number}.", field=field
        )
    for row in await context.fetch(SQL.revisions, [head.id], [number]):
        return Revision(*row)
    oldest = await context.fetch_value(SQL.oldest, head.id)
    raise errors.NOT_FOUND(
        f"Retention has removed revision {number}: the oldest is {oldest}.",
        field=field,
        data={"oldest_revision": oldest},
    )


async def identified(context: Context, newest: Revision, id: str, field: str) -> Revision:
    """The revision with this id in the collection of `newest`."""
    if id == newest.id:
        return newest
    for row in await context.fetch(SQL.revision_by_id, id):
        if row["collection"] == newest.collection:
            return Revision(*row)
    for (oldest,) in await context.fetch(SQL.oldest_after, newest.collection, id):
        raise errors.RESYNC_REQUIRED(
            f"Retention has removed the revision {quoted(id)}. Read again without `{field}`.",
            field=field,
            data={"oldest_revision": oldest},
        )
    raise errors.RESYNC_REQUIRED(
        f"The revision {quoted(id)} is not in this collection's history, as after a restore from "
        f"a backup. Read again without `{field}`.",
        field=field,
    )


def refer_to(context: Context, revision: Revision) -> None:
    context.refs.append(Ref(id=revision.collection, revision=revision.id))
