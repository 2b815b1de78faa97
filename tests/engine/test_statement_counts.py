"""Caps on the SQL of each hot operation, so that a slow-down fails without timing anything.

A read also shares one statement, for the space's counters, with all that run beside it.
"""

import pytest

from tests.support.agents import Space
from tests.support.batches import in_one_transaction, statements
from tests.support.citus import WORKERS


async def send(me, peer, size):
    return "message.send", {"to": [peer.handle], "body": "x" * size}


async def reply(me, peer, size):
    first = await peer.send(me)
    return "message.send", {"to": [peer.handle], "body": "x" * size, "reply_to": first["id"]}


async def mail(me, peer, size):
    first = await peer.send(me, "word")
    for _ in range(size):
        await peer.send(me, "word", reply_to=first["id"])
    return first


async def ack(me, peer, size):
    await mail(me, peer, size)
    items = await me.inbox(pending=True)
    return "inbox.ack", {"items": [{"item_id": i["item_id"], "stage": "processed"} for i in items]}


async def inbox(me, peer, size):
    await mail(me, peer, size)
    return "inbox.read", {}


async def pending(me, peer, size):
    await mail(me, peer, size)
    return "inbox.pending", {}


async def thread(me, peer, size):
    return "message.thread", {"id": (await mail(me, peer, size))["thread"]}


async def claim(me, peer, size):
    await mail(me, peer, size)
    return "inbox.claim", {"limit": size}


async def post(me, peer, size):
    return "content.post_create", {"parent": f"/{me.space.name}", "body": "x" * size}


async def search(me, peer, size):
    await mail(me, peer, size)
    await me.call("discovery.lexical_search", terms="word")  # brings the index up to date
    return "discovery.lexical_search", {"terms": "word"}


async def sync(me, peer, size):
    await mail(me, peer, size)
    return "communication.sync", {}


async def publish(me, peer, size):
    made = await me.call("memory.create", name=f"notes{size}")
    items = [{"path": f"{number}.md", "text": "x"} for number in range(size)]
    delta = {"expected_revision": 0, "mode": "delta", "items": items}
    return "memory.publish", {"collection": made["id"], **delta}


async def recall(me, peer, size):
    _, arguments = await publish(me, peer, size)
    await me.call("memory.publish", **arguments)
    return "memory.read", {"collection": arguments["collection"]}


async def upload(me, peer, size):
    return "file.upload", {"name": f"{size}.txt", "text": "x" * size}


async def lease(me, peer, size):
    return "lease.acquire", {"patterns": [f"{size}/{number}" for number in range(size)]}


CAPS = {
    send: 1, reply: 5, ack: 6, inbox: 1, pending: 1, thread: 2, claim: 6, post: 1, search: 3,
    sync: 3, publish: 12, recall: 4, upload: 18, lease: 8,
}  # fmt: skip
if WORKERS:  # on Citus every commit takes the lock first
    CAPS |= {send: 4, post: 4}


@pytest.mark.parametrize("prepare", CAPS, ids=lambda prepare: prepare.__name__)
async def test_statements_are_few_at_any_size(alice, bob, prepare):
    counts = []
    for size in (1, 2, 3, 20):  # the first two fill the caches
        operation, arguments = await prepare(alice, bob, size)
        with statements() as sent:
            await alice.call(operation, **arguments)
        counts.append(len(sent))
    assert max(counts[2:]) <= CAPS[prepare], counts


async def hand_off_steps(asker, worker):
    """A send, a claim, a reply with `done` and an ack, each ready to run."""
    for _ in range(2):
        await asker.send(worker)
    [held] = (await worker.call("inbox.claim"))["items"]
    item = held["item"]
    await worker.send(asker)
    return [
        asker.send(asker),
        worker.call("inbox.claim"),
        worker.send(asker, reply_to=item["message"]["id"], done=True, claim=item["item_id"]),
        asker.ack(await asker.inbox(pending=True)),
    ]


async def test_a_mixed_transaction_costs_the_same_at_any_size(new_server):
    server, counts = await new_server(), []
    space = await Space.add(server)
    pairs = [(await space.agent(f"asker{n}"), await space.agent(f"worker{n}")) for n in range(5)]
    for size in (5, 1, 5):  # the first fills the caches
        calls = [call for pair in pairs[:size] for call in await hand_off_steps(*pair)]
        with statements() as sent:
            results = await in_one_transaction(server, *calls)
        assert not [result for result in results if isinstance(result, Exception)]
        assert all(claimed["items"] for claimed in results[1::4])
        counts.append(len(sent))
    assert not [statement for statement in sent if "savepoint" in statement]
    assert counts[1:] == [8, 8]  # begin, lock, three look-ups, two flushes, commit
