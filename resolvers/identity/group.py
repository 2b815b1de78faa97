from collections.abc import Sequence

from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import PAGE_WEIGHT
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.operations.admin.root import HANDLE_UNAVAILABLE
from restante.schema.operations.identity import group as declared
from restante.schema.operations.identity.group import ALL, GROUP_MEMBERS, GROUPS, Group, GroupPage
from restante.storage.postgres.rows import GroupRow
from restante.storage.postgres.sql import Queries

SQL = Queries("identity/groups")

_SUBJECT_BYTES = 100  # at least an encoded id and handle


async def _records(context: Context, groups: Sequence[GroupRow]) -> list[Group]:
    shown = {group.id: group.members[: GROUP_MEMBERS.default] for group in groups}
    makers = {group.maker for group in groups if group.maker}
    members = await context.members(makers.union(*shown.values()))
    return [
        Group(
            id=group.id,
            name=group.name,
            maker=members[group.maker].subject if group.maker else None,
            size=len(group.members),
            members=[members[id].subject for id in shown[group.id]],
            modified_at=format_time(group.modified_at) if group.modified_at else None,
        )
        for group in groups
    ]


async def _check_change(unit: Unit, name: str, old: GroupRow | None) -> None:
    me = unit.caller
    if name == ALL or name in await unit.members([name]):
        cause = "is every member of the space" if name == ALL else "is a subject's handle"
        raise HANDLE_UNAVAILABLE(f"{errors.quoted(name)} {cause}. Pick another name.", field="name")
    if old and old.maker != me.subject and me.role != "owner":
        raise errors.PERMISSION_DENIED(
            f"Only its maker or an owner may change the group {errors.quoted(name)}. "
            "Ask one of them, or pick another name.",
            field="name",
        )
    if not old and await unit.fetch_value(SQL.count_made, me.subject) >= GROUPS.default:
        raise errors.LIMIT_EXCEEDED(f"A subject may have made {GROUPS.default} groups. End one.")


@writes(declared.SET)
async def set_group(unit: Unit, arguments: declared.SetGroupArguments) -> Group:
    await unit.require_space()
    name = arguments.name
    old = (await unit.groups([name])).get(name)
    await _check_change(unit, name, old)
    if not (old or arguments.members):
        raise errors.NOT_FOUND(
            f"There is no group {errors.quoted(name)} to end. A new one needs members.",
            field="name",
        )
    ids = [member.id for member in await unit.active_members(arguments.members, "members")]
    id = old.id if old else new_id("g")
    await unit.change_authority(SQL.put, id, name, unit.caller.subject, ids, unit.now)
    if old and (left := set(old.members).difference(ids)):
        await unit.record("group_left", id, *sorted(left))
    return (await _records(unit, [(await unit.groups([id]))[id]]))[0]


@reads(declared.LIST)
async def list_groups(context: Context, arguments: declared.ListGroupsArguments) -> GroupPage:
    await context.require_space()
    named = await context.active_members([arguments.member] if arguments.member else [], "member")
    member = named[0].id if named else None
    [after] = context.position(("groups", member), arguments.cursor, None)
    rows = await context.fetch(SQL.page, after or "", member, arguments.limit + 1)
    ids = [ALL] * (after is None) + [id for (id,) in rows]
    found = await context.groups(ids)
    groups, room = list[GroupRow](), PAGE_WEIGHT
    for id in ids[: arguments.limit]:
        room -= _SUBJECT_BYTES * (len(found[id].members) + 3)
        if room < 0 and groups:
            break
        groups.append(found[id])
    if groups:
        after = "" if groups[-1].id == ALL else groups[-1].name
    return GroupPage(
        items=await _records(context, groups),
        cursor=context.cursor(("groups", member), after),
        has_more=len(ids) > len(groups),
    )
