"""What another member's sends suffer while one member makes very large changes to memory."""

import asyncio
from collections.abc import Callable
from io import BytesIO
from time import perf_counter
from typing import Any

import aiohttp
import orjson

from restante.schema.codec import digest
from tests.bench.lab import Agent, Lab, fresh_id
from tests.bench.load import Dialogue, Timing, converse, load
from tests.bench.text import prose

_NOTE_BYTES = 200_000


async def _meanwhile(lab: Lab, case: str, bystander: Agent, requests: list[bytes]) -> None:
    """Sends one message after another: first alone, then during each of the requests."""
    url = bystander.server.url

    async def sends(goes_on: Callable[[int], bool]) -> list[float]:
        latencies: list[float] = []

        def dialogue() -> Dialogue:
            while goes_on(len(latencies)):
                started = perf_counter()
                yield bystander.rest("message.send", {"to": ["sink"], "body": prose()})
                latencies.append(perf_counter() - started)

        await converse(url, [dialogue()])
        return latencies

    await bystander.server.indexed()
    alone = Timing.of(await sends(lambda count: count < 500), 1)
    work = asyncio.create_task(load(url, requests, 1, b'"changed":true'))
    latencies = await sends(lambda _: not work.done())
    lab.report(case, 1 / (await work).rate, "s")
    lab.report("A send meanwhile, p50", Timing.of(latencies, 1).p50, "ms", alone.p50, at_most=1.5)
    lab.report("The slowest", 1000 * max(latencies), "ms", at_most=100)


async def _upload(agent: Agent, data: bytes) -> str:
    transfer = (await agent.call("transfer.open", direction="upload")).transfer_id
    async with aiohttp.ClientSession(agent.server.url, headers=agent.headers) as http:
        (await http.put(f"/-/transfer/{transfer}/0", data=BytesIO(data))).raise_for_status()
    whole = {"final_size": len(data), "final_digest": digest(data)}
    return str((await agent.call("transfer.seal", transfer_id=transfer, **whole)).file.id)


async def _own_uploads(writer: Agent, collection: str, count: int) -> list[dict[str, str]]:
    """As a folder sync makes them."""
    contents = []
    for first in range(0, count, 100):
        given = [
            {"name": f"{n}.md", "text": prose(100), "folder": collection}
            for n in range(first, min(first + 100, count))
        ]
        files = await asyncio.gather(*(writer.call("file.upload", **each) for each in given))
        contents += [{"file": file.id} for file in files]
    return contents


async def _publication(writer: Agent, name: str, contents: list[dict[str, str]]) -> bytes:
    items = [{"path": f"{n % 100}/{n}.md"} | content for n, content in enumerate(contents)]
    manifest = await _upload(writer, orjson.dumps({"items": items}))
    arguments = {"collection": name, "expected_revision": 0, "mode": "snapshot"}
    return writer.rest("memory.publish", arguments | {"manifest": manifest})


async def _appends(writer: Agent, notes: int) -> bytes:
    """32 writes of 25 appends, spread over so many long notes."""
    name = f"c{fresh_id()}"
    for number in range(notes):
        note = {"path": f"{number}.md", "text": prose(1000) * (_NOTE_BYTES // 1000)}
        await writer.call("memory.write", collection=name, items=[note])

    def write(first: int) -> dict[str, Any]:
        items = [{"path": f"{n % notes}.md", "append": "More."} for n in range(first, first + 25)]
        arguments = {"collection": name, "items": items, "as_lines": True}
        return {"operation": "memory.write", "request_id": fresh_id(), "arguments": arguments}

    return writer.rest("batch.atomic", {"requests": [write(n) for n in range(0, 800, 25)]})


async def run(lab: Lab) -> None:
    server = await lab.server()
    writer, bystander = await server.agent("writer"), await server.agent("bystander")
    await server.agent("sink")
    for notes in (1, 25) if lab.quick else (1, 25, 200):
        case = f"A batch of 800 appends to {notes} × {_NOTE_BYTES:,} bytes"
        await _meanwhile(lab, case, bystander, [await _appends(writer, notes)])
    count, file = lab.size(100_000), await _upload(writer, prose(100).encode())
    ids = [(await writer.call("memory.create", name=f"c{fresh_id()}")).id for _ in range(3)]
    cases = {
        "texts": [{"text": prose(100)}] * count,
        "copies of a file": [{"file": file}] * count,
        "uploaded files": await _own_uploads(writer, ids[2], count // 5),
    }
    for id, (what, contents) in zip(ids, cases.items(), strict=True):
        request = await _publication(writer, id, contents)
        await _meanwhile(lab, f"A publish of {len(contents):,} {what}", bystander, [request])
