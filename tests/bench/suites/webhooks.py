"""Draining a backlog to webhooks, against a bare aiohttp client posting to the same receiver."""

import asyncio
import sys
from statistics import median

import aiohttp

from tests.bench.lab import Agent, Lab, fresh_id, healthy, reserve_port
from tests.bench.suites.mail import fill

_EVENT = b"x" * 600  # the size of a real one


async def _rate(http: aiohttp.ClientSession) -> float:
    async with http.get("/rate") as answer:
        return float(await answer.json())


async def _bare(http: aiohttp.ClientSession, streams: int, each: int) -> float:
    async def stream() -> None:
        for _ in range(each):
            async with http.post("/bare", data=_EVENT) as answer:
                await answer.read()

    await http.post("/expect", data=str(streams * each))
    await asyncio.gather(*(stream() for _ in range(streams)))
    return await _rate(http)


async def _delivered(
    http: aiohttp.ClientSession, origin: str, reader: Agent, streams: int, each: int
) -> float:
    await http.post("/expect", data=str(streams * each))
    webhooks = {
        path: await reader.call("webhook.subscribe", url=origin + path, from_start=True)
        for path in (f"/{fresh_id()}" for _ in range(streams))
    }
    await http.post("/secrets", json={path: made.secret for path, made in webhooks.items()})
    await asyncio.gather(*(reader.call("webhook.renew", id=made.id) for made in webhooks.values()))
    rate = await _rate(http)
    await asyncio.gather(*(reader.call("webhook.stop", id=made.id) for made in webhooks.values()))
    return rate


async def run(lab: Lab) -> None:
    server, port = await lab.server(), reserve_port()
    origin = f"http://127.0.0.1:{port}"
    await healthy(origin, await lab.start(sys.executable, "-m", "tests.bench.receiver", str(port)))
    await server.root("root.outbound_allow", origin=origin)
    sender = await server.agent("alice")
    async with aiohttp.ClientSession(origin) as http:
        for streams, full in (1, 5000), (16, 600):
            reader, each = await server.agent(f"reader{streams}"), lab.size(full)
            await fill(sender, reader, each)
            rounds = [
                (
                    await _bare(http, streams, each),
                    await _delivered(http, origin, reader, streams, each),
                )
                for _ in range(1 if lab.quick else 3)
            ]
            bare, rate = map(median, zip(*rounds, strict=True))
            lab.report(f"Webhook deliveries, {streams} at once", rate, "/s", bare, at_least=0.25)
