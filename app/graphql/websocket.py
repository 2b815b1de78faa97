"""One WebSocket that speaks graphql-transport-ws."""

import asyncio
from contextlib import ExitStack, suppress
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from restante.app.graphql.engine import Engine, Prepared
from restante.app.graphql.failures import entries, over
from restante.app.graphql.preparing import prepare
from restante.app.server.rations import RATIONS
from restante.schema.codec import dump_json
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import REQUEST_BYTES
from restante.schema.generate.graphql.fields import Context
from restante.schema.operations.engine.graphql_limits import SOCKET_INIT_SECONDS, SOCKET_OPERATIONS

PROTOCOL = "graphql-transport-ws"
HEARTBEAT_SECONDS = 30
CLOSE_SECONDS = 2


class _Violation(Exception):
    """The client broke the protocol, which gives each breach its close code."""

    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        self.reason = reason


def _token(payload: dict[str, Any]) -> str | None:
    """Clients put `Authorization` either in the payload or in its `headers`."""
    headers = payload.get("headers")
    for name, value in (*payload.items(), *(headers.items() if isinstance(headers, dict) else ())):
        if name.lower() == "authorization":
            scheme, _, token = str(value).strip().partition(" ")
            if scheme.lower() != "bearer" or not token:
                raise _Violation(4403, "Authorization must be: Bearer <token>")
            return token.strip()
    return None


class Connection:
    def __init__(self, engine: Engine, context: Context, request: web.Request) -> None:
        self.socket = web.WebSocketResponse(
            protocols=[PROTOCOL],
            heartbeat=HEARTBEAT_SECONDS,
            timeout=CLOSE_SECONDS,
            max_msg_size=REQUEST_BYTES.default,
            compress=False,
        )
        self._engine = engine
        self._context = context
        self._request = request
        self._ration = request.app[RATIONS].of(context.token, request)
        self._held = ExitStack()
        self._acknowledged = False
        self._writing = asyncio.Lock()
        self._running: dict[str, asyncio.Task[None]] = {}

    async def serve(self) -> None:
        await self.socket.prepare(self._request)
        try:
            if self.socket.ws_protocol != PROTOCOL:
                raise _Violation(4406, f"Use the subprotocol {PROTOCOL}")
            await self._listen()
        except _Violation as violation:
            await self.socket.close(code=violation.code, message=violation.reason.encode())
        finally:
            self._held.close()
            for task in self._running.values():
                task.cancel()
            await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _listen(self) -> None:
        try:
            async with asyncio.timeout(SOCKET_INIT_SECONDS.default) as deadline:
                async for frame in self.socket:
                    if frame.type is WSMsgType.ERROR:
                        return
                    if frame.type is not WSMsgType.TEXT:
                        raise _Violation(4400, "Send JSON in text frames")
                    await self._receive(frame.data)
                    if self._acknowledged:
                        deadline.reschedule(None)
        except TimeoutError:
            raise _Violation(4408, "Connection initialisation timeout") from None

    async def _receive(self, text: str) -> None:
        try:
            message = await self._ration.parse_json(text.encode())
        except RestanteError as error:
            raise _Violation(
                WSCloseCode.TRY_AGAIN_LATER if error.retryable else 4400, error.code
            ) from None
        match message:
            case {"type": "connection_init"}:
                await self._initialise(message.get("payload") or {})
            case {"type": "subscribe", "id": str(id), "payload": dict(payload)} if id:
                await self._start(id, payload, len(text))
            case {"type": "complete", "id": str(id)}:
                if task := self._running.pop(id, None):
                    task.cancel()
                    await asyncio.wait([task])
            case {"type": "ping"}:
                await self._send(type="pong")
            case {"type": "pong"}:
                pass
            case _:
                raise _Violation(4400, "Invalid message")

    async def _initialise(self, payload: Any) -> None:
        if self._acknowledged:
            raise _Violation(4429, "Too many initialisation requests")
        if not isinstance(payload, dict):
            raise _Violation(4400, "The payload of connection_init must be an object")
        self._context.token = _token(payload) or self._context.token
        rations = self._request.app[RATIONS]
        self._ration = rations.of(self._context.token, self._request)
        try:
            self._held.enter_context(rations.websockets.holding(await self._ration.caller()))
        except RestanteError as error:
            raise _Violation(WSCloseCode.TRY_AGAIN_LATER, error.message) from None
        self._acknowledged = True
        await self._send(type="connection_ack")

    async def _start(self, id: str, payload: dict[str, Any], size: int) -> None:
        if not self._acknowledged:
            raise _Violation(4401, "Unauthorized")
        if id in self._running:
            raise _Violation(4409, "Subscriber already exists")
        if len(self._running) >= SOCKET_OPERATIONS.default:
            error = over(SOCKET_OPERATIONS, "The number of operations", "Complete one first.")
            await self._send(type="error", id=id, payload=entries(error))
            return
        engine = self._engine
        try:  # before the next frame is read, so that operations start in order
            prepared = await prepare(engine, payload, engine.schemas.all, self._ration, size)
        except Exception as failure:
            await self._send(type="error", id=id, payload=entries(failure))
            return
        self._running[id] = asyncio.create_task(self._operate(id, prepared))
        # Let it start, so that a mutation is on its way before a close can cancel it.
        await asyncio.sleep(0)

    async def _operate(self, id: str, prepared: Prepared) -> None:
        try:
            if prepared.streams:
                async for answer in prepared.stream(self._context):
                    await self._send(type="next", id=id, payload=answer)
            else:
                await self._send(type="next", id=id, payload=await prepared.run(self._context))
            await self._send(type="complete", id=id)
        except Exception as error:
            await self._send(type="error", id=id, payload=entries(error))
        self._running.pop(id, None)

    async def _send(self, **message: Any) -> None:
        """Waits while the client is behind, which is what holds a subscription back."""
        frame = dump_json(message)
        await self._writing.acquire()
        # aiohttp's senders share one future for draining, so none of them may be cancelled.
        await asyncio.shield(self._write(frame))

    async def _write(self, frame: bytes) -> None:
        try:
            with suppress(ConnectionError):  # the listener sees the close and cancels everything
                await self.socket.send_frame(frame, WSMsgType.TEXT)
        finally:
            self._writing.release()
