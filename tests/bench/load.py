"""An HTTP load generator that costs little: requests are encoded before the clock starts."""

import asyncio
import re
import statistics
from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, cast

import orjson
from yarl import URL

_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)

# Yields each request of one connection, and is sent its answer's body.
Dialogue = Generator[bytes, bytes, None]


@dataclass(frozen=True)
class Timing:
    rate: float  # per second
    p50: float  # milliseconds
    p99: float

    @classmethod
    def of(cls, latencies: list[float], seconds: float) -> "Timing":
        ordered = sorted(latencies)
        p50, p99 = (1000 * ordered[int(len(ordered) * share)] for share in (0.5, 0.99))
        return cls(len(ordered) / seconds, p50, p99)

    @classmethod
    def median(cls, rounds: Sequence["Timing"]) -> "Timing":
        columns = zip(*[(t.rate, t.p50, t.p99) for t in rounds], strict=True)
        return cls(*map(statistics.median, columns))


def post(url: str, path: str, body: Any, headers: Mapping[str, str] | None = None) -> bytes:
    content = orjson.dumps(body)
    lines = [
        f"POST {path} HTTP/1.1",
        f"Host: {URL(url).authority}",
        "Content-Type: application/json",
        f"Content-Length: {len(content)}",
        *(f"{name}: {value}" for name, value in (headers or {}).items()),
    ]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + content


class _Connection(asyncio.Protocol):
    def __init__(self, requests: Dialogue, expect: bytes, latencies: list[float]) -> None:
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._requests, self._expect, self._latencies = requests, expect, latencies

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def send_next(self, body: bytes | None = None) -> None:
        try:
            request = next(self._requests) if body is None else self._requests.send(body)
        except StopIteration:
            self.done.set_result(None)
            self._transport.close()
        else:
            self._answer, self._size, self._sent = b"", 0, perf_counter()
            self._transport.write(request)

    def data_received(self, data: bytes) -> None:
        answer = self._answer = self._answer + data
        if not self._size and (end := answer.find(b"\r\n\r\n")) > 0:
            length = _LENGTH.search(answer, 0, end)
            self._size = end + 4 + (int(length[1]) if length else 0)
        if not self._size or len(answer) < self._size:
            return
        self._latencies.append(perf_counter() - self._sent)
        if answer.startswith(b"HTTP/1.1 200") and self._expect in answer:
            self.send_next(answer.partition(b"\r\n\r\n")[2])
        else:
            self.done.set_exception(RuntimeError(f"Unexpected answer: {answer[:600]!r}"))
            self._transport.close()

    def connection_lost(self, error: Exception | None) -> None:
        if not self.done.done():
            self.done.set_exception(RuntimeError("The server closed a connection."))


async def load(url: str, requests: Sequence[bytes], connections: int, expect: bytes) -> Timing:
    """Send each request once. Any answer but a 200 that contains `expect` stops the benchmark."""
    queue = iter(requests)

    def take_turns() -> Dialogue:
        for request in queue:  # noqa: UP028 (a list's iterator cannot be sent an answer)
            yield request

    return await converse(url, [take_turns() for _ in range(connections)], expect)


async def converse(url: str, dialogues: Sequence[Dialogue], expect: bytes = b"") -> Timing:
    """The same with a connection for each dialogue, whose requests may depend on answers."""
    loop, target = asyncio.get_running_loop(), URL(url)
    latencies: list[float] = []
    opened = []
    for dialogue in dialogues:
        _, connection = await loop.create_connection(
            partial(_Connection, dialogue, expect, latencies), str(target.host), target.port or 80
        )
        opened.append(connection)
    started = perf_counter()
    for connection in opened:
        connection.send_next()
    await asyncio.gather(*(connection.done for connection in opened))
    return Timing.of(latencies, perf_counter() - started)


async def repeat(action: Callable[[], Awaitable[object]], count: int) -> Timing:
    """Time calls one after another, after one that warms up."""
    await action()
    latencies = []
    for _ in range(count):
        started = perf_counter()
        await action()
        latencies.append(perf_counter() - started)
    return Timing.of(latencies, sum(latencies))
