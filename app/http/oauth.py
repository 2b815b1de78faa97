"""OAuth for /-/mcp/agent: discovery, and routes to the endpoints, which load on first use."""

import asyncio
from collections.abc import AsyncIterator
from importlib import import_module

from aiohttp import web
from yarl import URL

from restante.app.http.common import json_response, respond, service_url
from restante.schema.core.errors import RestanteError
from restante.schema.core.result import Result
from restante.schema.operations.oauth.consent import DOCUMENT_FETCHES
from restante.storage.postgres.lanes import Ration

routes = web.RouteTableDef()

RESOURCE_PATH = "/-/mcp/agent"
FETCHES = web.AppKey("oauth_fetches", Ration)

_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"]


async def lifespan(app: web.Application) -> AsyncIterator[None]:
    app[FETCHES] = Ration(DOCUMENT_FETCHES, "metadata documents being fetched")
    yield


def same_resource(asked: str, own: str) -> bool:
    """An app sends the URL as a person typed it."""
    try:
        return str(URL(asked.removesuffix("/"))) == own
    except ValueError:
        return False


def challenge(request: web.Request, error: RestanteError) -> web.Response:
    """The 401 on which an app begins to sign in, or refreshes its token."""
    response = respond(Result.failure(error))
    metadata = f"{service_url(request)}{_RESOURCE_METADATA}{RESOURCE_PATH}"
    reason = ', error="invalid_token"' if "Authorization" in request.headers else ""
    response.headers["WWW-Authenticate"] = f'Bearer resource_metadata="{metadata}"{reason}'
    return response


@routes.get(_RESOURCE_METADATA)
@routes.get(_RESOURCE_METADATA + RESOURCE_PATH)
async def resource_metadata(request: web.Request) -> web.Response:
    service = service_url(request)
    return json_response(
        {
            "resource": service + RESOURCE_PATH,
            "resource_name": "Restante",
            "authorization_servers": [service],
            "bearer_methods_supported": ["header"],
        }
    )


@routes.get("/.well-known/oauth-authorization-server")
async def server_metadata(request: web.Request) -> web.Response:
    service = service_url(request)
    return json_response(
        {
            "issuer": service,
            "authorization_endpoint": f"{service}/-/oauth/authorize",
            "token_endpoint": f"{service}/-/oauth/token",
            "registration_endpoint": f"{service}/-/oauth/register",
            "revocation_endpoint": f"{service}/-/oauth/revoke",
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": _AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": _AUTH_METHODS,
            "client_id_metadata_document_supported": True,
            "authorization_response_iss_parameter_supported": True,
        }
    )


async def _endpoint(module: str, name: str, request: web.Request) -> web.StreamResponse:
    # The SDK takes half a second to load, for which other requests must not wait.
    loaded = await asyncio.to_thread(import_module, f"restante.app.oauth.{module}")
    response: web.StreamResponse = await getattr(loaded, name)(request)
    return response


@routes.get("/-/oauth/authorize")
async def authorize(request: web.Request) -> web.StreamResponse:
    return await _endpoint("authorize", "authorize", request)


@routes.post("/-/oauth/register")
async def register(request: web.Request) -> web.StreamResponse:
    return await _endpoint("clients", "register", request)


@routes.post("/-/oauth/token")
async def token(request: web.Request) -> web.StreamResponse:
    return await _endpoint("token", "token", request)


@routes.post("/-/oauth/revoke")
async def revoke(request: web.Request) -> web.StreamResponse:
    return await _endpoint("token", "revoke", request)
