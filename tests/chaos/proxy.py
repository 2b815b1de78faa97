"""A loopback TCP proxy that can cut its connections, hold their bytes, or lose an answer."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    port: int

    def __init__(self, connect: Callable[[], Awaitable[Streams]]) -> None:
        self._connect = connect
        self._links: set[tuple[asyncio.StreamWriter, asyncio.StreamWriter]] = set()
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._holding = asyncio.Event()
        self._answer_to_lose: tuple[bytes, asyncio.Event] | None = None

    def cut(self) -> int:
        """Drop every connection, and tell how many there were."""
        for link in self._links:
            for end in link:
                end.transport.abort()
        return len(self._links)

    @contextmanager
    def stalled(self) -> Iterator[asyncio.Event]:
        """Nothing passes meanwhile. The event is set once bytes are being held."""
        self._holding.clear()
        self._flowing.clear()
        try:
            yield self._holding
        finally:
            self._flowing.set()

    async def lose_answer(self, marker: bytes) -> None:
        """Cut the connection on which `marker` next comes back, before it gets through."""
        lost = asyncio.Event()
        self._answer_to_lose = (marker, lost)
        try:
            await lost.wait()
        finally:
            self._answer_to_lose = None

    async def _pump(
        self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, answers: bool
    ) -> None:
        with suppress(OSError):
            while (data := await source.read(1 << 18)) and not sink.is_closing():
                if answers and self._answer_to_lose and self._answer_to_lose[0] in data:
                    self._answer_to_lose[1].set()
                    self._answer_to_lose = None
                    break
                if not self._flowing.is_set():
                    self._holding.set()
                    await self._flowing.wait()
                    if sink.is_closing():
                        break
                sink.write(data)
                await sink.drain()
        sink.close()

    async def serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        try:
            answers, service = await self._connect()
        except OSError:
            client.close()
            return
        self._links.add((client, service))
        try:
            await asyncio.gather(
                self._pump(requests, service, False), self._pump(answers, client, True)
            )
        finally:
            self._links.remove((client, service))


@asynccontextmanager
async def open_proxy(connect: Callable[[], Awaitable[Streams]]) -> AsyncIterator[Proxy]:
    proxy = Proxy(connect)
    listener = await asyncio.start_server(proxy.serve, "127.0.0.1", 0)
    proxy.port = listener.sockets[0].getsockname()[1]
    try:
        yield proxy
    finally:
        listener.close()
        while proxy.cut():
            await asyncio.sleep(0.01)
