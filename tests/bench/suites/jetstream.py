"""Beside NATS JetStream, where `nats-server` is installed.

JetStream does less (no per-message authority, receipts or search) and acknowledges before it
flushes. Both sides use an asyncio Python client here, on one connection, and decode every message.
"""

import asyncio
import os
import shutil
from collections.abc import Awaitable
from contextlib import suppress

import aiohttp
import nats
import orjson
from nats.js.api import AckPolicy, ConsumerConfig

from tests.bench.lab import Lab, fresh_id, reserve_port
from tests.bench.load import Timing, repeat
from tests.bench.suites.mail import fill, letter


async def _listening(port: int) -> None:
    async with asyncio.timeout(20):
        while True:
            with suppress(ConnectionError):
                (await asyncio.open_connection("127.0.0.1", port))[1].close()
                return
            await asyncio.sleep(0.02)


async def _jetstream(lab: Lab, program: str, pages: int) -> tuple[Timing, Timing]:
    port, body = reserve_port(), letter()["body"].encode()
    flags = ("-js", "-sd", str(lab.folder / "nats"), "-a", "127.0.0.1", "-l", os.devnull)
    await lab.start(program, *flags, "-p", str(port))
    await _listening(port)
    async with await nats.connect(f"nats://127.0.0.1:{port}") as connection:
        stream = connection.jetstream()
        await stream.add_stream(name="mail", subjects=["bob"])
        sends = await repeat(lambda: stream.publish("bob", body), 50 * (pages + 1))
        config = ConsumerConfig(ack_policy=AckPolicy.EXPLICIT, max_ack_pending=-1, ack_wait=600)
        consumer = await stream.pull_subscribe("bob", "default", config=config)

        async def pull() -> None:
            assert len([message.data.decode() for message in await consumer.fetch(50)]) == 50

        return sends, await repeat(pull, pages)


async def _restante(lab: Lab, pages: int) -> tuple[Timing, Timing]:
    server = await lab.server()
    alice, bob = await server.agent("alice"), await server.agent("bob")
    await fill(alice, bob, 50 * (pages + 1))
    await server.indexed()
    reading, arguments = {"limit": 50, "cursor": None}, letter()
    async with aiohttp.ClientSession(server.url, headers=bob.headers) as http:

        async def call(operation: str, body: object) -> bytes:
            async with http.post(f"/-/p/{operation}", data=orjson.dumps(body)) as answer:
                answer.raise_for_status()
                return await answer.read()

        async def pull() -> None:
            page = orjson.loads(await call("inbox.read", {"arguments": reading}))["data"]
            assert len(page["items"]) == 50
            reading["cursor"] = page["cursor"]

        def send() -> Awaitable[bytes]:
            return call("message.send", {"request_id": fresh_id(), "arguments": arguments})

        pulls = await repeat(pull, pages)
        return await repeat(send, 3 * pages), pulls


async def run(lab: Lab) -> None:
    program = shutil.which("nats-server") or shutil.which("/usr/sbin/nats-server")
    if program is None:
        print("Not measured: nats-server is not installed.")
        return
    pages = lab.size(600)
    their_sends, their_pulls = await _jetstream(lab, program, pages)
    sends, pulls = await _restante(lab, pages)
    lab.report("Pulls of 50, against JetStream", pulls.rate, "/s", their_pulls.rate, at_least=1)
    lab.report("Flushed sends, against JetStream's unflushed", sends.rate, "/s", their_sends.rate)
