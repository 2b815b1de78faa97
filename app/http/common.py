"""What every route needs to translate between HTTP and the Executor."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from aiohttp import http, web

from restante.app.server.rations import RATIONS, CallerRation
from restante.resolvers.engine.executor import Executor
from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.limits import MIB, REQUEST_BYTES
from restante.schema.core.result import Result

EXECUTOR = web.AppKey("executor", Executor)
# Each Host header that the server answers to, and the URL that it stands for.
SERVICE_URLS = web.AppKey("service_urls", dict[str, str])

_IDLE_SECONDS = 60
_BODY_SECONDS = 60


def service_url(request: web.Request) -> str:
    """This server's URL under the name that the request used."""
    return request.app[SERVICE_URLS][request.host.lower()]


def bearer(request: web.Request) -> str | None:
    header = request.headers.get("Authorization")
    if header is None:
        return None
    scheme, _, token = header.partition(" ")
    if scheme.lower() != "bearer":
        raise errors.AUTHENTICATION_REQUIRED("Send the token as `Authorization: Bearer TOKEN`.")
    return token.strip()


def ration_of(request: web.Request) -> CallerRation:
    """Unlike `bearer` this refuses nothing, since a packet's request may carry any header."""
    token = request.headers.get("Authorization", "").partition(" ")[2].strip()
    return request.app[RATIONS].of(token or None, request)


async def read_body(request: web.Request) -> bytes:
    try:
        if (request.content_length or 0) > REQUEST_BYTES.default:
            raise web.HTTPRequestEntityTooLarge(REQUEST_BYTES.default, request.content_length or 0)
        if request.content.is_eof():  # all here already, so a timer would only cost time
            return await request.read()
        with request.app[RATIONS].bodies.holding(await ration_of(request).caller()):
            async with asyncio.timeout(_BODY_SECONDS):
                return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise errors.REQUEST_TOO_LARGE(
            f"A request may be {REQUEST_BYTES.default} bytes. Upload larger content as a file."
        ) from None
    except (web.RequestPayloadError, OSError):
        raise errors.INVALID_JSON(
            "The body was cut short, too slow, or not in its Content-Encoding. Send it again."
        ) from None


async def arriving(request: web.Request) -> AsyncGenerator[bytes]:
    """The body, as far as it comes."""
    with suppress(OSError, web.RequestPayloadError, http.HttpProcessingError):
        request.content.set_read_chunk_size(MIB)  # buffers ahead while the store writes
        while not request.content.at_eof():
            async with asyncio.timeout(_IDLE_SECONDS):
                chunk, _ = await request.content.readchunk()  # as it came, with no copy to join
            if chunk:
                yield chunk


async def read_json(request: web.Request) -> Any:
    return await ration_of(request).parse_json(await read_body(request))


def json_response(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=dump_json(value), status=status, content_type="application/json")


def respond(result: Result) -> web.Response:
    response = json_response(result.envelope, result.http_status)
    if result.error:
        response.headers["Cache-Control"] = "no-store"  # a refusal is for this caller, now
        if result.error.retry_after_seconds:
            response.headers["Retry-After"] = str(int(result.error.retry_after_seconds))
    return response
