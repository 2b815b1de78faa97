"""Claims in one transaction with other writes, whose effects they must see."""

import asyncio

import pytest

from restante.resolvers.engine.paging import PAGE_WEIGHT
from tests.mail.test_mailbox import bodies
from tests.support.batches import in_one_transaction


@pytest.fixture
async def server(new_server):
    return await new_server()


async def take(agent, **arguments):
    """The texts that a claim gets, and whether more could be claimed."""
    page = await agent.call("inbox.claim", **arguments)
    return "".join(bodies(each["item"] for each in page["items"])), page["has_more"]


async def deliver(sender, recipient, texts, **arguments):
    for text in texts:
        await sender.send(recipient, text, **arguments)
    return await recipient.inbox()


async def test_claims_on_one_consumer_share_out_its_items(server, alice, bob):
    await deliver(alice, bob, "abcd")
    got = await in_one_transaction(server, take(bob), take(bob, limit=2), take(bob), take(bob))
    assert got == [("a", True), ("bc", True), ("d", False), ("", False)]
    assert await take(bob) == ("", False)


async def test_claims_that_narrow_differently_never_get_the_same_item(server, alice, bob):
    await deliver(alice, bob, "a")
    await deliver(alice, bob, "bcd", kind="job")
    narrowings = ({"kind": "job"}, {}, {"sender": "alice"}, {}, {"kind": "job"})
    got = await in_one_transaction(server, *(take(bob, **each) for each in narrowings))
    assert got == [("b", True), ("a", True), ("c", True), ("d", False), ("", False)]


async def test_a_claim_sees_earlier_sends_acks_and_replies(server, alice, bob):
    a, b, c = await deliver(alice, bob, "abc")
    *_, first, second = await in_one_transaction(
        server,
        alice.send(bob, "d"),
        bob.ack([a]),
        bob.send(alice, reply_to=b["message"]["id"], done=True),
        bob.ack([c], "received"),
        bob.call("inbox.claim"),
        take(bob),
    )
    [item] = [each["item"] for each in first["items"]]
    assert (item["seq"], item["stage"], first["has_more"]) == (c["seq"], "received", True)
    assert second == ("d", False)


@pytest.mark.parametrize("waiting", ["", "a"])
async def test_a_claim_sees_a_send_behind_its_queue(server, alice, bob, waiting):
    await deliver(alice, bob, waiting)
    _, got = await in_one_transaction(server, alice.send(bob, "z"), take(bob))
    assert got == (("a", True) if waiting else ("z", False))


async def test_later_writes_see_a_claim(server, alice, bob):
    [item] = await deliver(alice, bob, "a")
    _, acked, replied, swept = await in_one_transaction(
        server,
        take(bob),
        bob.ack([item]),
        bob.send(alice, reply_to=item["message"]["id"], done=True),
        bob.ack([], through=item["item_id"]),
    )
    assert all("item_claimed" in repr(refusal) for refusal in (acked, replied))
    assert swept["swept"] == 0


async def test_an_item_given_back_is_claimed_in_the_same_transaction(server, alice, bob):
    await deliver(alice, bob, "a")
    [held] = (await bob.call("inbox.claim"))["items"]
    give_back = bob.call("inbox.renew", item_id=held["item"]["item_id"], seconds=0)
    before, _, after = await in_one_transaction(server, take(bob), give_back, take(bob))
    assert (before, after) == (("", False), ("a", False))


async def test_each_claim_gets_a_whole_page_of_heavy_items(server, alice, bob):
    for letter in "abcdefghijk":
        await alice.send(bob, letter * (PAGE_WEIGHT // 5))
    got = await in_one_transaction(server, *(take(bob, limit=100) for _ in range(3)))
    letters = [("".join(sorted(set(text))), has_more) for text, has_more in got]
    assert letters == [("abcd", True), ("efgh", True), ("ijk", False)]


async def test_a_waiter_wakes_when_a_claim_from_its_own_transaction_lapses(server, alice, bob):
    await deliver(alice, bob, "a")
    async with asyncio.timeout(20):
        got = await in_one_transaction(server, take(bob, seconds=1), take(bob, wait=30))
    assert got == [("a", False), ("a", False)]
