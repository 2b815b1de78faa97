"""How cost grows with ten times the input, and what one caller's flood does to another's send."""

import asyncio
import itertools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tests.bench.lab import Agent, Lab, Server, fresh_id
from tests.bench.load import load, post
from tests.bench.suites.mail import OK, letter
from tests.bench.suites.wakeups import Wire
from tests.bench.text import prose

Request = Callable[[], bytes]
_ANY = b""


def _processor_seconds(server: Server) -> float:
    """Of all its threads. Unlike the clock, this hardly depends on what else the machine does."""
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def _document(server: Server, fields: int) -> bytes:
    """Never the same twice, and without a token."""
    pages = " ".join(
        f'a{n}: messageGet(id: "{fresh_id()}") {{ {"id seq path body kind title " * 6} }}'
        for n in range(fields // 37)
    )
    return post(server.url, "/_read/graphql", {"query": f"{{ {pages} }}"})


async def growth(lab: Lab, server: Server, alice: Agent) -> None:
    crowd = [(await server.agent(f"crowd{n}")).handle for n in range(100)]
    await asyncio.gather(
        *(alice.call("message.send", to=["alice"], body=prose()) for _ in range(200))
    )
    await alice.call("memory.create", name="notes")
    revisions = itertools.count()

    def send(**arguments: object) -> bytes:
        return alice.rest("message.send", letter() | arguments)

    def publish(count: int) -> bytes:
        items = [{"path": f"{n}.md", "text": fresh_id()} for n in range(count)]
        head = {"collection": "notes", "expected_revision": next(revisions)}
        return alice.rest("memory.publish", head | {"mode": "delta", "items": items})

    cases: list[tuple[str, int, Callable[[int], bytes]]] = [
        ("bytes of text", 25_000, lambda n: send(body=prose(n))),
        ("values of metadata", 2000, lambda n: send(metadata={"a": [{}] * n})),
        ("recipients", 10, lambda n: send(to=crowd[:n])),
        ("items in a page", 20, lambda n: alice.rest("inbox.read", {"limit": n})),
        ("items in a publish", 1000, publish),
        ("fields in a new document", 185, lambda n: _document(server, n)),
    ]
    for name, usual, request in cases:
        costs = []
        for size in (usual, usual, 10 * usual):  # the first warms up
            requests = [request(size) for _ in range(lab.size(40))]
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # resets the peak
            seconds, memory = _processor_seconds(server), server.memory_mib()
            await load(server.url, requests, 1, _ANY)
            spent = 1000 * (_processor_seconds(server) - seconds) / len(requests)
            costs.append((spent, server.memory_mib("VmHWM") - memory))
        _, (small, _), (large, added) = costs
        label = f"{10 * usual:,} {name}"
        lab.report(f"Processor time for {label}, against a tenth", large, "ms", small, at_most=12)
        lab.report(f"Peak memory added by {label}", added, "MiB", at_most=50)


async def _flood(url: str, request: Request) -> None:
    wire = await Wire.open(url)
    try:
        while True:
            with suppress(RuntimeError):  # a refusal
                await wire.call(request())
    finally:
        wire.writer.close()


async def floods(lab: Lab, server: Server, alice: Agent) -> None:
    url, other = server.url, await server.agent("other")
    schema = "{ __schema { types { name fields { name description args { name } } } } }"
    values = post(url, "/-/p/inbox.read", [{}] * 300_000)
    cases: dict[str, Request] = {
        "sends": lambda: alice.rest("message.send", letter()),
        "reads of 200 items": lambda: alice.rest("inbox.read", {"limit": 200}),
        "waits": lambda: alice.rest("inbox.read", {"kind": "never", "wait": 50}),
        "new GraphQL documents": lambda: _document(server, 1850),
        "introspection": lambda: post(url, "/_read/graphql", {"query": schema}),
        "1 MiB of empty objects": lambda: values,
    }

    async def latency() -> float:
        sends = [other.rest("message.send", letter()) for _ in range(lab.size(400))]
        return (await load(url, sends, 1, OK)).p99

    quiet = await latency()
    for name, request in cases.items():
        flood = [asyncio.create_task(_flood(url, request)) for _ in range(100)]
        await asyncio.sleep(1)
        lab.report(f"p99 of a send beside 100 loops of {name}", await latency(), "ms", quiet)
        for task in flood:
            task.cancel()
        await asyncio.wait(flood)


async def run(lab: Lab) -> None:
    server = await lab.server()
    alice = await server.agent("alice")
    await server.agent("bob")
    await growth(lab, server, alice)
    await floods(lab, server, alice)
