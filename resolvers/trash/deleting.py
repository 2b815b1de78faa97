"""Puts resources in the trash, and takes them out again.

Only the deleted resource itself is marked. The authorizer then hides all that lies below it.
"""

from contextlib import nullcontext
from datetime import datetime, timedelta
from typing import NamedTuple, cast, get_args

from restante.resolvers.access.authorizer import Need, allowed, under_ceiling
from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import RECHECKS, Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import stored_files
from restante.resolvers.memory.heads import heads_of
from restante.resolvers.memory.storing import announce
from restante.resolvers.topics.arrange import name_or_id, placement
from restante.resolvers.topics.reopening import may_reopen
from restante.resolvers.topics.rules import require_free
from restante.resolvers.trash.names import SQL, checked_name, place_of, rename_file
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.models import PageArguments, Ref
from restante.schema.core.names import normal_forms
from restante.schema.operations.git.repositories import with_suffix
from restante.schema.operations.topics.tree import Placement
from restante.schema.operations.trash import content
from restante.schema.operations.trash.content import TRASH_SECONDS, DeletedType, Deletion

_TYPES = get_args(get_args(DeletedType)[0])
_STEP = 256  # rows fetched at a time, which is more than any page holds


class _Trashed(NamedTuple):
    """A row of `deletions`, and its resource as it would be once restored."""

    resource: Resource
    deleted_by: str
    deleted_at: datetime
    remove_at: datetime


async def _load(context: Context, statement: str, *arguments: object) -> list[_Trashed]:
    rows = await context.fetch(statement, *arguments)
    found = await context.find_ids([row["resource"] for row in rows])
    return [
        _Trashed(Resource(found[id].row._replace(name=name, state=state), found[id].parent), *rest)
        for _, id, name, state, *rest in rows
        if id in found
    ]


async def _records(context: Context, trashed: list[_Trashed]) -> list[Deletion]:
    members = await context.members({each.deleted_by for each in trashed})
    files = [each.resource for each in trashed if each.resource.row.type == "file"]
    names = {file.id: file.name for file in await stored_files(context, files)}
    return [
        Deletion(
            resource=resource.id,
            type=cast(DeletedType, resource.row.type),
            path=resource.path,
            name=names.get(resource.id, resource.row.name),
            deleted_by=members[by].subject,
            deleted_at=format_time(at),
            remove_at=format_time(remove_at),
        )
        for resource, by, at, remove_at in trashed
    ]


async def _in_trash(unit: Unit, name: str) -> _Trashed:
    """What the caller could restore under this id or former path."""
    above, _, last = name.removesuffix("/").rpartition("/")
    if not above:
        found = await _load(unit, SQL.of_resource, name)
    elif parent := await unit.find(above):
        spellings = normal_forms(last.lower() if parent.row.type == "folder" else last)
        found = await _load(unit, SQL.named, parent.id, [*spellings, with_suffix(last)])
    else:
        found = []
    grants = await unit.grants()
    for each in found:
        if each.remove_at > unit.now and allowed(unit.caller, grants, each.resource):
            await unit.require(each.resource, Need.OWN, "id")
            return each
    raise errors.NOT_FOUND(
        f"There is no {quoted(name)} in your trash. content.trash lists what is there.", field="id"
    )


async def _may_repeat(context: Context, id: str) -> None:
    """A deletion hides what it used, so its retry is judged as if that were still there."""
    if found := await context.find(id):
        await context.authorize(found.undeleted(), id, Need.OWN, field=None)


RECHECKS["deleted"] = _may_repeat


async def put_in_trash(unit: Unit, resource: Resource, by: str, at: datetime) -> _Trashed:
    row, remove_at = resource.row, at + timedelta(seconds=TRASH_SECONDS.default)
    unit.publish(row.type, "deleted", row.id, resource.parent)
    await unit.change_authority(SQL.delete, row.id, row.name, row.state, by, at, remove_at)
    return _Trashed(resource, by, at, remove_at)


async def _give_up(unit: Unit, trashed: _Trashed) -> _Trashed:
    resource = trashed.resource
    if resource.row.type == "topic" and unit.caller.role != "owner":
        topics = [id for id, _ in await unit.fetch(TREE.topics_below, resource.id)]
        if await unit.fetch(SQL.has_others, topics, unit.caller.subject):
            raise errors.PERMISSION_DENIED(
                "Others have written in this topic, so only an owner of the space may remove it "
                f"before {format_time(trashed.remove_at)}.",
                field="forever",
            )
    await unit.fetch(SQL.give_up, resource.id)
    await unit.record("removed", resource.id)
    return trashed._replace(remove_at=unit.now)


@writes(content.DELETE)
async def delete(unit: Unit, arguments: content.DeleteArguments) -> Deletion:
    if arguments.forever:  # never what has taken its name since
        trashed = await _in_trash(unit, arguments.id)
        place_of(unit, trashed.resource)
        trashed = await _give_up(unit, trashed)
    else:
        resource = await unit.resource(arguments.id, Need.OWN, types=_TYPES)
        place_of(unit, resource)
        trashed = await put_in_trash(unit, resource, unit.caller.subject, unit.now)
        await unit.record("deleted", resource.id, unit.caller.subject, unit.now.isoformat())
    id = trashed.resource.id
    unit.needs[:] = [*(need for need in unit.needs if not need.endswith(id)), f"deleted {id}"]
    return (await _records(unit, [trashed]))[0]


async def _restore(unit: Unit, resource: Resource) -> Resource:
    """`resource` has the name and the state that it is to have."""
    row = resource.row
    unit.publish(row.type, "undeleted", row.id, resource.parent)
    async with may_reopen(unit, resource) if row.type == "topic" else nullcontext():
        await unit.change_authority(SQL.restore, row.id, row.name, row.state, unit.now)
    restored = (await unit.find_ids([row.id]))[row.id]
    if row.type == "collection":  # inboxes have passed over its revisions meanwhile
        head = (await heads_of(unit, [restored]))[row.id]
        if head.revision.number:
            await announce(unit, head.resource, head.revision)
    return restored


@writes(content.UNDELETE)
async def undelete(unit: Unit, arguments: content.UndeleteArguments) -> Placement:
    resource = (await _in_trash(unit, arguments.id)).resource
    row, parent = resource.row, place_of(unit, resource)
    name = arguments.name and checked_name(row.type, arguments.name)
    if row.type != "file":
        row = row._replace(name=name or row.name)
        await require_free(unit, parent, [row.name])
    restored = await _restore(unit, Resource(row, parent))
    await unit.record("undeleted", row.id, row.name)
    if name and row.type == "file":
        return await rename_file(unit, restored, name)
    unit.refs.append(Ref(id=row.id, revision=row.revision))
    return placement(restored)


@reads(content.TRASH)
async def list_trash(context: Context, arguments: PageArguments) -> content.DeletionPage:
    caller, grants, limit = context.caller, await context.grants(), arguments.limit
    [start] = context.position("trash", arguments.cursor, "~")
    found: list[_Trashed] = []
    before = start
    while len(found) <= limit and (
        some := await _load(context, SQL.page, before, context.now, _STEP)
    ):
        before = some[-1].resource.id
        found += [
            each
            for each in some
            if allowed(caller, grants, each.resource) == Need.OWN
            and under_ceiling(caller, each.resource)
        ]
    items = await _records(context, found[:limit])
    cursor = context.cursor("trash", items[-1].resource if items else start)
    return content.DeletionPage(items=items, cursor=cursor, has_more=len(found) > limit)


async def delete_again(unit: Unit, id: str, by: str, at: str) -> None:
    """In an older copy, which may lack the resource or the subject."""
    if (found := await unit.find(id)) and found.row.state != "deleted":
        known = by if by in await unit.members([by]) else str(found.row.owner)
        await put_in_trash(unit, found, known, datetime.fromisoformat(at))


async def undelete_again(unit: Unit, id: str, name: str) -> None:
    """In an older copy, which would otherwise remove it in time."""
    for resource, *_ in await _load(unit, SQL.of_resource, id):
        assert resource.parent
        free = await name_or_id(unit, resource.parent, name, id, resource.row.type)
        await _restore(unit, Resource(resource.row._replace(name=free), resource.parent))
