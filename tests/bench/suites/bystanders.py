"""One member's sends while another does something heavy in the same space, against without."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

import aiohttp

from tests.bench.copies import multiply
from tests.bench.lab import Agent, Lab, Server, fresh_id
from tests.bench.text import prose

_SEND_EVERY = 0.005  # seconds
_CALL_EVERY = 0.05  # of a case that repeats its calls


@dataclass
class Scene:
    """A space of its own for one case."""

    lab: Lab
    server: Server
    http: aiohttp.ClientSession
    alice: Agent
    bob: Agent

    async def call(self, agent: Agent, operation: str, /, **arguments: Any) -> Any:
        """Through the server, unlike `Agent.call`."""
        body = {"request_id": fresh_id(), "arguments": arguments}
        async with self.http.post(f"/-/p/{operation}", json=body, headers=agent.headers) as answer:
            envelope = await answer.json()
        assert answer.ok, envelope
        return envelope["data"]

    async def multiply(self, id: str, count: int, task: bool = False) -> None:
        await multiply(self.server.executor, self.bob.space, id, self.lab.size(count), task=task)

    async def each(self, count: int, call: Callable[[int], Awaitable[object]]) -> None:
        for start in range(0, count, 100):
            await asyncio.gather(*map(call, range(start, min(start + 100, count))))

    async def again(self, call: Callable[[], Awaitable[object]]) -> None:
        until = perf_counter() + (0.5 if self.lab.quick else 3)
        while perf_counter() < until:
            await call()
            await asyncio.sleep(_CALL_EVERY)

    @asynccontextmanager
    async def workers_waiting(self, **narrowing: str) -> AsyncIterator[None]:
        claims = [
            asyncio.create_task(self.call(self.bob, "inbox.claim", wait=25, **narrowing))
            for _ in range(20)
        ]
        yield
        for claim in claims:
            claim.cancel()


# Sets its scene up, and gives what is then timed.
Action = Callable[[], Awaitable[object]]
Case = Callable[[Scene], Awaitable[Action]]
CASES: dict[str, Case] = {}


def case(name: str) -> Callable[[Case], Case]:
    return lambda function: CASES.setdefault(name, function)


@case("20 workers wait for one kind among 100,000 pending")
async def _waiting_for_a_kind(scene: Scene) -> Action:
    status = {"to": ["bob"], "body": "Busy", "kind": "status"}
    await scene.multiply((await scene.alice.call("message.send", **status)).id, 100_000)

    async def act() -> None:
        async with scene.workers_waiting(kind="task"):
            await scene.again(lambda: scene.call(scene.alice, "message.send", **status))

    return act


@case("Tokens are made while 20 workers wait")
async def _tokens(scene: Scene) -> Action:
    async def act() -> None:
        async with scene.workers_waiting():
            await scene.again(lambda: scene.call(scene.alice, "identity.token_create"))

    return act


async def _unread_posts(scene: Scene) -> str:
    topic: str = (await scene.alice.call("content.topic_create", name="news")).id
    await scene.bob.call("discussion.follow", id=topic)
    post = await scene.alice.call("content.post_create", parent=topic, body="News")
    await scene.multiply(post.id, 20_000)
    return topic


@case("Claims and acks behind 20,000 unread posts of a closed topic")
async def _closed_topic(scene: Scene) -> Action:
    topic = await _unread_posts(scene)
    await scene.alice.call("content.visibility_set", id=topic, visibility="private")

    async def work() -> None:
        await scene.call(scene.bob, "inbox.claim")
        page = await scene.call(scene.bob, "inbox.read", pending=True)
        await scene.call(scene.bob, "inbox.ack", through=page["cursor"])

    return lambda: scene.again(work)


@case("A topic with 20,000 unread posts closes and opens")
async def _reopening(scene: Scene) -> Action:
    topic = await _unread_posts(scene)

    async def flip() -> None:
        for visibility in ("private", "members"):
            await scene.call(scene.alice, "content.visibility_set", id=topic, visibility=visibility)

    return lambda: scene.again(flip)


async def _large_inbox(scene: Scene) -> None:
    sent = await scene.alice.call("message.send", to=["bob"], body="Busy")
    await scene.multiply(sent.id, 100_000)


@case("Claims by sender and by thread among 100,000 pending")
async def _narrowed_claims(scene: Scene) -> Action:
    await _large_inbox(scene)

    async def claim() -> None:
        asked = await scene.call(scene.bob, "message.send", to=["alice"], body="Ready?")
        await scene.call(scene.bob, "inbox.claim", thread=asked["thread"])
        await scene.call(scene.bob, "inbox.claim", sender="bob")

    return lambda: scene.again(claim)


@case("32 consumers are created on an inbox of 100,000")
async def _consumers(scene: Scene) -> Action:
    await _large_inbox(scene)

    async def create(number: int) -> None:  # four take all of it, and the others look through it
        wanted = {"kinds": ["task"]} if number % 8 else {}
        await scene.call(scene.bob, "consumer.create", name=f"c{number}", filter=wanted)

    return lambda: scene.each(32, create)


@case("Searches among 6,000 topics")
async def _search(scene: Scene) -> Action:
    count = scene.lab.size(6000)
    await scene.each(count, lambda n: scene.alice.call("content.topic_create", name=f"t{n}"))
    await scene.alice.call("message.send", to=["bob"], body="A xylophone")

    async def search() -> None:
        for operation in ("discovery.lexical_search", "search.query"):
            await scene.call(scene.bob, operation, terms="xylophone")

    return lambda: scene.again(search)


@case("32 paths are leased beside 4,400 others")
async def _leases(scene: Scene) -> Action:
    def paths(folder: str) -> list[str]:
        return [f"src/{folder}/file{number}.py" for number in range(32)]

    for number in range(scene.lab.size(4400 // 32)):
        if number % 8 == 0:
            holder = await scene.server.agent(f"holder{number}", scene.bob.space)
        await holder.call("lease.acquire", patterns=paths(f"part{number}"))

    async def lease() -> None:
        held = await scene.call(scene.bob, "lease.acquire", patterns=paths("mine"))
        await scene.call(scene.bob, "lease.release", id=held["id"])

    return lambda: scene.again(lease)


async def _sends_during(scene: Scene, sender: Agent, action: Action) -> list[float]:
    """Milliseconds. They start at a fixed pace, so a long stall counts for each that it delays."""

    async def send() -> float:
        started = perf_counter()
        await scene.call(sender, "message.send", to=["sink"], body=body)
        return 1000 * (perf_counter() - started)

    body, acting, sends = prose(), asyncio.ensure_future(action()), []
    while not acting.done():
        sends.append(asyncio.create_task(send()))
        await asyncio.sleep(_SEND_EVERY)
    await acting
    return await asyncio.gather(*sends)


async def _measure(lab: Lab, server: Server, http: aiohttp.ClientSession, name: str) -> None:
    space = f"s{fresh_id()[:8]}"
    await server.root("root.space_add", name=space)
    alice, bob, bystander, _ = [
        await server.agent(handle, space) for handle in ("alice", "bob", "bystander", "sink")
    ]
    scene = Scene(lab, server, http, alice, bob)
    action = await CASES[name](scene)
    await server.indexed()
    calm = await _sends_during(scene, bystander, lambda: asyncio.sleep(0.5 if lab.quick else 2))
    beside = await _sends_during(scene, bystander, action)
    lab.report(f"{name}: p50", median(beside), "ms", median(calm), at_most=1.5)
    lab.report(f"{name}: worst", max(beside), "ms", at_most=100)


async def run(lab: Lab) -> None:
    server = await lab.server()
    async with aiohttp.ClientSession(server.url, connector=aiohttp.TCPConnector(limit=0)) as http:
        for name in CASES:
            await _measure(lab, server, http, name)
