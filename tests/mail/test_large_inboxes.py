"""A large inbox costs the space's lock little, and its readers still miss nothing."""

import asyncio
import re
from unittest import mock

import pytest

from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail import claimable, drafts, gaps, inbox_view
from restante.storage.postgres.sql import number_space
from tests.bench.copies import multiply
from tests.storage.test_plans import EXPLAIN
from tests.support.agents import Space, fresh_id, refused
from tests.support.batches import statements
from tests.support.citus import WORKERS
from tests.support.posts import post, topic
from tests.support.sweeps import HOUR, lasting, rows, sweep

MANY = 700


async def grow(agent, item, count=MANY):
    await multiply(agent.server.executor, agent.space.name, item["id"], count - 1)


async def pending(agent, **arguments):
    return (await agent.call("inbox.pending", **arguments))["count"]


@pytest.fixture
def looked_at():
    """How many pending items each look under the lock went through."""
    counts, select = [], Unit.select

    async def counting(unit, query, *arguments):
        found = await select(unit, query, *arguments)
        if query == gaps.SQL.survey:
            counts.append(found[0]["count"])
        return found

    with mock.patch.object(Unit, "select", counting):
        yield counts


@pytest.fixture
async def news(alice, bob):
    """A topic inside another, with posts that Bob has not read. The last is a real one."""
    outer = await topic(alice)
    inner = await topic(alice, parent=outer)
    await bob.call("discussion.follow", id=inner)
    await grow(alice, await post(alice, inner), MANY - 1)
    return outer, inner, (await post(alice, inner))["id"]


@pytest.mark.parametrize("way", ["visibility", "grant", "topic moves", "post moves", "undelete"])
async def test_posts_of_a_closed_topic_cost_nothing_and_come_back(alice, bob, news, looked_at, way):
    outer, inner, last = news
    elsewhere = await topic(alice)
    if way == "undelete":
        await alice.call("content.delete", id=outer)
    else:
        await alice.call("content.visibility_set", id=outer, visibility="private")
    sent = await alice.send(bob)
    [claimed] = (await bob.call("inbox.claim"))["items"]
    assert claimed["item"]["message"]["id"] == sent["id"]
    assert sum(looked_at) < MANY / 2

    await bob.ack([claimed["item"]])
    looked_at.clear()
    assert not (await bob.call("inbox.claim"))["items"]
    page = await bob.call("inbox.read", pending=True)
    assert (page["items"], page["has_more"], await pending(bob)) == ([], False, 0)
    await alice.send(bob)
    [item] = await bob.inbox(pending=True)
    assert (await bob.call("inbox.ack", through=item["item_id"]))["swept"] == 1
    assert sum(looked_at) <= 1

    operation, arguments = {
        "visibility": ("content.visibility_set", {"id": outer, "visibility": "members"}),
        "grant": ("grant.set", {"id": outer, "to": "bob", "access": "read"}),
        "topic moves": ("content.move", {"id": inner, "parent": elsewhere}),
        "post moves": ("content.move", {"id": last, "parent": elsewhere}),
        "undelete": ("content.undelete", {"id": outer}),
    }[way]
    await alice.call(operation, **arguments)
    assert await pending(bob) == (1 if way == "post moves" else MANY)
    assert (await bob.call("inbox.claim"))["items"]


async def test_a_post_granted_alone_is_found_among_closed_ones(alice, bob, news):
    outer, _, last = news
    await alice.call("content.visibility_set", id=outer, visibility="private")
    assert not await bob.inbox(pending=True)
    await alice.call("grant.set", id=last, to="bob", access="read")
    assert len(await bob.inbox(pending=True)) == 1


async def test_reopening_many_posts_ends_the_cursors_that_passed_them(alice, bob, carol, news):
    outer, *_ = news
    await alice.call("content.visibility_set", id=outer, visibility="private")
    bobs, carols = [(await each.call("inbox.read"))["cursor"] for each in (bob, carol)]
    await alice.call("content.visibility_set", id=outer, visibility="members")
    await carol.inbox(cursor=carols)
    with refused("cursor_scope_changed"):
        await bob.inbox(cursor=bobs)


async def test_a_narrowed_claim_passes_other_mail_outside_the_lock(alice, bob, carol, looked_at):
    parked = await carol.send(bob)
    while taken := (await bob.call("inbox.claim"))["items"]:
        await bob.call("inbox.renew", item_id=taken[0]["item"]["item_id"], seconds=0)
    await grow(alice, await alice.send(bob))
    sent = await carol.send(bob)

    async def claimed(**narrowing):
        looked_at.clear()
        items = (await bob.call("inbox.claim", **narrowing))["items"]
        assert sum(looked_at) < MANY / 2
        return [each["item"]["message"]["id"] for each in items]

    assert await claimed(thread=sent["thread"]) == [sent["id"]]
    assert await claimed(sender="carol") == []
    await bob.call("inbox.unpark", item_id=parked["id"])
    assert await claimed(sender="carol") == [parked["id"]]


async def test_a_new_consumer_gets_its_past_in_turns_and_all_that_happens_meanwhile(alice, bob):
    mistake = await alice.send(bob)
    task = await alice.call("task.create", title="Work", to=["bob"])
    await grow(alice, await alice.send(bob))
    waiting, go_on = asyncio.Event(), asyncio.Event()
    transact = bob.server.executor.commits.submit

    async def between_turns(*arguments):
        result = await transact(*arguments)
        if result and result[0] is True:
            waiting.set()
            await go_on.wait()
        return result

    with mock.patch.object(bob.server.executor.commits, "submit", between_turns):
        creating = asyncio.create_task(bob.call("consumer.create", name="copy"))
        await waiting.wait()
        assert [each["name"] for each in (await bob.call("consumer.list"))["items"]] == ["default"]
        await alice.call("message.withdraw", id=mistake["id"])
        await bob.call("task.claim", id=task["items"][0]["id"])
        await alice.send(bob)
        await sweep(bob.space)
        go_on.set()
        await creating
    assert await pending(bob, consumer="copy") == await pending(bob) == MANY + 1


async def test_a_batch_may_create_consumers_on_a_large_inbox(alice, bob):
    await grow(alice, await alice.send(bob))
    requests = [
        {"operation": "consumer.create", "request_id": fresh_id(), "arguments": {"name": name}}
        for name in "ab"
    ]
    await bob.call("batch.atomic", requests=requests)
    assert [await pending(bob, consumer=name) for name in "ab"] == [MANY, MANY]


async def test_a_creation_that_broke_off_is_resumed_or_swept(new_server):
    space = await Space.add(await new_server())
    alice, bob = await lasting(space, "alice"), await lasting(space, "bob")
    await grow(alice, await alice.send(bob))
    before = await rows(space, "consumers", "deliveries")
    turn = drafts.Draft._turn

    async def crashing(draft, unit):
        return await turn(draft, unit) or 1 / 0

    with mock.patch.object(drafts.Draft, "_turn", crashing):
        for name in ("resumed", "forgotten"):
            assert (await bob.request("consumer.create", {"name": name}))["status"] == "error"
    with statements() as sent:
        await bob.call("consumer.create", name="resumed")
    assert sent.count(drafts.SQL.backfill) == 1
    assert (await sweep(space, 2 * HOUR))["items of disabled consumers"]
    assert await rows(space, "consumers", "deliveries") == [before[0] + 1, before[1] + MANY]
    await bob.call("consumer.create", name="forgotten")
    assert [await pending(bob, consumer=name) for name in ("resumed", "forgotten")] == [MANY, MANY]


@pytest.mark.skipif(bool(WORKERS), reason="Citus has its own plans.")
async def test_a_kind_is_found_by_its_index_even_where_all_mail_has_one_other_kind(new_server):
    space = await Space.add(await new_server())
    alice, bob = await space.agent("alice"), await space.agent("bob")
    await grow(alice, await alice.send(bob, kind="status"), 5000)
    database = space.server.executor.services.database
    await database.fetch("analyze")
    await database.fetch(EXPLAIN)
    for statement in (claimable.SQL.queues, inbox_view._PAGES["pending", False, True]):
        place = max(map(int, re.findall(r"\$(\d+)", statement))) + 1
        [(plan,)] = await database.fetch("select explained($1)", number_space(statement, place))
        assert "pending_by_kind" in plan
