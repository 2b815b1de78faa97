"""What holds after a restore, and what the lost history cannot be mistaken for."""
# ruff: noqa: F811

import pytest

from restante.resolvers.admin.space import count_traffic
from restante.resolvers.changes import feed
from restante.schema.codec import b64
from tests.bench.lab import reserve_port
from tests.client.test_consumer import Echo, bodies, work
from tests.support.agents import Space, refused
from tests.support.backups import new_site  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.git import Repo, git  # noqa: F401
from tests.support.memory import machine, publish, texts  # noqa: F401
from tests.support.receivers import HANG, new_receiver, settle  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def restored(new_site, tmp_path):
    async def restore(backup, name):
        site = await new_site(name)
        (await site.admin("restore", tmp_path / backup)).ok()
        return site

    return restore


async def cursor_of(agent, **arguments):
    return (await agent.call("inbox.read", **arguments))["cursor"]


async def take_fence(agent, pattern):
    return (await agent.call("lease.acquire", patterns=[pattern]))["fence"]


async def synced(agent, cursor):
    """What a sync finds from a cursor on."""
    found, more = [], True
    while more:
        page = await agent.call("communication.sync", cursor=cursor)
        found += [item["ref"]["id"] for item in page["items"]]
        cursor, more = page["sync_cursor"], page["has_more"]
    return found


async def test_cursors_ids_and_fences_over_several_restores(new_site, restored, tmp_path):
    first = await new_site("first")
    async with first.serve() as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        await alice.call("memory.create", name="notes")
        await alice.send(bob, "kept")
        kept, kept_sync = (
            await cursor_of(bob),
            (await bob.call("communication.sync"))["sync_cursor"],
        )
        (await first.admin("backup", tmp_path / "one")).ok()

        await publish(alice, 0, {"a": "lost"})
        [lost_item] = await alice.inbox()
        await bob.call("consumer.create", name="later")
        of_lost_consumer = await cursor_of(bob, consumer="later")
        await alice.send(bob, "lost")
        lost, lost_sync = (
            await cursor_of(bob),
            (await bob.call("communication.sync"))["sync_cursor"],
        )
        fences = [await take_fence(bob, "a")]
        stranger = await (await Space.add(server, "added")).agent("stranger")
        of_lost_space = (await stranger.call("communication.sync"))["sync_cursor"]
        fences_there = [await take_fence(stranger, "a"), await take_fence(stranger, "b")]

    second = await restored("one", "second")
    async with second.serve() as server:
        alice, bob = alice.on(server), bob.on(server)
        await publish(alice, 0, {"a": "new"})
        with refused("not_found"):
            await alice.ack([lost_item])
        new = [(await alice.send(bob, f"new {n}"))["id"] for n in range(5)]
        assert [item["message"]["id"] for item in await bob.inbox(cursor=kept)] == new
        assert await synced(bob, kept_sync) == new
        assert len((await bob.call("discovery.lexical_search", terms="new"))["items"]) == 5
        with refused("resync_required"):
            await bob.inbox(cursor=lost)
        with refused("resync_required"):
            await bob.ack([], checkpoint=lost)
        with refused("resync_required"):
            await synced(bob, lost_sync)
        await bob.call("consumer.create", name="later")
        with refused("invalid_cursor"):
            await bob.inbox(consumer="later", cursor=of_lost_consumer)
        with refused("invalid_token"):
            await stranger.on(server).inbox()

        added = await Space.add(server, "added")
        key = b64(stranger.key.public_key)
        await added.root("root.agent_add", space="added", handle="stranger", public_key=key)
        stranger = await stranger.on(server).with_token()
        assert await take_fence(stranger, "a") > max(fences_there)
        with refused("resync_required"):
            await synced(stranger, of_lost_space)

        between = await cursor_of(bob)
        (await second.admin("backup", tmp_path / "two")).ok()
        fences.append(await take_fence(bob, "b"))

    async with (await restored("two", "third")).serve() as server:
        alice, bob = alice.on(server), bob.on(server)
        assert len(await bob.inbox(cursor=kept)) == 5
        assert await bob.inbox(cursor=between) == []
        with refused("resync_required"):
            await bob.inbox(cursor=lost)
        fences.append(await take_fence(bob, "c"))

    async with (await restored("one", "fourth")).serve() as server:
        bob = bob.on(server)
        with refused("resync_required"):
            await bob.inbox(cursor=between)
        fences.append(await take_fence(bob, "d"))
    assert fences == sorted(set(fences))


async def test_readers_cross_the_gap_that_the_first_releases_restore_left(new_site, monkeypatch):
    monkeypatch.setattr(feed, "_SCAN_ITEMS", 3)
    site = await new_site("old")
    async with site.serve() as server:
        space = await Space.add(server)
        owner, bob = await space.agent("owner", "owner"), await space.agent("bob")
        sent = [await owner.send(bob, "auk")]
        await site.fetch(
            "with forked as (update spaces set seq = 3e13 where id > 0 returning id, seq) "
            "insert into feed "
            "select id, seq, 'restore', 'restored', '', 'root', now() from forked returning space"
        )
        sent.append(await owner.send(bob, "auk"))
        found = await bob.call("discovery.lexical_search", terms="auk")
        assert (len(found["items"]), found["index_behind"]) == (len(sent), 0)
        assert await synced(bob, None) == [message["id"] for message in sent]
        for _ in range(2):
            buckets = (await owner.call("space.traffic"))["buckets"]
            assert sum(bucket["messages"] for bucket in buckets) == len(sent)
            assert not await count_traffic(server.executor)


async def test_profiles_consumers_and_synced_folders_carry_on(
    msg, new_site, restored, machine, tmp_path
):
    site, state, echo = await new_site("old"), tmp_path / "state", Echo()
    async with site.serve(port=(port := reserve_port())) as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        msg.add_profile(alice)
        laptop = machine(alice)
        laptop.write({"kept.md": "one", "edited.md": "one"})
        await laptop.run()
        await alice.send(bob, "kept")
        (await site.admin("backup", tmp_path / "backup")).ok()
        laptop.write({"edited.md": "two", "added.md": "two"})
        await laptop.run()
        await alice.send(bob, "lost")
        await work(bob, state, echo)

    async with (await restored("backup", "new")).serve(port=port) as server:
        alice, bob = alice.on(server), bob.on(server)
        await publish(alice, 1, {"other.md": "under the lost revision's number"})
        assert await laptop.run() == {
            "added.md": "sent",
            "edited.md": "sent",
            "other.md": "received",
        }
        assert await texts(alice) == {path: data.decode() for path, data in laptop.files.items()}
        (await msg("send", "bob", "new")).ok()
        assert await work(bob, state, echo) == {}
        assert echo == ["kept", "lost", "new"]
        assert await bodies(alice) == ["re: kept", "re: new"]


async def test_a_job_that_the_lost_history_may_have_run_is_not_run_again(
    new_site, restored, new_receiver, tmp_path
):
    site, receiver = await new_site("old"), await new_receiver()
    async with site.serve() as server:
        space = await Space.add(server)
        alice = await space.agent("alice")
        await space.root("root.outbound_allow", origin=receiver.origin)
        await space.root(
            "root.tool_add", name="pay", url=receiver.url, input_schema={"type": "object"}
        )
        await space.root("root.tool_grant", name="pay", space=space.name, to="alice")
        receiver.script.append(429)  # so that the job is waiting, and not in doubt
        server.clock.stop()
        job = (await alice.call("tool.run", id="pay", arguments={}))["job_id"]
        await settle(server)
    (await site.admin("backup", tmp_path / "backup")).ok()
    assert await site.fetch("select state, in_doubt from jobs") == [("pending", False)]
    async with (await restored("backup", "new")).serve() as server:
        await settle(server, 3600)
        assert (await alice.on(server).call("job.get", id=job))["state"] == "uncertain"
    assert len(receiver.seen) == 1


async def test_the_git_cache_does_not_serve_the_lost_history(new_site, restored, git, tmp_path):
    site = await new_site("old")
    async with site.serve(git_cache=tmp_path / "cache") as server:
        alice = await (await Space.add(server)).agent("alice")
        git.token, repo, kept = alice.token, await Repo.create(alice), await git.commit()
        await git("push", repo.push_url, "main")
        (await site.admin("backup", tmp_path / "backup")).ok()
        lost = await git.commit()
        await git("push", repo.push_url, "main")
    assert len(list(tmp_path.glob("cache/packs/*"))) == 4
    async with (await restored("backup", "new")).serve(git_cache=tmp_path / "cache") as server:
        repo.owner = alice.on(server)
        clone = await git.clone(repo.url, "clone", alice)
        assert await clone("rev-parse", "HEAD") == kept
        await clone.refused("fetch", "origin", lost)
        await git("push", repo.push_url, "main")
        assert await repo.refs() == {"refs/heads/main": lost}


async def test_a_drill_on_another_port_leaves_the_profiles_alone(msg, new_site, restored, tmp_path):
    site = await new_site("real")
    real = await msg.serve("--database-url", site.database_url)
    before = await msg.json("profiles")
    site.data = msg.data
    (await site.admin("backup", tmp_path / "backup")).ok()
    assert await real.stop() == 0
    drill = await restored("backup", "drill")
    for _ in range(2):
        server = await msg.serve("--database-url", drill.database_url, data=drill.data)
        assert await msg.json("profiles") == before
        assert await server.stop() == 0
