"""Revocations and purges outlast a database that goes back."""
# ruff: noqa: F811

import shutil

import pytest

from restante.app.server import runtime
from restante.resolvers.admin.ledger_replay import keep_ledger
from restante.schema.core.errors import RestanteError
from restante.storage.blobs.store import BlobStoreUnavailable
from tests.support.agents import Space, refused
from tests.support.backups import new_site  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.memory import publish
from tests.support.posts import topic
from tests.support.receivers import new_receiver, settle  # noqa: F401
from tests.support.snapshots import take_snapshot

_AUTHORITY = [
    "select id, revoked_at is null from credentials",
    "select id, role, retired_at is null from subjects",
    "select * from grants",
    "select id, visibility from resources",
    "select name, registration from spaces",
    "select id, state = 'stopped' from webhooks",
    "select id, disabled from consumers",
    "select id, person, daily_writes from subjects",
    "select name from tools",
    "select * from tool_grants",
    "select * from outbound_targets",
    "select seq, body from revisions",
    "select split_part(path, '-', 1), body from memory_versions",
]


@pytest.fixture
async def server(new_server):
    return await new_server()


async def signed(agent, operation, **arguments):
    packet = agent.packet(operation, arguments)
    (await agent.server.executor.call_packet(packet, service=agent.server.url)).unwrap()


async def authority(server):
    fetch = server.executor.services.database.fetch
    return [set(map(tuple, await fetch(query))) for query in _AUTHORITY]


@pytest.mark.parametrize("lost_too", ["blob store", "profiles' folder"])
async def test_every_kind_is_applied_before_the_first_request(
    server, new_server, space, alice, bob, carol, new_receiver, lost_too
):
    owner, second = await space.agent("owner", "owner"), await space.agent("second", "owner")
    receiver, root = await new_receiver(), space.root
    closed, lowered = await topic(alice), await topic(alice, visibility="private")
    for id in (closed, lowered):
        await alice.call("grant.set", id=id, to="second", access="write")
    await root("root.space_set", name=space.name, registration="open")
    await root("root.outbound_allow", origin=receiver.origin)
    for name in ("kept", "removed"):
        await root("root.tool_add", name=name, url=receiver.url, input_schema={"type": "object"})
    await root("root.tool_grant", name="kept", space=space.name, to="alice")
    webhook = await alice.call("webhook.subscribe", url=receiver.url)
    await alice.call("consumer.create", name="side")
    leak = await alice.send(bob, "hunter2")
    notes = await alice.call("memory.create", name="notes")
    await publish(alice, 0, {"env": "hunter2", "other": "kept"})
    put_back = await take_snapshot(server)

    await root("root.revoke", credential_id=bob.credential_id)
    await signed(owner, "member.retire", subject="carol")
    await signed(owner, "member.set_role", subject="second", role="member")
    await alice.call("grant.set", id=closed, to="second", access="none")
    await alice.call("grant.set", id=lowered, to="second", access="read")
    await alice.call("content.visibility_set", id=closed, visibility="private")
    await alice.call("consumer.disable", name="side")
    await signed(owner, "member.set", subject="second", daily_writes=5)
    await alice.call("webhook.stop", id=webhook["id"])
    await root("root.space_set", name=space.name, registration="invite")
    await root("root.tool_grant", name="kept", space=space.name, to="alice", granted=False)
    await root("root.tool_remove", name="removed")
    await root("root.outbound_remove", origin=receiver.origin)
    await root("root.purge", id=leak["id"])
    await root("root.purge", id=notes["id"], item="env")
    expected, place = await authority(server), server.executor.services.ledger.place
    blobs, records = server.settings.data / "blobs", runtime.config_folder() / "records"
    entries = [path.read_text() for path in (blobs / "ledger" / place).iterdir()]
    assert len(entries) == 15
    assert not [entry for entry in entries if "hunter2" in entry or bob.token in entry]

    shutil.rmtree((blobs if lost_too == "blob store" else records) / "ledger" / place)
    await put_back(catch_up=False)
    again = await new_server()
    assert await authority(again) == expected
    with refused("credential_revoked"):
        await bob.on(again).inbox()

    await alice.on(again).call("grant.set", id=closed, to="second", access="read")
    await second.on(await new_server()).call("content.topic_get", id=closed)  # it is taken once


async def test_pauses_withdrawals_and_departures_from_groups_outlast_it(
    server, new_server, space, alice, bob, carol
):
    owner = await space.agent("owner", "owner")
    await alice.call("group.set", name="crew", members=["bob", "carol"])
    later = await alice.send(bob, deliver_at="1h")
    put_back = await take_snapshot(server)
    await alice.call("group.set", name="crew", members=["bob"])
    await alice.call("message.withdraw", id=later["id"])
    for operation, subject in [("pause", "bob"), ("pause", "carol"), ("resume", "carol")]:
        await owner.call(f"member.{operation}", subject=subject)
    await put_back(catch_up=False)
    alice = alice.on(await new_server())
    assert (await alice.call("message.get", id=later["id"]))["state"] == "withdrawn"
    assert (await alice.call("group.list"))["items"][1]["size"] == 1
    peers = (await alice.call("directory.list"))["items"]
    assert [peer["handle"] for peer in peers if peer["paused"]] == ["bob"]


async def test_what_was_moved_out_of_sight_stays_there(server, new_server, alice, bob):
    open_topic, inner = await topic(alice), await topic(alice)
    kept = await topic(alice, visibility="private")
    first, second, blocker = [
        (await alice.call("content.post_create", parent=parent, name=name, body="x"))["id"]
        for parent, name in [(open_topic, "a.md"), (open_topic, "b.md"), (kept, "b.md")]
    ]
    reply = (await alice.call("discussion.reply", target={"id": first}, body="y"))["id"]
    put_back = await take_snapshot(server)
    made_later = await topic(alice, parent=await topic(alice, visibility="private"))
    await alice.call("content.move", id=blocker, name="c.md")
    for id, parent in [(first, made_later), (inner, made_later), (second, kept)]:
        await alice.call("content.move", id=id, parent=parent)
    path = (await alice.call("discovery.get", id=first))["path"]
    await put_back(catch_up=False)
    again = await new_server()
    for id in (first, reply, second, inner):
        await alice.on(again).call("discovery.get", id=id)
        with refused("not_found"):
            await bob.on(again).call("discovery.get", id=id)
    assert (await alice.on(again).call("discovery.get", id=first))["path"] == path


async def test_a_running_server_lets_nothing_pass_until_it_has_caught_up(server, space, bob):
    put_back = await take_snapshot(server)
    await space.root("root.revoke", credential_id=bob.credential_id)
    await put_back(catch_up=False)
    with pytest.raises(RestanteError) as refusal:
        await bob.inbox()
    assert refusal.value.code in ("server_busy", "credential_revoked")
    await keep_ledger(server.executor)
    with refused("credential_revoked"):
        await bob.inbox()


async def test_an_entry_that_missed_a_store_is_copied_later(
    server, new_server, space, bob, monkeypatch
):
    async def fail(*_):
        raise BlobStoreUnavailable("down")

    monkeypatch.setattr(server.executor.services.blobs, "put_bytes", fail)
    await space.root("root.revoke", credential_id=bob.credential_id)
    assert not list(server.settings.data.glob("blobs/ledger/*/*"))
    await new_server()
    assert len(list(server.settings.data.glob("blobs/ledger/*/*"))) == 1


async def test_a_restore_applies_the_ledger_and_a_drill_never_reaches_the_original(
    msg, new_site, tmp_path, monkeypatch
):
    monkeypatch.setattr(runtime, "config_folder", lambda: msg.config)
    real, drill = await new_site("real"), await new_site("drill")
    async with real.serve() as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        sent = await bob.send(alice, "precious")
        (await real.admin("backup", tmp_path / "backup")).ok()
        await space.root("root.revoke", credential_id=bob.credential_id)

    said = (await drill.admin("restore", tmp_path / "backup")).ok().out
    assert "credential revoked: 1" in said
    assert alice.credential_id in said and bob.credential_id not in said
    (await drill.admin("purge", sent["id"], "--yes", "--no-rewrite")).ok()
    async with real.serve() as server:
        assert [item["message"]["body"] for item in await alice.on(server).inbox()] == ["precious"]


async def test_a_call_that_the_lost_history_made_is_not_repeated(
    server, space, alice, new_receiver
):
    receiver = await new_receiver()
    await space.root("root.outbound_allow", origin=receiver.origin)
    await space.root("root.tool_add", name="pay", url=receiver.url, input_schema={"type": "object"})
    await space.root("root.tool_grant", name="pay", space=space.name, to="alice")
    receiver.script.append(429)  # so that the job waits
    server.clock.stop()
    job = (await alice.call("tool.run", id="pay", arguments={}))["job_id"]
    await settle(server)
    put_back = await take_snapshot(server)
    await settle(server, 600)
    assert (await alice.call("job.get", id=job))["state"] == "succeeded"
    await put_back()
    await settle(server, 600)
    assert (await alice.call("job.get", id=job))["state"] == "uncertain"
    assert len(receiver.seen) == 2
