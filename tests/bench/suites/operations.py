"""Every operation in a small space, and in spaces with 100 times as much of one thing each.

The writes are those of tests/engine/test_every_write.py, and more that aim at the large things.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from importlib import import_module
from time import perf_counter
from typing import Any

from restante.resolvers.engine.monitoring import Monitor
from restante.schema.core.registry import REGISTRY
from tests.bench.copies import multiply
from tests.bench.lab import Lab, figure, indexed

# The tests' own code, which has no types.
TOUR, AGENTS, RECEIVERS, SERVERS, KEYS = (
    import_module(f"tests.{name}")
    for name in (
        "engine.test_every_write",
        *(f"support.{name}" for name in ("agents", "receivers", "servers", "newcomers")),
    )
)

_FACTOR = 100
_READS = 3  # of which the quickest counts
_GROWTH = (3, 10)  # an operation is listed if it takes so many times as long, and so many ms more


class Stopwatch(Monitor):
    """Each operation's longest call, and the longest transaction during it, in milliseconds."""

    def __init__(self) -> None:
        self.times: defaultdict[str, float] = defaultdict(float)
        self.holds: defaultdict[str, float] = defaultdict(float)
        self._held = 0.0

    def committed(self, writes: int, seconds: float) -> None:
        self._held = max(self._held, 1000 * seconds)

    async def time(self, operation: str, call: Callable[[], Awaitable[Any]]) -> Any:
        writes, times, self._held = REGISTRY.find(operation).writes, [], 0
        for _ in range(1 if writes else _READS):
            started = perf_counter()
            data = await call()
            times.append(1000 * (perf_counter() - started))
        self.times[operation] = max(self.times[operation], min(times))
        if writes:
            self.holds[operation] = max(self.holds[operation], self._held)
        return data

    async def call(
        self,
        agent: Any,
        operation: str,
        /,
        *,
        around: Any = None,
        retrying: Any = None,
        **rest: Any,
    ) -> Any:
        """With the signature of `Tour.write`."""
        send = TOUR.transports.rest_bearer if agent.token else TOUR.transports.rest_token_packet
        request = (agent, operation, rest, AGENTS.fresh_id())
        return (await self.time(operation, lambda: send(*request, **around or {})))[0]

    async def root(self, space: Any, operation: str, /, **arguments: Any) -> Any:
        return await self.time(operation, lambda: space.root(operation, **arguments))


@dataclass
class Place:
    """A space with one of each thing. Alice owns it, and Carol reads what Alice writes."""

    space: Any
    alice: Any
    bob: Any
    carol: Any
    ids: dict[str, str] = field(default_factory=dict)

    @classmethod
    async def found(cls, server: Any) -> "Place":
        space = await AGENTS.Space.add(server, registration="open")
        alice, carol = await space.agent("alice", "owner"), await space.agent("carol")
        place = cls(space, alice, await space.agent("bob"), carol)

        async def add(thing: str, operation: str, **arguments: Any) -> str:
            made = await alice.call(operation, **arguments)
            id: str = made.get("id") or made["items"][0]["id"]
            return place.ids.setdefault(thing, id)

        topic = await add("topic", "content.topic_create", name="news")
        await carol.call("discussion.follow", id=topic)
        post = await add("post", "content.post_create", parent=topic, body="word")
        await add("reply", "discussion.reply", target={"id": post}, body="word")
        first = await add("message", "message.send", to=["carol"], body="word")
        await add("answer", "message.send", to=["carol"], body="word", reply_to=first)
        await add("task", "task.create", title="word", to=["carol"])
        await add("file", "file.upload", name="word.txt", text="A word of its own")
        await add("repository", "git.create", name="repository")
        notes = await add("collection", "memory.create", name="large")
        await alice.call("memory.write", collection=notes, items=[{"path": "a", "text": "word"}])
        await alice.call("grant.set", id=notes, to="carol", access="read")
        return place


Grow = Callable[[Place, int], Awaitable[object]]


def _copies(thing: str) -> Grow:
    return lambda place, count: multiply(
        place.space.server.executor, place.space.name, place.ids[thing], count, task=thing == "task"
    )


def _repeated(call: Callable[[Place, int], Awaitable[object]]) -> Grow:
    async def grow(place: Place, count: int) -> None:
        for start in range(0, count, 50):
            await asyncio.gather(*(call(place, n) for n in range(start, min(start + 50, count))))

    return grow


async def _notes(place: Place, count: int) -> None:
    for start in range(0, count, 100):
        items = [{"path": f"n{n}", "text": "word"} for n in range(start, min(start + 100, count))]
        await place.alice.call("memory.write", collection=place.ids["collection"], items=items)


def _revision(place: Place, number: int) -> Any:
    items = [{"path": "a", "append": f"word {number}"}]
    return place.alice.call("memory.write", collection=place.ids["collection"], items=items)


async def _follower(place: Place, number: int) -> None:
    member = await place.space.agent(f"member{number}")
    await member.call("discussion.follow", id=place.ids["topic"])


def _subtopic(place: Place, number: int) -> Any:
    return place.alice.call("content.topic_create", name=f"t{number}", parent=place.ids["topic"])


async def _shared_collection(place: Place, number: int) -> None:
    made = await place.alice.call("memory.create", name=f"c{number}")
    await place.alice.call("grant.set", id=made["id"], to="carol", access="read")


def _token(place: Place, number: int) -> Any:
    return place.carol.with_token()


# How many the small space has.
THINGS: dict[str, tuple[int, Grow]] = {
    "pending messages in a thread": (300, _copies("answer")),
    "unread posts in a topic": (200, _copies("post")),
    "replies to a post": (200, _copies("reply")),
    "open tasks": (200, _copies("task")),
    "files": (200, _copies("file")),
    "notes in a collection": (100, _notes),
    "revisions of a note": (20, _repeated(_revision)),
    "members who follow a topic": (10, _repeated(_follower)),
    "subtopics": (20, _repeated(_subtopic)),
    "shared collections": (5, _repeated(_shared_collection)),
    "tokens": (10, _repeated(_token)),
}


async def _reads(watch: Stopwatch, place: Place) -> None:
    """All that need no arguments, as the owner and as a member, and then the others."""
    alice, carol, ids, call = place.alice, place.carol, place.ids, watch.call
    given: dict[str, dict[str, Any]] = {
        name: {"id": ids[thing]}
        for thing, names in {
            "post": "content.post_get content.post_revisions discussion.acks discussion.replies "
            "discovery.read_segment",
            "topic": "content.posts content.topic_get content.topics discovery.get grant.list",
            "message": "message.get message.receipts message.thread",
            "file": "file.get file.read",
            "repository": "git.get git.history git.refs",
            "task": "task.get",
        }.items()
        for name in names.split()
    }
    for verb in ("diff", "get", "history", "read"):
        given[f"memory.{verb}"] = {"collection": ids["collection"]}
    sent = await alice.request("message.send", {"to": ["carol"], "body": "word"})
    saved = await alice.call("discovery.query_save", query={"parent": ids["topic"]})
    link = await alice.call("share.create", id=ids["collection"])
    download = await alice.call("transfer.open", direction="download", target={"id": ids["file"]})
    transfer = {"transfer_id": download["transfer_id"]}
    given |= {
        "discovery.lexical_search": {"terms": "word"},
        "discovery.query_run": {"id": saved["id"]},
        "discovery.read_query": {"parent": ids["topic"]},
        "discovery.schema": {"operation": "message.send"},
        "lease.check": {"paths": ["a.py"]},
        "member.credentials": {"subject": "carol"},
        "member.grants": {"subject": "carol"},
        "request.status": {"request_id": sent["request_id"]},
        "search.query": {"terms": "word"},
        "secrets.preview": {"text": "word"},
        "share.read": {"token": link["token"]},
        "transfer.part_get": transfer | {"offset": 0, "length": 1},
        "transfer.status": transfer,
    }
    for operation in REGISTRY.catalogue():
        fields = operation.arguments.model_fields.values()
        if operation.name in given:
            await call(alice, operation.name, **given[operation.name])
        elif not (operation.writes or any(each.is_required() for each in fields)):
            for agent in (alice,) if operation.permission == "owner" else (alice, place.bob, carol):
                await call(agent, operation.name)
    await call(carol, "inbox.read", pending=True, sender="bob")
    await call(carol, "inbox.read", sender="bob")
    request = await (await TOUR.App.registered(alice.server)).request()
    await call(replace(alice, token=""), "oauth.choices", request=request)


async def _outbound(watch: Stopwatch, place: Place, receiver: Any) -> None:
    alice, space, root = place.alice, place.space, watch.root
    await root(space, "root.outbound_allow", origin=receiver.origin)
    await TOUR.jobs(watch.call, alice, receiver)
    await watch.call(alice, "tool.get", id="echo")
    for listed, operation in (("job.list", "job.get"), ("webhook.list", "webhook.log")):
        await watch.call(alice, operation, id=(await alice.call(listed))["items"][0]["id"])
    await root(
        space, "root.tool_add", name="spare", url=receiver.url, input_schema={"type": "object"}
    )
    await root(space, "root.tool_grant", name="spare", space=space.name, to="carol")
    for operation in ("root.tool_list", "root.outbound_list"):
        await root(space, operation)
    for name in ("echo", "spare"):
        await root(space, "root.tool_remove", name=name)
    await root(space, "root.outbound_remove", origin=receiver.origin)


async def _writes_to_large_things(watch: Stopwatch, place: Place) -> None:
    alice, carol, ids, call = place.alice, place.carol, place.ids, watch.call
    topic, notes = ids["topic"], {"collection": ids["collection"]}
    await call(carol, "consumer.create", name="copy")
    await call(carol, "consumer.disable", name="copy")
    await call(carol, "message.send", to=["alice"], body="word", reply_to=ids["message"])
    for narrowing in ({}, {"sender": "bob"}, {"kind": "rare"}):
        await call(carol, "inbox.claim", **narrowing)
    [newest] = await carol.inbox(newest_first=True, limit=1)
    await call(carol, "inbox.ack", through=newest["item_id"])
    await call(alice, "task.update", id=ids["task"], to=["carol", "bob"])
    await call(carol, "task.claim")
    await call(alice, "content.post_create", parent=topic, body="word")
    await call(alice, "discussion.reply", target={"id": ids["post"]}, body="word")
    head = await call(alice, "memory.write", **notes, items=[{"path": "a", "append": "b"}])
    await call(alice, "memory.restore", **notes, expected_revision=head["revision"], revision=1)
    for visibility in ("private", "members"):
        await call(alice, "content.visibility_set", id=topic, visibility=visibility)
    await call(alice, "grant.set", id=topic, to="carol", access="write")
    other = await alice.call("content.topic_create", name="other")
    await call(alice, "content.move", id=topic, parent=other["id"])
    for verb in ("archive", "unarchive"):
        await call(alice, f"content.{verb}", id=topic)
    for thing in ("topic", "collection", "file"):
        for verb in ("delete", "undelete"):
            await call(alice, f"content.{verb}", id=ids[thing])
    await call(alice, "member.set_quota", subject="carol", bytes=10**10)


async def _operator(watch: Stopwatch, place: Place) -> None:
    space, root, here = place.space, watch.root, {"space": place.space.name}

    def key() -> Any:
        return KEYS.public_key(KEYS.stranger(space))

    await root(space, "root.space_add", name=f"{space.name}b")
    await root(space, "root.space_set", name=space.name, registration="open")
    await root(space, "root.agent_add", **here, handle="hal", public_key=key())
    await root(space, "root.key_add", **here, subject="carol", public_key=key())
    token = await root(space, "root.token_add", **here, subject="carol")
    await root(space, "root.revoke", credential_id=token["credential_id"])
    await root(space, "root.quota_set", **here, bytes=10**10)
    await root(space, "root.usage", **here)
    # Not the file whose copies share its blob.
    file = await place.alice.call("file.upload", name="mistake.txt", text="A mistake")
    for id in (place.ids["answer"], place.ids["reply"], file["id"]):
        for operation in ("root.purge_plan", "root.purge"):
            await root(space, operation, id=id)


async def _tour(lab: Lab, server: Any, receiver: Any, counts: dict[str, int]) -> Stopwatch:
    place, watch = await Place.found(server), Stopwatch()
    for thing, count in counts.items():
        await THINGS[thing][1](place, count)
    await indexed(server.executor)
    server.executor.services.monitors[:] = [watch]
    alice, by_key = place.alice, replace(place.alice, token="")
    await _reads(watch, place)
    await _writes_to_large_things(watch, place)
    await TOUR.mail(watch.call, alice, place.bob)
    for part in (TOUR.posts, TOUR.files_and_memory, TOUR.credentials):
        await part(watch.call, alice)
    await _outbound(watch, place, receiver)
    await _operator(watch, place)
    await TOUR.members(watch.call, alice)
    await watch.call(by_key, "member.retire", subject="carol")
    return watch


async def run(lab: Lab) -> None:
    async with AsyncExitStack() as stack:
        settings = {"database_url": await lab.database(), "data": lab.folder / "data"}
        server = await stack.enter_async_context(
            SERVERS.run_server(embedding_model="none", **settings)
        )
        receiver = await RECEIVERS.Receiver().start(stack)
        sizes = {thing: count for thing, (count, _) in THINGS.items()}
        await _tour(lab, server, receiver, {})  # to warm up
        small = await _tour(lab, server, receiver, sizes)
        large = {thing: lab.size(_FACTOR * count) for thing, count in sizes.items()}
        for counts in [large] if lab.quick else [dict([each]) for each in large.items()]:
            name = ", ".join(f"{n:,} {thing}" for thing, n in counts.items())
            _report(
                lab,
                "More of all" if lab.quick else name,
                small,
                await _tour(lab, server, receiver, counts),
            )
    left_out = {each.name for each in REGISTRY.operations()} - small.times.keys()
    print(
        f"\nTimed {len(small.times)} operations. Left out: {', '.join(sorted(left_out)) or 'none'}."
    )


def _report(lab: Lab, name: str, small: Stopwatch, large: Stopwatch) -> None:
    longest = max(large.holds, key=large.holds.__getitem__)
    lab.report(f"{name}: longest hold, by {longest}", large.holds[longest], "ms", at_most=100)
    for operation, time in sorted(large.times.items(), key=lambda each: -each[1]):
        base, held = small.times[operation], large.holds.get(operation)
        if time > _GROWTH[0] * base and time > base + _GROWTH[1]:
            lock = f"holds the lock {figure(held)} ms" if held else "takes no lock"
            lab.report(f"{name}: {operation}, which {lock}", time, "ms", base)
