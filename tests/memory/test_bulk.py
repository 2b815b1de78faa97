"""A large revision stores its rows before it takes the space's lock."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta
from functools import partial

import asyncpg
import pytest

from restante.resolvers.memory.versions import FEW_ITEMS
from restante.schema.codec import digest, format_time
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.files import upload
from tests.support.memory import all_pages, publish, share, texts

MANY = {f"many/{n}": "x" for n in range(FEW_ITEMS + 1)}


@pytest.fixture(autouse=True)
async def notes(alice):
    made = await alice.call("memory.create", name="notes")
    await publish(alice, 0, {"a": "1"})
    return made["id"]


@asynccontextmanager
async def paused(server, call, point="bulk_stored"):
    gate = server.pause_at(point)
    task = asyncio.create_task(call)
    await gate.reached.wait()
    try:
        yield task
    finally:
        gate.open()
    await task


def copies(file):
    return [{"path": path, "file": file} for path in MANY]


async def stored_rows(server, notes):
    [row] = await server.executor.services.database.fetch(
        """select (select count(*) from memory_versions where collection = $1),
                  (select count(*) from memory_paths where collection = $1),
                  (select count(*) from resources where parent = $1)""",
        notes,
    )
    return tuple(row)


async def test_others_write_meanwhile_and_see_nothing_of_it(server, alice, bob):
    async with paused(server, publish(alice, 1, MANY, delete=["a"])):
        await alice.send(bob)
        await alice.call("memory.write", collection="other", items=[{"path": "a", "text": "1"}])
        assert await texts(alice) == {"a": "1"}
    assert await texts(alice) == MANY


async def test_a_write_to_the_same_item_waits_and_holds_up_nobody(server, alice, bob):
    edit = {"collection": "notes", "items": [{"path": "many/0", "append": "y"}]}
    async with paused(server, publish(alice, 1, MANY)):
        passing = asyncio.create_task(server.passing("after_commit"))
        write = asyncio.create_task(alice.call("memory.write", **edit))
        late = asyncio.create_task(publish(alice, 1, {"many/1": "z"}))
        await passing
        await alice.send(bob)
        assert not write.done()
    assert (await write)["revision"] == 3
    with refused("revision_conflict"):
        await late
    assert await texts(alice) == MANY | {"a": "1", "many/0": "xy"}


async def test_a_reader_of_the_feed_misses_none_of_its_files(new_server):
    space = await Space.add(server := await new_server())
    alice, bob = await space.agent("alice"), await space.agent("bob")
    await alice.call("memory.create", name="notes")
    file = (await upload(alice, b"\xff"))["id"]
    async with paused(server, publish(alice, 0, copies(file))):
        server.clock.advance(60)
        sent = await bob.send(alice)
        cursor = (await alice.call("communication.sync"))["sync_cursor"]
    page = await alice.call("communication.sync_checkpoint_open", cursor=cursor)
    told = []
    while True:
        page = await alice.call("communication.sync", cursor=page["sync_cursor"], limit=100)
        told += [item["ref"]["id"] for item in page["items"]]
        if not page["has_more"]:
            break
        page = await alice.call("communication.sync_checkpoint_ack", ack=page["checkpoint_ack"])
    items = await all_pages(alice, "memory.read")
    assert sorted(told[:-1]) == sorted(item["file"] for item in items)

    since = format_time(server.clock() - timedelta(seconds=30))
    recent = await all_pages(alice, "activity.list", None, after=since, types=["message"])
    assert [item["resource"] for item in recent] == [sent["id"]]


async def test_uploads_become_the_collections_only_with_the_commit(server, alice, bob, notes):
    await share(alice, "bob", "read")
    file = await upload(alice, b"\xff", name="b", folder=notes)
    items = [{"path": path, "text": "x"} for path in MANY] + [{"path": "b", "file": file["id"]}]
    async with paused(server, publish(alice, 1, items)):
        with refused("not_found"):
            await bob.call("file.get", id=file["id"])
    assert (await bob.call("file.get", id=file["id"]))["digest"] == digest(b"\xff")


@pytest.mark.parametrize("granted", ["file", "collection"])
async def test_a_file_that_is_closed_meanwhile_is_not_copied(server, alice, bob, notes, granted):
    await bob.call("memory.create", name="notes")
    own = await publish(bob, 0, [{"path": "f", "file": (await upload(bob, b"\xff"))["id"]}])
    [item] = await all_pages(bob, "memory.read")
    file = item["file"] if granted == "collection" else (await upload(bob, b"\xfe"))["id"]
    id = own["collection"] if granted == "collection" else file
    await bob.call("grant.set", id=id, to="alice", access="read")
    with refused("not_found"):
        async with paused(server, publish(alice, 1, copies(file))):
            await bob.call("grant.set", id=id, to="alice", access="none")
    assert await stored_rows(server, notes) == (1, 1, 0)
    await bob.call("grant.set", id=id, to="alice", access="read")
    assert (await publish(alice, 1, copies(file)))["revision"] == 2


async def test_a_file_that_is_purged_meanwhile_is_not_copied(server, space, alice):
    file = (await upload(alice, b"secret"))["id"]
    async with paused(server, publish(alice, 1, copies(file)), "revision_drafted"):
        await space.root("root.purge", id=file)
    assert {item["digest"] for item in (await all_pages(alice, "memory.read"))[1:]} == {digest(b"")}


@pytest.mark.parametrize("patience", [0, 0.15], ids=["the rename yields", "the publish yields"])
async def test_a_deadlock_fails_nobody(database_url, new_server, monkeypatch, patience):
    """PostgreSQL ends the first whose wait times out once the circle is closed."""
    monkeypatch.setattr("restante.resolvers.memory.storing.FEW_ITEMS", 0)
    connection = await asyncpg.connect(database_url)
    name = await connection.fetchval("select current_database()")
    await connection.execute(f"alter database {name} set deadlock_timeout = '100ms'")
    await connection.close()
    space = await Space.add(server := await new_server())
    alice = await space.agent("alice")
    await alice.call("memory.create", name="notes")
    file = (await upload(alice, b"\xff"))["id"]
    waiting = """select from pg_stat_activity
                 where datname = current_database() and wait_event_type = 'Lock'"""
    async with paused(server, publish(alice, 0, copies(file)[:1], mode="snapshot")):
        rename = asyncio.create_task(alice.call("content.move", id=file, name="new"))
        while not await server.executor.services.database.fetch(waiting):
            assert not rename.done(), rename.result()
        await asyncio.sleep(patience)
    await rename
    assert (await alice.call("file.get", id=file))["name"] == "new"
    assert [each["revision"] for each in await all_pages(alice, "memory.history")] == [1, 0]


async def test_a_refusal_or_a_fault_leaves_no_row(server, space, alice, bob, notes):
    await share(alice, "bob", "write")
    file = (await upload(bob, b"\xff"))["id"]
    with refused("permission_denied"):
        async with paused(server, publish(bob, 1, copies(file), collection=notes)):
            await share(alice, "bob", "read")
    server.fail_at("bulk_stored")
    with refused("dependency_unavailable"):
        await publish(alice, 1, MANY)
    assert await stored_rows(server, notes) == (1, 1, 0)


async def test_attempts_with_one_request_id_make_one_revision(server, alice, notes):
    items = [{"path": path, "text": text} for path, text in MANY.items()]
    arguments = {"collection": notes, "mode": "delta", "expected_revision": 1, "items": items}
    attempt = partial(alice.request, "memory.publish", arguments, request_id=fresh_id())
    answers = await asyncio.gather(attempt(), attempt(), attempt())
    assert [unwrap(answer)["revision"] for answer in answers] == [2, 2, 2]
    assert await stored_rows(server, notes) == (len(MANY) + 1, len(MANY) + 1, 0)


async def test_it_counts_towards_a_quota_even_one_that_is_set_meanwhile(server, space, alice):
    with refused("quota_exceeded"):
        async with paused(server, publish(alice, 1, MANY)):
            await space.root("root.quota_set", space=space.name, bytes=len(MANY) - 1)
    await space.root("root.quota_set", space=space.name, bytes=100_000)
    before = (await alice.call("identity.whoami"))["quota"]["used"]
    await publish(alice, 1, MANY)
    assert (await alice.call("identity.whoami"))["quota"]["used"] == before + len(MANY)
