"""The one way to run a read from a GET: by Bearer, by `X-Msg-Request`, or anonymously.

A route is `json_answer(request, await read(request, OPERATION, query_arguments(...)))`, with
`json_answer` from `answers`.
"""

from typing import Any, TypeVar

from aiohttp import web

from restante.app.http.common import EXECUTOR, bearer, service_url
from restante.resolvers.engine.submissions import read_packet
from restante.schema.codec import parse_json, unb64
from restante.schema.core import errors
from restante.schema.core.registry import AnyOperation, Operation, validate_arguments
from restante.schema.core.result import Result
from restante.schema.generate.dictionary import type_of
from restante.schema.generate.json_schema import Schema, input_schema
from restante.schema.operations.browse import urls

R = TypeVar("R")

PACKET_HEADER = "X-Msg-Request"


def header_packet(request: web.Request) -> Any:
    """The packet in `X-Msg-Request`, parsed but not checked. None without the header."""
    encoded = request.headers.getall(PACKET_HEADER, [])
    if not encoded:
        return None
    if len(encoded) > 1 or "Authorization" in request.headers:
        raise errors.INVALID_REQUEST_ENVELOPE(
            f"Send one proof: either Authorization or a single {PACKET_HEADER}."
        )
    try:
        return parse_json(unb64(encoded[0])) or {}
    except ValueError:
        raise errors.INVALID_REQUEST_ENVELOPE(
            f"{PACKET_HEADER} must be a packet's JSON in URL-safe base64 without padding."
        ) from None


async def run_read(
    request: web.Request, operation: AnyOperation, arguments: dict[str, Any]
) -> Result:
    """Run the read that the URL means. A packet in the header must mean the same."""
    if operation.writes:
        raise errors.EFFECT_MISMATCH(f"{operation.name} is a write. POST it to /-/p/.")
    executor, packet = request.app[EXECUTOR], header_packet(request)
    if packet is None:
        return await executor.call(operation, arguments, token=bearer(request))
    meant = validate_arguments(operation.arguments, arguments)
    service = service_url(request)
    signed = read_packet(packet, service, name=operation.name)
    if signed.operation is operation and (
        validate_arguments(operation.arguments, signed.arguments).content() == meant.content()
    ):
        return await executor.call_packet(packet, service=service)
    await executor.open(signed)  # a bad proof is the first thing to tell
    if signed.operation is not operation:
        raise errors.OPERATION_MISMATCH(
            f"The URL is for version {operation.version} of {operation.name}.",
            field="contract_version",
        )
    raise urls.REPRESENTATION_MISMATCH(
        "The packet's arguments differ from the URL's. Sign those in `data.arguments`.",
        field="arguments",
        data={"arguments": arguments},
    )


async def read(request: web.Request, operation: Operation[Any, R], arguments: dict[str, Any]) -> R:
    """The operation's record. A refusal is raised."""
    return operation.load_result((await run_read(request, operation, arguments)).unwrap())


def _typed(text: str, schema: Schema) -> Any:
    """Text that does not fit stays text, for validation to refuse by the field's name."""
    kind = type_of(schema)
    if kind == "array" and not text.startswith("["):
        return [_typed(part, schema.get("items", {})) for part in text.split(",")]
    if kind in ("string", None):
        return text
    try:
        return parse_json(text.encode())
    except errors.RestanteError:
        return text


def query_arguments(request: web.Request, operation: AnyOperation) -> dict[str, Any]:
    """The query string as arguments. A list is `a,b`, and an object is JSON."""
    properties = input_schema(operation).get("properties", {})
    arguments: dict[str, Any] = {}
    for name, text in request.query.items():
        if name in arguments:
            raise errors.INVALID_ARGUMENT(
                f"{errors.quoted(name)} is in the URL twice. Give it once; a list is `a,b`.",
                field=name[:200],
            )
        arguments[name] = _typed(text, properties.get(name, {}))
    return arguments
