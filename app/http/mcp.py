"""The MCP routes. What serves them loads on first use, to keep an idle server small."""

import asyncio
from collections.abc import AsyncIterator
from importlib import import_module
from typing import TYPE_CHECKING

from aiohttp import web

from restante.app.http.common import EXECUTOR, bearer
from restante.app.http.oauth import RESOURCE_PATH, challenge
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.oauth.tokens import bearer_in
from restante.schema.core import errors
from restante.schema.operations.identity.whoami import WHOAMI

if TYPE_CHECKING:
    from restante.app.mcp.http import Endpoint

routes = web.RouteTableDef()

# Set once an operation has accepted the request's token, which then needs no check of its own.
ACCEPTED = web.RequestKey("token_accepted", bool)
_ENDPOINTS: "web.AppKey[dict[str, Endpoint]]" = web.AppKey("mcp_endpoints")


async def lifespan(app: web.Application) -> AsyncIterator[None]:
    app[_ENDPOINTS] = {}
    yield
    for endpoint in app[_ENDPOINTS].values():
        await endpoint.close()


@routes.post("/-/mcp")
@routes.post("/-/mcp/raw")
async def mcp(request: web.Request) -> web.Response:
    endpoints, path = request.app[_ENDPOINTS], request.path
    if path not in endpoints:
        # The SDK takes half a second to load, for which other requests must not wait.
        http = await asyncio.to_thread(import_module, "restante.app.mcp.http")
        if path not in endpoints:
            endpoints[path] = http.Endpoint(http.VIEWS[path])
    return await endpoints[path].handle(request)


@routes.post(RESOURCE_PATH)
async def mcp_with_token(request: web.Request) -> web.StreamResponse:
    """The only route that opens an app's access token."""
    executor = request.app[EXECUTOR]
    try:
        if (shown := bearer(request)) is None:
            raise errors.AUTHENTICATION_REQUIRED(
                "Send a token as `Authorization: Bearer TOKEN`, or sign in with OAuth."
            )
        if (token := bearer_in(executor.services, shown)) != shown:
            headers = request.headers.copy()
            headers["Authorization"] = f"Bearer {token}"
            request = request.clone(headers=headers)
    except errors.RestanteError as error:
        return challenge(request, error)
    response = await mcp(request)
    if ACCEPTED not in request:
        try:
            await executor.admit(WHOAMI, token=token)
        except Exception as cause:
            # A ceiling or an outage says nothing against the token, and tools tell of those.
            if (refusal := as_refusal(cause)).http_status == 401:
                return challenge(request, refusal)
    return response
