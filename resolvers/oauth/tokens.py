"""An app's life after consent: its code, its refreshes and its end.

The app is one row of `credentials`. Its tokens are sealed copies of that row's Bearer token, which
only /-/mcp/agent opens. A refresh token carries a number, so the row can tell an old one from the
newest without a record of each.
"""

import hmac
import os
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from restante.resolvers.access.authenticator import SQL as CREDENTIALS
from restante.resolvers.access.authenticator import token_hash
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import revoke
from restante.resolvers.oauth.seals import Access, Code, Refresh, Seals
from restante.resolvers.oauth.terms import SQL, Terms
from restante.schema.codec import b64
from restante.schema.core import errors
from restante.schema.operations.oauth.consent import ACCESS_SECONDS, GRACE_SECONDS, INVALID_GRANT
from restante.storage.postgres.credentials import CredentialRow

_GENERATIONS_IN_GRACE = 32

Held = Code | Access | Refresh


class Tokens(NamedTuple):
    access: str
    seconds: int
    refresh: str


class App(NamedTuple):
    row: CredentialRow
    terms: Terms
    held: Held  # what it showed


def bearer_in(services: Services, token: str) -> str:
    """The Bearer token that an access token stands for. Any other token stands for itself."""
    if (access := services.part(Seals).open(Access, token)) is None:
        return token
    if access.until <= services.clock().timestamp():
        raise errors.CREDENTIAL_EXPIRED("The access token has expired. Refresh it.")
    return access.bearer


async def _live(context: Context, held: Held) -> App | None:
    if context.services.ledger.behind:  # a revocation may be missing
        raise errors.SERVER_BUSY(retry_after=1)
    for found in await context.fetch(CREDENTIALS.credential, held.credential):
        row = CredentialRow(*found)
        proven = isinstance(held, Code) or hmac.compare_digest(
            token_hash(held.bearer), row.token_hash or b""
        )
        retired = (await context.members([row.subject]))[row.subject].retired
        if row.purpose == "app" and proven and row.alive(context.now) and not retired:
            return App(row, Terms(**row.terms or {}), held)
    return None


async def find(executor: Executor, held: Held) -> App | None:
    lane = executor.services.database.lane(held.credential)
    for _, space, *_ in await lane.fetch(CREDENTIALS.principal_by_id, held.credential):
        return await _live(await executor.context(space), held)
    return None


def _issue(unit: Unit, app: App, bearer: str) -> Tokens:
    seals, now, id = unit.services.part(Seals), unit.now.timestamp(), app.row.id
    until = min(now + ACCESS_SECONDS.default, app.terms.until)
    refresh = Refresh(id, bearer, app.terms.generation)
    return Tokens(seals.seal(Access(id, bearer, until)), round(until - now), seals.seal(refresh))


async def _trade(
    executor: Executor, found: App, step: Callable[[Unit, App], Awaitable[Tokens | None]]
) -> Tokens:
    """`step` gives None for a replay: one of two who hold the same secret has stolen it."""

    async def under_lock(unit: Unit) -> Tokens | None:
        if (app := await _live(unit, found.held)) is None:
            raise INVALID_GRANT()
        if (tokens := await step(unit, app)) is None:
            await revoke(unit, app.row.id)
        return tokens

    executor.rate.spend(found.row.id)
    if tokens := await executor.transact(found.row.space, under_lock):
        return tokens
    raise INVALID_GRANT("It was used before, so the app has been disconnected. Connect it again.")


async def _start(unit: Unit, app: App) -> Tokens | None:
    if app.terms.generation:
        return None
    bearer, end = b64(os.urandom(33)), datetime.fromtimestamp(app.terms.until, UTC)
    terms = app.terms._replace(generation=1)
    await unit.change_authority(SQL.start, app.row.id, token_hash(bearer), end, terms._asdict())
    return _issue(unit, app._replace(terms=terms), bearer)


async def redeem(executor: Executor, app: App) -> Tokens:
    """For a caller who has shown the code's verifier."""
    return await _trade(executor, app, _start)


async def _rotate(unit: Unit, app: App) -> Tokens | None:
    terms, shown, now = app.terms, app.held, unit.now.timestamp()
    assert isinstance(shown, Refresh)
    age = terms.generation - shown.generation
    if age <= 0:  # below 0 if the database has gone back
        earlier = terms.spent_at[1 - _GENERATIONS_IN_GRACE :] if age == 0 else ()
        terms = terms._replace(generation=shown.generation + 1, spent_at=(*earlier, now))
        await unit.fetch(SQL.set_terms, app.row.id, terms._asdict())
    elif age > len(terms.spent_at) or now > terms.spent_at[-age] + GRACE_SECONDS.default:
        return None
    return _issue(unit, app._replace(terms=terms), shown.bearer)


async def refresh(executor: Executor, app: App) -> Tokens:
    """All who refresh in parallel get the same generation, so the app may keep any answer."""
    return await _trade(executor, app, _rotate)


async def end(executor: Executor, app: App) -> None:
    await executor.transact(app.row.space, partial(revoke, credential_id=app.row.id))
