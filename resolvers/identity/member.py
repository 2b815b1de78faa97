from restante.resolvers.access.authenticator import SQL
from restante.resolvers.access.cache import Member
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.brakes import budget_day
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.admission import enrollment
from restante.resolvers.identity.lifecycle import (
    credential_page,
    end_credential,
    find_credential,
    keep_an_owner,
)
from restante.resolvers.mail.timed import release_held
from restante.resolvers.members import subjects
from restante.resolvers.members.subjects import add_subject
from restante.resolvers.topics.reopening import before_grant_change
from restante.schema import keys
from restante.schema.codec import format_time, unb64
from restante.schema.core import errors
from restante.schema.core.models import PageArguments
from restante.schema.operations.admin.root import Revocation, RevokeArguments
from restante.schema.operations.identity import member as declared
from restante.schema.operations.identity.credentials import CredentialPage
from restante.schema.operations.identity.member import HeldGrant, Membership
from restante.schema.operations.identity.registration import Enrollment
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.postgres.database import Row


def _membership(context: Context, row: Row) -> Membership:
    writes = row["writes"] if row["writes_on"] == budget_day(context.now) else 0
    return Membership(
        subject=row["id"],
        handle=row["handle"],
        role=row["role"],
        created_at=format_time(row["created_at"]),
        retired_at=row["retired_at"] and format_time(row["retired_at"]),
        person=row["person"],
        paused_at=row["paused_at"] and format_time(row["paused_at"]),
        daily_writes=row["daily_writes"],
        writes_today=row["daily_writes"] and writes,
    )


async def _named(context: Context, name: str) -> Member:
    [member] = await context.active_members([name], "subject")
    return member


async def _current(unit: Unit, member: Member) -> Membership:
    [row] = await unit.fetch(SQL.member_page, "", 1, member.id)
    return _membership(unit, row)


async def _changed(unit: Unit, before: Member) -> Membership:
    if before.role == "owner":
        await keep_an_owner(unit)
    return await _current(unit, before)


@reads(declared.LIST)
async def list_members(context: Context, arguments: PageArguments) -> declared.MembershipPage:
    await context.require_space()
    [after] = context.position("members", arguments.cursor, "")
    found = await context.fetch(SQL.member_page, after, arguments.limit + 1, None)
    items = [_membership(context, row) for row in found[: arguments.limit]]
    return declared.MembershipPage(
        items=items,
        cursor=context.cursor("members", items[-1].handle if items else after),
        has_more=len(found) > len(items),
    )


@writes(declared.ADD)
async def add(unit: Unit, arguments: declared.AddMemberArguments) -> Enrollment:
    unit.caller.require_whole("add a subject")
    key = unb64(arguments.public_key)
    member = await add_subject(unit, arguments.handle, arguments.role, key)
    return enrollment(unit, member, keys.key_id(key))


@writes(declared.SET_ROLE)
async def set_role(unit: Unit, arguments: declared.SetRoleArguments) -> Membership:
    unit.caller.require_whole("change a role")
    member = await _named(unit, arguments.subject)
    await subjects.set_role(unit, member.id, arguments.role)
    if arguments.role == "owner":  # who has no brakes
        await unit.change_authority(SQL.configure, member.id, 0, None)
        await end_pause(unit, member.id)
    if (member.role, arguments.role) == ("owner", "member"):
        await unit.record("owner_demoted", member.id)
    return await _changed(unit, member)


async def _managed(unit: Unit, name: str, *, braking: bool) -> Member:
    await unit.require_space()
    member = await _named(unit, name)
    if braking and member.role == "owner":
        raise errors.INVALID_ARGUMENT(
            f"@{member.subject.handle} is an owner, and could lift its own brakes. "
            "Make it a plain member first.",
            field="subject",
        )
    return member


@writes(declared.SET)
async def configure(unit: Unit, arguments: declared.SetMemberArguments) -> Membership:
    if arguments.person is not None:
        unit.caller.require_whole("say who is a person")
    member = await _managed(unit, arguments.subject, braking=bool(arguments.daily_writes))
    values = (member.id, arguments.daily_writes, arguments.person)
    await unit.change_authority(SQL.configure, *values)
    await unit.record("member_configured", *values)
    return await _current(unit, member)


@writes(declared.PAUSE)
async def pause(unit: Unit, arguments: declared.MemberArguments) -> Membership:
    member = await _managed(unit, arguments.subject, braking=True)
    await unit.change_authority(SQL.pause, member.id, unit.now)
    await unit.record("member_paused", member.id)
    return await _current(unit, member)


async def end_pause(unit: Unit, subject: str) -> None:
    await unit.change_authority(SQL.resume, subject)
    await release_held(unit)


@writes(declared.RESUME)
async def resume(unit: Unit, arguments: declared.MemberArguments) -> Membership:
    member = await _managed(unit, arguments.subject, braking=False)
    await end_pause(unit, member.id)
    await unit.record("member_resumed", member.id)
    return await _current(unit, member)


@writes(declared.RETIRE)
async def retire(unit: Unit, arguments: declared.MemberArguments) -> Membership:
    unit.caller.require_whole("retire a subject")
    member = await _named(unit, arguments.subject)
    await subjects.retire(unit, member.id)
    await unit.record("member_retired", member.id)
    return await _changed(unit, member)


@reads(declared.CREDENTIALS)
async def credentials(
    context: Context, arguments: declared.MemberCredentialsArguments
) -> CredentialPage:
    await context.require_space()
    name = arguments.subject or (None if arguments.kind == "app" else context.caller.subject)
    subject = name and (await _named(context, name)).id
    return await credential_page(context, subject, arguments)


@writes(declared.REVOKE)
async def revoke(unit: Unit, arguments: RevokeArguments) -> Revocation:
    unit.caller.require_deputy("revoke others' credentials")
    return await end_credential(unit, await find_credential(unit, arguments.credential_id, None))


async def _holder(context: Context, name: str) -> str:
    # Grants reach into every home, which no ceiling of resources takes in.
    if context.caller.ceiling.resources is not None:
        raise errors.CREDENTIAL_CEILING(
            "A credential that is held to some resources may not manage the space's grants. "
            "Use a wider credential."
        )
    return name if name == WHOLE_SPACE else (await context.named_members([name], "subject"))[0].id


@reads(declared.GRANTS)
async def grants(
    context: Context, arguments: declared.HeldGrantsArguments
) -> declared.HeldGrantPage:
    holder = await _holder(context, arguments.subject)
    listing = ("held", holder)
    [after] = context.position(listing, arguments.cursor, "")
    limit = arguments.limit
    found = await context.fetch(SQL.grants_held, holder, after, limit + 1)
    access = dict(map(tuple, found[:limit]))
    held = await context.find_ids(access)
    return declared.HeldGrantPage(
        items=[
            HeldGrant(resource=id, path=held[id].path, access=access[id])
            for id in access
            if id in held
        ],
        cursor=context.cursor(listing, max(access, default=after)),
        has_more=len(found) > limit,
    )


@writes(declared.TAKE_GRANT)
async def take_grant(unit: Unit, arguments: declared.TakeGrantArguments) -> declared.TakenGrant:
    holder = await _holder(unit, arguments.subject)
    # One answer for both misses, since an owner may not learn what private homes hold.
    if resource := await unit.find(arguments.resource):
        await before_grant_change(unit, resource, holder, "none")
        for (access,) in await unit.change_authority(SQL.take_grant, holder, resource.id):
            await unit.record("grant_taken", holder, resource.id)
            return declared.TakenGrant(resource=resource.id, access=access)
    raise errors.NOT_FOUND(
        "That subject holds no grant on that resource. member.grants lists those it holds.",
        field="resource",
    )
