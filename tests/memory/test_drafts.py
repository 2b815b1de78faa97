"""Revisions that are drafted before the lock is taken, and what may happen in between."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from restante.resolvers.memory import newest
from restante.resolvers.memory.heads import SQL
from restante.resolvers.memory.versions import FEW_ITEMS
from restante.schema.codec import digest
from tests.support.agents import fresh_id, refused
from tests.support.batches import statements
from tests.support.files import upload
from tests.support.memory import all_pages, publish, share, texts

MANY = {f"many/{n}": "x" for n in range(FEW_ITEMS + 1)}


@pytest.fixture(autouse=True)
async def notes(alice):
    made = await alice.call("memory.create", name="notes")
    await publish(alice, 0, {"a": "1"})
    await publish(alice, 1, {"a": "2"})
    return made["id"]


@asynccontextmanager
async def drafted(server, call):
    """The block runs between the call's draft and its commit."""
    gate = server.pause_at("revision_drafted")
    task = asyncio.create_task(call)
    await gate.reached.wait()
    try:
        yield
    finally:
        gate.open()
    await task


def restore(agent):
    return agent.call("memory.restore", collection="notes", revision=1, expected_revision=2)


LARGE_WRITES = [
    lambda agent: publish(agent, 2, MANY),
    lambda agent: publish(agent, 2, {"b": ""}, mode="snapshot"),
    restore,
]


@pytest.mark.parametrize("write", LARGE_WRITES)
async def test_mail_passes_a_draft_which_is_then_only_stored(server, alice, bob, write):
    with statements() as sent:
        async with drafted(server, write(alice)):
            await alice.send(bob)
            sent.clear()
    assert newest.SQL.store in sent
    assert {SQL.versions, SQL.changes, newest.SQL.items}.isdisjoint(sent)


@pytest.mark.parametrize("write", LARGE_WRITES)
async def test_a_draft_loses_to_a_write_in_between(server, alice, write):
    with refused("revision_conflict"):
        async with drafted(server, write(alice)):
            await publish(alice, 2, {"a": "3"})
    assert await texts(alice) == {"a": "3"}


async def test_a_draft_needs_its_rights_at_its_commit(server, alice, bob, notes):
    await share(alice, "bob", "write")
    with refused("permission_denied"):
        async with drafted(server, publish(bob, 2, MANY, collection=notes)):
            await share(alice, "bob", "read")


async def test_a_draft_brings_back_nothing_that_was_purged_in_between(server, space, alice, notes):
    file = (await upload(alice, b"secret"))["id"]
    await publish(alice, 2, {}, delete=["a"])
    call = alice.call("memory.restore", collection=notes, revision=1, expected_revision=3)
    async with drafted(server, call):
        await space.root("root.purge", id=notes, item="a")
    [item] = await all_pages(alice, "memory.read")
    assert (item["text"], item["digest"]) == ("", digest(b""))

    async with drafted(server, publish(alice, 4, [{"path": "b", "file": file}], mode="snapshot")):
        await space.root("root.purge", id=file)
    [item] = await all_pages(alice, "memory.read")
    assert (item["size"], item["digest"]) == (0, digest(b""))


async def test_deleted_neighbours_hide_no_collision(alice):
    await publish(alice, 2, dict.fromkeys(["d/1", "d/2", "d/3", "d/4"], ""))
    with refused("path_collision"):
        await publish(alice, 3, {"D/0": ""}, delete=["d/1", "d/2", "d/3"])
    with refused("path_collision"):
        await publish(alice, 3, {"D/5": ""}, delete=["d/2", "d/3", "d/4"])
    await publish(alice, 3, {"D/1": ""}, delete=["d/1", "d/2", "d/3", "d/4"])


async def test_in_a_batch_a_snapshot_and_a_restore_are_drafted_under_the_lock(alice):
    steps = [
        ("memory.publish", {"expected_revision": 2, "mode": "snapshot", "items": []}),
        ("memory.restore", {"expected_revision": 3, "revision": 1}),
    ]
    requests = [
        {"operation": name, "request_id": fresh_id(), "arguments": {"collection": "notes"} | given}
        for name, given in steps
    ]
    await alice.call("batch.atomic", requests=requests)
    assert await texts(alice) == {"a": "1"}
