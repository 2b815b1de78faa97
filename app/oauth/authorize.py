"""Checks an app's request, and answers with the consent page."""

import html
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import orjson
from aiohttp import web
from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.provider import AuthorizationParams, AuthorizeError
from yarl import URL

from restante.app.http.common import EXECUTOR, SERVICE_URLS, service_url
from restante.app.http.console import PAGE_POLICY
from restante.app.http.oauth import FETCHES, RESOURCE_PATH, same_resource
from restante.app.oauth.bridge import as_get
from restante.app.oauth.clients import Client, registered, shown_name
from restante.app.server.rations import RATIONS
from restante.resolvers.oauth import redirects
from restante.resolvers.oauth.documents import Documents, names_a_document
from restante.resolvers.oauth.seals import AuthorizationRequest, Seals, client_key
from restante.schema.core.errors import RestanteError
from restante.schema.operations.oauth.consent import CLIENT_ID_BYTES, CONSENT_SECONDS

_PAGE = (Path(__file__).parent / "consent.html").read_text()
_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")
# Unlike the console it sets no opener policy, which would cut an app off from its pop-up.
_HEADERS = {
    "Content-Security-Policy": f"{PAGE_POLICY}; base-uri 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _page(content: dict[str, Any], status: int = 200) -> web.Response:
    text = _PAGE.replace("{content}", html.escape(orjson.dumps(content).decode()))
    return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)


async def _client(request: web.Request) -> Client | None:
    services, client_id = request.app[EXECUTOR].services, request.query.get("client_id", "")
    if not names_a_document(client_id):
        return registered(services.part(Seals), client_id)
    with request.app[FETCHES].holding(request.app[RATIONS].stranger(request)):
        document = await services.part(Documents).get(services, client_id)
    name = shown_name(document.client_name)
    return Client(client_id=client_id, client_name=name, returns_to=document.redirect_uris)


@dataclass
class _Provider:
    request: web.Request
    client: Client
    content: dict[str, Any] = field(default_factory=dict)  # of the page, once the request passed

    async def get_client(self, client_id: str) -> Client:
        return self.client

    def _resource(self, asked: str | None) -> str:
        own = service_url(self.request) + RESOURCE_PATH
        for service in self.request.app[SERVICE_URLS].values():
            if same_resource(asked or own, service + RESOURCE_PATH):
                return service + RESOURCE_PATH
        raise AuthorizeError("invalid_target", f"The only resource here is {own}.")

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        if not _CHALLENGE.fullmatch(params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge must be an S256 challenge.")
        if len(orjson.dumps(params.state)) > CLIENT_ID_BYTES.default:
            raise AuthorizeError("invalid_request", "state is too long.")
        services, uri = self.request.app[EXECUTOR].services, str(params.redirect_uri)
        asked = AuthorizationRequest(
            client=client_key(client.client_id),
            name=str(client.client_name),
            document=client.client_id if names_a_document(client.client_id) else None,
            redirect_uri=uri,
            names_redirect=params.redirect_uri_provided_explicitly,
            state=params.state,
            challenge=params.code_challenge,
            issuer=service_url(self.request),
            resource=self._resource(params.resource),
            until=services.clock().timestamp() + CONSENT_SECONDS.default,
        )
        self.content = {
            "request": services.part(Seals).seal(asked),
            "name": asked.name,
            "publisher": asked.document and redirects.destination(asked.document),
            "destination": redirects.destination(uri),
            "local": redirects.is_local(uri),
            "back": redirects.answer(uri, asked.issuer, asked.state, error="access_denied"),
        }
        return ""


async def authorize(request: web.Request) -> web.Response:
    """A refusal is a page too. Anyone can register a URI, so only a click may lead there."""
    try:
        client = await _client(request)
    except RestanteError as error:
        return _page({"problem": error.message}, error.http_status)
    if client is None:
        problem = "This server does not know the app. Remove it there, and add it again."
        return _page({"problem": problem}, 400)
    provider = _Provider(request, client)
    answer = await AuthorizationHandler(cast(Any, provider)).handle(as_get(request.query))
    if provider.content:
        return _page(provider.content)
    if (location := answer.headers.get("location")) is None:
        return _page({"problem": orjson.loads(answer.body)["error_description"]}, 400)
    refusal = {
        "problem": URL(location).query.getall("error_description")[-1],
        "destination": redirects.destination(location),
        "back": redirects.answer(location, service_url(request), None),
    }
    return _page(refusal, 400)
