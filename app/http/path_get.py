"""`GET /-/g/…`, for callers that can only fetch a URL, and `/-/d`, its dictionary."""

import re
import zlib
from typing import Any
from urllib.parse import unquote

from aiohttp import web

from restante.app.http.answers import INERT, json_answer
from restante.app.http.common import EXECUTOR, ration_of, respond, service_url
from restante.app.http.reading import run_read
from restante.schema.codec import parse_json, unb64
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import REQUEST_BYTES
from restante.schema.core.packet import Packet
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.core.result import Result
from restante.schema.core.validation import validate
from restante.schema.generate import dictionary
from restante.schema.operations.browse import urls

routes = web.RouteTableDef()

_HEADERS = INERT | {"Cache-Control": "no-store", "X-Robots-Tag": "noindex, nofollow"}
_PASSIVE_AGENT = re.compile(
    r"mozilla|opera/|lynx|w3m|bot\b|crawl|spider|slurp|preview|unfurl|externalhit|whatsapp",
    re.IGNORECASE,
)
_PREFETCH_HEADERS = ("Purpose", "Sec-Purpose", "X-Purpose", "X-Moz")
# The one spelling of each type that is not text, and how a refusal describes it.
_SPELLINGS = {
    "integer": (r"0|[1-9][0-9]{0,18}", "digits with no sign or leading zero"),
    "number": (r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?", "a finite number"),
    "boolean": ("true|false", "`true` or `false`"),
}


def _is_passive(request: web.Request) -> bool:
    """Whether the GET may come from following a link, and not from someone who means to write."""
    headers = request.headers
    return (
        _PASSIVE_AGENT.search(headers.get("User-Agent", "")) is not None
        or any(name in headers for name in _PREFETCH_HEADERS)
        or headers.get("Sec-Fetch-Mode") in ("navigate", "no-cors")
        or headers.get("Sec-Fetch-Dest", "empty") != "empty"
    )


def _gunzip(data: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=31)
    plain = inflater.decompress(data, REQUEST_BYTES.default + 1)
    if len(plain) > REQUEST_BYTES.default:
        raise errors.REQUEST_TOO_LARGE(
            f"A packet may be {REQUEST_BYTES.default} bytes once it is decompressed. "
            "Upload larger content as a file."
        )
    if not inflater.eof or inflater.unused_data:
        raise ValueError("not one whole gzip member")
    return plain


async def _unpack(request: web.Request, segments: list[str]) -> Any:
    try:
        match segments:
            case ["j", text]:
                return parse_json(unb64(text))
            case ["gz", text]:
                return await ration_of(request).parse_json(_gunzip(unb64(text)))
            case ["token" | "bootstrap", *_]:
                raise urls.SECURE_CHANNEL_REQUIRED()
    except (ValueError, zlib.error):
        pass
    raise urls.INVALID_PATH(
        "After the operation's name comes j/<packet> or gz/<one gzip member of it>, in URL-safe "
        "base64 without padding. For plain values, use the operation's code from /-/d."
    )


async def _run_packet(request: web.Request, name: str, segments: list[str]) -> Result:
    body = await _unpack(request, segments)
    if urls.names_a_secret(body):  # a token proof too
        refusal = urls.SECURE_CHANNEL_REQUIRED()
    else:
        try:
            packet = validate(Packet, body, errors.INVALID_REQUEST_ENVELOPE)
            _admit(request, REGISTRY.find(packet.operation, packet.contract_version))
        except RestanteError as error:
            refusal = error
        else:
            service = service_url(request)
            return await request.app[EXECUTOR].call_packet(
                body, service=service, name=name, in_url=True
            )
    request_id = body.get("request_id") if isinstance(body, dict) else None
    return Result.failure(refusal, request_id if isinstance(request_id, str) else None, name)


def _admit(request: web.Request, operation: AnyOperation) -> None:
    if operation.local_only:
        raise errors.LOCAL_ONLY()
    if operation.carries_secret:
        raise urls.SECURE_CHANNEL_REQUIRED(
            f"{operation.name} carries a secret, and URLs end up in logs. POST it to /-/p/."
        )
    if operation.writes and _is_passive(request):
        raise urls.PASSIVE_CLIENT_FORBIDDEN()


def _scalar(field: dictionary.Field, text: str) -> Any:
    kind = dictionary.type_of(field.schema)
    if choices := {choice.code: choice.value for choice in field.choices}:
        if text in choices:
            return choices[text]
        wanted = "one of " + ", ".join(f"{code} ({value})" for code, value in choices.items())
    elif kind == "string":
        return text
    elif kind in _SPELLINGS:
        pattern, wanted = _SPELLINGS[kind]
        if re.fullmatch(pattern, text):
            return parse_json(text.encode())
    else:
        wanted = "sent in a packet, since it is no scalar"
    raise errors.INVALID_ARGUMENT(f"{field.name!r} must be {wanted}.", field=field.name)


def _scalar_arguments(operation: AnyOperation, segments: list[str]) -> dict[str, Any]:
    fields = dictionary.fields_of(operation)
    required = [field for field in fields.values() if field.required]
    pairs = segments[len(required) :]
    if len(segments) < len(required) or len(pairs) % 2 or "" in segments:
        raise urls.INVALID_PATH(
            f"Give the {len(required)} required values, then pairs of a field's code and its "
            f"value. /-/d/{dictionary.code_of(operation)} lists them."
        )
    given = list(zip(required, segments, strict=False))
    for code, text in zip(pairs[::2], pairs[1::2], strict=True):
        if code not in fields:
            raise urls.UNKNOWN_SHORT_CODE(
                f"{operation.versioned_name} has no field with the code {quoted(code)}. "
                f"/-/d/{dictionary.code_of(operation)} lists them."
            )
        given.append((fields[code], text))
    arguments: dict[str, Any] = {}
    for field, text in given:
        if field.name in arguments:
            raise errors.INVALID_ARGUMENT(f"Give {field.name!r} only once.", field=field.name)
        arguments[field.name] = _scalar(field, text)
    return arguments


async def _run_scalars(request: web.Request, code: str, segments: list[str]) -> Result:
    operation = dictionary.operations_by_code().get(code)
    if operation is None:
        raise urls.UNKNOWN_SHORT_CODE(f"No operation has the code {quoted(code)}. See /-/d.")
    _admit(request, operation)
    if operation.writes:
        raise errors.EFFECT_MISMATCH(
            f"{operation.name} is a write, so it takes a signed packet: "
            f"/-/g/{operation.name}/j/<packet>."
        )
    arguments = _scalar_arguments(operation, segments)
    if urls.names_a_secret(arguments):
        raise urls.SECURE_CHANNEL_REQUIRED()
    return await run_read(request, operation, arguments)


async def _run(request: web.Request) -> Result:
    if request.query_string:
        raise urls.INVALID_PATH("A query string adds no arguments here. Put them in the path.")
    # Splitting comes before decoding, so an encoded slash is part of a value.
    name, *segments = map(unquote, request.rel_url.raw_path.split("/")[3:])
    if retired := dictionary.tombstone(name):
        raise urls.OPERATION_RETIRED(
            f"{retired['identity']} is retired. Use {retired['replacement'] or 'another one'}.",
            data={"replaced_by": retired["replaced_by"], "replacement": retired["replacement"]},
        )
    return await (_run_packet if "." in name else _run_scalars)(request, name, segments)


@routes.get(r"/-/g/{request:[\s\S]+}")
async def path_get(request: web.Request) -> web.Response:
    if request.method == "HEAD":
        return web.Response(headers=_HEADERS)
    try:
        response = respond(await _run(request))
    except RestanteError as error:
        response = respond(Result.failure(error))
    response.headers.update(_HEADERS)
    return response


@routes.get("/-/d")
async def overview(request: web.Request) -> web.Response:
    return json_answer(request, dictionary.overview())


@routes.get("/-/d/{name}")
@routes.get("/-/d/{name}/{member}")
async def entry(request: web.Request) -> web.Response:
    return json_answer(request, dictionary.entry(**request.match_info))
