"""Who an app is: by the registration sealed in its id, or by the document that its id names."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from aiohttp import web
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.provider import RegistrationError
from mcp.server.auth.settings import ClientRegistrationOptions
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull
from pydantic import AnyUrl

from restante.app.http.common import EXECUTOR
from restante.app.oauth.bridge import as_post, from_sdk, small_body
from restante.resolvers.oauth import redirects
from restante.resolvers.oauth.seals import Registration, Seals
from restante.schema.operations.oauth.consent import CLIENT_ID_BYTES

_NAME_LENGTH = 100


class Client(OAuthClientInformationFull):
    returns_to: Sequence[str] = ()  # `redirect_uris`, which the SDK would compare with their ports

    def validate_scope(self, requested_scope: str | None) -> None:
        """There are no scopes: the person chooses what the app may reach."""

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri is None and len(self.returns_to) != 1:
            raise InvalidRedirectUriError("The app must name one of its redirect URIs.")
        uri = str(redirect_uri or self.returns_to[0])
        if not redirects.is_allowed(uri):
            raise InvalidRedirectUriError(redirects.RULE)
        if not redirects.is_among(uri, self.returns_to):
            raise InvalidRedirectUriError("The redirect URI is not one of the app's own.")
        return redirect_uri or AnyUrl(uri)


def shown_name(claimed: str | None) -> str:
    """One line, without the invisible characters that could rearrange the text around it."""
    words = " ".join((claimed or "").split())
    visible = "".join(c for c in words if not unicodedata.category(c).startswith("C"))
    return visible[:_NAME_LENGTH].strip() or "Unnamed app"


def registered(seals: Seals, client_id: str) -> Client | None:
    if (found := seals.open(Registration, client_id)) is None:
        return None
    return Client(
        client_id=client_id,
        client_name=found.name,
        returns_to=found.redirect_uris,
        token_endpoint_auth_method=found.auth_method,
        client_secret=found.secret,
    )


@dataclass
class _Registrar:
    seals: Seals

    async def register_client(self, client: OAuthClientInformationFull) -> None:
        """The SDK answers with this very object."""
        uris = [str(uri) for uri in client.redirect_uris or ()]
        if not uris or not all(map(redirects.is_allowed, uris)):
            raise RegistrationError("invalid_redirect_uri", redirects.RULE)
        name, method = shown_name(client.client_name), client.token_endpoint_auth_method
        client.client_id = self.seals.seal(Registration(name, uris, method, client.client_secret))
        if len(client.client_id) > CLIENT_ID_BYTES.default:
            raise RegistrationError("invalid_redirect_uri", "Give fewer or shorter redirect URIs.")


async def register(request: web.Request) -> web.Response:
    registrar = _Registrar(request.app[EXECUTOR].services.part(Seals))
    handler = RegistrationHandler(cast(Any, registrar), ClientRegistrationOptions(enabled=True))
    return from_sdk(await handler.handle(as_post(request, await small_body(request))))
