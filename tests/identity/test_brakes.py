"""Pausing an agent, its daily budget, and the notice about agents that only answer each other."""

import asyncio
from itertools import cycle, islice

import pytest

from restante import Consumer
from restante.resolvers.engine.timer import run_due
from restante.resolvers.identity.warnings import warn_owners
from restante.schema.operations.identity.member import LOOP_MESSAGES
from tests.client.test_consumer import client_of
from tests.support.agents import fresh_id, refused, unwrap
from tests.support.cli import msg as msg
from tests.support.files import upload
from tests.support.newcomers import signed


@pytest.fixture
async def server(new_server):
    server = await new_server()
    now = server.clock()
    server.clock.advance(-3600 * now.hour + 3600)  # so that no test runs over midnight
    return server


@pytest.fixture
async def owner(space):
    return await space.agent("boss", "owner")


@pytest.fixture
def short_loops(monkeypatch):
    monkeypatch.setitem(vars(LOOP_MESSAGES), "default", 5)


async def notices(owner, kind):
    executor = owner.server.executor
    [(space,)] = await executor.services.database.fetch(
        "select id from spaces where name = $1", owner.space.name
    )
    await warn_owners(executor, space)
    return [item["message"]["title"] for item in await owner.inbox(kind=kind)]


async def test_a_paused_agent_reads_and_gets_mail_but_writes_nothing(new_server, owner, alice, bob):
    there = bob.on(await new_server())
    request = {"arguments": {"to": ["alice"], "body": "before"}, "request_id": fresh_id()}
    unwrap(await there.request("message.send", **request))
    with refused("permission_denied"):
        await alice.call("member.pause", subject="bob")
    assert (await owner.call("member.pause", subject="bob"))["paused_at"]
    await alice.send(bob, "kept")
    [item] = await there.inbox()
    child = {"operation": "message.send", "request_id": "c", "arguments": request["arguments"]}
    for write in (
        lambda: there.send(alice),
        lambda: there.ack([item]),
        lambda: upload(there, b"x"),
        lambda: there.call("batch.atomic", requests=[child]),
        lambda: signed(bob, "identity.token_create"),
    ):
        with refused("subject_paused"):
            await write()
    assert (await there.request("message.send", **request))["replayed"]
    peers = (await alice.call("directory.list"))["items"]
    assert [peer["handle"] for peer in peers if peer["paused"]] == ["bob"]
    assert (await owner.call("member.resume", subject="bob"))["paused_at"] is None
    await there.ack([item])


async def test_a_listener_keeps_its_reply_through_a_pause(owner, alice, bob, tmp_path):
    for body in ("first", "second"):
        await alice.send(bob, body)
    events = []

    def run():
        def report(_):
            if "resumed" not in events:
                events.append("resumed")
                boss.call("member.resume", {"subject": "bob"})

        def handle(job):
            events.append(body := job.data["message"]["body"])
            job.reply(f"did {body}")
            if body == "first":
                boss.call("member.pause", {"subject": "bob"})
            else:
                consumer.stop()

        with (
            client_of(owner) as boss,
            client_of(bob) as client,
            Consumer(client, tmp_path / "state", report=report) as consumer,
        ):
            consumer.run(handle)

    await asyncio.to_thread(run)
    assert events == ["first", "resumed", "second"]
    replies = [item["message"]["body"] for item in await alice.inbox(pending=True)]
    assert replies == ["did first", "did second"]


async def test_its_scheduled_mail_waits_too(server, owner, alice, bob):
    await bob.send(alice, deliver_at="1m")
    await owner.call("member.pause", subject="bob")
    server.clock.advance(60)
    await run_due(server.executor)
    assert await alice.inbox() == []
    await owner.call("member.resume", subject="bob")
    await run_due(server.executor)
    assert len(await alice.inbox()) == 1


async def test_an_owner_has_no_brakes(owner, alice, bob):
    with refused("invalid_argument", "subject"):
        await owner.call("member.pause", subject="boss")
    with refused("invalid_argument", "subject"):
        await owner.call("member.set", subject="boss", daily_writes=1)
    await owner.call("member.pause", subject="bob")
    await owner.call("member.set", subject="bob", daily_writes=1)
    await signed(owner, "member.set_role", {"subject": "bob", "role": "owner"})
    for _ in range(2):
        await bob.send(alice)


async def test_a_budget_holds_exactly_across_servers_and_ends_with_the_day(
    new_server, server, owner, alice, bob
):
    there = bob.on(await new_server(clock=server.clock))
    await owner.call("member.set", subject="bob", daily_writes=5)
    with refused("not_found"):  # neither a refusal, an empty claim nor a replay counts
        await bob.call("message.send", to=["nobody"], body="")
    await bob.call("inbox.claim")
    send = {"to": ["alice"], "body": "hi"}
    child = {"operation": "message.send", "request_id": "first", "arguments": send}
    await bob.call("batch.atomic", requests=[child])
    assert (await bob.request("message.send", send, request_id="first"))["replayed"]
    results = await asyncio.gather(*(a.request("message.send", send) for a in [bob, there] * 5))
    assert [r["error"]["code"] for r in results if "error" in r] == ["budget_spent"] * 6
    assert len(await alice.inbox()) == 5
    for _ in range(2):
        assert await notices(owner, "budget.spent") == ["@bob has spent its budget"]
    server.clock.advance(86_400)
    await bob.send(alice)
    members = {each["handle"]: each for each in (await owner.call("member.list"))["items"]}
    assert (members["bob"]["writes_today"], members["bob"]["daily_writes"]) == (1, 5)
    assert (await owner.call("member.set", subject="bob", daily_writes=0))["daily_writes"] is None


async def talk(pairs, count):
    for sender, recipient in islice(cycle(pairs), count):
        await sender.send(recipient, "Thanks!")


async def test_a_loop_raises_one_notice_by_default(owner, alice, bob):
    await talk([(alice, bob), (bob, alice)], 2 * LOOP_MESSAGES.default)
    [item] = await owner.inbox(wait=30)
    assert item["message"]["sender"]["handle"] == "restante.server"
    await talk([(alice, bob), (bob, alice)], 4)
    assert await notices(owner, "loop.suspected") == ["@alice and @bob keep answering each other"]


async def test_a_ring_is_a_loop_too(short_loops, owner, alice, bob, carol):
    await talk([(alice, bob), (bob, carol), (carol, alice)], 14)
    assert await notices(owner, "loop.suspected") == []
    await carol.send(alice)
    [title] = await notices(owner, "loop.suspected")
    assert title.startswith("@alice, @bob and @carol")


async def test_ordinary_work_is_no_loop(short_loops, server, owner, alice, bob, carol):
    await talk([(alice, bob), (bob, alice), (alice, carol), (carol, alice)], 24)
    assert await notices(owner, "loop.suspected") == []
    await talk([(alice, carol)] * 6, 6)
    await talk([(bob, bob)], 6)
    assert await notices(owner, "loop.suspected") == []
    await signed(owner, "member.set", {"subject": "boss", "person": True})
    await talk([(owner, bob), (bob, owner)], 12)
    assert await notices(owner, "loop.suspected") == []
    for _ in range(6):
        server.clock.advance(1800)
        await talk([(alice, bob), (bob, alice)], 2)
    assert await notices(owner, "loop.suspected") == []


async def test_the_commands(server, msg, owner, bob):
    server.clock.ahead *= 0
    msg.add_profile(owner)
    assert "paused" in (await msg("member", "pause", "bob")).ok().out
    paused = {"MSG_SERVER": server.url, "MSG_TOKEN": bob.token}
    assert (await msg("send", "boss", "hi", env=paused)).code == 3
    assert "paused" not in (await msg("member", "resume", "bob")).ok().out
    (await msg("member", "set", "bob", "--daily-writes", "9", "--person")).ok()
    assert "member, person, 0 of 9 writes today" in (await msg("member", "list")).ok().out
