"""Threads, consumers, cursors, receipts and waiting."""

import asyncio

import pytest

from restante.schema.core.limits import PENDING_COUNT, RESPONSE_BYTES
from restante.schema.core.registry import REGISTRY
from tests.support.agents import Space, fresh_id, refused


def bodies(items):
    return [item["message"]["body"] for item in items]


async def test_a_new_recipient_of_a_thread_does_not_gain_its_past(alice, bob, carol):
    first = await alice.send(bob, "secret")
    reply = await bob.call(
        "message.send", to=["alice", "carol"], body="join us", reply_to=first["id"]
    )
    assert reply["thread"] == first["thread"]

    async def thread(agent, id, **arguments):
        return await agent.call("message.thread", id=id, **arguments)

    assert [m["body"] for m in (await thread(carol, reply["thread"]))["items"]] == ["join us"]
    page = await thread(alice, reply["id"], limit=1)
    rest = await thread(alice, reply["thread"], cursor=page["cursor"])
    assert (page["has_more"], rest["has_more"]) == (True, False)
    assert [m["body"] for m in page["items"] + rest["items"]] == ["secret", "join us"]
    with refused("not_found", "reply_to"):
        await carol.send(alice, reply_to=first["id"])
    with refused("not_found"):
        await thread(carol, (await alice.send(bob))["thread"])


async def test_p01_nothing_crosses_spaces(server, alice, bob):
    other = await Space.add(server)
    other_alice, other_bob = await other.agent("alice"), await other.agent("bob")
    sent = await alice.send(bob)
    await other_alice.send(other_bob, "the same feed number, in another space")
    page = await bob.call("inbox.read")
    for name in (sent["id"], page["items"][0]["message"]["path"]):
        with refused("not_found"):
            await other_bob.call("message.get", id=name)
    with refused("not_found"):
        await other_bob.call("message.thread", id=sent["thread"])
    with refused("not_found"):
        await other_alice.call("message.send", to=[bob.subject], body="x")
    with refused("not_found", "items.0.item_id"):
        await other_bob.ack(page["items"])
    with refused("invalid_cursor"):
        await other_bob.inbox(cursor=page["cursor"])


async def test_p07_consumers_start_at_the_beginning_and_keep_their_own_stages(alice, bob, carol):
    await alice.send(bob, "1", kind="task")
    await carol.send(bob, "2", kind="task")
    await bob.ack(await bob.inbox())
    await bob.call("consumer.create", name="all")
    await bob.call(
        "consumer.create", name="tasks", filter={"senders": ["Alice"], "kinds": ["task"]}
    )
    await bob.call("consumer.create", name="carol", filter={"resources": ["@carol"]})
    await alice.send(bob, "3", kind="task")
    await alice.send(bob, "4")
    await carol.send(bob, "5")
    assert bodies(await bob.inbox(pending=True)) == ["3", "4", "5"]
    assert bodies(await bob.inbox(consumer="all", pending=True)) == ["1", "2", "3", "4", "5"]
    assert bodies(await bob.inbox(consumer="tasks")) == ["1", "3"]
    assert bodies(await bob.inbox(consumer="carol")) == ["2", "5"]

    with refused("constraint_conflict", "name"):
        await bob.call("consumer.create", name="all")
    await bob.call("consumer.disable", name="all")
    with refused("not_found", "consumer"):
        await bob.inbox(consumer="all")
    with refused("invalid_argument", "name"):
        await bob.call("consumer.disable", name="default")
    listed = await bob.call("consumer.list", limit=1)
    assert [(c["name"], c["disabled"]) for c in listed["items"]] == [("all", True)]
    rest = await bob.call("consumer.list", cursor=listed["cursor"])
    assert [c["name"] for c in rest["items"]] == ["carol", "default", "tasks"]


async def test_p08_stages_only_advance_and_receipts_end_the_chain(alice, bob, carol):
    sent = await alice.call("message.send", to=["bob", "carol"], body="x")
    items = await bob.inbox()
    stages = ["received", "received", "processed", "received", "processed"]
    reached = [(await bob.ack(items, stage))["items"][0]["stage"] for stage in stages]
    assert reached == ["received"] * 2 + ["processed"] * 3
    receipts = await alice.inbox()
    assert [item["receipt"]["stage"] for item in receipts] == ["received", "processed"]
    assert (await alice.call("inbox.pending"))["count"] == 0
    await alice.ack(receipts)
    assert len(await bob.inbox()) == 1

    async def seen_by(agent):
        seen = (await agent.call("message.receipts", id=sent["id"]))["items"]
        return {each["recipient"]["handle"]: each["stage"] for each in seen}

    assert await seen_by(alice) == {"bob": "processed", "carol": "none"}
    assert await seen_by(carol) == {"carol": "none"}


async def test_an_ack_with_one_wrong_item_changes_nothing(alice, bob):
    await alice.send(bob)
    page = await bob.call("inbox.read")
    with refused("not_found", "items.1.item_id"):
        await bob.ack(
            [*page["items"], {"item_id": "i_99999999999999999999_x"}], checkpoint=page["cursor"]
        )
    assert [item["stage"] for item in await bob.inbox()] == ["none"]


async def test_p09_checkpoints_only_advance_and_belong_to_their_scope(alice, bob):
    for body in "123":
        await alice.send(bob, body)
    first = await bob.call("inbox.read", limit=1)
    second = await bob.call("inbox.read", limit=1, cursor=first["cursor"])
    assert len(second["cursor"]) <= 48
    await bob.ack(first["items"], checkpoint=second["cursor"])
    await bob.ack([], checkpoint=first["cursor"])
    assert bodies(await bob.inbox()) == ["3"]
    assert bodies(await bob.inbox(from_start=True)) == ["1", "2", "3"]
    assert bodies(await bob.inbox(pending=True)) == ["2", "3"]

    rotated = await bob.with_token()
    assert bodies(await rotated.inbox(cursor=first["cursor"])) == ["2", "3"]
    narrow = await bob.with_token(ceiling={"operations": ["inbox.*"]})
    with refused("cursor_scope_changed"):
        await narrow.inbox(cursor=first["cursor"])
    assert [item["stage"] for item in await narrow.inbox()] == ["processed", "none", "none"]


async def test_p09_a_cursor_serves_only_the_view_that_made_it(alice, bob):
    await alice.send(bob)
    await bob.call("consumer.create", name="other")
    cursor = (await bob.call("inbox.read"))["cursor"]
    skipping = (await bob.call("inbox.read", pending=True))["cursor"]
    damaged = cursor[:3] + ("A" if cursor[3] != "A" else "B") + cursor[4:]
    for arguments in [
        {"cursor": cursor, "consumer": "other"},
        {"cursor": skipping},
        {"cursor": damaged},
        {"cursor": "é"},
    ]:
        with refused("invalid_cursor", "cursor"):
            await bob.inbox(**arguments)
    with refused("invalid_cursor", "checkpoint"):
        await bob.ack([], checkpoint=skipping)


async def test_a_ceiling_bounds_items_counts_acks_and_consumers(alice, bob, carol):
    for _ in range(3):
        hidden = await alice.send(bob, "hidden")
    await carol.send(bob, "shown")
    narrow = await bob.with_token(ceiling={"resources": ["@carol"], "consumers": ["default"]})
    assert bodies(await narrow.inbox(limit=1)) == ["shown"]
    assert (await narrow.call("inbox.pending"))["count"] == 1
    with refused("not_found"):
        await narrow.ack((await bob.inbox())[:1])
    with refused("credential_ceiling"):
        await narrow.call("message.get", id=hidden["id"])
    with refused("credential_ceiling"):
        await narrow.send(alice)
    with refused("credential_ceiling", "name"):
        await narrow.call("consumer.create", name="other")
    at_home = await bob.with_token(ceiling={"resources": ["@bob"]})
    assert len(await at_home.inbox()) == 4


async def test_a_replay_needs_the_authority_that_the_original_used(alice, bob):
    await bob.call("consumer.create", name="other")
    await alice.send(bob)
    acked = {"consumer": "other", "items": []}
    await bob.request("inbox.ack", acked, request_id="one")
    await bob.request("message.send", {"to": ["alice"], "body": "x"}, request_id="two")
    narrow = await bob.with_token(ceiling={"consumers": ["default"], "resources": ["@alice"]})
    assert (await narrow.request("inbox.ack", acked, request_id="one"))["error"][
        "code"
    ] == "credential_ceiling"
    for request_id in ("one", "two"):
        with refused("credential_ceiling"):
            await narrow.call("request.status", request_id=request_id)


async def test_a_token_is_delivered_once_and_stays_within_its_parent(space, alice):
    parent = await alice.with_token(
        ttl_seconds=60, ceiling={"operations": ["identity.*", "inbox.read"]}
    )
    with refused("credential_ceiling", "ceiling.operations"):
        await parent.call("identity.token_create", ceiling={"operations": ["inbox.*"]})
    issued = (await parent.request("identity.token_create", request_id="one"))["data"]
    held = await parent.call("identity.whoami")
    assert (issued["expires_at"], issued["ceiling"]) == (held["expires_at"], held["ceiling"])

    again = await parent.request("identity.token_create", request_id="one")
    assert again["error"]["code"] == "token_delivery_unavailable"
    assert again["data"] == {key: value for key, value in issued.items() if key != "token"}
    assert issued["token"] not in str(await alice.call("request.status", request_id="one"))
    ended = await space.root("root.revoke", credential_id=parent.credential_id)
    assert issued["credential_id"] in ended["revoked"]


async def test_a_token_expires_by_the_servers_clock(new_server):
    server = await new_server()
    alice = await (await (await Space.add(server)).agent("alice")).with_token(ttl_seconds=60)
    await alice.send(alice)
    server.clock.advance(60)
    with refused("credential_expired"):
        await alice.inbox()
    with refused("credential_expired"):
        await alice.send(alice)


@pytest.mark.parametrize("body", ["x" * 262_144, "\x01" * 170_000], ids=["plain", "escaped"])
async def test_a_page_is_cut_to_its_size_but_never_to_nothing(server, alice, bob, body):
    for _ in range(5):
        await alice.send(bob, body)
    seen, cursor = 0, None
    while seen < 5:
        read = {"arguments": {"cursor": cursor}}
        async with server.http.post("/-/p/inbox.read", json=read, headers=bob.headers) as answer:
            assert len(await answer.read()) < RESPONSE_BYTES.default
            page = (await answer.json())["data"]
        assert bodies(page["items"]) in ([body], [body] * 2, [body] * 3)
        seen, cursor = seen + len(page["items"]), page["cursor"]
        assert page["has_more"] == (seen < 5)


async def test_pending_is_exact_up_to_its_limit(server, alice, bob):
    send, letter = REGISTRY.find("message.send"), {"to": ["bob"], "body": ""}
    for _ in range(PENDING_COUNT.default // 1000):
        await asyncio.gather(
            *(
                server.executor.call(send, letter, token=alice.token, request_id=fresh_id())
                for _ in range(1000)
            )
        )
    assert await bob.call("inbox.pending") == {"count": 10_000, "more": False}
    await alice.send(bob)
    assert await bob.call("inbox.pending") == {"count": 10_000, "more": True}


async def waiting(agent, **arguments):
    """A long poll that has found nothing and gone to sleep."""
    asleep = asyncio.create_task(agent.server.passing("before_wait"))
    reading = asyncio.create_task(agent.inbox(wait=50, **arguments))
    await asleep
    return reading


async def test_a_wait_ends_with_mail_with_its_time_or_with_revocation(space, alice, bob):
    assert await bob.inbox(wait=0.05) == []
    reading = await waiting(bob, pending=True)
    await bob.send(alice)
    await alice.ack(await alice.inbox())  # a receipt, which is not pending
    await alice.send(bob, "now")
    assert bodies(await reading) == ["now"]

    reading = await waiting(alice, pending=True)
    await space.root("root.revoke", credential_id=alice.credential_id)
    with refused("credential_revoked"):
        await asyncio.wait_for(reading, 20)


@pytest.mark.parametrize("notify", [True, False], ids=["notify", "poll"])
async def test_another_servers_commit_wakes_a_reader(new_server, notify):
    here, there = await new_server(notify=notify), await new_server(notify=notify)
    space = await Space.add(here)
    alice, bob = await space.agent("alice"), await space.agent("bob")
    reading = await waiting(bob.on(there))
    await alice.send(bob, "across")
    assert bodies(await asyncio.wait_for(reading, 20)) == ["across"]
    reading = await waiting(alice.on(there))
    await space.root("root.revoke", credential_id=alice.credential_id)
    with refused("credential_revoked"):
        await asyncio.wait_for(reading, 20)


@pytest.mark.parametrize("handle", ["@", "@@", "@@bob"])
async def test_what_is_no_handle_is_refused_by_its_field(alice, bob, handle):
    with refused("invalid_argument", "author"):
        await alice.call("discovery.read_query", author=handle)
    with refused("invalid_argument", "to.0"):
        await alice.call("message.send", to=[handle], body="hello")
