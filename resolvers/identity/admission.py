"""Letting newcomers in: by an invitation, or into an open space."""

from typing import NamedTuple, cast

from restante.resolvers.access.authenticator import SQL, secret_hash
from restante.resolvers.access.cache import Member
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import revoke
from restante.schema.codec import pasted_secret
from restante.schema.core import errors
from restante.schema.operations.admin.root import FIRST_SPACE
from restante.schema.operations.identity.registration import (
    INVALID_INVITATION,
    INVITATION_REQUIRED,
    Admission,
    Enrollment,
)
from restante.schema.operations.identity.whoami import Role
from restante.storage.postgres.credentials import CredentialRow
from restante.storage.postgres.database import Sql


class Terms(NamedTuple):
    """Whom an invitation admits: a new subject, or another device of its maker."""

    handle: str | None = None
    role: str = "member"
    device: bool = False


async def _invitation(sql: Sql | Unit, code: str) -> CredentialRow:
    for row in await sql.fetch(
        SQL.credential_by_hash, secret_hash("invitation", pasted_secret(code))
    ):
        return CredentialRow(*row)
    raise INVALID_INVITATION(field="invitation")


async def space_of_invitation(sql: Sql, code: str) -> int:
    """A used one still gives its space, where its winner's retry finds the stored result."""
    return (await _invitation(sql, code)).space


async def space_to_enter(sql: Sql, arguments: Admission) -> int:
    if arguments.invitation:
        return await space_of_invitation(sql, arguments.invitation)
    for (id,) in await sql.fetch(SQL.space_by_name, arguments.space or FIRST_SPACE):
        return int(id)
    raise INVITATION_REQUIRED(field="invitation")  # strangers do not learn which spaces exist


async def redeem(unit: Unit, code: str) -> tuple[Member, Terms]:
    """Use an invitation up. Gives its maker, who must still be entitled to make it."""
    row = await _invitation(unit, code)
    if row.space != unit.space.id or not row.alive(unit.now):
        raise INVALID_INVITATION(field="invitation")
    maker, terms = (await unit.members([row.subject]))[row.subject], Terms(**row.terms or {})
    if maker.retired or not (terms.device or maker.role == "owner"):
        raise INVALID_INVITATION(field="invitation")
    await revoke(unit, row.id)
    return maker, terms


def agreed_handle(terms: Terms, asked: str | None) -> str | None:
    if terms.handle and asked not in (None, terms.handle):
        raise errors.INVALID_ARGUMENT(
            f"The invitation is for @{terms.handle}. Use that handle.", field="handle"
        )
    return terms.handle or asked


async def admit_newcomer(unit: Unit, arguments: Admission) -> Terms:
    """The terms on which a new subject may enter."""
    if not arguments.invitation:
        named = arguments.space or FIRST_SPACE
        if unit.space.registration != "open" or named != unit.space.name:
            raise INVITATION_REQUIRED(field="invitation")
        return Terms()
    _, terms = await redeem(unit, arguments.invitation)
    if arguments.space not in (None, unit.space.name):
        raise errors.INVALID_ARGUMENT(
            "The invitation is for another space. Leave `space` out.", field="space"
        )
    if terms.device:
        raise errors.INVALID_ARGUMENT(
            "The invitation adds a device to a subject. Use invitation.accept.", field="invitation"
        )
    return terms


def enrollment(unit: Unit, member: Member, key_id: str, recipient: str | None = None) -> Enrollment:
    return Enrollment(
        subject_id=member.id,
        handle=member.subject.handle,
        space=unit.space.name,
        role=cast(Role, member.role),
        key_id=key_id,
        encryption_recipient=recipient,
    )
