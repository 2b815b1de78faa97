"""A file's bytes over plain GET."""

import asyncio
from contextlib import aclosing
from urllib.parse import quote

from aiohttp import web

from restante.app.http.answers import byte_range, is_unchanged, read_headers, unsatisfiable
from restante.app.http.common import EXECUTOR, bearer
from restante.resolvers.files import contents
from restante.resolvers.files.records import StoredFile, usable_file
from restante.schema.operations.files.file import BINARY
from restante.schema.operations.files.transfer import PART_GET

routes = web.RouteTableDef()

_IDLE_SECONDS = 300  # for a reader to take one block
# Any other type goes out as plain bytes, so no browser takes it for a page, a script or a style.
_PASSIVE_TYPES = frozenset(
    (
        *("text/plain", "text/markdown", "text/csv", "application/json", "application/pdf"),
        *("application/zip", "application/gzip", "application/x-tar"),
        *("image/png", "image/jpeg", "image/gif", "image/webp"),
        *("audio/mpeg", "audio/ogg", "video/mp4", "video/webm"),
    )
)


async def file_response(request: web.Request, file: StoredFile) -> web.StreamResponse:
    """Answer a GET or HEAD with a file that the caller is authorized to read."""
    size, digest = file.content.size, file.content.digest
    headers = read_headers(request, digest)
    if is_unchanged(request, digest):
        return web.Response(status=304, headers=headers)
    response, span = web.StreamResponse(headers=headers), byte_range(request, digest, size)
    if span is None:
        span = range(size)
    elif span:
        response.set_status(206)
        response.headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    else:
        return unsatisfiable(size)
    passive = file.media_type.partition(";")[0].strip().lower() in _PASSIVE_TYPES
    response.headers["Content-Type"] = file.media_type if passive else BINARY
    response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(file.name, '')}"
    response.content_length = len(span)
    if request.method == "HEAD":
        return response
    services = request.app[EXECUTOR].services
    async with aclosing(contents.stream(services, file.content, span.start, len(span))) as blocks:
        block = await anext(blocks, b"")  # before the headers, so that an outage has its status
        try:
            await response.prepare(request)
            while block:
                async with asyncio.timeout(_IDLE_SECONDS):
                    await response.write(block)
                block = await anext(blocks, b"")
        except (ConnectionError, TimeoutError):  # the reader has left or stalled
            if request.transport:
                request.transport.abort()
    return response


@routes.get("/_files/{id}")
async def download(request: web.Request) -> web.StreamResponse:
    context = await request.app[EXECUTOR].admit(PART_GET, token=bearer(request))
    return await file_response(request, await usable_file(context, request.match_info["id"]))
