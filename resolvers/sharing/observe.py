from restante.resolvers.access.authorizer import ALL_MAIL, ALL_MEMORY
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.audience import SQL as GRANTS
from restante.schema.core import errors
from restante.schema.core.models import PageArguments
from restante.schema.operations.sharing import observe
from restante.schema.operations.sharing.observe import Observer, ObserverPage
from restante.storage.postgres.sql import Queries

SQL = Queries("sharing/observe")

_HELD = {"nothing": (), "mail": (ALL_MAIL,), "mail_and_memory": (ALL_MAIL, ALL_MEMORY)}


@writes(observe.SET)
async def set_reach(unit: Unit, arguments: observe.ObserveArguments) -> Observer:
    await unit.resource(unit.space.root, field=None)
    [member] = await unit.active_members([arguments.subject or unit.caller.subject], "subject")
    held = _HELD[arguments.reach]
    if held:
        unit.caller.require_deputy("start observing")
        if member.role != "owner":
            raise errors.INVALID_ARGUMENT(
                f"Only an owner may observe, and @{member.subject.handle} is a member.",
                field="subject",
            )
    for name in (ALL_MAIL, ALL_MEMORY):
        if name in held:
            await unit.change_authority(GRANTS.give, member.id, name, "read")
        elif await unit.change_authority(GRANTS.take, member.id, name):
            await unit.record("grant_taken", member.id, name)
    unit.publish("observer", arguments.reach, member.id, None)
    return Observer(subject=member.subject, reach=arguments.reach)


@reads(observe.LIST)
async def list_observers(context: Context, arguments: PageArguments) -> ObserverPage:
    [after] = context.position("observers", arguments.cursor, "")
    found = await context.fetch(SQL.page, after, arguments.limit + 1)
    rows = found[: arguments.limit]
    members = await context.members([id for id, _ in rows])
    return ObserverPage(
        items=[
            Observer(subject=members[id].subject, reach="mail_and_memory" if memory else "mail")
            for id, memory in rows
        ],
        cursor=context.cursor("observers", rows[-1]["grantee"] if rows else after),
        has_more=len(found) > len(rows),
    )
