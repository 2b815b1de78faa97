"""The reference consumer and the pool worker, on a real server."""

import asyncio
import json
import queue
import signal
import sqlite3
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import asyncpg
import pytest

from restante import ActionInterruptedError, Client, Consumer, PoolWorker, RestanteError
from tests.conftest import create_database
from tests.support import posts
from tests.support.agents import Space, refused
from tests.support.citus import WORKERS
from tests.support.killed_consumers import act
from tests.support.servers import run_server


def client_of(agent):
    return Client(agent.server.url, token=agent.token, retry_seconds=0)


async def work(agent, path, handler, kind=Consumer, before=None, **options):
    """Runs a consumer until it is idle. Gives the state of each item that is not done."""

    def run():
        with client_of(agent) as client, kind(client, path, **options) as consumer:
            if before:
                before(consumer)
            consumer.run(handler, until_idle=True)
            return {entry.item_id: entry.state for entry in consumer.entries()}

    return await asyncio.to_thread(run)


async def upload(agent, data, name="task.txt"):
    with client_of(agent) as client:
        return (await asyncio.to_thread(client.upload, data, name=name)).id


async def bodies(agent):
    return [item["message"]["body"] for item in await agent.inbox() if item["type"] == "message"]


class Echo(list):
    """A handler that notes each message and answers it."""

    def __call__(self, job):
        self.append(job.item.message.body)
        job.reply(f"re: {job.item.message.body}")


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.mark.slow
async def test_killed_at_every_step(space, alice, tmp_path):
    runner = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "tests.support.killed_consumers",
        stdin=-1,
        stdout=-1,
        cwd=Path(__file__).parents[2],
    )
    file, killed_at, decisions = await upload(alice, b"payload"), [], []
    try:
        for fatal in range(100):
            worker, folder = await space.agent(f"w{fatal}"), tmp_path / str(fatal)
            folder.mkdir()
            (actions := folder / "actions").touch()
            sent = await alice.send(worker, attachments=[file])
            order = [worker.server.url, worker.token, str(folder), fatal]
            runner.stdin.write(json.dumps(order).encode() + b"\n")
            if not (code := int(await runner.stdout.readline())):
                break
            assert code == -signal.SIGKILL
            killed_at.append((folder / "killed").read_text())

            [item] = await worker.inbox(from_start=True, sender="alice")
            if item["stage"] == "received" or not await worker.inbox():  # or the checkpoint moved
                copies = [path.read_bytes() for path in folder.glob("state-files/*/in/*")]
                assert item["stage"] == "processed" or copies == [b"payload"], killed_at

            handler, acted = partial(act, folder), actions.read_text()
            if stuck := await work(worker, folder / "state", handler):
                assert stuck == {item["item_id"]: "interrupted"} and actions.read_text() == acted
                decisions.append("mark_done" if acted else "retry")

                def decide(consumer, id=item["item_id"]):
                    getattr(consumer, decisions[-1])(id)

                assert await work(worker, folder / "state", handler, before=decide) == {}

            assert actions.read_text() == "payload\n", killed_at
            assert await worker.inbox(pending=True) == []
            assert not list(folder.glob("state-files/*"))
            thread = (await alice.call("message.thread", id=sent["id"]))["items"]
            if stuck and acted:
                assert len(thread) == 1
            else:
                assert [len(reply["attachments"]) for reply in thread[1:]] == [1], killed_at
                log = await worker.call("memory.read", collection="log")
                assert [entry["text"] for entry in log["items"]] == ["x"]
    finally:
        runner.stdin.close()
        await runner.wait()
    assert code == 0 and decisions == ["retry", "mark_done", "mark_done"]
    sides = {
        f"{side} /-/p/{op}" for side in ("before", "after") for op in ("inbox.ack", "message.send")
    }
    assert {"downloading", "before commit", *sides} <= set(killed_at)


async def test_only_pending_items_are_handled(alice, bob, state):
    await bob.send(alice)
    await alice.ack(await alice.inbox())  # a receipt for bob
    topic = await posts.topic(alice)
    await bob.call("discussion.follow", id=topic)
    await posts.post(bob, topic, "his own")
    asked = await posts.post(alice, topic, "hers")
    await alice.send(bob, "processed before")
    await bob.ack((await bob.inbox())[-1:])
    for number in range(60):
        await alice.send(bob, str(number))
    seen = []

    def handle(job):
        seen.append((job.item.message or job.item.post).body)
        if job.item.post:
            job.reply("an answer")

    assert await work(bob, state, handle) == {}
    assert seen == ["hers", *map(str, range(60))]
    assert await bob.inbox() == await bob.inbox(pending=True) == []
    replies = await alice.call("discussion.replies", id=asked["id"])
    assert len(replies["items"]) == 1


async def test_a_new_file_finds_what_lies_before_the_checkpoint(alice, bob, state):
    await alice.send(bob, "early")
    page = await bob.call("inbox.read")
    await bob.ack(page["items"], "received", checkpoint=page["cursor"])
    await work(bob, state, echo := Echo())
    assert echo == ["early"]


async def test_failures_hold_nothing_up(alice, bob, state):
    for body in ("raises", "unsure", "bad write", "fine"):
        await alice.send(bob, body)
    ids, calls, told = [item["item_id"] for item in await bob.inbox()], [], []

    def handle(job):
        calls.append(body := job.item.message.body)
        job.reply(body)
        if body == "bad write":
            job.writes.clear()
            job.write("message.send", {"to": ["dave"], "body": "late"})
        elif body != "fine":
            raise {"raises": OSError, "unsure": ActionInterruptedError}[body]("oh")

    options = {"attempts": 2, "retry_seconds": 0, "report": told.append}
    stuck = await work(bob, state, handle, **options)
    assert stuck == dict(zip(ids, ["failed", "interrupted", "refused"], strict=False))
    assert calls == ["raises", "raises", "unsure", "bad write", "fine"]
    assert await bodies(alice) == ["fine"]

    dave = await alice.space.agent("dave")
    told.clear()
    await work(bob, state, handle, before=lambda consumer: consumer.retry(ids[2]), **options)
    assert len(calls) == 5 and await bodies(dave) == ["late"]
    assert told == [f"Item {ids[0]} is failed: oh.", f"Item {ids[1]} is interrupted: oh."]

    await bob.ack([{"item_id": id} for id in ids[:2]])  # elsewhere, which settles both
    left = await work(bob, state, handle, before=lambda consumer: consumer.retry(ids[0]))
    assert len(calls) == 5 and left == {}


async def test_no_reply_follows_another_readers_finish(alice, bob, state):
    await alice.send(bob)
    told = []

    def handle(job):
        with client_of(bob) as other:
            other.inbox_ack(items=[{"item_id": job.item.item_id, "stage": "processed"}])
        job.reply("second")

    assert await work(bob, state, handle, report=told.append) == {}
    assert await bodies(alice) == [] and "its reply was not sent" in told[0]


async def test_a_retry_waits(alice, bob, state):
    await alice.send(bob)
    calls = []
    for _ in range(2):
        left = await work(bob, state, lambda job: calls.append(job) or 1 / 0, attempts=5)
        assert list(left.values()) == ["pending"] and len(calls) == 1


async def test_an_unsaved_attachment_keeps_the_checkpoint_back(alice, bob, state):
    files = [await upload(alice, data, name) for data, name in [(b"1", "a"), (b"2", "A")]]
    await alice.send(bob, "with files", attachments=files)
    await alice.send(bob, "plain")
    narrow = await bob.with_token(ceiling={"operations": ["inbox.*", "message.*"]})
    [(id, stuck)] = (await work(narrow, state, echo := Echo())).items()
    assert stuck == "failed" and echo == ["plain"]
    assert [item["stage"] for item in await narrow.inbox()] == ["none", "processed"]

    got = {}

    def read(job):
        got.update({path.name: path.read_bytes() for path in job.attachments})

    assert await work(bob, state, read, before=lambda consumer: consumer.retry(id)) == {}
    assert got == {"a": b"1", "2-A": b"2"}


async def test_a_change_of_scope(alice, bob, state):
    await alice.send(bob, "one")
    await work(bob, state, echo := Echo())
    cursor = (await bob.call("inbox.read"))["cursor"]
    collection = await alice.call("memory.create", name="notes")
    await alice.call("grant.set", id=collection["id"], to="bob", access="read")
    with refused("cursor_scope_changed"):
        await bob.inbox(cursor=cursor)
    await alice.send(bob, "two")
    assert await work(bob, state, echo) == {}
    assert echo == ["one", "two"] and await bodies(alice) == ["re: one", "re: two"]


@pytest.mark.skipif(bool(WORKERS), reason="CREATE DATABASE copies no workers.")
async def test_a_restored_server(cluster_url, tmp_path, state):
    original = await create_database(cluster_url)
    name = original.split("/")[3].partition("?")[0]
    start = partial(run_server, data=tmp_path / "data")
    async with start(database_url=original) as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        await alice.send(bob, "kept")
    admin = await asyncpg.connect(cluster_url)
    await admin.execute(f"create database {name}_backup template {name}")
    await admin.close()

    async with start(database_url=original) as server:
        await alice.on(server).send(bob, "lost")
        await work(bob.on(server), state, echo := Echo())
        cursor = (await bob.on(server).call("inbox.read"))["cursor"]
    async with start(
        database_url=original.replace(name, f"{name}_backup"), data=tmp_path / "copy"
    ) as server:
        alice, bob = alice.on(server), bob.on(server)
        await alice.send(bob, "new")  # under the number that "lost" had
        with refused("resync_required"):
            await bob.inbox(cursor=cursor)
        assert await work(bob, state, echo) == {}
        assert echo == ["kept", "lost", "new"]
        assert await bodies(alice) == ["re: kept", "re: new"]
        assert await bob.inbox(pending=True) == []


async def test_the_file_is_guarded(alice, bob, state, tmp_path):
    with client_of(bob) as client:
        with Consumer(client, state):
            (tmp_path / "link").symlink_to(state)
            with refused("state_in_use"):
                Consumer(client, tmp_path / "link")
        assert state.stat().st_mode & 0o777 == 0o600

        (tmp_path / "text").write_text("Some notes, long enough to look like a header. " * 9)
        other = sqlite3.connect(tmp_path / "other")
        other.execute("create table mine (a)")
        other.close()
        for name in ("text", "other"):
            before = (tmp_path / name).read_bytes()
            with refused("invalid_state"):
                Consumer(client, tmp_path / name)
            assert (tmp_path / name).read_bytes() == before
    await work(bob, state, Echo())
    with refused("invalid_state"):
        await work(alice, state, Echo())
    with pytest.raises(RestanteError, match="not_found"):
        await work(bob, tmp_path / "new", Echo(), consumer="nobody")


async def test_a_pool_handles_each_item_once(alice, bob, tmp_path):
    for number in range(12):
        await alice.send(bob, str(number))
    echo = Echo()
    await asyncio.gather(*(work(bob, tmp_path / name, echo, PoolWorker) for name in "abc"))
    assert sorted(map(int, echo)) == list(range(12))
    assert sorted(await bodies(alice)) == sorted(f"re: {body}" for body in echo)


async def test_a_pool_parks_what_always_fails(alice, bob, state):
    await alice.send(bob, "poison")
    await alice.send(bob, "fine")
    attempts = []

    def handle(job):
        attempts.append(job.attempt)
        assert job.item.message.body == "fine"

    assert await work(bob, state, handle, PoolWorker) == {}
    assert attempts == [1, 1]  # the failed one is held back for a pause
    await alice.send(bob, "poison")
    await work(bob, state, handle, PoolWorker, retry_seconds=0)
    assert attempts[2:] == [1, 2, 3, 4, 5]
    assert [item["receipt"]["parked"] for item in await alice.inbox(pending=True)] == [True]


async def test_claims_are_renewed_and_a_lost_one_finishes_nothing(new_server, state):
    now = [datetime.now(UTC)]  # stands still, so that only the test lets a claim lapse
    server = await new_server(clock=lambda: now[0])
    space = await Space.add(server)
    alice, bob = await space.agent("alice"), await space.agent("bob")
    await alice.send(bob)
    rival, told, renewed_at = [], [], queue.Queue()

    class Watched(PoolWorker):
        def _renew(self, claim, seconds):
            asked_at = now[0]
            super()._renew(claim, seconds)
            renewed_at.put(asked_at)

    def handle(job):
        with client_of(bob) as other:
            now[0] += timedelta(seconds=0.6)
            while renewed_at.get(timeout=30) != now[0]:
                pass
            now[0] += timedelta(seconds=0.6)  # past the end of the first claim
            assert other.inbox_claim().items == []
            now[0] += timedelta(seconds=60)
            rival.extend(other.inbox_claim().items)
        assert job.cancelled.wait(30)
        job.reply("too late")

    assert await work(bob, state, handle, Watched, claim_seconds=1, report=told.append) == {}
    assert [claimed.attempt for claimed in rival] == [2] and "claim lapsed" in told[0]
    assert await bodies(alice) == []

    now[0] += timedelta(seconds=600)  # the rival dies, and the recorded result serves after all
    await work(bob, state, echo := Echo(), PoolWorker)
    assert echo == [] and await bodies(alice) == ["too late"]
