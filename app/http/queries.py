"""Lists and long texts over plain GET, and the cursors that continue them."""

from typing import Any

from aiohttp import web

from restante.app.http.answers import json_answer
from restante.app.http.reading import query_arguments, read
from restante.resolvers.browse.continuations import stated_read
from restante.schema.core import errors
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.operations.browse.discovery import READ_SEGMENT
from restante.schema.operations.browse.read_query import RUN, TREE

routes = web.RouteTableDef()


async def _answer(request: web.Request, operation: AnyOperation, **in_path: Any) -> web.Response:
    arguments = query_arguments(request, operation)
    for name in arguments.keys() & in_path:
        raise errors.INVALID_ARGUMENT(f"The path gives {name!r} already. Leave it out.", field=name)
    return json_answer(request, await read(request, operation, arguments | in_path))


@routes.get("/_read/query")
@routes.get("/_r/query")
@routes.get("/_index")
@routes.get("/_i")
async def query(request: web.Request) -> web.Response:
    return await _answer(request, TREE)


@routes.get("/_index/by-{filter:tag|author|type}/{value}")
@routes.get("/_i/by-{filter:tag|author|type}/{value}")
async def index(request: web.Request) -> web.Response:
    named = request.match_info
    return await _answer(request, TREE, **{named["filter"]: named["value"]})


@routes.get("/_read/q/{id}")
@routes.get("/_r/q/{id}")
async def saved_query(request: web.Request) -> web.Response:
    return await _answer(request, RUN, **request.match_info)


@routes.get("/_read/{id}/text")
@routes.get("/_r/{id}/text")
async def text(request: web.Request) -> web.Response:
    return await _answer(request, READ_SEGMENT, **request.match_info)


@routes.get("/_read/c/{cursor}")
@routes.get("/_r/c/{cursor}")
async def continuation(request: web.Request) -> web.Response:
    cursor = request.match_info["cursor"]
    return await _answer(request, REGISTRY.find_versioned(stated_read(cursor)[0]), cursor=cursor)
