"""A toolbox as a server of the MCP SDK, which speaks every revision of the protocol."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.server.caching import CacheHint
from mcp_types import INVALID_PARAMS, CallToolRequestParams, PaginatedRequestParams

from restante import __version__
from restante.app.mcp.cancellation import Cancelled
from restante.app.mcp.toolbox import Caller, Toolbox, ToolCall, ToolResult, UnknownTool
from restante.schema.codec import dump_json
from restante.schema.core.errors import RestanteError

Context = ServerRequestContext[Any, Any]

_SAME_FOR_ALL = CacheHint(ttl_ms=60_000, scope="public")
_REQUEST_CANCELLED = -32800


@dataclass(slots=True)
class Exchange:
    """What a transport and the tools tell each other about one message, beside the SDK."""

    caller: Caller
    arguments: Any = None
    cancelled: bool = False

    @classmethod
    def take_from(cls, message: Any, caller: Caller) -> "Exchange":
        """Moves a tool's arguments out of the message.

        The tools check them, and tell a model what to correct. The SDK would refuse arguments
        that are a JSON string, or that hold half an emoji, without saying why.
        """
        match message:
            case {"method": "tools/call", "params": dict(params)}:
                return cls(caller, params.pop("arguments", None))
        return cls(caller)


@contextmanager
def _refusals_as_rpc_errors() -> Iterator[None]:
    try:
        yield
    except UnknownTool as error:
        raise MCPError(INVALID_PARAMS, str(error)) from None
    except RestanteError as error:
        raise MCPError(INVALID_PARAMS, error.code, _plain(error.to_dict())) from None


def _plain(value: Any) -> Any:
    """As the other transports spell it. Given a record, the SDK would drop its null fields."""
    return json.loads(dump_json(value))


def tool_server(tools: Toolbox) -> Server[Any]:
    """Its transport puts an `Exchange` into each request, as `request["exchange"]`."""

    async def list_tools(_: Context, params: PaginatedRequestParams) -> dict[str, Any]:
        with _refusals_as_rpc_errors():
            return {"resultType": "complete", **tools.page(params.cursor)}

    async def call_tool(context: Context, params: CallToolRequestParams) -> ToolResult:
        assert context.request is not None and context.request_id is not None
        exchange: Exchange = context.request["exchange"]
        meta = dict(params.meta or {})
        call = ToolCall(params.name, exchange.arguments, meta, exchange.caller, context.request_id)
        try:
            with _refusals_as_rpc_errors():
                return {"resultType": "complete", **_plain(await tools.call(call))}
        except Cancelled:
            exchange.cancelled = True
            raise MCPError(_REQUEST_CANCELLED, "Request cancelled") from None

    server: Server[Any] = Server(
        "restante",
        version=__version__,
        instructions=tools.instructions,
        cache_hints={"tools/list": _SAME_FOR_ALL, "server/discover": _SAME_FOR_ALL},
        # No tool mirrors an argument in a header. To learn that, each call would list the tools.
        get_tool_input_schema=lambda name: None,
    )
    server.middleware.clear()  # OpenTelemetry spans, which nothing here exports
    server.add_request_handler("tools/list", PaginatedRequestParams, list_tools)
    server.add_request_handler("tools/call", CallToolRequestParams, call_tool)
    return server
