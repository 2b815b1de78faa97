"""Mail that is delivered later, and parked items that are put back."""

import asyncio
from datetime import timedelta, timezone

import pytest

from restante.resolvers.engine.timer import run_due
from tests.support.agents import fresh_id, refused, unwrap
from tests.support.cli import msg as msg
from tests.support.console import observe
from tests.support.files import upload


@pytest.fixture
async def server(new_server):
    return await new_server()


async def pass_time(server, seconds):
    server.clock.advance(seconds)
    while await run_due(server.executor):
        pass


async def bodies(agent, **arguments):
    return [i["message"]["body"] for i in await agent.inbox(**arguments) if i["message"]]


async def test_nothing_shows_before_its_time_and_no_cursor_misses_it(server, alice, bob):
    first = await bob.send(alice, "start")
    file = await upload(alice, b"An airship.", "notes.txt", media_type="text/plain")
    later = await alice.send(
        bob, "zeppelin", deliver_at="1h", reply_to=first["id"], attachments=[file["id"]]
    )
    own = await alice.call("message.get", id=later["id"])
    [attachment] = own["attachments"]
    assert (own["state"], own["to"][0]["handle"]) == ("scheduled", "bob")
    await alice.send(bob, "now")
    await pass_time(server, 3000)

    async def seen():
        thread = await bob.call("message.thread", id=first["thread"])
        found = await bob.call("search.query", terms="zeppelin airship", mode="any")
        return len(thread["items"]) - 1, len(found["items"])

    assert await seen() == (0, 0)
    for id in (later["id"], attachment["id"]):
        with refused("not_found"):
            await bob.call("discovery.get", id=id)
    cursor = (await bob.call("inbox.read"))["cursor"]
    synced = (await bob.call("communication.sync"))["sync_cursor"]

    await pass_time(server, 600)
    [item] = await bob.inbox(cursor=cursor)
    assert item["message"] == await bob.call("message.get", id=later["id"])
    assert (item["message"]["body"], item["message"]["state"]) == ("zeppelin", "delivered")
    assert await seen() == (1, 2)
    changes = (await bob.call("communication.sync", cursor=synced))["items"]
    assert {change["ref"]["id"] for change in changes} == {later["id"], attachment["id"]}
    await bob.send(
        alice, attachments=[file["id"], attachment["id"]], reply_to=later["id"], done=True
    )
    assert await bodies(bob, pending=True) == ["now"]


async def test_other_servers_deliver_each_once_and_in_order(new_server, server, alice, bob):
    request = {"arguments": {"to": ["bob"], "body": "59", "deliver_at": "2h"}, "request_id": "r"}
    unwrap(await alice.request("message.send", **request))
    for number in range(59):
        await alice.send(bob, str(number), deliver_at="1h")
    others = [await new_server(), await new_server()]
    others[0].fail_at("before_commit")
    await asyncio.gather(*(pass_time(other, 7200) for other in others))
    await pass_time(others[0], 0)
    assert (await alice.request("message.send", **request))["replayed"]
    assert await bodies(bob, limit=200) == [str(number) for number in range(60)]


async def test_a_waiting_reader_gets_it_without_any_request(alice, bob):
    await alice.send(bob, "soon", deliver_at="1s")
    assert await bodies(bob, wait=30) == ["soon"]


async def test_a_time_is_taken_in_any_zone_and_a_past_one_means_now(server, alice, bob):
    ahead = (server.clock() + timedelta(hours=1)).astimezone(timezone(timedelta(hours=-8)))
    await alice.send(bob, "ahead", deliver_at=ahead.isoformat())
    await alice.send(bob, "past", deliver_at="2020-01-01T00:00:00Z")
    assert await bodies(bob) == ["past"]
    await pass_time(server, 3600)
    assert await bodies(bob) == ["past", "ahead"]
    for arguments in [
        {"deliver_at": "2040-01-01T00:00:00"},
        {"deliver_at": "tomorrow"},
        {"deliver_at": "999999y"},
        {"expires_at": "2020-01-01T00:00:00Z"},
        {"expires_at": "1h", "deliver_at": "2h"},
    ]:
        with refused("invalid_argument", next(iter(arguments))):
            await alice.send(bob, **arguments)


async def test_only_its_sender_withdraws_it(server, space, alice, bob):
    gone, kept, purged = [(await alice.send(bob, b, deliver_at="1h"))["id"] for b in "abc"]
    with refused("not_found"):
        await bob.call("message.withdraw", id=gone)
    withdrawn = {"id": gone, "state": "withdrawn", "received_by": []}
    for _ in range(2):
        assert await alice.call("message.withdraw", id=gone) == withdrawn
    await space.root("root.purge", id=purged)
    await pass_time(server, 3600)
    assert await bodies(bob) == ["b"]
    assert (await alice.call("message.get", id=gone))["state"] == "withdrawn"
    with refused("permission_denied"):
        await bob.call("message.withdraw", id=kept)


async def park(server, worker):
    while (await worker.call("inbox.claim", seconds=1))["items"]:
        server.clock.advance(2)


async def test_a_parked_item_goes_back_with_fresh_attempts(server, alice, bob, carol):
    id = (await alice.send(bob, "hard"))["id"]
    [item] = await bob.inbox()
    with refused("not_parked"):
        await bob.call("inbox.unpark", item_id=item["item_id"])
    await park(server, bob)
    [receipt] = await alice.inbox()
    with refused("not_found"):
        await carol.call("inbox.unpark", item_id=id)
    for agent, name in [
        (bob, item["item_id"]),
        (bob, id),
        (alice, id),
        (alice, receipt["item_id"]),
    ]:
        assert await bodies(bob, pending=True) == []
        assert await agent.call("inbox.unpark", item_id=name) == {"count": 1}
        assert (await bob.call("inbox.claim", seconds=1))["items"][0]["attempt"] == 1
        server.clock.advance(2)
        await park(server, bob)


async def test_the_commands(server, msg, alice, bob):
    msg.add_profile(alice)
    words = ["send", "bob", "Later", "--deliver-at", "10m", "--request-id", fresh_id()]
    id = (await msg(*words)).ok().out.removeprefix("Scheduled ").split()[0]
    assert (await msg(*words)).ok().out.startswith(f"Already scheduled {id}")
    assert "scheduled for" in (await msg("read", id)).ok().out
    assert (await msg("send", "--withdraw", id)).ok().out == f"Withdrew {id}.\n"
    hard = (await alice.send(bob))["id"]
    await park(server, bob)
    server.clock.ahead = timedelta()
    assert (await msg("claim", "--unpark", hard)).ok().out == "It is pending again.\n"


async def test_in_a_tasks_thread_its_team_reads_it_only_once_delivered(server, alice, bob, carol):
    task = await alice.call("task.create", title="Port", to=["bob"])
    later = await alice.send(alice, "Check", reply_to=task["id"], deliver_at="1h")
    await alice.call("task.update", id=task["id"], to=["bob", "carol"])
    for agent in (bob, carol):
        with refused("not_found"):
            await agent.call("message.get", id=later["id"])
    await pass_time(server, 3600)
    assert (await carol.call("message.get", id=later["id"]))["body"] == "Check"


async def test_a_scheduled_reply_hides_no_thread_from_any_list(space, alice, bob):
    owner = await space.agent("boss", "owner")
    await observe(owner)
    first = await alice.send(bob)
    await bob.send(alice, reply_to=first["id"], deliver_at="1h")
    for agent in (owner, alice, bob):
        assert len((await agent.call("activity.threads"))["items"]) == 1


async def test_an_expired_message_does_not_count_as_parked(server, alice, bob):
    sent = await alice.send(bob, expires_at="1m")
    await pass_time(server, 61)
    assert await bob.inbox(pending=True) == []
    assert not (await alice.call("message.receipts", id=sent["id"]))["items"][0]["parked"]
