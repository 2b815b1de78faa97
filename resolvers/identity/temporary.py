import os
from datetime import timedelta
from functools import partial

from restante.resolvers.access.authenticator import SQL
from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity.admission import admit_newcomer, agreed_handle, space_to_enter
from restante.resolvers.identity.lifecycle import calling_credential, trade_for_key
from restante.resolvers.members.subjects import add_subject, derived, mint, retire
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.operations.identity import temporary as declared
from restante.schema.operations.identity.registration import Enrollment
from restante.schema.operations.identity.whoami import Ceiling


@writes(declared.TEMPORARY, locate=space_to_enter)
async def add_temporary(
    unit: Unit, arguments: declared.TemporaryArguments
) -> declared.GuestSubject:
    terms = await admit_newcomer(unit, arguments)
    handle = agreed_handle(terms, arguments.handle) or f"guest-{os.urandom(4).hex()}"
    member = await add_subject(unit, handle, terms.role, None)
    # The invitation or the open space is the authority here, not a credential that came along.
    end = unit.now + timedelta(seconds=arguments.ttl_seconds)
    row = derived(unit, member.id, arguments.ttl_seconds, Ceiling(), None)
    row = row._replace(purpose="temporary", parent=None, expires_at=end)
    row, token = await mint(unit, row, arguments.recovery_secret)
    return declared.GuestSubject(
        subject=member.id,
        handle=handle,
        space=unit.space.name,
        credential_id=row.id,
        token=token,
        expires_at=format_time(end),
    )


@writes(declared.UPGRADE)
async def upgrade(unit: Unit, arguments: declared.UpgradeArguments) -> Enrollment:
    old = await calling_credential(unit)
    if old.purpose != "temporary":
        raise errors.CREDENTIAL_CEILING(
            "Only the token from identity.temporary, or its replacement, can be traded for a key. "
            "A subject that has a key adds another with `msg invite --device`."
        )
    return await trade_for_key(unit, old, arguments, arguments.encryption_recipient)


async def _retire_lapsed(unit: Unit, credential: str, subject: str) -> None:
    await unit.fetch(SQL.end_temporary, credential)
    # Root may have given it another credential meanwhile.
    if not await unit.fetch(SQL.live_credentials, None, "~", unit.now, 1, subject, None):
        await retire(unit, subject)


@periodic(every=300)
async def retire_lapsed(executor: Executor) -> bool:
    """Nobody can read a lapsed subject's mail, so senders are to be refused."""
    services = executor.services
    rows = await services.database.fetch(SQL.lapsed_temporaries, services.clock())
    for id, space, subject in rows:
        await executor.transact(space, partial(_retire_lapsed, credential=id, subject=subject))
    return bool(rows)
