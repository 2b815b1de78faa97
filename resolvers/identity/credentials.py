from restante.resolvers.access.authenticator import SQL, secret_hash
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.lifecycle import (
    calling_credential,
    credential_page,
    end_credential,
    ending_with,
    find_credential,
    hand_over,
    move_work,
    trade_for_key,
)
from restante.resolvers.members.subjects import issued, mint
from restante.schema.core import errors
from restante.schema.operations.admin.root import Revocation, RevokeArguments
from restante.schema.operations.identity import credentials as declared
from restante.schema.operations.identity.credentials import INVALID_RECOVERY_SECRET
from restante.schema.operations.identity.whoami import IssuedToken
from restante.storage.postgres.credentials import CredentialRow
from restante.storage.postgres.database import Sql


@reads(declared.LIST)
async def list_credentials(
    context: Context, arguments: declared.ListCredentialsArguments
) -> declared.CredentialPage:
    await context.require_home()
    return await credential_page(context, context.caller.subject, arguments)


@writes(declared.REVOKE)
async def revoke_credential(unit: Unit, arguments: RevokeArguments) -> Revocation:
    row = await find_credential(unit, arguments.credential_id, unit.caller.subject)
    if not await unit.fetch_value(SQL.descends_from, row.id, unit.caller.credential):
        unit.caller.require_deputy("revoke one that it did not make")
    return await end_credential(unit, row)


@writes(declared.KEY_ROTATE)
async def rotate_key(unit: Unit, arguments: declared.NewKeyArguments) -> declared.KeyRotation:
    unit.caller.require_whole("become a key")
    old = await calling_credential(unit)
    ended = await ending_with(unit, old, arguments.keep_derived)
    enrolled = await trade_for_key(unit, old, arguments, old.encryption_recipient)
    return declared.KeyRotation(**vars(enrolled), ended=ended)


@writes(declared.TOKEN_ROTATE)
async def rotate_token(
    unit: Unit, arguments: declared.RotateTokenArguments
) -> declared.TokenRotation:
    caller = unit.caller
    old = await find_credential(
        unit, arguments.credential_id or caller.credential or "", caller.subject
    )
    if old.public_key or old.purpose not in (None, "temporary") or not old.alive(unit.now):
        raise errors.INVALID_ARGUMENT(
            "That credential is no live token. Name one, or replace a key with "
            "identity.key_rotate.",
            field="credential_id",
        )
    # The successor keeps the old parent, so another's token would outlive the caller.
    if caller.credential not in (old.id, old.parent):
        caller.require_whole("replace a token that it did not make")
    ended = await ending_with(unit, old, arguments.keep_derived)
    new, token = await mint(unit, old, arguments.recovery_secret)
    await hand_over(unit, old, new.id, arguments.keep_derived)
    return declared.TokenRotation(**vars(issued(new, token)), ended=ended)


async def _bound_to(sql: Sql | Unit, secret: str) -> CredentialRow:
    for row in await sql.fetch(SQL.credential_by_recovery, secret_hash("recovery", secret)):
        return CredentialRow(*row)
    raise INVALID_RECOVERY_SECRET(field="recovery_secret")


async def _space_of_secret(sql: Sql, arguments: declared.RecoverTokenArguments) -> int:
    return (await _bound_to(sql, arguments.recovery_secret)).space


@writes(declared.TOKEN_RECOVER, locate=_space_of_secret)
async def recover_token(unit: Unit, arguments: declared.RecoverTokenArguments) -> IssuedToken:
    lost = await _bound_to(unit, arguments.recovery_secret)
    holder = (await unit.members([lost.subject])).get(lost.subject)  # None in another space
    if holder is None or holder.retired or not lost.alive(unit.now):
        raise INVALID_RECOVERY_SECRET(field="recovery_secret")
    # What derives from it is kept only if a rotation has just handed it over: were the token
    # in someone's hands, what they made with it must end.
    new, token = await mint(unit, lost, arguments.new_recovery_secret)
    await unit.change_authority(SQL.adopt_older, lost.id, new.id, lost.created_at)
    await move_work(unit, lost, new.id, before=lost.created_at)
    await hand_over(unit, lost, new.id, keep_derived=False)
    return issued(new, token)
