"""How the answer to a GET is sent: validators, ranges, and what keeps content inert and private."""

import re
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from restante.app.http.common import respond
from restante.schema.codec import digest, dump_json
from restante.schema.core.result import Result
from restante.schema.operations.browse import urls

# Whatever its media type, content gets no scripts, no requests and no origin.
INERT = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Referrer-Policy": "no-referrer",
}
_RANGE = re.compile(r"bytes=([0-9]{0,19})-([0-9]{0,19})", re.IGNORECASE)


def read_headers(request: web.Request, tag: str) -> dict[str, str]:
    """A cache must ask before each use, so authority is checked again; a shared one keeps only
    what anyone may read."""
    proven = "Authorization" in request.headers or "X-Msg-Request" in request.headers
    return INERT | {
        "ETag": f'"{tag}"',
        "Cache-Control": "private, no-cache" if proven else "no-cache",
        "Vary": "Authorization, X-Msg-Request",
        "Accept-Ranges": "bytes",
    }


def is_unchanged(request: web.Request, tag: str) -> bool:
    return any(known.value in (tag, "*") for known in request.if_none_match or ())


def byte_range(request: web.Request, tag: str, size: int) -> range | None:
    """The bytes that were asked for, or None for all of them. Empty if there are none there."""
    asked = _RANGE.fullmatch(request.headers.get("Range", ""))
    if not asked or request.headers.get("If-Range", f'"{tag}"') != f'"{tag}"':
        return None
    first, last = asked.groups()
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


def unsatisfiable(size: int) -> web.Response:
    refusal = urls.RANGE_NOT_SATISFIABLE(f"The content is {size} bytes. Ask for a range in it.")
    response = respond(Result.failure(refusal))
    response.headers["Content-Range"] = f"bytes */{size}"
    return response


def bytes_answer(
    request: web.Request, body: bytes, content_type: str, headers: Mapping[str, str] | None = None
) -> web.Response:
    """Call this only once the read is authorized: a 304 tells as much as the body."""
    tag = digest(body)
    sent = read_headers(request, tag) | dict(headers or {})
    if is_unchanged(request, tag):
        return web.Response(status=304, headers=sent)
    sent["Content-Type"] = content_type
    part = byte_range(request, tag, len(body))
    if part is None:
        return web.Response(body=body, headers=sent)
    if not part:
        return unsatisfiable(len(body))
    sent["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{len(body)}"
    return web.Response(status=206, body=body[part.start : part.stop], headers=sent)


def json_answer(request: web.Request, value: Any) -> web.Response:
    return bytes_answer(request, dump_json(value), "application/json")


def markdown_answer(request: web.Request, text: str) -> web.Response:
    return bytes_answer(request, text.encode(), "text/markdown; charset=utf-8")
