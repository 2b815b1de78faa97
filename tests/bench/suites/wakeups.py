"""How soon a waiting reader wakes, what idle ones cost, and `msg inbox` as a process."""

import asyncio
import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from time import perf_counter
from typing import Any

import orjson
from yarl import URL

from tests.bench.lab import Agent, Case, Lab, Server
from tests.bench.load import Timing, load
from tests.bench.suites.mail import OK, letter

WAIT = 50
# Long enough for a reader's request to have found nothing, so that it is asleep.
SETTLE_SECONDS = 0.01


class Wire:
    """One connection that takes encoded requests, and notes when each answer arrived."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self.writer = reader, writer

    @classmethod
    async def open(cls, url: str) -> "Wire":
        return cls(*await asyncio.open_connection(URL(url).host, URL(url).port))

    async def call(self, request: bytes) -> tuple[float, Any]:
        self.writer.write(request)
        head = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.partition(b"content-length:")[2].split()[0])
        body = await self._reader.readexactly(size)
        if OK not in body:
            raise RuntimeError(f"Unexpected answer: {body[:600]!r}")
        return perf_counter(), orjson.loads(body)["data"]


async def wake_times(sender: Agent, reader: Agent, count: int) -> tuple[Timing, Timing]:
    """From the send's answer, and from its start. A wake before the answer counts as none."""
    sending, reading = await Wire.open(sender.server.url), await Wire.open(reader.server.url)
    cursor, after_answer, after_start = None, [], []
    for _ in range(count + 10):
        request = reader.rest("inbox.read", {"cursor": cursor, "wait": WAIT})
        waiting = asyncio.create_task(reading.call(request))
        request = sender.rest("message.send", letter(reader.handle))
        await asyncio.sleep(SETTLE_SECONDS)
        started = perf_counter()
        (answered, sent), (woke, page) = await asyncio.gather(sending.call(request), waiting)
        assert [item["seq"] for item in page["items"]] == [sent["seq"]]
        cursor = page["cursor"]
        after_answer.append(max(woke - answered, 0))
        after_start.append(woke - started)
    sending.writer.close()
    reading.writer.close()
    return Timing.of(after_answer[10:], 1), Timing.of(after_start[10:], 1)


async def wakes(lab: Lab, server: Server, alice: Agent) -> None:
    other = await lab.server(like=server)
    [floor] = await lab.time(await lab.insert_floor(1))
    for handle, place, host in [("near", "same", server), ("far", "another", other)]:
        reader = replace(await server.agent(handle), server=host)
        wake, whole = await wake_times(alice, reader, lab.size(1000))
        case = f"{place} server process, p99"
        lab.report(f"Send's answer to wake, {case}", wake.p99, "ms", floor.p50, at_most=10)
        lab.report(f"Send's start to wake, {case}", whole.p99, "ms", floor.p50)
    other.process.terminate()
    await other.process.wait()


@asynccontextmanager
async def waiting(readers: list[Agent]) -> AsyncIterator[None]:
    """Each reader waits on its own connection, and starts again whenever its wait ends."""

    async def wait(reader: Agent, wire: Wire) -> None:
        try:
            while True:
                await wire.call(reader.rest("inbox.read", {"pending": True, "wait": WAIT}))
        finally:
            wire.writer.close()

    async with asyncio.TaskGroup() as group:
        tasks = []
        for reader in readers:
            wire = await Wire.open(reader.server.url)
            await wire.call(reader.rest("inbox.pending", {}))  # paces them to the server's speed
            tasks.append(group.create_task(wait(reader, wire)))
        await asyncio.sleep(1)
        yield
        for task in tasks:
            task.cancel()


async def idle_waiters(lab: Lab) -> None:
    """Two servers alike take turns, and only one of them has the waiters."""
    count = lab.size(5000)
    quiet, crowded = await lab.server(), await lab.server()

    async def sends(server: Server) -> Case:
        alice = await server.agent("alice")
        await server.agent("bob")
        return Case(server.url, lambda: alice.rest("message.send", letter()), OK, 10_000)

    cases = [await sends(quiet), await sends(crowded)]
    readers: list[Agent] = []
    for start in range(0, count, 100):
        numbers = range(start, min(start + 100, count))
        readers += await asyncio.gather(*(crowded.agent(f"idle{n}") for n in numbers))
    await load(crowded.url, [cases[1].request() for _ in range(500)], 32, OK)
    before = crowded.memory_mib()
    async with waiting(readers):
        added = crowded.memory_mib() - before
        without, beside = await lab.time(*cases)
    lab.report(f"Memory added by {count:,} idle waiters", added, "MiB", at_most=200)
    lab.report(f"Send beside {count:,} idle waiters", beside.rate, "/s", without.rate, at_least=0.8)


async def run(lab: Lab) -> None:
    # The servers inherit this, and each waiter is a descriptor at both ends.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65_536), most))
    server = await lab.server()
    alice = await server.agent("alice")
    await wakes(lab, server, alice)
    await idle_waiters(lab)
