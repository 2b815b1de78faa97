"""What is checked before any route, and how whatever escapes a route is answered."""

import re
from urllib.parse import unquote

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from restante.app.http.common import SERVICE_URLS, respond
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.waiting import STILL_CONNECTED
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.limits import PATH_BYTES
from restante.schema.core.result import Result
from restante.schema.operations.browse import urls

_OVERRIDES = ("X-HTTP-Method-Override", "X-HTTP-Method", "X-Method-Override")
_PLAIN_PATH = re.compile(r"(/[\w@-][\w@.-]*)*/?", re.ASCII)
_BROKEN_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})|%00|[^!-~]")
# The segments that pick a route: the first, and under /-/ the second too.
_ROUTE_NAME = re.compile(r"/(-/)?[^/]*")


def service_urls(host: str, port: int, public_url: str | None) -> dict[str, str]:
    """The names that reach a server. Refusing all others stops DNS rebinding."""
    names = {"127.0.0.1", "localhost", "::1", host} - {"0.0.0.0", "::", ""}
    known = [URL.build(scheme="http", host=name, port=port) for name in sorted(names)]
    if public_url:
        known.append(URL(public_url))
    return {
        str(header): str(url)
        for url in known
        for header in (url.host_port_subcomponent, f"{url.host_subcomponent}:{url.port}")
    }


def _check_encoding(text: str) -> None:
    try:
        unquote(text, errors="strict")
        if not _BROKEN_ESCAPE.search(text):
            return
    except UnicodeDecodeError:
        pass
    raise urls.INVALID_PATH("Percent-encode the URL as UTF-8, without NUL. A `%` itself is `%25`.")


def _check_path(path: str) -> None:
    """Refuse what a proxy in front of this server might take for another path."""
    _check_encoding(path)
    segments = path.removesuffix("/").split("/")[1:]
    if "\\" in path or any(unquote(segment) in ("", ".", "..") for segment in segments):
        raise urls.INVALID_PATH("Remove empty segments, `.`, `..` and backslashes from the path.")
    route = _ROUTE_NAME.match(path)
    if route and "%" in route[0].replace("%40", "@"):
        raise urls.INVALID_PATH("Write the start of the path without percent-encoding.")


def _check_url(request: web.Request) -> None:
    if len(request.raw_path) > PATH_BYTES.default:
        raise errors.PATH_TOO_LARGE(f"A URL may be {PATH_BYTES.default} bytes. Use POST instead.")
    url, headers = request.rel_url, request.headers
    if not _PLAIN_PATH.fullmatch(url.raw_path):
        _check_path(url.raw_path)
    overridden = any(name in headers for name in _OVERRIDES)
    if url.raw_query_string:
        _check_encoding(url.raw_query_string)
        if urls.names_a_secret(dict(url.query)):
            raise urls.SECURE_CHANNEL_REQUIRED(
                "URLs end up in logs. Send a token as `Authorization: Bearer TOKEN`."
            )
        overridden = overridden or "_method" in url.query
    if overridden:
        raise errors.METHOD_NOT_ALLOWED("Method overrides are refused. Use the method itself.")


def _check(request: web.Request) -> None:
    known = request.app[SERVICE_URLS]
    if request.host.lower() not in known:
        raise errors.FORBIDDEN_HOST(
            f"This server does not answer to the name {quoted(request.host)}. "
            "Start it with --public-url set to the URL that clients use."
        )
    origin = request.headers.get("Origin")
    if origin is not None and origin not in known.values():
        raise errors.FORBIDDEN_ORIGIN(
            f"A page from {quoted(origin)} may not call this server. "
            "If that is this server's own address, start it with --public-url."
        )
    _check_url(request)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        _check(request)
        STILL_CONNECTED.set(lambda: request.transport)
        return await handler(request)
    except web.HTTPNotFound:
        missing = errors.NOT_FOUND("Nothing is at this URL. /_transports lists the entries.")
        return respond(Result.failure(missing))
    except web.HTTPMethodNotAllowed as refusal:
        allowed = ", ".join(sorted(refusal.allowed_methods))
        message = f"This URL takes {allowed}. /_transports lists the entries."
        response = respond(Result.failure(errors.METHOD_NOT_ALLOWED(message)))
        response.headers["Allow"] = allowed
        return response
    except web.HTTPException:
        raise
    except Exception as error:
        if request.writer.output_size:  # half an answer is out, so only a cut can tell of it
            raise
        response = respond(Result.failure(as_refusal(error)))
        if request.content.exception():  # nothing more can be read from this connection
            response.force_close()
        return response
