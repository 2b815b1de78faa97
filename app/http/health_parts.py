"""`GET /-/health/parts`: the server's time and which of its stores work, for `msg doctor`.

Anyone may ask, so it names no cause. The log does.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable

from aiohttp import web

from restante.app.http.common import EXECUTOR, json_response
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.health import DEADLINE_SECONDS
from restante.schema.codec import format_time
from restante.schema.core import errors

routes = web.RouteTableDef()


async def _outcome(check: Awaitable[None]) -> str:
    try:
        await asyncio.wait_for(check, DEADLINE_SECONDS)
    except Exception as error:
        return as_refusal(error).code
    return "ok"


class _Probe:
    """All who ask at once share one."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._running: asyncio.Future[tuple[str, str]] | None = None

    async def _database(self) -> None:
        if self._executor.services.database.was_just_full():
            raise errors.STORAGE_CAPACITY_EXCEEDED()
        await self._executor.check_health()

    async def outcomes(self) -> tuple[str, str]:
        if self._running is None or self._running.done():
            blobs = self._executor.services.blobs.check_health()
            self._running = asyncio.gather(_outcome(self._database()), _outcome(blobs))
        return await asyncio.shield(self._running)


_PROBE = web.AppKey("parts", _Probe)


async def lifespan(app: web.Application) -> AsyncIterator[None]:
    app[_PROBE] = _Probe(app[EXECUTOR])
    yield


@routes.get("/-/health/parts")
async def parts(request: web.Request) -> web.Response:
    database, blobs = await request.app[_PROBE].outcomes()
    now = format_time(request.app[EXECUTOR].services.clock())
    report = {"time": now, "database": database, "blobs": blobs}
    return json_response(report, 200 if database == blobs == "ok" else 503)
