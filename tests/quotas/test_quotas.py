# ruff: noqa: F811

import asyncio

import pytest

from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.batches import statements
from tests.support.citus import WORKERS
from tests.support.cli import msg  # noqa: F401
from tests.support.files import noise, open_upload, put, put_raw, upload
from tests.support.git import Repo
from tests.support.memory import publish
from tests.support.posts import graphql, post, topic
from tests.support.trash import push, remove, settle_trash


@pytest.fixture
async def owner(space):
    return await space.agent("owner", "owner")


async def bound(space, size, **subject):
    return await space.root("root.quota_set", space=space.name, bytes=size, **subject)


async def used(agent):
    return (await agent.call("identity.whoami"))["quota"]["used"]


async def test_each_write_is_charged_what_a_count_finds(server, space, owner, alice, bob):
    await alice.send(bob, "before", title="é", metadata={"a": 1})
    assert (await bound(space, 10**6))["used"] == 6 + 2 + 7
    await settle_trash(server)
    file = await upload(alice, noise(1000))
    await alice.send(bob, "x" * 10, attachments=[file["id"]])
    await alice.call("task.create", title="Work", to=["bob"])
    await post(bob, plans := await topic(alice), "y" * 200)
    await alice.call("memory.create", name="notes")
    await publish(alice, 0, {"a.md": "z" * 30})
    await publish(alice, 1, [{"path": "a.md", "text": "w" * 40}, {"path": "b", "file": file["id"]}])
    await put(bob, await open_upload(bob), 0, noise(500))
    repository = await Repo.create(alice)
    await push(repository)
    git = (await alice.call("git.get", id=repository.id))["size"]

    usage = await owner.call("space.usage")
    kinds = {"mail": 29, "posts": 200, "memory": 40, "memory_history": 30, "files": 1500}
    assert usage["stored"] == kinds | {"git": git, "trash": 0, "bytes": await used(bob)}
    assert usage["stored"]["bytes"] == sum(kinds.values()) + git
    by_handle = {each["subject"]["handle"]: each["stored"]["bytes"] for each in usage["subjects"]}
    assert (list(by_handle), by_handle["bob"]) == (["alice", "bob"], 700)
    assert [each["resource"] for each in usage["largest"]] == [plans]  # homes are private
    assert len((await space.root("root.usage", space=space.name))["largest"]) == 4

    await alice.call("content.delete", id=plans)
    query = "{ spaceUsage { quota stored { posts trash } } }"
    shown = (await graphql(server, query, owner.headers))["spaceUsage"]
    assert shown == {"quota": 10**6, "stored": {"posts": 0, "trash": 200}}
    with refused("permission_denied"):
        await alice.call("space.usage")


async def test_a_full_quota_refuses_what_stores_and_allows_the_way_out(server, owner, alice, bob):
    await alice.call("memory.create", name="notes")
    await publish(alice, 0, {"a.md": "one"})
    file, transfer, plans = (
        await upload(alice, noise(90)),
        await open_upload(alice),
        await topic(bob),
    )
    repository = await Repo.create(alice)
    assert await owner.call("member.set_quota", subject="alice", bytes=100) == {
        "bytes": 100,
        "used": 93,
    }
    filling = {"to": ["bob"], "body": "1234567"}, {"request_id": fresh_id()}
    sent = unwrap(await alice.request("message.send", filling[0], **filling[1]))
    with refused("quota_exceeded") as refusal:
        await alice.send(bob, "x")
    assert refusal.value.data == {"holder": "@alice", "quota": 100, "used": 100, "needed": 1}
    for write in (
        upload(alice, b"x"),
        open_upload(alice, size=1),
        put(alice, transfer, 0, b"x"),
        put_raw(alice, transfer, 0, b"x"),
        post(alice, plans),
        publish(alice, 1, {"b.md": "x"}),
        alice.call("task.create", title="x", to=["bob"]),
    ):
        with refused("quota_exceeded"):
            await write
    assert "of its 100 bytes" in await push(repository)
    assert (await alice.request("message.send", filling[0], **filling[1]))["replayed"]

    await bob.send(alice)
    await alice.ack([(await alice.call("inbox.claim"))["items"][0]["item"]])
    await publish(alice, 1, {}, delete=["a.md"])
    await remove(alice, file["id"])
    assert await used(alice) == 10
    await alice.send(bob, "x" * 90)
    await owner.call("member.set_quota", subject="alice", bytes=0)
    await alice.send(bob, "more")
    assert (await bob.inbox())[0]["message"]["id"] == sent["id"]


async def test_writers_at_once_on_two_servers_never_pass_it(new_server):
    space, other = await Space.add(await new_server()), await new_server()
    alice, bob = await space.agent("alice"), await space.agent("bob")
    await bound(space, 1000)
    send = {"to": ["bob"], "body": "x" * 100}
    children = [{"operation": "message.send", "arguments": send, "request_id": fresh_id()}]
    children += [children[0] | {"arguments": send | {"body": "x" * 901}, "request_id": fresh_id()}]
    with refused("batch_aborted"):
        await alice.call("batch.atomic", requests=children)
    senders = [alice, bob, alice.on(other), bob.on(other)] * 6
    answers = await asyncio.gather(*(each.request("message.send", send) for each in senders))
    codes = [answer["error"]["code"] for answer in answers if answer.get("error")]
    assert (codes, await used(alice)) == (["quota_exceeded"] * 14, 1000)


@pytest.mark.skipif(bool(WORKERS), reason="On Citus every commit takes the lock first.")
async def test_a_quota_costs_a_send_no_statement(server, space, alice, bob):
    await bound(space, 100, subject="alice")
    await settle_trash(server)
    for _ in range(3):
        await alice.send(bob, "x" * 25)
    with statements() as sent:
        await alice.send(bob, "x" * 25)
    assert len(sent) == 1
    with refused("quota_exceeded"):
        await alice.send(bob, "x")


async def test_the_commands(msg, server, space, owner, alice, bob):
    msg.add_profile(owner)
    await alice.send(bob, "x" * 1500)
    done = await msg("member", "quota", "alice", "2 mb")
    assert done.ok().out == "alice stores 1.5 KB of 2.0 MB.\n"
    assert "500MB" in (await msg("member", "quota", "alice", "plenty")).err
    place = ("--database-url", server.settings.database_url, "--space", space.name)
    assert (await msg.json("admin", "quota", "1GiB", *place)) == {"bytes": 2**30, "used": 1500}
    assert "1.5 KB of 1.1 GB" in (await msg("whoami")).ok().out
    lines = (await msg("admin", "usage", *place)).ok().out.splitlines()
    assert lines[2].split()[:7] == ["@alice", "1.5", "KB", "2.0", "MB", "1.5", "KB"]
    assert (await msg("admin", "quota", "none", *place)).ok().out == "The space has no quota.\n"
