from datetime import datetime

from restante.resolvers.access.authenticator import SQL, secret_hash
from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import derived, issued, mint, revoke
from restante.schema.codec import format_time, pasted_secret
from restante.schema.operations.identity import session
from restante.schema.operations.identity.session import (
    CODE_SECONDS,
    INVALID_CODE,
    OpenSessionArguments,
)
from restante.schema.operations.identity.whoami import IssuedToken
from restante.storage.postgres.credentials import CredentialRow
from restante.storage.postgres.database import Sql


@writes(session.OFFER)
async def offer(unit: Unit, arguments: session.OfferSessionArguments) -> session.SignInCode:
    caller = unit.caller
    end = derived(unit, caller.subject, arguments.ttl_seconds, caller.ceiling, None).expires_at
    seconds = min(CODE_SECONDS.default, arguments.ttl_seconds)
    row = derived(unit, caller.subject, seconds, caller.ceiling, None)
    assert end and row.expires_at
    terms = {"until": format_time(end), "deputy": caller.is_whole}
    stored, code = await mint(unit, row._replace(purpose="sign_in", terms=terms))
    return session.SignInCode(
        credential_id=stored.id, code=code, expires_at=format_time(row.expires_at)
    )


async def _offered(sql: Sql | Unit, code: str) -> CredentialRow:
    for row in await sql.fetch(SQL.credential_by_hash, secret_hash("sign_in", pasted_secret(code))):
        return CredentialRow(*row)
    raise INVALID_CODE(field="code")


async def _space_of_code(sql: Sql, arguments: OpenSessionArguments) -> int:
    return (await _offered(sql, arguments.code)).space


@writes(session.OPEN, locate=_space_of_code)
async def open_session(unit: Unit, arguments: OpenSessionArguments) -> IssuedToken:
    code = await _offered(unit, arguments.code)
    maker = (await unit.members([code.subject])).get(code.subject)  # None in another space
    if maker is None or maker.retired or not code.alive(unit.now) or not code.terms:
        raise INVALID_CODE(field="code")
    await revoke(unit, code.id)
    until = datetime.fromisoformat(code.terms["until"])
    return issued(*await mint(unit, code._replace(purpose="session", expires_at=until)))
