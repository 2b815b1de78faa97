"""A call by each transport, over HTTP. Packets are made and signed here, not by the product."""

from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from yarl import URL

from restante import RestanteError
from tests.model import path_get, typed_batches
from tests.model.encoding import canonical, digest, sign
from tests.model.reference.batches import can_join
from tests.model.reference.judge import children, is_forged, is_write
from tests.support import transports

# Typed GraphQL and the agent tools call the newest version, and a retry must name the same one.
_NEWEST = {"content.post_create": 2}


def _versioned(operation):
    return f"{operation}@{_NEWEST[operation]}" if operation in _NEWEST else operation


class Answer(NamedTuple):
    code: str | None  # of the error
    data: dict | None = None
    replayed: bool = False
    retryable: bool = False

    @classmethod
    def of(cls, envelope):
        if error := envelope.get("error"):
            return cls(
                error["code"], error | (envelope.get("data") or {}), retryable=error["retryable"]
            )
        return cls(None, envelope["data"], envelope.get("replayed", False))


@dataclass
class _Exchange:
    server: object
    call: object

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.call.credential.token}"}

    @property
    def arguments(self):
        if not children(self.call):
            return self.call.arguments
        requests = self.call.arguments["requests"]
        return {"requests": [r | {"operation": _versioned(r["operation"])} for r in requests]}

    def packet(self):
        credential, operation, _, request_id = self.call
        packet = {
            "request_id": request_id,
            "protocol_version": 1,
            "operation": operation,
            "contract_version": _NEWEST.get(operation, 1),
            "target_service": self.server.url,
            "subject": credential.actor.id,
            "arguments": self.arguments,
            "expected_generations": [],
            "return_fields": [],
        }
        expires_at = self.server.clock() + timedelta(seconds=180)
        packet |= {
            "payload_digest": digest(canonical(packet)),
            "expires_at": expires_at.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "source": "manual",
        }
        if not credential.key:
            return packet | {"proof": {"credential_id": credential.id, "token": credential.token}}
        value = sign(credential.key, "request", packet)
        signature = {"key_id": credential.id, "algorithm": "ed25519", "value": value}
        return packet | {"proof": {"signature": signature, "certificates": []}}

    async def _post(self, path, body, headers=None):
        async with self.server.http.post(path, json=body, headers=headers) as response:
            return await response.json(content_type=None)

    async def _get(self, path, headers=None):
        async with self.server.http.get(URL(path, encoded=True), headers=headers) as response:
            return await response.json(content_type=None)

    async def _tool(self, path, name, arguments, headers):
        params = {"name": name, "arguments": arguments, "_meta": {"msg/whole_envelope": True}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        answer = await self._post(path, body, transports.MCP_HEADERS | headers)
        # A token that has ended gets a bare envelope, with HTTP 401.
        return answer if "jsonrpc" not in answer else answer["result"]["structuredContent"]

    async def rest(self):
        body = {"request_id": self.call.request_id, "arguments": self.arguments}
        path = f"/-/p/{_versioned(self.call.operation)}"
        return Answer.of(await self._post(path, body, self.headers))

    async def rest_packet(self):
        return Answer.of(await self._post(f"/-/p/{self.call.operation}", self.packet()))

    async def graphql(self):
        if children(self.call):
            answer = await self._post("/-/graphql", typed_batches.request(self.call), self.headers)
            return Answer.of(typed_batches.envelope(self.call, answer))
        try:
            return Answer(None, *await transports.graphql_typed(self, *self.call[1:]))
        except RestanteError as error:
            return Answer.of({"error": error.to_dict(), "data": error.data})

    async def graphql_packet(self):
        reads = not is_write(self.call.operation)
        kind, path = ("query", "/_read/graphql") if reads else ("mutation", "/-/graphql")
        query = f"{kind}($packet: JSON!) {{ call(packet: $packet) }}"
        answer = await self._post(path, {"query": query, "variables": {"packet": self.packet()}})
        return Answer.of(answer["data"]["call"])

    async def mcp(self):
        given = dict(zip(("operation", "arguments", "request_id"), self.call[1:], strict=True))
        given["arguments"] = self.arguments
        return Answer.of(await self._tool("/-/mcp/agent", "call", given, self.headers))

    async def mcp_packet(self):
        arguments = {"packet": self.packet()}
        name = _versioned(self.call.operation)
        return Answer.of(await self._tool("/-/mcp/raw", name, arguments, {}))

    async def path(self):
        return Answer.of(await self._get(path_get.with_scalars(*self.call[1:3]), self.headers))

    async def path_packet(self):
        return Answer.of(await self._get(path_get.with_packet(self.packet())))


TRANSPORTS = tuple(
    name + form for name in ("rest", "graphql", "mcp", "path") for form in ("", "_packet")
)
_SECRET = ("identity.", "webhook.")


def another(transport):
    return TRANSPORTS[TRANSPORTS.index(transport) - 3]


def _is_typed(call):
    """Whether GraphQL's types have a place for all of it."""
    return not is_forged(call) and all(
        can_join(each.operation) and _is_typed(each) for each in children(call)
    )


def _by_path(call):
    """A URL holds no token and no secret, and without a packet only a read's scalars."""
    if call.credential.key:
        return "rest_packet" if call.operation.startswith(_SECRET) else "path_packet"
    lists = any(isinstance(value, list) for value in call.arguments.values())
    return "rest" if lists or is_write(call.operation) else "path"


def route(transport, call):
    """The transport, or its packet form for a call that the plain form cannot carry."""
    if transport.startswith("path"):
        return _by_path(call)
    needs_packet = (
        call.credential.key
        or (transport == "graphql" and not _is_typed(call))
        or (transport == "mcp" and call.operation.startswith(_SECRET))
    )
    return transport.removesuffix("_packet") + "_packet" if needs_packet else transport


async def ask(server, call, transport="rest"):
    return await getattr(_Exchange(server, call), route(transport, call))()
