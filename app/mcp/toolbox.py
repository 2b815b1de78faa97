"""What every set of tools shares: its catalogue, and the way a call reaches an operation."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

from restante.app.mcp.cancellation import asks_to_wait, unless_cancelled
from restante.app.mcp.coerce import coerce
from restante.schema.codec import digest, dump_json
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.packet import ShortRequest
from restante.schema.core.registry import REGISTRY, AnyOperation, Registry
from restante.schema.core.result import Result
from restante.schema.core.validation import validate
from restante.schema.generate.mcp_tools import Tool

ToolResult = dict[str, Any]

_TEXT_BYTES = 8192
REQUEST_ID = "msg/request_id"
EXPECTED_GENERATIONS = "msg/expected_generations"
WHOLE_ENVELOPE = "msg/whole_envelope"
# Hosts give up on a call after 60 s.
CALL_SECONDS = 55.0


class Run(Protocol):
    """Runs an operation with the caller's credential, which the tools never see."""

    async def __call__(
        self,
        operation: AnyOperation,
        arguments: dict[str, Any],
        *,
        request_id: str | None,
        expected_generations: Sequence[tuple[str, int]],
    ) -> Result: ...


@dataclass(slots=True)
class Caller:
    run: Run
    run_packet: Callable[[Any], Awaitable[Result]] | None = None
    # Tells this host's JSON-RPC ids from those of all others. Without it, nothing is cancelled.
    host: Hashable = None


class UnknownTool(Exception):
    """Its message is for the model."""


class ToolCall:
    __slots__ = ("_arguments", "_rpc_id", "caller", "meta", "name")

    def __init__(
        self, name: str, arguments: Any, meta: dict[str, Any], caller: Caller, rpc_id: str | int = 0
    ) -> None:
        self.name = name
        self.meta = meta
        self.caller = caller
        self._arguments = arguments
        self._rpc_id = rpc_id

    def arguments(self) -> dict[str, Any]:
        return as_object(self._arguments)

    def request_id(self, given: Any = None) -> Any:
        """The host's id comes first: it is the one that stays the same when the host retries."""
        chosen = self.meta.get(REQUEST_ID)
        return given if chosen is None else chosen

    async def run(
        self, operation: AnyOperation, arguments: dict[str, Any], request_id: Any = None
    ) -> Result:
        if request_id is None and operation.writes:
            request_id = secrets.token_hex(16)
        around = {"request_id": request_id}
        if (generations := self.meta.get(EXPECTED_GENERATIONS)) is not None:
            around["expected_generations"] = generations
        request = validate(ShortRequest, around, errors.INVALID_REQUEST_ENVELOPE)
        running = self.caller.run(
            operation,
            arguments,
            request_id=request.request_id,
            expected_generations=request.expected_generations,
        )
        return await self.in_time(running, operation, arguments, request.request_id)

    async def in_time(
        self,
        running: Awaitable[Result],
        operation: AnyOperation,
        arguments: Any,
        request_id: str | None,
    ) -> Result:
        """Raises `Cancelled` if the host gives up on a wait."""
        if self.caller.host is not None and asks_to_wait(arguments):
            running = unless_cancelled(self.caller.host, self._rpc_id, running)
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await running
        except TimeoutError:
            error = errors.DEPENDENCY_UNAVAILABLE(
                "No answer came in time, so the outcome is unknown. Retry with the same request_id."
            )
            return Result.failure(error, request_id, operation.name)


def as_object(arguments: Any) -> dict[str, Any]:
    value = {} if arguments is None else coerce(arguments, {"type": "object"})
    if not isinstance(value, dict):
        raise errors.INVALID_ARGUMENT("'arguments' must be a JSON object.", field="arguments")
    return value


def tool_result(envelope: dict[str, Any], text: str) -> ToolResult:
    return {
        "content": [{"type": "text", "text": text}],
        "structuredContent": envelope,
        "isError": "error" in envelope,
    }


def whole_result(result: Result) -> ToolResult:
    text = result.to_json()
    if len(text) > _TEXT_BYTES:
        text = b"The result has %d bytes. Read it from structuredContent." % len(text)
    return tool_result(result.envelope, text.decode())


class Toolbox(ABC):
    """One view of the Registry as tools."""

    instructions: str
    # Large, since some hosts read only the first page.
    page_size = 500  # some hosts never ask for a second page

    def __init__(self, registry: Registry = REGISTRY) -> None:
        self.registry = registry

    @abstractmethod
    def definitions(self) -> list[Tool]: ...

    @abstractmethod
    async def call(self, call: ToolCall) -> ToolResult: ...

    @cached_property
    def _pages(self) -> dict[str | None, dict[str, Any]]:
        """By cursor. Each holds the digest of this catalogue, so no other view takes it."""
        tools = self.definitions()
        view = digest(dump_json([type(self).__name__, tools]))[-16:]
        pages: dict[str | None, dict[str, Any]] = {}
        cursor = None
        for end in range(self.page_size, len(tools), self.page_size):
            following = f"{view}.{end}"
            pages[cursor] = {"tools": tools[end - self.page_size : end], "nextCursor": following}
            cursor = following
        pages[cursor] = {"tools": tools[len(pages) * self.page_size :]}
        return pages

    def page(self, cursor: Any) -> dict[str, Any]:
        if not isinstance(cursor, str | None) or (cursor or None) not in self._pages:
            raise errors.INVALID_CURSOR(field="cursor")
        return self._pages[cursor or None]

    def operation(self, name: str) -> AnyOperation:
        """`name` or `name@2`, listed or not, unless it is local."""
        operation = self.registry.find_versioned(name)
        if operation.local_only:
            message = f"There is no operation {quoted(name)} on the network."
            raise errors.UNKNOWN_OPERATION(message, field="operation")
        return operation
