"""`/-/transfer`: the six transfer operations as packets, and a part as a raw PUT."""

from aiohttp import web

from restante.app.http.common import (
    EXECUTOR,
    arriving,
    bearer,
    json_response,
    read_json,
    respond,
    service_url,
)
from restante.resolvers.files.parts import PART_STREAM
from restante.schema.core import errors
from restante.schema.operations.files.transfer import OPERATIONS

routes = web.RouteTableDef()

_NAMES = [operation.name for operation in OPERATIONS]


def _refuse_query(request: web.Request) -> None:
    if request.query_string:
        raise errors.INVALID_REQUEST_ENVELOPE("This URL takes no query string. Leave it out.")


@routes.get("/-/transfer")
async def describe(request: web.Request) -> web.Response:
    _refuse_query(request)
    return json_response(
        {
            "version": 1,
            "operations": _NAMES,
            "request": "POST a whole packet for one of these operations.",
            "raw_upload": "PUT /-/transfer/<transfer_id>/<offset>",
            "raw_download": "GET /_files/<id>",
        }
    )


@routes.post("/-/transfer")
async def call(request: web.Request) -> web.Response:
    _refuse_query(request)
    packet = await read_json(request)
    name = packet.get("operation") if isinstance(packet, dict) else None
    if name not in _NAMES:
        raise errors.OPERATION_MISMATCH(
            f"This URL takes packets for {', '.join(_NAMES)}. Use /-/p/<operation> for others.",
            field="operation",
        )
    executor, service = request.app[EXECUTOR], service_url(request)
    return respond(await executor.call_packet(packet, service=service, name=name))


@routes.put("/-/transfer/{transfer_id}/{offset:[0-9]{1,16}}")
async def put_part(request: web.Request) -> web.Response:
    _refuse_query(request)
    if not request.content_length or "Content-Encoding" in request.headers:
        raise errors.INVALID_ARGUMENT(
            "Send a part of at least one byte, with Content-Length and no Content-Encoding."
        )
    arguments = {
        "transfer_id": request.match_info["transfer_id"],
        "offset": int(request.match_info["offset"]),
        "length": request.content_length,
    }
    executor, body = request.app[EXECUTOR], arriving(request)
    return respond(await executor.call_stream(PART_STREAM, arguments, body, token=bearer(request)))
