"""Search and sync by GET."""

from aiohttp import web

from restante.app.http.answers import json_answer
from restante.app.http.reading import header_packet, query_arguments, read
from restante.schema.operations.changes import communication
from restante.schema.operations.search import lexical

routes = web.RouteTableDef()


@routes.get("/_search")
@routes.get("/_s")
async def search(request: web.Request) -> web.Response:
    packet = header_packet(request)
    version = packet.get("contract_version") if isinstance(packet, dict) else None
    operation = next(
        (each for each in lexical.VERSIONS if each.version == version),
        lexical.SEARCH,
    )
    return json_answer(request, await read(request, operation, query_arguments(request, operation)))


@routes.get("/_read/s/{cursor}")
@routes.get("/_r/s/{cursor}")
async def sync(request: web.Request) -> web.Response:
    arguments = query_arguments(request, communication.SYNC) | dict(request.match_info)
    return json_answer(request, await read(request, communication.SYNC, arguments))
