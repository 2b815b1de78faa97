from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.admission import (
    Terms,
    agreed_handle,
    enrollment,
    redeem,
    space_of_invitation,
)
from restante.resolvers.members.subjects import add_key, add_subject, derived, mint, require_free
from restante.schema import keys
from restante.schema.codec import format_time, unb64
from restante.schema.core import errors
from restante.schema.operations.identity import invitation
from restante.schema.operations.identity.registration import Enrollment
from restante.schema.operations.identity.whoami import Ceiling


@writes(invitation.CREATE)
async def create(unit: Unit, arguments: invitation.InviteArguments) -> invitation.Invitation:
    caller = unit.caller
    if not arguments.device and caller.role != "owner":
        raise errors.PERMISSION_DENIED(
            "Only an owner of the space may invite a new subject. For another device of your "
            "own, set `device`."
        )
    if arguments.device or arguments.role == "owner":
        caller.require_whole("invite a device or an owner")
    caller.require_deputy("invite")
    if arguments.handle:
        await require_free(unit, arguments.handle)
    terms = Terms(arguments.handle, arguments.role, arguments.device)
    label = "device" if terms.device else f"{terms.role} {terms.handle or '(any handle)'}"
    row = derived(unit, caller.subject, arguments.ttl_seconds, Ceiling(operations=[]), label)
    row, code = await mint(unit, row._replace(purpose="invitation", terms=terms._asdict()))
    assert row.expires_at
    return invitation.Invitation(
        credential_id=row.id,
        invitation=code,
        space=unit.space.name,
        handle=caller.handle if terms.device else terms.handle,
        expires_at=format_time(row.expires_at),
    )


@writes(
    invitation.ACCEPT,
    locate=lambda sql, arguments: space_of_invitation(sql, arguments.invitation),
    own_key=lambda arguments: unb64(arguments.public_key),
)
async def accept(unit: Unit, arguments: invitation.AcceptArguments) -> Enrollment:
    member, terms = await redeem(unit, arguments.invitation)
    key = unb64(arguments.public_key)
    if terms.device:
        agreed_handle(terms._replace(handle=member.subject.handle), arguments.handle)
    elif handle := agreed_handle(terms, arguments.handle):
        member = await add_subject(unit, handle, terms.role, key, label=arguments.label)
        return enrollment(unit, member, keys.key_id(key))
    else:
        raise errors.INVALID_ARGUMENT(
            "The invitation names no handle. Pick one (`msg join --handle NAME`).", field="handle"
        )
    return enrollment(unit, member, await add_key(unit, member.id, key, label=arguments.label))
