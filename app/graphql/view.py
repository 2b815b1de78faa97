"""GraphQL over HTTP, as graphql.github.io/graphql-over-http specifies it."""

from functools import cached_property
from typing import Any

from aiohttp import web
from graphql import GraphQLSchema

from restante.app.graphql.engine import default_engine
from restante.app.graphql.failures import Entry, entries
from restante.app.graphql.preparing import prepare
from restante.app.graphql.websocket import Connection
from restante.app.http.common import EXECUTOR, bearer, ration_of, read_json, service_url
from restante.schema.codec import dump_json, parse_json
from restante.schema.core.errors import CODES, METHOD_NOT_ALLOWED
from restante.schema.generate.graphql import sdl
from restante.schema.generate.graphql.fields import Context
from restante.schema.operations.engine import graphql_limits

JSON = "application/json"
GRAPHQL_RESPONSE = "application/graphql-response+json"
# A client that accepts only plain JSON expects these with status 200.
_DOCUMENT_FAULTS = (
    graphql_limits.PARSE_FAILED,
    graphql_limits.VALIDATION_FAILED,
    graphql_limits.INVALID_VARIABLES,
    graphql_limits.LIMIT_EXCEEDED,
)


async def _parameters(request: web.Request) -> Any:
    if request.method == "GET":
        return {
            name: parse_json(text.encode(errors="surrogatepass"))
            if name in ("variables", "extensions")
            else text
            for name, text in request.query.items()
            if text
        }
    if request.content_type != JSON:
        raise graphql_limits.UNSUPPORTED_MEDIA_TYPE()
    return await read_json(request)


def _is_mismatch(answer: dict[str, Any]) -> bool:
    """Whether `call` was given a packet of the other kind, with nothing else to report."""
    return all(value is None for value in answer["data"].values()) and all(
        each["extensions"]["code"].lower() == graphql_limits.EFFECT_MISMATCH.name
        for each in answer["errors"]
    )


def _status(errors: list[Entry], media_type: str) -> int:
    code = CODES[errors[0]["extensions"]["code"].lower()]
    return 200 if media_type == JSON and code in _DOCUMENT_FAULTS else code.http_status


def _context(request: web.Request) -> Context:
    return Context(request.app[EXECUTOR], bearer(request), service_url(request))


class View:
    def __init__(self) -> None:
        self._engine = default_engine()
        self.schemas = self._engine.schemas

    @cached_property
    def sdl(self) -> str:
        return sdl()

    async def answer(self, request: web.Request, schema: GraphQLSchema) -> web.Response:
        accepts = GRAPHQL_RESPONSE in request.headers.get("Accept", "")
        media_type = GRAPHQL_RESPONSE if accepts else JSON
        try:
            answer = await self._run(request, schema)
            if "errors" in answer and _is_mismatch(answer):
                del answer["data"]
        except Exception as error:
            answer = {"errors": entries(error)}
        status = 200 if "data" in answer else _status(answer["errors"], media_type)
        headers = {"Content-Type": f"{media_type}; charset=utf-8", "Cache-Control": "no-store"}
        if status == METHOD_NOT_ALLOWED.http_status:
            headers["Allow"] = "POST"
        return web.Response(body=dump_json(answer), status=status, headers=headers)

    async def _run(self, request: web.Request, schema: GraphQLSchema) -> dict[str, Any]:
        parameters, size = await _parameters(request), request.content.total_bytes
        prepared = await prepare(self._engine, parameters, schema, ration_of(request), size)
        if prepared.streams:
            raise graphql_limits.EFFECT_MISMATCH()
        if request.method == "GET" and (prepared.writes or prepared.takes_secret):
            raise METHOD_NOT_ALLOWED("Use POST for mutations, packets and secret arguments.")
        return await prepared.run(_context(request))

    async def socket(
        self, request: web.Request, open_sockets: set[web.WebSocketResponse]
    ) -> web.WebSocketResponse:
        connection = Connection(self._engine, _context(request), request)
        open_sockets.add(connection.socket)
        try:
            await connection.serve()
        finally:
            open_sockets.discard(connection.socket)
        return connection.socket
