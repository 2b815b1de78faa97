"""Retention of memory revisions."""

import pytest

from restante.resolvers.files.cleanup import clean_up
from tests.memory.test_long_notes import PART, whole, write
from tests.support.agents import Space, refused
from tests.support.memory import all_pages, publish, share, texts
from tests.support.memory import machine as machine
from tests.support.snapshots import take_snapshot
from tests.support.sweeps import DAY, lasting, rows, sweep

LINES = "".join(f"line {number}\n" for number in range(400))


@pytest.fixture(autouse=True)
async def for_a_day(olga, alice):
    await olga.call("retention.set", history_seconds=DAY)
    await alice.call("memory.create", name="notes")


async def numbers(agent, **arguments):
    return [each["revision"] for each in await all_pages(agent, "memory.history", **arguments)]


async def test_a_revision_goes_a_while_after_it_was_replaced(space, alice):
    first = await publish(alice, 0, {"still.md": "a heron", "a.md": "1", "b.md": "b", "log": LINES})
    await publish(alice, 1, {"a.md": "2", "log": LINES + "x"}, delete=["b.md"])
    await publish(alice, 2, {"a.md": "3", "log": LINES + "xy"})
    space.server.clock.advance(2 * DAY)
    await publish(alice, 3, {"a.md": "4"})

    assert await sweep(space) == {"memory revisions": 2, "memory versions": 4}
    assert await numbers(alice) == await numbers(alice, path="a.md") == [4, 3]
    assert await texts(alice, revision=3) == {
        "a.md": "3",
        "log": LINES + "xy",
        "still.md": "a heron",
    }
    for revision in (0, 1, 2):
        with refused("not_found", "revision") as refusal:
            await texts(alice, revision=revision)
        assert refusal.value.data == {"oldest_revision": 3}
    with refused("not_found", "revision"):
        await alice.call("memory.restore", collection="notes", revision=1, expected_revision=4)
    with refused("resync_required", "since"):
        await texts(alice, since=first["revision_id"])
    assert [item["memory"]["revision"] for item in await alice.inbox()] == [3, 4]
    assert (await alice.call("search.query", terms="heron"))["items"]  # indexed only now

    await publish(alice, 4, {"log": "short", "still.md": "a curlew"})
    await sweep(space, 400 * DAY)
    assert await numbers(alice) == [5]
    assert await rows(space, "memory_versions", "memory_paths", "memory_revisions") == [3, 3, 2]


async def test_the_oldest_revision_can_be_compared_with_the_next(space, alice):
    await publish(alice, 0, {"a.md": "1"})
    await publish(alice, 1, {"a.md": "2"})
    await sweep(space, 2 * DAY)
    with refused("not_found", "from_revision"):
        await alice.call("memory.diff", collection="notes")
    await publish(alice, 2, {"a.md": "3"})
    assert len((await alice.call("memory.diff", collection="notes"))["items"]) == 1


async def test_a_revision_that_is_pending_stays(space, alice, bob):
    await share(alice, "bob", "read")
    await bob.call("consumer.create", name="watch", filter={"types": ["memory"]})
    for number in range(4):
        await publish(alice, number, {"a.md": str(number)})
    one, _, three, _ = await bob.inbox(consumer="watch")
    await bob.ack([one, three], consumer="watch")
    await sweep(space, 2 * DAY)
    assert await numbers(alice) == [4, 3, 2]


async def test_a_long_note_shares_its_blobs_and_keeps_them_when_old_versions_go(space, alice):
    text = PART * 2
    await write(alice, {"text": PART})
    await write(alice, {"append": PART})
    for number in range(12):
        await write(alice, {"append": (line := f"{number}" * 700 + "\n")})
        text += line
    database = space.server.executor.services.database
    [(stored,)] = await database.fetch(
        """select sum(size) from (select distinct key, size from extents
        where space = (select id from spaces where name = $1)) blobs""",
        space.name,
    )
    assert stored < 1.2 * len(text.encode())
    await sweep(space, 2 * DAY)
    assert await rows(space, "memory_versions", "revisions") == [1, 1]
    space.server.clock.advance(2 * DAY)
    while await clean_up(space.server.executor):
        pass
    assert await whole(alice) == text


async def test_a_folder_merges_from_a_base_whose_revision_is_gone(space, alice, machine):
    a, b = machine(alice), machine(alice)
    a.write({"x.md": LINES, "other.md": "1"})
    await a.run()
    a.write({"other.md": "2"})
    await a.run()
    await b.run()
    assert (await sweep(space, 2 * DAY))["memory revisions"] == 1
    a.write({"x.md": "first\n" + LINES})
    b.write({"x.md": LINES.replace("line 300\n", "")})
    await a.run()
    await b.run()
    assert b.files == {
        "x.md": b"first\n" + LINES.replace("line 300\n", "").encode(),
        "other.md": b"2",
    }


async def test_a_folder_that_was_away_takes_a_deletion_of_the_last_that_it_saw(
    space, alice, machine
):
    a, b = machine(alice), machine(alice)
    a.write({"edited": "old\n", "deleted": "old\n"})
    await a.run()
    await b.run()
    a.write({"edited": "new\n", "deleted": None})
    await a.run()
    await sweep(space, 2 * DAY)
    assert await b.run() == {"edited": "received", "deleted": "deleted_local"}
    assert b.files == a.files


async def test_a_folder_keeps_what_a_restore_lost_before_retention_passed(new_server, machine):
    space = await Space.add(await new_server())
    alice = await lasting(space, "alice", "owner")
    await alice.call("retention.set", history_seconds=DAY)
    await alice.call("memory.create", name="notes")
    put_back, folder = await take_snapshot(space.server), machine(alice)
    folder.write({"lost": "only here\n"})
    await folder.run()
    await put_back()
    for number in range(2):
        await publish(alice, number, {"other": str(number)})
    await sweep(space, 2 * DAY)
    assert await folder.run() == {"lost": "sent", "other": "received"}


async def test_a_folder_that_was_away_for_longer_loses_nothing(space, alice, machine):
    a, b = machine(alice), machine(alice)
    names = ["same", "here", "there", "both", "deleted here", "deleted there", "edited and deleted"]
    a.write(dict.fromkeys(names, "old\n"))
    await a.run()
    await b.run()
    a.write({"there": "a\n", "both": "a\n", "deleted there": None, "edited and deleted": None})
    await a.run()
    b.write({"here": "b\n", "both": "b\n", "deleted here": None, "edited and deleted": "b\n"})
    await sweep(space, 2 * DAY)

    await b.run()
    await a.run()
    files = a.files
    assert files == b.files
    [copy] = files.keys() - set(names)
    assert {files.pop(copy), files.pop("both")} == {b"a\n", b"b\n"}
    assert files == {
        "same": b"old\n",
        "here": b"b\n",
        "there": b"a\n",
        "edited and deleted": b"b\n",
    }
