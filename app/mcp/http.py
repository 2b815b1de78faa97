"""The SDK's Streamable HTTP on aiohttp, without stored sessions: every reply is one JSON body."""

import asyncio
import contextvars
import secrets
from collections.abc import MutableMapping
from functools import partial
from typing import Any

from aiohttp import web
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types import HEADER_MISMATCH, PROTOCOL_VERSION_META_KEY

from restante.app.http.common import EXECUTOR, bearer, read_json, service_url
from restante.app.http.mcp import ACCEPTED
from restante.app.mcp.agent import AgentTools
from restante.app.mcp.cancellation import cancel
from restante.app.mcp.framing import Reply, answer_each, refusal, unreadable
from restante.app.mcp.operations import PacketTools, PublicTools
from restante.app.mcp.server import Exchange, tool_server
from restante.app.mcp.toolbox import Caller, Toolbox
from restante.schema.codec import dump_json
from restante.schema.core.errors import RestanteError
from restante.schema.core.result import Result

VIEWS: dict[str, Toolbox] = {
    "/-/mcp": PublicTools(),
    "/-/mcp/raw": PacketTools(),
    "/-/mcp/agent": AgentTools(),
}

_SESSION = "Mcp-Session-Id"
_REVISION = "MCP-Protocol-Version"
# The SDK gets these whatever the host sent, since hosts often get them wrong.
_MEDIA_TYPES = [(b"accept", b"*/*"), (b"content-type", b"application/json")]


class Endpoint:
    """One toolbox at one URL. It runs from its creation until `close`."""

    def __init__(self, tools: Toolbox) -> None:
        self._tools = tools
        self._sdk = StreamableHTTPSessionManager(
            tool_server(tools), stateless=True, json_response=True
        )
        self._started = asyncio.Event()
        self._running = asyncio.create_task(self._run(), context=contextvars.Context())

    async def _run(self) -> None:
        async with self._sdk.run():
            self._started.set()
            await asyncio.Future()

    async def close(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])

    async def handle(self, request: web.Request) -> web.Response:
        caller = _caller(request, self._tools)
        try:
            document = await read_json(request)
        except RestanteError as error:
            return as_response(unreadable(error))
        response = as_response(await self.answer(request, caller, document))
        if isinstance(document, dict) and document.get("method") == "initialize":
            response.headers[_SESSION] = secrets.token_hex(16)
        return response

    async def answer(self, request: web.Request, caller: Caller, document: Any) -> Reply:
        await self._started.wait()
        return await answer_each(document, partial(self._answer_one, request, caller))

    async def _answer_one(self, request: web.Request, caller: Caller, message: Any) -> Reply:
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": rpc_id}}:
                cancel(caller.host, rpc_id)  # without sessions, the SDK cannot find the call
            case {"id": rpc_id, "method": method, "params": {"_meta": dict(meta)}}:
                # The SDK goes by the header, so leaving it out would skip the newer checks.
                named = request.headers.get(_REVISION)
                if meta.get(PROTOCOL_VERSION_META_KEY, named) != named and method != "initialize":
                    remedy = f"Send the header {_REVISION}, with the revision that _meta names."
                    return refusal(HEADER_MISMATCH, remedy, rpc_id)
        exchange = Exchange.take_from(message, caller)
        reply = await self._post(request, dump_json(message), exchange)
        return Reply() if exchange.cancelled else reply

    async def _post(self, request: web.Request, body: bytes, exchange: Exchange) -> Reply:
        """One call of the SDK's ASGI application."""
        headers = [(name.lower(), value) for name, value in request.raw_headers]
        scope = {
            "type": "http",
            "method": "POST",
            "headers": [pair for pair in headers if pair[0].startswith(b"mcp-")] + _MEDIA_TYPES,
            "exchange": exchange,
        }
        incoming = [{"type": "http.request", "body": body}]
        outgoing: list[MutableMapping[str, Any]] = []

        async def receive() -> MutableMapping[str, Any]:
            # No disconnect is reported: a wait sees one itself, and other calls run to their end.
            return incoming.pop() if incoming else await asyncio.Future()

        async def send(event: MutableMapping[str, Any]) -> None:
            outgoing.append(event)

        await self._sdk.handle_request(scope, receive, send)
        start, *parts = outgoing
        return Reply(b"".join(part["body"] for part in parts), start["status"])


def as_response(reply: Reply) -> web.Response:
    if not reply.body:
        return web.Response(status=reply.status)
    return web.Response(body=reply.body, status=reply.status, content_type="application/json")


async def _run_with_token(request: web.Request, *call: Any, **around: Any) -> Result:
    result = await request.app[EXECUTOR].call(*call, token=bearer(request), **around)
    if result.error is None:
        request[ACCEPTED] = True
    return result


def _caller(request: web.Request, tools: Toolbox) -> Caller:
    executor = request.app[EXECUTOR]
    # The workers of a pool share a token and count their ids alike, so a token is not enough.
    session = request.headers.get(_SESSION)
    host = (session, request.headers.get("Authorization")) if session else None
    if isinstance(tools, AgentTools):
        return Caller(partial(_run_with_token, request), host=host)
    run_packet = partial(executor.call_packet, service=service_url(request))
    return Caller(partial(executor.call, token=None), run_packet, host)
