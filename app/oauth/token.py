"""The token and revocation endpoints. The SDK checks the client, the verifier and the redirect."""

import math
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import parse_qsl, urlencode

from aiohttp import web
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    TokenError,
)
from mcp.shared.auth import OAuthToken
from pydantic import AnyUrl

from restante.app.http.common import EXECUTOR
from restante.app.http.oauth import same_resource
from restante.app.oauth.bridge import as_post, from_sdk, small_body
from restante.app.oauth.clients import Client, registered
from restante.resolvers.engine.executor import Executor
from restante.resolvers.oauth import tokens
from restante.resolvers.oauth.documents import names_a_document
from restante.resolvers.oauth.seals import Access, Code, Refresh, Seals, client_key
from restante.schema.core.errors import RestanteError
from restante.schema.operations.oauth.consent import INVALID_GRANT


@dataclass
class _Provider:
    """For one request. The SDK first gets the client, then loads a secret, then uses it."""

    executor: Executor
    form: dict[str, str]
    client_id: str = ""
    app: tokens.App | None = None

    async def get_client(self, client_id: str) -> Client | None:
        self.client_id = client_id
        # Its document was checked before consent. An outage of that host must sign nobody out.
        if names_a_document(client_id):
            return Client(client_id=client_id, token_endpoint_auth_method="none")
        return registered(self.executor.services.part(Seals), client_id)

    async def _load(self, held: tokens.Held | None) -> tokens.App | None:
        app = held and await tokens.find(self.executor, held)
        if app and app.terms.client == client_key(self.client_id):
            self.app = app
        return self.app

    async def load_authorization_code(self, client: Client, code: str) -> AuthorizationCode | None:
        if not (app := await self._load(self.executor.services.part(Seals).open(Code, code))):
            return None
        names_redirect = app.terms.names_redirect or "redirect_uri" in self.form
        return AuthorizationCode(
            code=code,
            scopes=[],
            expires_at=math.inf,  # `tokens` judges that, by the server's clock
            client_id=self.client_id,
            code_challenge=app.terms.challenge,
            redirect_uri=AnyUrl(app.terms.redirect_uri),
            redirect_uri_provided_explicitly=names_redirect,
        )

    async def load_refresh_token(self, client: Client, token: str) -> RefreshToken | None:
        app = await self._load(self.executor.services.part(Seals).open(Refresh, token))
        return RefreshToken(token=token, client_id=self.client_id, scopes=[]) if app else None

    async def load_access_token(self, token: str) -> AccessToken | None:
        app = await self._load(self.executor.services.part(Seals).open(Access, token))
        return AccessToken(token=token, client_id=self.client_id, scopes=[]) if app else None

    def _for_its_resource(self) -> tokens.App:
        assert self.app
        own = self.app.terms.resource
        if not same_resource(self.form.get("resource", own), own):
            raise TokenError("invalid_target", f"The app was approved only for {own}.")
        return self.app

    async def exchange_authorization_code(self, *_: object) -> OAuthToken:
        return await _answer(tokens.redeem(self.executor, self._for_its_resource()))

    async def exchange_refresh_token(self, *_: object) -> OAuthToken:
        return await _answer(tokens.refresh(self.executor, self._for_its_resource()))

    async def revoke_token(self, _: object) -> None:
        assert self.app
        await tokens.end(self.executor, self.app)


async def _answer(trade: Awaitable[tokens.Tokens]) -> OAuthToken:
    try:
        access, seconds, refresh = await trade
    except RestanteError as error:
        if error.code != INVALID_GRANT.name:  # an app told `invalid_grant` drops its tokens
            raise
        raise TokenError("invalid_grant", error.message) from None
    return OAuthToken(access_token=access, expires_in=seconds, refresh_token=refresh)


async def _handle(
    request: web.Request, handler: type[TokenHandler | RevocationHandler]
) -> web.Response:
    form = dict(parse_qsl((await small_body(request)).decode(errors="replace")))
    form.pop("scope", None)  # there are none to narrow
    provider = cast(Any, _Provider(request.app[EXECUTOR], form))
    posted = as_post(request, urlencode(form).encode())
    return from_sdk(await handler(provider, ClientAuthenticator(provider)).handle(posted))


async def token(request: web.Request) -> web.Response:
    return await _handle(request, TokenHandler)


async def revoke(request: web.Request) -> web.Response:
    return await _handle(request, RevocationHandler)
