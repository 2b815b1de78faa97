"""One operation of each family, with what it needs set up, at a small and a large size."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from tests.bench.lab import Agent, fresh_id
from tests.bench.suites.mail import fill, letter
from tests.bench.text import WORDS, prose

Calls = list[dict[str, Any]]


@dataclass(frozen=True)
class Family:
    name: str
    operation: str
    sizes: tuple[int, int]
    unit: str
    selection: str  # what a GraphQL caller asks for
    # (caller, a peer, size, count) -> arguments for that many calls
    prepare: Callable[[Agent, Agent, int, int], Awaitable[Calls]]


async def _send(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    return [letter(peer.handle, size * 1024) for _ in range(count)]


async def _ack(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    await fill(peer, me, size * count)
    calls, cursor = [], None
    for _ in range(count):
        page = await me.call("inbox.read", limit=size, cursor=cursor, headers_only=True)
        calls.append({"items": [{"item_id": i.item_id, "stage": "processed"} for i in page.items]})
        cursor = page.cursor
    return calls


async def _inbox(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    await fill(peer, me, size)
    return [{"limit": size}] * count


async def _pending(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    await fill(peer, me, size)
    return [{}] * count


async def _thread(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    first = await peer.call("message.send", **letter(me.handle))
    for _ in range(size - 1):
        await peer.call("message.send", **letter(me.handle), reply_to=first.id)
    return [{"id": first.thread, "limit": size}] * count


async def _topic(me: Agent) -> str:
    name = fresh_id()
    await me.call("content.topic_create", parent=f"/{me.space}", name=name)
    return f"/{me.space}/{name}"


async def _post(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    topic = await _topic(me)
    await peer.call("discussion.follow", id=topic)
    return [{"parent": topic, "body": prose(size * 1024)} for _ in range(count)]


async def _search(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    await fill(peer, me, 200)
    return [{"terms": WORDS[1], "limit": size}] * count


async def _publish(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    id = (await me.call("memory.create", name="notes")).id
    return [
        {
            "collection": id,
            "expected_revision": revision,
            "mode": "delta",
            "items": [{"path": f"{n}.md", "text": prose()} for n in range(size)],
        }
        for revision in range(count)
    ]


async def _recall(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    [first] = await _publish(me, peer, size, 1)
    await me.call("memory.publish", **first)
    return [{"collection": first["collection"], "limit": size}] * count


async def _upload(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    return [{"name": f"{n}.txt", "text": prose(size * 1024)} for n in range(count)]


async def _lease(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    return [{"patterns": [f"src/{fresh_id()}/*.py" for _ in range(size)]} for _ in range(count)]


async def _sync(me: Agent, peer: Agent, size: int, count: int) -> Calls:
    await fill(peer, me, size)
    return [{"limit": size}] * count


_MESSAGE = "{ id body sender { handle } }"
FAMILIES = [
    Family("send", "message.send", (1, 100), "KiB", "{ id }", _send),
    Family("ack", "inbox.ack", (1, 50), "items", "{ items { stage } }", _ack),
    Family(
        "inbox", "inbox.read", (1, 200), "items", f"{{ items {{ message {_MESSAGE} }} }}", _inbox
    ),
    Family("pending", "inbox.pending", (1, 2000), "items", "{ count }", _pending),
    Family("thread", "message.thread", (2, 100), "messages", f"{{ items {_MESSAGE} }}", _thread),
    Family("post", "content.post_create", (1, 100), "KiB", "{ generation }", _post),
    Family("search", "discovery.lexical_search", (1, 50), "hits", "{ items { id } }", _search),
    Family("memory write", "memory.publish", (1, 100), "items", "{ revision }", _publish),
    Family("memory read", "memory.read", (1, 200), "items", "{ items { path text } }", _recall),
    Family("transfer", "file.upload", (1, 200), "KiB", "{ id }", _upload),
    Family("lease", "lease.acquire", (1, 6), "globs", "{ fence }", _lease),
    Family("sync", "communication.sync", (1, 50), "items", "{ items { kind } }", _sync),
]
