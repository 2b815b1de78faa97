"""MCP on standard input and output: one JSON message a line.

The SDK's own reader is not used: it takes lines of any length, answers none that is not JSON, and
abandons running calls when the input ends.
"""

import asyncio
import math
import select
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from mcp_types import (
    INVALID_REQUEST,
    JSONRPCError,
    JSONRPCNotification,
    JSONRPCRequest,
    JSONRPCResponse,
    jsonrpc_message_adapter,
)
from pydantic import ValidationError

from restante.app.cli.worktree import WorkTrees
from restante.app.client import AsyncClient
from restante.app.mcp.agent import AgentTools
from restante.app.mcp.cancellation import asks_to_wait
from restante.app.mcp.framing import Reply, answer_each, refusal, unreadable
from restante.app.mcp.operations import AllTools
from restante.app.mcp.server import Exchange, tool_server
from restante.app.mcp.toolbox import Caller, Toolbox
from restante.schema.codec import dump_json, parse_json
from restante.schema.core import errors
from restante.schema.core.errors import REQUEST_TOO_LARGE, RestanteError
from restante.schema.core.limits import REQUEST_BYTES
from restante.schema.core.registry import AnyOperation
from restante.schema.core.result import Result


class _Host:
    """Watches both ends of the connection to whoever started this process."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self.lines: asyncio.Queue[bytes] = asyncio.Queue()
        # Done once either end is closed.
        self.leaving: asyncio.Future[Any] = self._loop.create_future()
        self.listens = True
        ends = (self._read_lines, sys.stdin.fileno()), (self._watch_output, sys.stdout.fileno())
        for watch, descriptor in ends:
            threading.Thread(target=watch, args=(descriptor,), daemon=True).start()

    def leave(self) -> None:
        if not self.leaving.done():
            self.leaving.set_result(None)

    def _tell(self, callback: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # the loop has ended
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _read_lines(self, descriptor: int) -> None:
        """Ends with an empty line. Of a line over the limit it passes on only enough to tell."""
        # Not sys.stdin, whose lock this thread would still hold when the interpreter exits.
        with suppress(OSError), open(descriptor, "rb", closefd=False) as stream:
            while line := stream.readline(REQUEST_BYTES.default + 1):
                rest = line
                while rest and not rest.endswith(b"\n"):
                    rest = stream.readline(REQUEST_BYTES.default)
                self._tell(self.lines.put_nowait, line)
        self._tell(self.lines.put_nowait, b"")

    def _watch_output(self, descriptor: int) -> None:
        poll = select.poll()
        poll.register(descriptor, 0)  # errors and hang-ups are reported unasked
        if poll.poll()[0][1] & (select.POLLERR | select.POLLHUP):
            self.listens = False
            self._tell(self.leave)


class _Session:
    """The SDK's server on a pair of streams, with each reply matched to its request."""

    def __init__(self, tools: Toolbox, caller: Caller) -> None:
        self._server, self._caller = tool_server(tools), caller
        self._to_sdk, self._incoming = anyio.create_memory_object_stream[SessionMessage](math.inf)
        self._unanswered: dict[str | int | None, deque[asyncio.Future[Reply]]] = {}
        # With this, the SDK takes a call that no `initialize` came before.
        initialized = JSONRPCNotification(jsonrpc="2.0", method="notifications/initialized")
        self._to_sdk.send_nowait(SessionMessage(initialized))

    async def run(self) -> None:
        outgoing, from_sdk = anyio.create_memory_object_stream[SessionMessage]()
        options = self._server.create_initialization_options()
        async with from_sdk, asyncio.TaskGroup() as group:
            group.create_task(self._server.run(self._incoming, outgoing, options))
            async for sent in from_sdk:
                if isinstance(sent.message, JSONRPCResponse | JSONRPCError):
                    body = dump_json(sent.message.model_dump(by_alias=True, exclude_unset=True))
                    await self._settle(sent.message.id, Reply(body))

    def close(self) -> None:
        self._to_sdk.close()

    async def _settle(self, rpc_id: str | int | None, reply: Reply) -> None:
        waiting = self._unanswered[rpc_id].popleft()
        if not self._unanswered[rpc_id]:
            del self._unanswered[rpc_id]
        if not waiting.cancelled():
            waiting.set_result(reply)

    async def answer(self, raw: Any) -> Reply:
        exchange = Exchange.take_from(raw, self._caller)
        try:
            message = jsonrpc_message_adapter.validate_python(raw)
            if isinstance(message, JSONRPCNotification) and "id" in raw:
                message = JSONRPCRequest.model_validate(raw)
        except ValidationError:
            rpc_id = raw.get("id") if isinstance(raw, dict) else None
            remedy = "Send a JSON-RPC 2.0 object with a method, and a string or integer as its id."
            return refusal(INVALID_REQUEST, remedy, rpc_id if type(rpc_id) in (str, int) else None)
        if not isinstance(message, JSONRPCRequest):
            self._to_sdk.send_nowait(SessionMessage(message))
            return Reply()
        reply: asyncio.Future[Reply] = asyncio.Future()
        self._unanswered.setdefault(message.id, deque()).append(reply)
        metadata = ServerMessageMetadata(
            request_context={"exchange": exchange},
            on_request_unanswered=partial(self._settle, message.id, Reply()),
        )
        self._to_sdk.send_nowait(SessionMessage(message, metadata))
        return await reply


def _write(reply: Reply) -> None:
    if reply.body:
        sys.stdout.buffer.write(reply.body + b"\n")
        sys.stdout.buffer.flush()


def _parse(line: bytes) -> Any:
    if len(line) > REQUEST_BYTES.default:
        raise REQUEST_TOO_LARGE(f"A message may have {REQUEST_BYTES.default} bytes. Send less.")
    return parse_json(line)


async def _answer_lines(host: _Host, session: _Session) -> None:
    """Answers until the input ends. Requests run side by side, so a wait holds up nothing."""

    async def reply(line: bytes) -> None:
        try:
            document = _parse(line)
        except RestanteError as error:
            _write(unreadable(error))
        else:
            _write(await answer_each(document, session.answer))

    try:
        async with asyncio.TaskGroup() as running:
            running.create_task(session.run())
            async with asyncio.TaskGroup() as replies:
                while line := await host.lines.get():
                    if not line.isspace():
                        replies.create_task(reply(line))
                host.leave()
            session.close()
    except* OSError as failed_writes:
        first: BaseException = failed_writes
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from None


async def _wait_with_host(
    host: _Host, client: AsyncClient, name: str, arguments: dict[str, Any], **options: Any
) -> Result:
    """A wait that lasts only while the host stays, so that nothing is claimed for nobody."""
    waiting = asyncio.create_task(client.request(name, arguments, **options))
    try:
        await asyncio.wait([waiting, host.leaving], return_when=asyncio.FIRST_COMPLETED)
        if waiting.done():
            return waiting.result()
    finally:
        waiting.cancel()
    if not host.listens:
        return Result.failure(errors.SERVER_BUSY("Standard output closed during the wait."))
    # A script that closed its end still reads. It gets what is there, as when the time runs out.
    last = await client.request(name, arguments | {"wait": 0}, **options)
    if last.error and last.error.code == errors.IDEMPOTENCY_CONFLICT.name:
        # The wait had just taken something under this request id.
        status = await client.request("request.status", {"request_id": options["request_id"]})
        stored = None if status.error else status.unwrap().get("result")
        if stored and stored["operation"] == last.envelope.get("operation"):
            return Result(stored)
    return last


def _spell_path(text: str) -> str | None:
    return WorkTrees().pattern(text)  # a new one each time, since work trees come and go


async def serve(client: AsyncClient, *, everything: bool) -> None:
    host = _Host()

    async def run(operation: AnyOperation, arguments: dict[str, Any], **options: Any) -> Result:
        name = operation.versioned_name
        if asks_to_wait(arguments):
            return await _wait_with_host(host, client, name, arguments, **options)
        with anyio.CancelScope(shield=True):  # the host can cancel only a wait
            result = await client.request(name, arguments, **options)
        return result  # noqa: RET504 (mypy takes a scope to swallow exceptions)

    async with client:
        tools = AllTools() if everything else AgentTools(spell_path=_spell_path)
        await _answer_lines(host, _Session(tools, Caller(run)))
