"""Accepts connections, bounds their number and patience, and lets them finish at a shutdown."""

import asyncio
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import cast

from aiohttp import web

from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import (
    CONNECTIONS,
    HEADER_BYTES,
    IDLE_SECONDS,
    PATH_BYTES,
    STALL_SECONDS,
)
from restante.schema.core.result import Result

# Well past the URL limit, so that it is the guard that refuses, with a code.
_LINE_BYTES = 8 * PATH_BYTES.default
_ARRIVAL_SECONDS = 5  # at a shutdown, for the rest of a body
_FILES = 65_536
_FILES_FOR_CONNECTIONS = 0.75  # the rest are for storage, and for downloads


def raise_file_limit() -> None:
    """The usual soft limit, 1,024, is fewer than the agents that may wait."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES if hard == resource.RLIM_INFINITY else min(hard, _FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):  # macOS allows less than its hard limit says
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class _Connection(web.RequestHandler):
    """aiohttp's, with a place among the others. The oldest request comes first in `peers`."""

    def __init__(self, server: web.Server, peers: dict["_Connection", None]) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            access_log=None,  # type: ignore[arg-type]  # documented, but not in the signature
            keepalive_timeout=IDLE_SECONDS.default,
            max_line_size=_LINE_BYTES,
            max_field_size=_LINE_BYTES,
        )
        self._peers = peers
        self._head_bytes = 0
        peers[self] = None

    @property
    def is_idle(self) -> bool:
        """Without a request, or with only part of its headers."""
        awaits_next = self._waiter is not None and not self._waiter.done()
        return self.transport is not None and (awaits_next or not self._request_count)

    @property
    def is_receiving(self) -> bool:
        request = self._current_request
        return request is not None and request.body_exists and not request.content.is_eof()

    def data_received(self, data: bytes) -> None:
        count = self._request_count
        super().data_received(data)
        if self._request_count != count:
            self._head_bytes = 0
            if self in self._peers:
                self._peers[self] = self._peers.pop(self)
        elif self.transport and self.is_idle:  # aiohttp bounds only each header
            self._head_bytes += len(data)
            if self._head_bytes > HEADER_BYTES.default:
                message = f"A request's headers may be {HEADER_BYTES.default} bytes in all."
                _refuse(self.transport, errors.REQUEST_TOO_LARGE(message))

    async def finish_response(
        self, request: web.BaseRequest, resp: web.StreamResponse, start_time: float | None
    ) -> tuple[web.StreamResponse, bool]:
        # aiohttp skips the rest of a refused body by reading it, which would inflate all of a bomb.
        if not request.content.is_eof() and "Content-Encoding" in request.headers:
            resp.force_close()
            self.close()  # what still comes is dropped as it is
        return await super().finish_response(request, resp, start_time)

    def connection_lost(self, exc: BaseException | None) -> None:
        self._peers.pop(self, None)
        super().connection_lost(exc)

    def evict(self) -> None:
        del self._peers[self]
        self.force_close()


class _Refusal(asyncio.Protocol):
    """Answers whatever comes first with `server_busy`."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        asyncio.get_running_loop().call_later(1, transport.close)

    def data_received(self, data: bytes) -> None:
        message = f"The server has no room for another connection ({CONNECTIONS.name}). Retry."
        _refuse(self._transport, errors.SERVER_BUSY(message, retry_after=1))


def _refuse(transport: asyncio.Transport, error: RestanteError) -> None:
    status, body = HTTPStatus(error.http_status), dump_json(Result.failure(error).envelope)
    head = (
        f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
        f"Connection: close\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    transport.write(head.encode() + body)
    transport.close()


@asynccontextmanager
async def accepting(
    runner: web.AppRunner, listener: socket.socket, backlog: int
) -> AsyncIterator[None]:
    """Leaving waits for bodies under way, since aiohttp's own shutdown stops reading at once."""
    server, peers = cast(web.Server, runner.server), dict[_Connection, None]()
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    room = min(CONNECTIONS.default, int((files if files > 0 else _FILES) * _FILES_FOR_CONNECTIONS))
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # the kernel then drops a client that stops reading
        stall = STALL_SECONDS.default * 1000
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, stall)

    def admit() -> asyncio.Protocol:
        if len(peers) >= room:
            idle = next((peer for peer in peers if peer.is_idle), None)
            if idle is None:
                return _Refusal()
            idle.evict()
        return _Connection(server, peers)

    site = await asyncio.get_running_loop().create_server(admit, sock=listener, backlog=backlog)
    try:
        yield
    finally:
        site.close()
        with suppress(TimeoutError):
            async with asyncio.timeout(_ARRIVAL_SECONDS):
                for peer in [peer for peer in peers if peer.is_receiving]:
                    while peer.is_receiving and peer.transport:
                        await asyncio.sleep(0.01)
