"""How each transport wraps a packet in an HTTP request, and where its answer holds the result."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from restante import __version__
from restante.schema.codec import b64, dump_json
from restante.schema.core.errors import PATH_TOO_LARGE, REQUEST_TOO_LARGE
from restante.schema.core.limits import PATH_BYTES, REQUEST_BYTES
from restante.schema.core.outline import Outline
from restante.schema.operations.browse.urls import SECURE_CHANNEL_REQUIRED, names_a_secret

USER_AGENT = {"User-Agent": f"restante/{__version__}"}
_JSON = {**USER_AGENT, "Accept": "application/json"}


@dataclass(slots=True)
class HttpRequest:
    method: str
    path: str
    headers: dict[str, str] = field(repr=False)
    body: bytes | None = field(default=None, repr=False)


def get(path: str) -> HttpRequest:
    return HttpRequest("GET", path, _JSON)


def post(path: str, value: Any, headers: dict[str, str] | None = None) -> HttpRequest:
    body = dump_json(value)
    # A server may hang up on an oversized body, which would look like a fault worth retrying.
    if len(body) > REQUEST_BYTES.default:
        raise REQUEST_TOO_LARGE(
            f"The request is {len(body)} bytes and the limit is {REQUEST_BYTES.default}. "
            "Split it, or upload the content as a file."
        )
    return HttpRequest(
        "POST", path, {**_JSON, "Content-Type": "application/json", **(headers or {})}, body
    )


def _rest(operation: Outline, packet: dict[str, Any]) -> HttpRequest:
    return post(f"/-/p/{operation.name}", packet)


def _graphql(operation: Outline, packet: dict[str, Any]) -> HttpRequest:
    kind, path = ("mutation", "/-/graphql") if operation.writes else ("query", "/_read/graphql")
    query = f"{kind} MsgOperation($packet: JSON!) {{ call(packet: $packet) }}"
    return post(path, {"query": query, "variables": {"packet": packet}})


def _graphql_envelope(answer: Any) -> Any:
    if "errors" not in answer:
        return answer["data"]["call"]
    error = answer["errors"][0]
    details = error["extensions"]
    return {
        "error": {
            "code": details["code"].lower(),
            "message": error["message"],
            "retryable": details.get("retryable"),
            "field_path": details.get("fieldPath"),
        }
    }


def _mcp(operation: Outline, packet: dict[str, Any]) -> HttpRequest:
    call = {"name": operation.versioned_name, "arguments": {"packet": packet}}
    return post(
        "/-/mcp/raw",
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
        {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": "2025-11-25"},
    )


def _mcp_envelope(answer: Any) -> Any:
    if "error" not in answer:
        return answer["result"]["structuredContent"]
    return {"error": answer["error"]["data"]}


def _path_get(operation: Outline, packet: dict[str, Any]) -> HttpRequest:
    has_token = "token" in (packet["proof"] or ())
    if has_token or operation.carries_secret or names_a_secret(packet["arguments"]):
        raise SECURE_CHANNEL_REQUIRED(
            "path_get would put a token or secret in a URL, and URLs end up in logs. "
            "Use another transport for this.",
        )
    plain = dump_json(packet)
    tail = min(f"j/{b64(plain)}", f"gz/{b64(zlib.compress(plain, wbits=31))}", key=len)
    path = f"/-/g/{operation.name}/{tail}"
    if len(path) > PATH_BYTES.default:
        raise PATH_TOO_LARGE(
            f"The URL would be {len(path)} bytes and the limit is {PATH_BYTES.default}. "
            "Use another transport for this."
        )
    return get(path)


@dataclass(frozen=True)
class Transport:
    wrap: Callable[[Outline, dict[str, Any]], HttpRequest]
    unwrap: Callable[[Any], Any] = lambda answer: answer


TRANSPORTS = {
    "http": Transport(_rest),
    "graphql": Transport(_graphql, _graphql_envelope),
    "mcp_http": Transport(_mcp, _mcp_envelope),
    "path_get": Transport(_path_get),
}
