"""Retention of mail and tasks."""

import asyncio
from unittest import mock

import pytest

from restante.resolvers.engine import sweeping
from restante.resolvers.retention import walk
from tests.memory.test_bulk import copies, paused
from tests.support.agents import Space, refused, unwrap
from tests.support.cli import msg as msg
from tests.support.files import upload
from tests.support.memory import publish
from tests.support.snapshots import take_snapshot
from tests.support.sweeps import DAY, HOUR, lasting, rows, sweep


@pytest.fixture
async def for_a_day(olga):
    await olga.call("retention.set", mail_seconds=DAY)


def bodies(items):
    return [item["message"]["body"] for item in items if item["message"]]


async def test_only_an_owner_sets_it_and_nothing_goes_by_default(space, olga, alice, bob):
    await alice.send(bob, "old")
    await bob.ack(await bob.inbox())
    assert await alice.call("retention.get") == {"mail_seconds": None, "history_seconds": None}
    assert "messages" not in await sweep(space, 400 * DAY)
    with refused("permission_denied"):
        await alice.call("retention.set", mail_seconds=1)
    with refused("invalid_argument", "mail_seconds"):
        await olga.call("retention.set", mail_seconds=0)
    await olga.call("retention.set", history_seconds=1)
    assert await sweep(space) == {}
    assert bodies(await bob.inbox()) == ["old"]


async def test_processed_mail_goes_whole(space, for_a_day, alice, bob):
    file = await alice.call("file.upload", name="a.txt", text="a curlew")
    sent = await alice.send(bob, "a heron", attachments=[file["id"]])
    [claimed] = (await bob.call("inbox.claim"))["items"]
    await bob.ack([claimed["item"]])
    assert (await bob.call("search.query", terms="heron"))["items"]
    assert await sweep(space, DAY - HOUR) == {}

    assert await sweep(space, 2 * HOUR) == {"messages": 1}
    with refused("not_found"):
        await bob.call("message.get", id=sent["id"])
    assert await bob.inbox() == await alice.inbox() == []
    assert await rows(space, "deliveries", "claims", "attached_files") == [0, 0, 0]
    assert await rows(space, "revisions", "extents") == [1, 1]  # the sender's own file
    database = space.server.executor.services.database
    assert not await database.fetch("select from search_entries where resource = $1", sent["id"])
    assert (await alice.call("file.read", id=file["id"]))["text"] == "a curlew"
    await alice.send(bob, "new")
    assert bodies(await bob.inbox(cursor=(await bob.call("inbox.read"))["cursor"])) == []


async def test_mail_stays_while_anybody_may_still_need_it(space, for_a_day, alice, bob, carol):
    await alice.call("message.send", to=["bob", "carol"], body="carol only received it")
    await alice.send(bob, "open", options=["yes", "no"])
    await alice.send(bob, "another consumer", kind="job")
    await alice.send(bob, "later", deliver_at="30d")
    await bob.call("consumer.create", name="jobs", filter={"kinds": ["job"]})
    await bob.ack(await bob.inbox())
    await carol.ack(await carol.inbox(), "received")
    assert await sweep(space, 2 * DAY) == {}

    await carol.ack(await carol.inbox())
    await bob.call("consumer.disable", name="jobs")
    assert (await sweep(space))["messages"] == 2
    assert bodies(await bob.inbox()) == ["open"]
    assert await rows(space, "message_terms") == [2]


async def test_a_cursor_is_refused_just_when_it_has_missed_something(space, for_a_day, alice, bob):
    at_start = (await bob.call("inbox.read"))["cursor"]
    for body in ("kept", "kept too", "gone", "gone too"):
        await alice.send(bob, body)
    early, middle, last = [(await bob.call("inbox.read", limit=n))["cursor"] for n in (1, 3, 4)]
    await bob.ack((await bob.inbox())[2:])
    await sweep(space, 2 * DAY)

    for cursor in (at_start, early, middle):
        with refused("resync_required", "cursor") as refusal:
            await bob.inbox(cursor=cursor)
        assert "older than anything" in refusal.value.message
    first = await bob.call("inbox.read", limit=1)
    assert bodies(first["items"] + await bob.inbox(cursor=first["cursor"])) == ["kept", "kept too"]
    await bob.call("inbox.ack", checkpoint=first["cursor"])
    assert bodies(await bob.inbox()) == ["kept too"]
    await alice.send(bob, "new")
    assert bodies(await bob.inbox(cursor=last)) == ["new"]
    await bob.call("inbox.ack", checkpoint=last)
    assert bodies(await bob.inbox()) == ["new"]


async def test_a_reader_that_has_seen_everything_goes_on(space, for_a_day, olga, alice, bob):
    await alice.send(bob, "old")
    await bob.ack(await bob.inbox())
    readers = [(olga, "activity.read"), (bob, "task.changes"), (alice, "inbox.read")]
    cursors = [(await agent.call(operation))["cursor"] for agent, operation in readers]
    assert await sweep(space, 2 * DAY) == {"messages": 1}
    for (agent, operation), cursor in zip(readers, cursors, strict=True):
        assert (await agent.call(operation, cursor=cursor))["items"] == []
    assert "old" not in str(await olga.call("activity.read"))


async def test_a_sync_checkpoint_is_refused_once_it_has_missed_something(space, olga, alice, bob):
    async def caught_up():
        cursor = (await bob.call("communication.sync", limit=1))["sync_cursor"]
        opened = await bob.call("communication.sync_checkpoint_open", cursor=cursor)
        page = await bob.call("communication.sync", cursor=opened["sync_cursor"])
        acked = await bob.call("communication.sync_checkpoint_ack", ack=page["checkpoint_ack"])
        return acked["sync_cursor"]

    await olga.call("retention.set", mail_seconds=HOUR)
    for body in ("one", "two"):
        await alice.send(bob, body)
    behind = await caught_up()
    await alice.send(bob, "missed")
    await bob.ack((await bob.inbox())[2:])
    current = await caught_up()
    assert await sweep(space, 2 * HOUR) == {"messages": 1}

    with refused("resync_required", "cursor"):
        await bob.call("communication.sync", cursor=behind)
    for cursor in (current, await caught_up()):  # the second starts before what was removed
        assert (await bob.call("communication.sync", cursor=cursor))["items"] == []


async def test_p02_a_retry_of_a_removed_message_sends_nothing(space, for_a_day, alice, bob):
    letter = {"to": ["bob"], "body": "once"}
    ids = [f"r{number}" for number in range(150)]  # more than one row of hashes holds
    first, *_ = [await alice.request("message.send", letter, request_id=id) for id in ids]
    await bob.ack(await bob.inbox(limit=200))
    assert (await sweep(space, 2 * DAY))["messages"] == len(ids)
    assert await alice.request("message.send", letter, request_id="r0") == first | {
        "replayed": True
    }

    await sweep(space, 30 * DAY)
    assert await rows(space, "requests") == [0]
    await alice.send(bob, "new")  # so that the next is tried without the lock
    for id in ids:
        with refused("result_removed", "request_id"):
            unwrap(await alice.request("message.send", letter, request_id=id))
    with refused("idempotency_conflict"):
        unwrap(await alice.request("message.send", letter | {"body": "other"}, request_id="r1"))
    with refused("idempotency_conflict"):
        unwrap(await alice.request("file.upload", {"name": "a", "text": "a"}, request_id="r1"))
    child = {"operation": "message.send", "request_id": "r2", "arguments": letter}
    batch = await alice.request("batch.atomic", {"requests": [child]})
    assert batch["data"]["error_code"] == "result_removed"
    assert await alice.call("request.status", request_id="r3") == {
        "state": "committed",
        "result": None,
    }
    assert bodies(await bob.inbox()) == ["new"]
    unwrap(await bob.request("message.send", letter, request_id="r0"))  # ids are each subject's own


async def test_a_finished_task_goes_with_its_thread(space, for_a_day, alice, bob):
    async def task(title, **more):
        return (await alice.call("task.create", title=title, to=["bob"], **more))["id"]

    def ending(id):
        return {"id": id, "state": "done", "note": "a note"}

    async def finish(id):
        await bob.call("task.claim", id=id)
        unwrap(await bob.request("task.update", ending(id), request_id=id))

    done, needed, unread = [await task(title) for title in ("done", "needed", "unread")]
    waiting = await task("waiting", after=[needed])
    await bob.call("message.send", to=["alice"], body="a reply", reply_to=done)
    await finish(done)
    await finish(needed)
    await alice.ack(await alice.inbox())
    await finish(unread)

    assert await sweep(space, 2 * DAY) == {"tasks": 1}
    for operation in ("task.get", "message.thread"):
        with refused("not_found"):
            await alice.call(operation, id=done)
    assert [item["task"]["task_id"] for item in await alice.inbox()] == [unread]
    await finish(waiting)
    await alice.ack(await alice.inbox())
    assert await sweep(space, 2 * DAY) == {"tasks": 3}
    assert await rows(space, "tasks", "revisions", "deliveries") == [0, 0, 0]
    with refused("not_found") as refusal:
        unwrap(await bob.request("task.update", ending(waiting), request_id=waiting))
    assert "has committed" in refusal.value.message


async def test_an_unread_notice_keeps_its_task_though_older_items_follow(space, olga, alice, bob):
    await olga.call("retention.set", mail_seconds=DAY, history_seconds=HOUR)
    await bob.call("memory.create", name="notes")
    task = (await alice.call("task.create", title="unread", to=["bob"]))["id"]
    await bob.call("task.claim", id=task)
    file, clock = (await upload(bob, b"\xff"))["id"], space.server.clock
    async with paused(space.server, publish(bob, 0, copies(file))):
        clock.advance(60)
        await bob.call("task.update", id=task, state="done")
    remove_tasks = walk.remove_tasks

    async def a_minute_later(*arguments):
        clock.advance(60)
        await remove_tasks(*arguments)

    with mock.patch.object(walk, "remove_tasks", a_minute_later):
        await sweep(space, DAY - 30)
    assert (await alice.call("task.get", id=task))["state"] == "done"


async def test_a_consumer_made_during_a_sweep_keeps_its_mail(space, for_a_day, alice, bob):
    await alice.send(bob, "old")
    await bob.ack(await bob.inbox())
    turn = sweeping.Sweep.turn

    async def interrupted(sweep, work):
        if getattr(work, "keywords", {}).get("items"):
            await bob.request("consumer.create", {"name": "late"})
        return await turn(sweep, work)

    with mock.patch.object(sweeping.Sweep, "turn", interrupted):
        assert await sweep(space, 2 * DAY) == {}
    assert bodies(await bob.inbox(consumer="late")) == ["old"]


async def test_older_data_does_not_bring_a_shorter_time_back(new_server):
    space = await Space.add(await new_server())
    olga = await lasting(space, "olga", "owner")
    await olga.call("retention.set", mail_seconds=DAY)
    put_back = await take_snapshot(space.server)
    await olga.call("retention.set")
    await put_back()
    assert (await olga.call("retention.get"))["mail_seconds"] is None


async def test_servers_sweep_by_themselves_and_only_one_does(new_server):
    one = await new_server()
    other, space = await new_server(clock=one.clock), await Space.add(one)
    olga = await lasting(space, "olga", "owner")
    await olga.call("retention.set", mail_seconds=DAY)
    await olga.send(olga)
    await olga.ack(await olga.inbox())
    one.clock.advance(2 * DAY)
    spy = mock.AsyncMock(wraps=sweeping.sweep_space)
    with mock.patch.multiple(sweeping, _SPACES_AT_ONCE=20, sweep_space=spy):
        await asyncio.gather(*(sweeping.sweep_due_spaces(each.executor) for each in (one, other)))
    assert spy.call_count == 1


async def test_the_commands(server, space, msg, olga, bob):
    env = {"MSG_SERVER": server.url, "MSG_TOKEN": olga.token}
    await msg.json("retention", "--history", "1y", env=env)
    shown = await msg("retention", "--mail", "1s", env=env)
    assert "tasks are removed after 1s" in shown.out and "after 365d" in shown.out
    kept = await msg.json("retention", "--history", "forever", env=env)
    assert kept == {"mail_seconds": 1, "history_seconds": None}
    store = ("--database-url", server.settings.database_url, "--data", str(server.settings.data))
    swept = await msg.json("admin", *store, "sweep", "--space", space.name)
    assert list(swept["removed"]) == [space.name]
    assert "no space" in (await msg("admin", *store, "sweep", "--space", "nowhere")).err


async def test_what_refers_to_something_removed_still_works(space, for_a_day, olga, alice, bob):
    first = await alice.call("task.create", title="first", to=["bob"])
    then = await alice.call("task.create", title="then", to=["bob"], after=[first["id"]])
    question = await alice.send(bob, "which?", options=["this", "that"])
    await bob.call("task.claim", id=first["id"])
    await bob.call("task.update", id=first["id"], state="done")
    for agent in (alice, bob):
        await agent.ack(await agent.inbox())
    answer = await bob.send(alice, "this one", reply_to=question["id"], choice="this")
    await bob.call("task.claim", id=then["id"])
    await bob.call("task.update", id=then["id"], state="failed", note="no")
    assert await sweep(space, 2 * DAY) == {"messages": 1, "tasks": 1}

    assert (await alice.call("task.update", id=then["id"], state="ready"))["state"] == "ready"
    assert (await bob.call("task.claim"))["items"][0]["id"] == then["id"]
    await alice.send(bob, "thanks", reply_to=answer["id"])
    thread = await alice.call("message.thread", id=question["thread"])
    assert [message["body"] for message in thread["items"]] == ["this one", "thanks"]
    for agent in (olga, alice):
        await agent.call("activity.threads")
        await agent.call("communication.sync")
    assert (await alice.call("search.query", terms="which"))["items"] == []
