"""ReadQuery and search with their arguments in the path, for callers that lose a query string."""

from urllib.parse import unquote

from aiohttp import web

from restante.app.http import queries, search
from restante.schema.operations.browse import urls

routes = web.RouteTableDef()

_PAIRS = r"{pairs:[\s\S]+}"


def _with_query_string(request: web.Request, route_segments: int, grammar: str) -> web.Request:
    """The request as if `/name/value` had been `?name=value`."""
    # Splitting comes before decoding, so an encoded slash is part of a value.
    segments = request.rel_url.raw_path.removesuffix("/").split("/")[1 + route_segments :]
    if request.query_string or len(segments) % 2:
        raise urls.INVALID_PATH(
            f"Give pairs of a name and its value, and no query string. See /-/d/{grammar}."
        )
    pairs = list(zip(map(unquote, segments[::2]), map(unquote, segments[1::2]), strict=True))
    if urls.names_a_secret(dict(pairs)):
        raise urls.SECURE_CHANNEL_REQUIRED()
    return request.clone(rel_url=request.rel_url.with_query(pairs))


@routes.get(f"/_read/query/{_PAIRS}")
@routes.get(f"/_r/query/{_PAIRS}")
async def read_query(request: web.Request) -> web.StreamResponse:
    return await queries.query(_with_query_string(request, 2, "read.query"))


@routes.get(f"/_search/{_PAIRS}")
@routes.get(f"/_s/{_PAIRS}")
async def search_query(request: web.Request) -> web.StreamResponse:
    return await search.search(_with_query_string(request, 1, "search.query"))
