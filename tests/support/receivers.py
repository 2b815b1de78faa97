"""Loopback receivers for webhooks and tools. Import the fixtures into a test module."""

import asyncio
import json
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest
from aiohttp import web
from standardwebhooks import Webhook

HANG, DROP = object(), object()


@dataclass
class Received:
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Answers from `script`, then with 200. A step is a status, a response, HANG or DROP."""

    def __init__(self):
        self.script, self.seen, self.challenges = [], [], []
        self.secret = None  # answers challenges once it is set
        self.released = asyncio.Event()
        self._queue = asyncio.Queue()

    async def start(self, stack, tls=None):
        runner = web.ServerRunner(web.Server(self._handle), shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.callback(self.released.set)
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        self.port = runner.addresses[0][1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/in"
        return self

    async def _handle(self, request):
        received = Received(dict(request.headers), await request.read())
        if challenge := request.headers.get("webhook-challenge"):
            self.challenges.append(received)
            answer = self.secret and Webhook(self.secret).endpoint_verification_response(challenge)
            return web.Response(headers={"webhook-challenge-response": answer or challenge})
        self.seen.append(received)
        self._queue.put_nowait(received)
        step = self.script.pop(0) if self.script else 200
        if step is DROP:
            request.transport.abort()
        if step is HANG:
            await self.released.wait()
        if isinstance(step, web.StreamResponse):
            return step
        return web.json_response({"ok": True}, status=step if isinstance(step, int) else 200)

    async def next(self):
        async with asyncio.timeout(20):
            return await self._queue.get()


@pytest.fixture
async def new_receiver(new_server):
    """It depends on `new_server` so that hanging requests end before the servers do."""
    async with AsyncExitStack() as stack:
        yield lambda tls=None: Receiver().start(stack, tls)


async def until(server, condition):
    """Lets the server's background work go round until `await condition()` is true."""
    async with asyncio.timeout(20):
        while not (value := await condition()):
            gate = server.pause_at("after_dequeue")
            gate.open()
            server.executor.services.alarms.work_queue.set()
            await gate.reached.wait()
    return value


async def settle(server, seconds=0):
    """Advance the clock, and wait until nothing is due, under way, or about to be woken."""
    server.clock.advance(seconds)

    async def quiet():
        return not await server.executor.services.database.fetch(
            """select from work_queue t
            where state = 'leased' or due <= $1 or state = 'idle' and exists (
                select from webhooks w join deliveries d using (space, consumer)
                where (w.space, w.id) = (t.space, t.id) and d.seq > w.position)""",
            server.clock(),
        )

    async def stays_quiet():  # an item that is woken during a look is due after that look's time
        return await quiet() and await quiet()

    await until(server, stays_quiet)
