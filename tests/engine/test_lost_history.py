"""The database goes back without `msg admin restore`, under a server that keeps running."""

import pytest

from restante.schema.codec import b64
from restante.schema.core.errors import RestanteError
from tests.support.agents import Space, refused
from tests.support.memory import publish
from tests.support.snapshots import take_snapshot


@pytest.fixture
async def server(new_server):
    return await new_server()


async def test_cursors_of_every_kind_are_refused_however_far_the_feed_has_grown(server, space, bob):
    owner = await space.agent("owner", "owner")
    first = await owner.send(bob, "auk")
    kept = (await bob.call("inbox.read"))["cursor"]
    put_back = await take_snapshot(server)
    for _ in range(3):
        await owner.send(bob, "auk lost", reply_to=first["id"])
    reads = [
        ("inbox.read", {}),
        ("inbox.read", {"newest_first": True, "limit": 1}),
        ("inbox.read", {"kind": "none such"}),
        ("message.thread", {"id": first["id"]}),
        ("activity.read", {}),
        ("activity.list", {}),
        ("activity.threads", {}),
        ("file.list", {}),
        ("communication.sync", {}),
        ("discovery.lexical_search", {"terms": "auk", "limit": 1}),
        ("discovery.read_query", {"limit": 1}),
    ]
    lost = []
    for name, arguments in reads:
        page = await bob.call(name, **arguments)
        lost.append(page.get("cursor") or page["sync_cursor"])
        await bob.call(name, **arguments, cursor=lost[-1])
    await put_back()
    new = []
    for _ in range(5):  # shorter than the lost history, as long, and longer
        for (name, arguments), cursor in zip(reads, lost, strict=True):
            with refused("resync_required"):
                await bob.call(name, **arguments, cursor=cursor)
        for argument in ("checkpoint", "through"):
            with refused("resync_required"):
                await bob.ack([], **{argument: lost[0]})
        new.append((await owner.send(bob, "new"))["id"])
    assert [item["message"]["id"] for item in await bob.inbox(cursor=kept)] == new


async def test_item_ids_claims_consumers_and_fences_are_not_used_again(server, alice, bob):
    await alice.call("memory.create", name="notes")
    await alice.send(bob, "job")
    await bob.call("task.create", title="Work", to=["bob"])
    put_back, histories, tasks = await take_snapshot(server), [], []
    for kind in ("lost", "new"):
        await publish(alice, 0, {"a": kind})
        [revision] = await alice.inbox()
        [claimed] = (await bob.call("inbox.claim"))["items"]
        assert claimed["attempt"] == 1
        tasks += (await bob.call("task.claim"))["items"]
        await bob.call("consumer.create", name="later")
        cursor = (await bob.call("inbox.read", consumer="later"))["cursor"]
        fence = (await bob.call("lease.acquire", patterns=["a"]))["fence"]
        histories.append((revision, claimed["item"], cursor, fence))
        if kind == "lost":
            await put_back()
    (lost_revision, lost_claim, cursor, lost_fence), (revision, claim, _, fence) = histories
    assert lost_revision["seq"] == revision["seq"]
    with refused("not_found"):
        await alice.ack([lost_revision])
    with refused("claim_lapsed"):
        await bob.ack([lost_claim])
    with refused("invalid_cursor"):
        await bob.inbox(consumer="later", cursor=cursor)
    await alice.ack([revision])
    await bob.ack([claim])
    assert [task["attempt"] for task in tasks] == [1, 1]
    with refused("claim_lapsed"):
        await bob.call("task.update", id=tasks[0]["claim"], state="done")
    await bob.call("task.update", id=tasks[1]["claim"], state="done")
    assert fence > lost_fence
    server.clock.advance(-3600)
    assert (await bob.call("lease.acquire", patterns=["b"]))["fence"] > fence


async def test_caches_hold_nothing_of_the_lost_history(server, new_server, space, alice):
    put_back = await take_snapshot(server)
    lost = await space.agent("lost")
    await alice.send(lost, "so that it is cached")
    stranger = await (await Space.add(server, "added")).agent("stranger")
    await stranger.inbox()
    await put_back()
    await Space(await new_server(), space.name).agent("new")  # as many changes of authority
    for agent in (stranger, lost):
        with pytest.raises(RestanteError):
            await agent.inbox()
        with refused("invalid_token"):
            await agent.inbox()
    with refused("not_found"):
        await alice.send(lost, "to nobody")
    key = b64(stranger.key.public_key)
    await space.root("root.agent_add", space=space.name, handle="stranger", public_key=key)
    stranger.space = space
    await (await stranger.with_token()).send(alice, "from its new space")


async def test_what_the_first_release_handed_out_still_works(server, new_server, alice, bob):
    services = server.executor.services
    await alice.call("memory.create", name="notes")
    await publish(alice, 0, {"a": "old"})
    [item] = await alice.inbox()
    [(consumer,)] = await services.database.fetch(
        "select id from consumers where subject = $1", alice.subject
    )
    binding = (alice.subject, ("inbox", consumer))
    _, seq, *rest = services.cursors.decode(binding, (await alice.call("inbox.read"))["cursor"])
    old, beyond = (services.cursors.encode(binding, 0, n, *rest) for n in (seq, seq + 1))
    await services.database.fetch("delete from server_state where name = 'stamped_since'")

    upgraded = await new_server()
    alice, bob = alice.on(upgraded), bob.on(upgraded)
    [again] = await alice.inbox()
    assert again["item_id"] == f"i_{item['seq']}_{item['memory']['collection'][-6:]}"
    await bob.send(alice, "new")
    assert [each["type"] for each in await alice.inbox(cursor=old)] == ["message"]
    await alice.ack([again], checkpoint=old)
    with refused("resync_required"):
        await alice.inbox(cursor=beyond)
