"""`GET /-/health`."""

from collections.abc import AsyncIterator

from aiohttp import web

from restante.app.http.common import EXECUTOR, json_response, respond
from restante.resolvers.engine.health import Health
from restante.schema.core.result import Result

routes = web.RouteTableDef()
_HEALTH = web.AppKey("health", Health)


async def lifespan(app: web.Application) -> AsyncIterator[None]:
    app[_HEALTH] = Health(app[EXECUTOR])
    yield


@routes.get("/-/health")
async def health(request: web.Request) -> web.Response:
    fault = await request.app[_HEALTH].fault()
    return respond(Result.failure(fault)) if fault else json_response({"status": "ok"})
