"""What lets an agent that remembers nothing find its place: narrowing, sweeping and whoami."""

import asyncio
import json
from unittest import mock

from restante.resolvers.mail import inbox_ack
from tests.mail.test_mailbox import bodies, waiting
from tests.support.agents import refused


async def test_a_read_narrows_by_sender_thread_and_kind(alice, bob, carol):
    first = await alice.send(bob, "1", kind="task")
    await carol.send(bob, "2", kind="task")
    await alice.send(bob, "3", reply_to=first["id"])
    assert bodies(await bob.inbox(sender="@Alice")) == ["1", "3"]
    assert bodies(await bob.inbox(kind="task")) == ["1", "2"]
    assert bodies(await bob.inbox(thread=first["thread"])) == ["1", "3"]
    assert bodies(await bob.inbox(thread=first["id"], kind="task")) == ["1"]
    with refused("not_found", "sender"):
        await bob.inbox(sender="nobody")

    cursor = (await bob.call("inbox.read", kind="task", limit=1))["cursor"]
    assert bodies(await bob.inbox(kind="task", cursor=cursor)) == ["2"]
    for other in ({}, {"kind": "note"}, {"kind": "task", "newest_first": True}):
        with refused("invalid_cursor"):
            await bob.inbox(cursor=cursor, **other)
    with refused("invalid_cursor", "checkpoint"):
        await bob.ack([], checkpoint=cursor)


async def test_a_wait_honours_the_narrowing(alice, bob, carol):
    reading = await waiting(bob, sender="carol")
    await alice.send(bob, "not this")
    await carol.send(bob, "this")
    assert bodies(await reading) == ["this"]


async def test_newest_first_with_headers_only(alice, bob):
    sent = [await alice.send(bob, "é" * size, title=f"t{size}") for size in (1, 2, 3)]
    options = {"newest_first": True, "headers_only": True, "limit": 2}
    first = await bob.call("inbox.read", **options)
    rest = await bob.call("inbox.read", cursor=first["cursor"], **options)
    assert (first["has_more"], rest["has_more"]) == (True, False)
    items = first["items"] + rest["items"]
    assert [item["message"] for item in items] == [None] * 3
    assert [(h["resource"], h["title"], h["size"]) for h in (item["header"] for item in items)] == [
        (sent[size - 1]["id"], f"t{size}", 2 * size) for size in (3, 2, 1)
    ]


async def test_an_ack_sweeps_through_a_position_and_no_further(alice, bob, carol):
    for body in "123":
        await alice.send(bob, body)
        await carol.send(bob, "other")
    [newest] = await bob.inbox(sender="alice", newest_first=True, limit=1)
    await alice.send(bob, "later")
    with mock.patch.object(inbox_ack, "SWEPT_ITEMS", mock.Mock(default=2)):
        sweeps = [await bob.ack([], through=newest["item_id"], sender="alice") for _ in range(3)]
    assert [(s["swept"], s["has_more"]) for s in sweeps] == [(2, True), (1, False), (0, False)]
    assert bodies(await bob.inbox(pending=True)) == ["other"] * 3 + ["later"]
    assert len(await alice.inbox()) == 3

    cursor = (await bob.call("inbox.read", pending=True, sender="carol", limit=2))["cursor"]
    with refused("invalid_cursor", "through"):  # it would take what that read never showed
        await bob.ack([], through=cursor)
    assert (await bob.ack([], through=cursor, sender="carol"))["swept"] == 2
    with refused("invalid_argument", "through"):
        await bob.ack([], sender="carol")


async def test_whoami_tells_an_agent_where_it_stands(alice, bob, carol):
    await bob.send(alice)
    lease = await alice.call("lease.acquire", patterns=["src/"])
    me = await alice.call("identity.whoami")
    assert (me["pending"], me["peers"], me["shortened"]) == (1, ["bob", "carol"], [])
    assert me["leases"] == [{key: lease[key] for key in ("id", "patterns", "expires_at")}]

    blind = await alice.with_token(ceiling={"operations": ["identity.whoami"]})
    me = await blind.call("identity.whoami")
    assert (me["pending"], me["peers"], me["leases"]) == (None, [], [])


async def test_whoami_stays_within_2_kb(space, alice):
    await asyncio.gather(*(space.agent(f"agent-with-a-long-handle-{n}") for n in range(55)))
    for number in range(10):
        await alice.call("lease.acquire", patterns=[f"{number}/" + "x" * 200])
    envelope = await alice.request("identity.whoami")
    assert len(json.dumps(envelope, separators=(",", ":"))) <= 2000
    assert envelope["data"]["shortened"] == ["leases", "peers"]
    assert envelope["data"]["leases"] and envelope["data"]["peers"]


async def test_the_directory_tells_who_does_what_and_last_wrote(alice, bob):
    await alice.call("directory.set_status", status="refactoring the parser")
    wrote = await bob.request("message.send", {"to": ["alice"], "body": "x"})
    first = await bob.call("directory.list", limit=1)
    rest = await bob.call("directory.list", cursor=first["cursor"])
    peers = {peer["handle"]: peer for peer in first["items"] + rest["items"]}
    assert peers["alice"]["status"] == "refactoring the parser"
    assert (peers["bob"]["status"], peers["bob"]["wrote_at"]) == (None, wrote["committed_at"])
    assert (await alice.call("directory.set_status", status=""))["status"] is None


async def test_a_wrong_handle_gets_a_suggestion_if_the_caller_may_list_handles(alice, carol):
    with refused("not_found", "to") as refusal:
        await alice.call("message.send", to=["karol"], body="x")
    assert "Did you mean @carol?" in refusal.value.message
    sender = await alice.with_token(ceiling={"operations": ["message.send"]})
    with refused("not_found", "to") as refusal:
        await sender.call("message.send", to=["karol"], body="x")
    assert "carol" not in refusal.value.message
