from typing import cast

from restante.resolvers.access.authenticator import SQL
from restante.resolvers.engine import screening
from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import add_key, add_subject, issue_token, revoke
from restante.schema import keys
from restante.schema.codec import unb64
from restante.schema.core import errors
from restante.schema.operations.admin import root
from restante.schema.operations.identity.whoami import IssuedToken, Role
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import ResourceRow


async def space_named(sql: Sql, name: str, field: str = "space") -> int:
    for (id,) in await sql.fetch(SQL.space_by_name, name):
        return int(id)
    raise errors.NOT_FOUND(
        f"There is no space /{name}. `msg admin space add {name}` adds it.", field=field
    )


async def in_space(sql: Sql, arguments: root.InSpace) -> int:
    return await space_named(sql, arguments.space)


async def _of_credential(sql: Sql, arguments: root.RevokeArguments) -> int:
    for principal in await sql.fetch(SQL.principal_by_id, arguments.credential_id):
        return int(principal["space"])
    raise errors.NOT_FOUND(
        "No credential has this id. A key's id starts with k_, and a token's with c_.",
        field="credential_id",
    )


@writes(root.SPACE_ADD)
async def add_space(unit: Unit, arguments: root.SpaceArguments) -> root.Space:
    name, top = arguments.name, new_id("r")
    id = await unit.fetch_value(SQL.next_space)
    if not await unit.fetch(SQL.take_name, "space", name, id):
        raise errors.CONSTRAINT_CONFLICT(f"The space /{name} already exists.", field="name")
    await unit.fetch(SQL.add_space, id, name, top, arguments.registration)
    await unit.fetch(screening.SQL.first_policy, id)
    unit.add(
        ResourceRow(top, id, "topic", None, name, None, 0, unit.now, unit.now, visibility="members")
    )
    return root.Space(name=name, registration=arguments.registration)


@writes(root.SPACE_SET, locate=lambda sql, arguments: space_named(sql, arguments.name, "name"))
async def set_space(unit: Unit, arguments: root.SpaceArguments) -> root.Space:
    await unit.change_authority(SQL.set_registration, arguments.registration)
    if (unit.space.registration, arguments.registration) == ("open", "invite"):
        await unit.record("registration_closed")
    return root.Space(name=arguments.name, registration=arguments.registration)


@writes(root.AGENT_ADD, locate=in_space)
async def add_agent(unit: Unit, arguments: root.AgentArguments) -> root.NewSubject:
    key = unb64(arguments.public_key) if arguments.public_key else None
    member = await add_subject(unit, arguments.handle, arguments.role, key)
    if arguments.person:
        await unit.change_authority(SQL.configure, member.id, None, True)
    return root.NewSubject(
        subject=member.id,
        handle=arguments.handle,
        space=arguments.space,
        role=arguments.role,
        key_id=keys.key_id(key) if key else None,
    )


@writes(root.KEY_ADD, locate=in_space)
async def give_key(unit: Unit, arguments: root.KeyArguments) -> root.NewSubject:
    [member] = await unit.active_members([arguments.subject], "subject")
    return root.NewSubject(
        subject=member.id,
        handle=member.subject.handle,
        space=arguments.space,
        role=cast(Role, member.role),
        key_id=await add_key(unit, member.id, unb64(arguments.public_key)),
    )


@writes(root.TOKEN_ADD, locate=in_space)
async def add_token(unit: Unit, arguments: root.RootTokenArguments) -> IssuedToken:
    [member] = await unit.active_members([arguments.subject], "subject")
    return await issue_token(
        unit, member.id, arguments.ttl_seconds, arguments.ceiling, arguments.label
    )


@writes(root.REVOKE, locate=_of_credential)
async def revoke_credential(unit: Unit, arguments: root.RevokeArguments) -> root.Revocation:
    ended = await revoke(unit, arguments.credential_id)
    return root.Revocation(credential_id=arguments.credential_id, revoked=ended)
