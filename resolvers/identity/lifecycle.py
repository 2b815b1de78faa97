"""Finding, listing, replacing and ending the credentials that `subjects` adds."""

from datetime import datetime
from typing import cast

from restante.resolvers.access.authenticator import SQL
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.admission import enrollment
from restante.resolvers.members.subjects import add_key, revoke
from restante.schema import keys
from restante.schema.codec import format_time, unb64
from restante.schema.core import errors
from restante.schema.operations.admin.root import Revocation
from restante.schema.operations.identity.credentials import (
    INVALID_POSSESSION,
    ConnectedApp,
    Credential,
    CredentialKind,
    CredentialPage,
    Ended,
    ListCredentialsArguments,
    NewKeyArguments,
    possession_input,
)
from restante.schema.operations.identity.member import LAST_OWNER
from restante.schema.operations.identity.registration import Enrollment
from restante.schema.operations.identity.whoami import Ceiling
from restante.storage.postgres.credentials import CredentialRow
from restante.storage.postgres.sql import Queries

ROTATION = Queries("identity/rotation")


async def find_credential(context: Context, id: str, subject: str | None) -> CredentialRow:
    """The credential with this id, of one subject or of any in the space."""
    for found in await context.fetch(SQL.credential, id):
        row = CredentialRow(*found)
        if row.space == context.space.id and subject in (None, row.subject):
            return row
    # The id stays out of the message: people paste the token itself by mistake.
    listing = "identity.credential_list" if subject else "member.credentials"
    raise errors.NOT_FOUND(
        f"There is no credential with this id. {listing} shows the ids, which start with k_ or c_.",
        field="credential_id",
    )


async def calling_credential(context: Context) -> CredentialRow:
    return await find_credential(context, context.caller.credential or "", context.caller.subject)


def _app(row: CredentialRow) -> ConnectedApp | None:
    if row.purpose != "app" or not (terms := row.terms):
        return None
    return ConnectedApp(
        document=terms["document"], destination=terms["destination"], approver=terms["approver"]
    )


async def credential_page(
    context: Context, subject: str | None, arguments: ListCredentialsArguments
) -> CredentialPage:
    """Without a subject, it lists everyone's apps."""
    listing = ("credentials", subject, arguments.kind)
    end, id = context.position(listing, arguments.cursor, None, "~")
    bounds = (end and datetime.fromisoformat(end), id, context.now, arguments.limit + 1)
    if subject:
        found = await context.fetch(SQL.live_credentials, *bounds, subject, arguments.kind)
    else:
        found = await context.fetch(SQL.live_apps, *bounds)
    rows = [CredentialRow(*row[:-1]) for row in fitting(found, arguments.limit)]
    items = [
        Credential(
            id=row.id,
            subject=row.subject,
            kind=cast(CredentialKind, row.purpose or ("key" if row.public_key else "token")),
            label=row.label,
            parent=row.parent,
            created_at=format_time(row.created_at),
            expires_at=format_time(row.expires_at) if row.expires_at else None,
            ceiling=Ceiling(**row.ceiling),
            current=row.id == context.caller.credential,
            app=_app(row),
        )
        for row in rows
    ]
    if items:
        end, id = items[-1].expires_at, items[-1].id
    return CredentialPage(
        items=items, cursor=context.cursor(listing, end, id), has_more=len(found) > len(items)
    )


async def keep_an_owner(unit: Unit) -> None:
    """Call it after a change to an owner. The refusal undoes that change."""
    if not await unit.fetch_value(SQL.has_owner_with_key):
        raise LAST_OWNER()


async def end_credential(unit: Unit, row: CredentialRow) -> Revocation:
    ended = await revoke(unit, row.id)
    if row.public_key and (await unit.members([row.subject]))[row.subject].role == "owner":
        await keep_an_owner(unit)
    return Revocation(credential_id=row.id, revoked=ended)


async def ending_with(unit: Unit, old: CredentialRow, keep_derived: bool) -> Ended:
    """What replacing this credential is about to end."""
    rows = (
        [] if keep_derived else await unit.fetch(ROTATION.dependants, old.subject, old.id, unit.now)
    )
    return Ended(**{row["kind"]: row["count"] for row in rows})


async def move_work(
    unit: Unit, old: CredentialRow, successor: str, before: datetime | None = None
) -> None:
    """Webhooks and open jobs go on under the successor. Call it before the old one is revoked."""
    if held := await unit.fetch(ROTATION.hold_work, old.subject, old.id, before):
        await unit.fetch(ROTATION.move_work, [id for (id,) in held], successor, unit.now)


async def hand_over(unit: Unit, old: CredentialRow, successor: str, keep_derived: bool) -> None:
    if keep_derived:
        await unit.change_authority(SQL.adopt, old.id, successor, unit.now)
        await move_work(unit, old, successor)
    if old.purpose == "temporary":
        await unit.fetch(SQL.end_temporary, old.id)
    await revoke(unit, old.id)


async def trade_for_key(
    unit: Unit, old: CredentialRow, arguments: NewKeyArguments, recipient: str | None
) -> Enrollment:
    key = unb64(arguments.public_key)
    statement = possession_input(old.subject, arguments.public_key)
    if not keys.verify(key, "possession", statement, arguments.possession):
        raise INVALID_POSSESSION(field="possession")
    key_id = await add_key(unit, old.subject, key, label=old.label, recipient=recipient)
    await hand_over(unit, old, key_id, arguments.keep_derived)
    return enrollment(unit, await unit.me(), key_id, recipient)
