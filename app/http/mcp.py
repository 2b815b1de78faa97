"""The MCP routes. What serves them loads on first use, to keep an idle server small."""

import asyncio
from collections.abc import AsyncIterator
from importlib import import_module
from typing import TYPE_CHECKING

from aiohttp import web

if TYPE_CHECKING:
    from restante.app.mcp.http import Endpoint

routes = web.RouteTableDef()

_ENDPOINTS: "web.AppKey[dict[str, Endpoint]]" = web.AppKey("mcp_endpoints")


async def lifespan(app: web.Application) -> AsyncIterator[None]:
    app[_ENDPOINTS] = {}
    yield
    for endpoint in app[_ENDPOINTS].values():
        await endpoint.close()


@routes.post("/-/mcp")
@routes.post("/-/mcp/raw")
@routes.post("/-/mcp/agent")
async def mcp(request: web.Request) -> web.Response:
    endpoints, path = request.app[_ENDPOINTS], request.path
    if path not in endpoints:
        # The SDK takes half a second to load, for which other requests must not wait.
        http = await asyncio.to_thread(import_module, "restante.app.mcp.http")
        if path not in endpoints:
            endpoints[path] = http.Endpoint(http.VIEWS[path])
    return await endpoints[path].handle(request)
