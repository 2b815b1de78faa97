"""Tells the monitors of each HTTP exchange by its route's pattern, since a URL may be a packet."""

import asyncio
from time import perf_counter

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from restante.app.http.common import EXECUTOR

_CUT_SHORT = 499  # as nginx records it


@web.middleware
async def report_exchange(request: web.Request, handler: Handler) -> web.StreamResponse:
    started, status = perf_counter(), 500
    try:
        response = await handler(request)
        status = response.status
        return response
    except web.HTTPException as answer:
        status = answer.status
        raise
    except (ConnectionError, asyncio.CancelledError):
        status = _CUT_SHORT
        raise
    finally:
        seconds, resource = perf_counter() - started, request.match_info.route.resource
        method = request.method if request.method in hdrs.METH_ALL else "OTHER"
        for monitor in request.app[EXECUTOR].services.monitors:
            monitor.responded(method, resource.canonical if resource else "none", status, seconds)
