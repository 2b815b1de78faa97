"""The console's static files. The console itself is a client of the GraphQL routes."""

import asyncio
import gzip
from functools import cache
from pathlib import Path
from typing import NamedTuple

from aiohttp import web

from restante.app.http.answers import is_unchanged
from restante.schema.codec import digest

routes = web.RouteTableDef()

_FOLDER = Path(__file__).parents[1] / "console"
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_SHARED = "default-src 'none'; script-src 'self'; connect-src 'self'; form-action 'none'"
# No string ever becomes markup on this page, so it needs no Trusted Types policy at all.
PAGE_POLICY = (
    f"{_SHARED}; style-src 'self'; img-src 'self' blob:; frame-src 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
# GraphiQL sets styles and markup of its own, and carries its fonts in its style sheet.
_GRAPHIQL_POLICY = (
    f"{_SHARED}; style-src 'self' 'unsafe-inline'; img-src 'self' data:; font-src data:; "
    "frame-ancestors 'self'"
)


class _Asset(NamedTuple):
    plain: bytes
    packed: bytes
    digest: str


@cache
def _paths() -> dict[str, Path]:
    files = (path for path in _FOLDER.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path for path in files}


@cache
def _load(path: Path) -> _Asset:
    plain = path.read_bytes()
    return _Asset(plain, gzip.compress(plain, 6), digest(plain))


@routes.get("/_console")
async def add_slash(request: web.Request) -> web.StreamResponse:
    raise web.HTTPPermanentRedirect("/_console/")


@routes.get("/_console/{name:.*}")
async def serve_file(request: web.Request) -> web.StreamResponse:
    name = request.match_info["name"] or "index.html"
    if name not in _paths():
        raise web.HTTPNotFound
    path = _paths()[name]
    asset = await asyncio.to_thread(_load, path)
    policy = _GRAPHIQL_POLICY if name == "graphiql.html" else PAGE_POLICY
    headers = {
        "Content-Security-Policy": f"{policy}; base-uri 'none'",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "same-origin",  # with `no-referrer`, some browsers send Origin: null
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
        "ETag": f'W/"{asset.digest}"',
        "Vary": "Accept-Encoding",
    }
    if is_unchanged(request, asset.digest):
        return web.Response(status=304, headers=headers)
    body = asset.plain
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        body, headers["Content-Encoding"] = asset.packed, "gzip"
    media_type = _MEDIA_TYPES[path.suffix]
    return web.Response(body=body, headers=headers, content_type=media_type, charset="utf-8")
