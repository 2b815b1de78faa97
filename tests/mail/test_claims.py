"""Worker pools."""

import asyncio

import pytest

from tests.mail.test_mailbox import bodies
from tests.support.agents import refused
from tests.support.batches import in_one_transaction, statements
from tests.support.posts import post, topic


@pytest.fixture
async def server(new_server):
    return await new_server()


async def claim(agent, **arguments):
    return (await agent.call("inbox.claim", **arguments))["items"]


async def test_racing_workers_get_each_item_once(new_server, alice, bob):
    for number in range(10):
        await alice.send(bob, str(number))
    workers = [bob, bob.on(await new_server())] * 6
    claims = [each for got in await asyncio.gather(*map(claim, workers)) for each in got]
    assert sorted(bodies(each["item"] for each in claims)) == list("0123456789")
    assert {each["attempt"] for each in claims} == {1}


async def test_a_lapsed_claim_cannot_finish_the_item(server, alice, bob):
    server.clock.stop()
    await alice.send(bob)
    [first] = await claim(bob, seconds=60)
    plain = await bob.inbox()
    with refused("item_claimed"):
        await bob.ack(plain)
    assert (await bob.ack([], through=plain[0]["item_id"]))["swept"] == 0

    server.clock.advance(59)
    await bob.call("inbox.renew", item_id=first["item"]["item_id"], seconds=60)
    server.clock.advance(59)
    assert await claim(bob) == []
    server.clock.advance(1)
    with refused("claim_lapsed"):
        await bob.ack([first["item"]])
    with refused("claim_lapsed"):
        await bob.call("inbox.renew", item_id=first["item"]["item_id"])
    [second] = await claim(bob)
    assert second["attempt"] == 2
    with refused("claim_lapsed"):
        await bob.ack([first["item"]])
    await bob.ack([second["item"]])
    server.clock.advance(1000)
    await bob.ack([second["item"]])  # repeating what it did in time is harmless
    assert await claim(bob) == []


async def test_an_item_is_parked_after_its_attempts_and_its_sender_told(alice, bob):
    poison = await alice.send(bob, "poison")
    await alice.send(bob, "next")
    for attempt in range(1, 6):
        [held] = await claim(bob)
        assert (held["attempt"], bodies([held["item"]])) == (attempt, ["poison"])
        await bob.call("inbox.renew", item_id=held["item"]["item_id"], seconds=0)
    assert bodies(each["item"] for each in await claim(bob)) == ["next"]
    assert bodies(await bob.inbox(pending=True)) == ["next"]
    [told] = await alice.inbox(pending=True)
    assert (told["receipt"]["message_id"], told["receipt"]["parked"]) == (poison["id"], True)
    with refused("claim_lapsed"):
        await bob.ack([held["item"]])

    async def parked():
        return (await alice.call("message.receipts", id=poison["id"]))["items"][0]["parked"]

    assert await parked()
    await bob.ack((await bob.inbox())[:1])
    assert not await parked()


async def test_a_replayed_claim_is_the_same_claim_under_current_authority(alice, bob):
    await alice.send(bob, "1")
    await alice.send(bob, "2")
    first = await bob.request("inbox.claim", request_id="one")
    assert await bob.request("inbox.claim", request_id="one") == first | {"replayed": True}
    narrow = await bob.with_token(ceiling={"resources": ["@bob/files"]})
    assert "data" not in await narrow.request("inbox.claim", request_id="one")


async def waiting_claim(agent, **arguments):
    asleep = asyncio.create_task(agent.server.passing("before_wait"))
    claiming = asyncio.create_task(claim(agent, wait=50, **arguments))
    await asleep
    return claiming


async def test_a_waiting_claim_gets_new_returned_and_lapsed_items(alice, bob):
    assert await claim(bob, wait=0.05) == []
    first = await waiting_claim(bob)
    await alice.send(bob)
    [held] = await asyncio.wait_for(first, 20)
    second = await waiting_claim(bob, seconds=1)
    await bob.call("inbox.renew", item_id=held["item"]["item_id"], seconds=0)
    assert [each["attempt"] for each in await asyncio.wait_for(second, 20)] == [2]
    assert [each["attempt"] for each in await asyncio.wait_for(claim(bob, wait=50), 20)] == [3]


async def test_of_racing_replies_with_done_one_is_sent(alice, bob):
    task = await alice.send(bob)
    reply = {"to": ["alice"], "body": "done", "reply_to": task["id"], "done": True}
    answers = await asyncio.gather(*(bob.request("message.send", reply) for _ in range(4)))
    codes = sorted(answer.get("error", {}).get("code", "") for answer in answers)
    assert codes == ["", *["already_processed"] * 3]
    assert [item["type"] for item in await alice.inbox()] == ["receipt", "message"]
    assert await bob.inbox(pending=True) == []


async def test_a_refused_reply_leaves_its_message_pending(alice, bob):
    task = await alice.send(bob)
    with refused("not_found"):
        await bob.send(alice, reply_to=task["id"], done=True, attachments=["@bob/files/none"])
    with refused("invalid_argument", "reply_to"):
        await bob.send(alice, done=True)
    with refused("not_found", "done"):
        await alice.send(bob, reply_to=task["id"], done=True)
    sender = await bob.with_token(ceiling={"operations": ["message.*"]})
    with refused("credential_ceiling"):
        await sender.send(alice, reply_to=task["id"], done=True)
    assert len(await bob.inbox(pending=True)) == 1


async def test_a_lapsed_claim_cannot_reply_with_done(server, alice, bob):
    reply = {"reply_to": (await alice.send(bob))["id"], "done": True}
    [first] = await claim(bob, seconds=60)
    server.clock.advance(60)
    with refused("item_claimed", "claim"):
        await bob.send(alice, **reply)
    with refused("claim_lapsed", "claim"):
        await bob.send(alice, claim=first["item"]["item_id"], **reply)
    [second] = await claim(bob)
    await bob.send(alice, claim=second["item"]["item_id"], **reply)
    assert await bob.inbox(pending=True) == []


async def test_nothing_is_claimed_for_a_worker_that_hung_up(server, alice, bob):
    gone = await waiting_claim(bob)
    gone.cancel()
    await bob.call("identity.whoami")  # by now the server has seen the connection close
    await alice.send(bob)
    assert [each["attempt"] for each in await claim(bob)] == [1]


async def test_what_one_consumer_parked_is_pending_for_a_new_one(server, alice, bob):
    await alice.send(bob, "too hard for the first pool")
    while await claim(bob, seconds=1):
        server.clock.advance(2)
    await bob.call("consumer.create", name="experts")
    assert bodies(await bob.inbox(consumer="experts", pending=True)) == [
        "too hard for the first pool"
    ]


async def test_hidden_items_are_stepped_over_in_bulk(alice, bob):
    id = await topic(alice)
    await bob.call("discussion.follow", id=id)
    await asyncio.gather(*(post(alice, id) for _ in range(120)))
    await alice.call("content.visibility_set", id=id, visibility="private")
    await alice.send(bob, "behind them")
    assert bodies(await bob.inbox(limit=1)) == ["behind them"]
    with statements() as sent:  # all of them under the space's lock
        assert bodies(each["item"] for each in await claim(bob)) == ["behind them"]
    assert len(sent) < 30


async def test_a_sweep_does_not_lift_the_fence_of_a_lapsed_claim(server, alice, bob):
    message = await alice.send(bob)
    await claim(bob, seconds=1)
    server.clock.advance(2)
    [item] = await bob.inbox()
    _, reply = await in_one_transaction(
        server,
        bob.call("inbox.ack", through=item["item_id"], stage="received"),
        bob.send(alice, reply_to=message["id"], done=True),
    )
    assert getattr(reply, "code", None) == "item_claimed"
