from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.audience import SQL
from restante.resolvers.topics.reopening import before_grant_change
from restante.schema.core import errors
from restante.schema.core.models import Ref
from restante.schema.operations.sharing import grant
from restante.schema.operations.sharing.grant import WHOLE_SPACE, Share, SharePage


@writes(grant.SET)
async def set_grant(unit: Unit, arguments: grant.SetGrantArguments) -> Share:
    resource = await unit.resource(arguments.id, Need.OWN)
    grantee = None
    if arguments.to != WHOLE_SPACE:
        [member] = await unit.named_members(
            [arguments.to], "to", retired_too=arguments.access == "none"
        )
        grantee = member.subject
        # It would add nothing now, and outlast the rights that let the caller give it.
        if member.id == unit.caller.subject and arguments.access != "none":
            raise errors.INVALID_ARGUMENT("You own this already. Name someone else.", field="to")
    key = (grantee.id if grantee else WHOLE_SPACE, resource.id)
    unit.refs.append(Ref(id=resource.id))
    await before_grant_change(unit, resource, key[0], arguments.access)
    if arguments.access == "none":
        await unit.change_authority(SQL.take, *key)
        await unit.record("grant_taken", *key)
        return Share(resource=resource.id, grantee=grantee, access=None)
    before = await unit.fetch_value(SQL.access, *key)
    await unit.change_authority(SQL.give, *key, arguments.access)
    if (before, arguments.access) == ("write", "read"):
        await unit.record("grant_lowered", *key)
    return Share(resource=resource.id, grantee=grantee, access=arguments.access)


@reads(grant.LIST)
async def list_grants(context: Context, arguments: grant.ListGrantsArguments) -> SharePage:
    resource = await context.resource(arguments.id, Need.OWN)
    listing = ("grants", resource.id)
    [after] = context.position(listing, arguments.cursor, "")
    found = await context.fetch(SQL.page, resource.id, after, arguments.limit + 1)
    rows = found[: arguments.limit]
    members = await context.members({row["grantee"] for row in rows} - {WHOLE_SPACE})
    return SharePage(
        items=[
            Share(
                resource=resource.id,
                grantee=None if grantee == WHOLE_SPACE else members[grantee].subject,
                access=access,
            )
            for grantee, access in rows
        ],
        cursor=context.cursor(listing, rows[-1]["grantee"] if rows else after),
        has_more=len(found) > len(rows),
    )
