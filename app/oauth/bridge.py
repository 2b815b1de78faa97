"""Between aiohttp and the Starlette requests and responses of the SDK's handlers."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from aiohttp import web
from starlette.requests import Request
from starlette.responses import Response

from restante.app.http.common import read_body
from restante.schema.core import errors
from restante.schema.operations.oauth.consent import CLIENT_BYTES


async def small_body(request: web.Request) -> bytes:
    if len(body := await read_body(request)) > CLIENT_BYTES.default:
        raise errors.REQUEST_TOO_LARGE(f"This request may be {CLIENT_BYTES.default} bytes.")
    return body


def as_get(query: Mapping[str, str]) -> Request:
    return Request({"type": "http", "method": "GET", "query_string": urlencode(query).encode()})


def as_post(request: web.Request, body: bytes) -> Request:
    async def receive() -> dict[str, Any]:
        return {"type": "http.request", "body": body}

    headers = [(b"content-type", b"application/x-www-form-urlencoded")]
    headers += [
        (b"authorization", v) for k, v in request.raw_headers if k.lower() == b"authorization"
    ]
    return Request({"type": "http", "method": "POST", "headers": headers}, receive)


def from_sdk(response: Response) -> web.Response:
    headers = dict(response.headers) | {"cache-control": "no-store"}
    return web.Response(body=bytes(response.body), status=response.status_code, headers=headers)
