"""Git's smart HTTP protocol. Only the POST to `/-/git/<id>/git-receive-pack` writes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiohttp import http, web

from restante.app.http.common import EXECUTOR, arriving
from restante.app.http.git_access import (
    BY_ID,
    BY_PATH,
    HEADERS,
    explained,
    reader,
    refusing_with,
    token_of,
    writer,
)
from restante.app.server.rations import RATIONS
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.git import serving, wire
from restante.resolvers.git.repositories import refs_of
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.operations.git import repositories as git

routes = web.RouteTableDef()

_IDLE_SECONDS = 60
_DRAIN_SECONDS = 10
KEEPALIVE_SECONDS = 5.0
_in_plain_text = refusing_with(lambda message: web.Response(text=message + "\n"))


def _version(request: web.Request) -> int:
    return 2 if "version=2" in request.headers.get("Git-Protocol", "").split(":") else 0


def _headers(kind: str) -> dict[str, str]:
    return HEADERS | {"Content-Type": f"application/x-git-{kind}"}


def _require_type(request: web.Request, kind: str) -> None:
    if request.content_type != f"application/x-git-{kind}":
        raise git.INVALID_GIT_REQUEST(f"This URL takes application/x-git-{kind}, as Git sends it.")


def _check_negotiation(size: int) -> None:
    if size > git.NEGOTIATION_BYTES.default:
        raise errors.REQUEST_TOO_LARGE(
            f"What Git asks for may take {git.NEGOTIATION_BYTES.default} bytes. Name fewer refs."
        )


@asynccontextmanager
async def _negotiating(request: web.Request, context: Context) -> AsyncIterator[None]:
    """Bounds the reading of what Git asks for, which is held in memory."""
    rations = request.app[RATIONS]
    try:
        with rations.bodies.holding(context.caller.subject or rations.stranger(request)):
            async with asyncio.timeout(_IDLE_SECONDS):
                yield
    except (EOFError, OSError, web.RequestPayloadError, http.HttpProcessingError):
        raise git.INVALID_GIT_REQUEST("The request was cut short or too slow. Try again.") from None


@routes.get(f"{BY_PATH}/info/refs")
@routes.get(f"{BY_ID}/info/refs")
@_in_plain_text
async def advertise(request: web.Request) -> web.Response:
    match request.query.get("service"):
        case "git-upload-pack":
            body = await serving.advertise(*await reader(request), _version(request))
            return web.Response(body=body, headers=_headers("upload-pack-advertisement"))
        case "git-receive-pack":
            body = wire.push_advertisement(await refs_of(*await writer(request)))
            return web.Response(body=body, headers=_headers("receive-pack-advertisement"))
    raise git.INVALID_GIT_REQUEST("Only the smart protocol is served. Add ?service=git-upload-pack")


@routes.post(f"{BY_PATH}/git-upload-pack")
@routes.post(f"{BY_ID}/git-upload-pack")
@_in_plain_text
async def fetch(request: web.Request) -> web.StreamResponse:
    context, _ = await reader(request)  # before the body, which a stranger should not get to send
    _require_type(request, "upload-pack-request")
    asked = bytearray()
    async with _negotiating(request, context):
        while chunk := await request.content.readany():
            asked += chunk
            _check_negotiation(len(asked))
    context, repository = await reader(request)  # and after it, however long it took
    response = web.StreamResponse(headers=_headers("upload-pack-result"))

    async def send(block: bytes) -> None:
        try:
            async with asyncio.timeout(_IDLE_SECONDS):
                await response.prepare(request)
                await response.write(block)
        except (ConnectionError, TimeoutError):
            raise git.GIT_TIMEOUT("The reader has left or stalled.") from None

    try:
        await serving.upload_pack(context, repository, bytes(asked), _version(request), send)
    except Exception as error:
        refusal = as_refusal(error)
        if not response.prepared:  # Git shows this line, but not the body of a failed POST
            body = wire.lines([f"ERR {explained(refusal)}"])
            return web.Response(body=body, headers=_headers("upload-pack-result"))
        if refusal.code != git.INVALID_GIT_REQUEST.name and request.transport:
            request.transport.abort()  # in the other case Git has told the client why
    return response


async def _read_updates(
    request: web.Request, context: Context
) -> tuple[list[dict[str, str]], bool]:
    """The updates, and whether the client wants its answer on a side band.

    Stops at one too many, for which the push is then refused in a form that Git shows.
    """
    updates: list[dict[str, str]] = []
    side_band = False
    size, lines, read = 0, 0, request.content.readexactly
    async with _negotiating(request, context):
        while (length := wire.payload_length(await read(4))) is not None:
            _check_negotiation(size := size + 4 + length)
            command = wire.text_of(await read(length))
            side_band |= wire.asks_for_side_band(command)
            if update := wire.push_update(command):
                updates.append(update)
            if len(updates) > git.REFS.default:
                break
            if (lines := lines + 1) > 2 * git.REFS.default:
                raise errors.LIMIT_EXCEEDED("The clone's boundary is too long. Unshallow it.")
    return updates, side_band


def _reason(refusal: RestanteError | None, index: int) -> str | None:
    """Why an update was refused. One that is at fault takes the others with it."""
    if refusal is None:
        return None
    field = (refusal.field_path or "").split(".")
    if field[0] == "updates" and field[1:2] not in ([], [str(index)]):
        return "another ref was refused, and a push applies whole or not at all"
    return explained(refusal)


async def _keep_alive(request: web.Request, response: web.StreamResponse) -> None:
    """Keeps proxies from giving up while the server checks and stores a push."""
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(KEEPALIVE_SECONDS)
            if request.content.is_eof():  # a proxy may end the upload once the answer starts
                await response.prepare(request)
                await response.write(wire.KEEPALIVE)


@routes.post(f"{BY_PATH}/git-receive-pack")
@routes.post(f"{BY_ID}/git-receive-pack")
@_in_plain_text
async def push(request: web.Request) -> web.StreamResponse:
    context, repository = await writer(request)
    _require_type(request, "receive-pack-request")
    headers = _headers("receive-pack-result")
    updates, side_band = await _read_updates(request, context)
    if not updates:  # Git's probe before a large push
        return web.Response(headers=headers)
    arguments, body = {"id": repository.id, "updates": updates}, arriving(request)
    response = web.StreamResponse(headers=headers)
    keeping_alive = asyncio.create_task(_keep_alive(request, response)) if side_band else None
    try:
        result = await request.app[EXECUTOR].call_stream(
            git.PUSH, arguments, body, token=token_of(request)
        )
    finally:
        if keeping_alive:
            keeping_alive.cancel()
    with suppress(TimeoutError):  # Git reads a refusal only once it has sent everything
        async with asyncio.timeout(_DRAIN_SECONDS):
            async for _chunk in body:
                pass
    fates = ((each["name"], _reason(result.error, i)) for i, each in enumerate(updates))
    report = wire.push_report(fates)
    with suppress(ConnectionError):
        await response.prepare(request)
        await response.write(wire.on_side_band(report) if side_band else report)
    return response
