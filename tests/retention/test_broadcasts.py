"""A revision for many readers is stored once, and each inbox shows it as if it had its own."""

import asyncio
from unittest import mock

import pytest

from tests.support.agents import refused
from tests.support.memory import all_pages, publish, share
from tests.support.sweeps import DAY, rows, sweep

NOTES = {"collection": "@alice/memory/notes"}


@pytest.fixture(params=[0, 32], ids=["broadcast", "delivered"], autouse=True)
async def few(request, alice, bob, carol):
    await alice.call("memory.create", name="notes")
    await share(alice, "bob", "write")
    with mock.patch("restante.resolvers.mail.broadcasts._FEW_READERS", request.param):
        yield request.param


async def seen(agent, **arguments):
    items = await all_pages(agent, "inbox.read", None, limit=2, **arguments)
    return [i["memory"]["revision"] if i["memory"] else i["message"]["body"] for i in items]


async def test_an_inbox_has_the_revisions_of_the_time_it_could_read(space, few, alice, bob, carol):
    await bob.call("consumer.create", name="watch", filter={"types": ["memory"]})
    for number, access in enumerate(["none", "read", "read", "none", "read"]):
        await share(alice, "carol", access)
        await publish(bob if number == 2 else alice, number, {"a.md": str(number)}, **NOTES)
        await alice.send(carol, f"after {number + 1}") if number in (1, 3) else None
    expected = [2, "after 2", 3, "after 4", 5]
    assert await seen(carol) == expected
    assert await seen(carol, newest_first=True) == expected[::-1]
    assert await seen(carol, sender="bob") == [3]
    assert await seen(carol, kind="job") == []
    assert await seen(carol, pending=True) == ["after 2", "after 4"]
    assert await seen(bob, consumer="watch", pending=True) == [1, 2, 4, 5]
    assert await rows(space, "deliveries") == [2 + 5 + (13 if few else 0)]

    items = await carol.inbox()
    await carol.ack(items[2:3])
    await carol.ack(items[4:], "received")
    await carol.call("consumer.create", name="late")
    assert [i["stage"] for i in await carol.inbox()] == [
        *["none"] * 2,
        "processed",
        "none",
        "received",
    ]
    await publish(alice, 5, {"a.md": "last"})
    assert await seen(carol) == await seen(carol, consumer="late") == [*expected, 6]
    with refused("not_found"):
        await carol.ack((await bob.inbox())[:1])


async def test_it_wakes_a_reader_and_goes_with_its_revision(space, olga, alice, bob):
    start = (await bob.call("inbox.read"))["cursor"]
    waiting = asyncio.create_task(bob.call("inbox.read", cursor=start, wait=50))
    await publish(alice, 0, {"a.md": "1"})
    cursor = (await waiting)["cursor"]
    await publish(alice, 1, {"a.md": "2"})
    await olga.call("retention.set", history_seconds=DAY)
    await sweep(space, 2 * DAY)
    assert await seen(bob) == await seen(bob, cursor=cursor) == [2]
    with refused("resync_required"):
        await bob.inbox(cursor=start)
