"""What this server offers: its operations, their schemas, its transports and its limits."""

from collections.abc import Callable
from functools import cache
from typing import Any

from aiohttp import web

from restante import __version__
from restante.app.http.answers import is_unchanged
from restante.app.http.common import EXECUTOR, json_response, service_url
from restante.schema.codec import b64, digest, dump_json
from restante.schema.core import limits
from restante.schema.core.registry import REGISTRY
from restante.schema.generate import json_schema, openapi

routes = web.RouteTableDef()

# Each transport's entry, and how the route that serves it starts.
_TRANSPORTS = {
    "http": ("/-/p/<operation>", "/-/p/"),
    "path_get": ("/-/g/<operation>/<encoding>/<packet>", "/-/g/"),
    "graphql": ("/-/graphql", "/-/graphql"),
    "mcp_http": ("/-/mcp", "/-/mcp"),
    "transfer": ("/-/transfer", "/-/transfer"),
}
_PATH_ENCODINGS = ["j", "gz"]


@cache
def _encoded(document: Callable[[], Any]) -> tuple[bytes, str]:
    body = dump_json(document())
    return body, digest(body)


def _fixed(request: web.Request, document: Callable[[], Any]) -> web.Response:
    """A document that stays the same while the process runs."""
    body, tag = _encoded(document)
    if is_unchanged(request, tag):
        response = web.Response(status=304)
    else:
        response = web.Response(body=body, content_type="application/json")
    response.etag = tag
    response.headers["Cache-Control"] = "no-cache"
    return response


def _openapi() -> dict[str, Any]:
    return openapi.document(__version__)


@cache
def _transports(paths: tuple[str, ...]) -> dict[str, Any]:
    served = {
        name: entry
        for name, (entry, start) in _TRANSPORTS.items()
        if any(path.startswith(start) for path in paths)
    }
    encodings = _PATH_ENCODINGS if "path_get" in served else []
    sizes = (limits.REQUEST_BYTES, limits.RESPONSE_BYTES, limits.PATH_BYTES)
    return {
        "version": 1,
        # Clients of the packet protocol insist on exactly these four keys.
        "limits": {limit.name: limit.default for limit in sizes} | {"encodings": encodings},
        "recommended_part_bytes": 64 * limits.KIB,
        "encodings": encodings,
        "transports": served | {"mcp_stdio": "msg mcp"},
        "operations": {operation.name: operation.effect for operation in REGISTRY.catalogue()},
        "contract_digest": json_schema.contract_digest(),
    }


@routes.get("/_transports")
async def transports(request: web.Request) -> web.Response:
    paths = tuple(resource.canonical for resource in request.app.router.resources())
    return json_response({"target_service": service_url(request)} | _transports(paths))


@routes.get("/_capabilities")
@routes.get("/_capabilities/json")
async def capabilities(request: web.Request) -> web.Response:
    executor = request.app[EXECUTOR]
    key = executor.services.receipt_key
    # Loading every namespace comes first: each declares limits of its own.
    namespaces = sorted({operation.namespace for operation in REGISTRY.catalogue()})
    configured = {limits.WRITE_RATE.name: executor.services.rate_limit}
    return json_response(
        {
            "version": 1,
            "server": {"name": "restante", "version": __version__},
            "namespaces": namespaces,
            "limits": {
                name: {"value": configured.get(name, limit.default), "help": limit.help}
                for name, limit in limits.LIMITS.items()
            },
            "receipt_key": {
                "key_id": key.id,
                "algorithm": "ed25519",
                "public_key": b64(key.public_key),
            },
        }
    )


@routes.get("/-/schema")
async def schema(request: web.Request) -> web.Response:
    return _fixed(request, json_schema.contract)


@routes.get("/-/openapi.json")
async def openapi_document(request: web.Request) -> web.Response:
    return _fixed(request, _openapi)
