"""Sync cursors and checkpoints lose no change and no revocation."""

import asyncio

import pytest

from restante.schema.operations.changes.communication import CHECKPOINT_REFERENCES
from tests.support.agents import Space, refused
from tests.support.posts import edit, post, topic


async def sync(agent, page=None, **arguments):
    return await agent.call("communication.sync", cursor=page and page["sync_cursor"], **arguments)


async def checkpoint(agent, page):
    return await agent.call("communication.sync_checkpoint_open", cursor=page["sync_cursor"])


async def ack(agent, page):
    return await agent.call("communication.sync_checkpoint_ack", ack=page["checkpoint_ack"])


def changes(page):
    return [(item["kind"], item["ref"]["id"]) for item in page["items"]]


async def test_a_cursor_follows_what_the_caller_may_read(alice, bob, carol, server):
    id, hidden = await topic(alice), await topic(alice, visibility="private")
    made = await post(alice, id)
    await post(alice, hidden)
    await alice.send(carol)
    first = await sync(bob)
    assert (changes(first), first["has_more"]) == (
        [("created", id), ("created", made["id"])],
        False,
    )
    edited = await edit(alice, made, "new")
    await alice.call("content.archive", id=made["id"])
    async with server.http.get(first["next"], headers=bob.headers) as response:
        second = await response.json()
    assert changes(second) == [("modified", made["id"]), ("archived", made["id"])]
    assert second["items"][0]["ref"]["revision"] == edited["revision"]
    await alice.call("content.move", id=made["id"], parent=hidden)
    third = await sync(bob, second)
    assert (changes(third), third["resync_required"]) == ([("revoked", made["id"])], False)
    assert changes(await sync(bob, third)) == []
    for other in (carol, await bob.with_token(ceiling={"resources": [id]})):
        with refused("invalid_cursor"):
            await sync(other, third)


async def test_a_change_of_grants_gives_what_was_lost_and_then_asks_for_a_resync(alice, bob):
    id = await topic(alice, visibility="private")
    made, before = await post(alice, id), await sync(bob)
    await alice.call("grant.set", id=id, to="bob", access="read")
    with refused("resync_required"):
        await sync(bob, before)
    page = await sync(bob)
    await alice.call("grant.set", id=id, to="bob", access="none")
    first = await sync(bob, page, limit=1)
    second = await sync(bob, first, limit=1)
    assert changes(first) + changes(second) == [("revoked", id), ("revoked", made["id"])]
    assert second["resync_required"]
    with refused("resync_required"):
        await sync(bob, second)


@pytest.mark.parametrize("held", [False, True])
async def test_a_topic_that_opens_with_posts_in_it_asks_for_a_resync(alice, bob, held):
    top = await topic(alice)
    inner = await topic(alice, parent=top)
    reader = await bob.with_token(ceiling={"resources": [inner]}) if held else bob
    await alice.call("content.visibility_set", id=top, visibility="private")
    made, page = await post(alice, inner), await sync(reader)
    await alice.call("content.visibility_set", id=top, visibility="members")
    with refused("resync_required"):
        await sync(reader, page)
    found, position = await catch_up(reader, await checkpoint(reader, await sync(reader, limit=1)))
    assert ("created", made["id"]) in found and not position["resync_required"]


async def test_past_64_references_a_checkpoint_takes_over(alice, bob):
    await asyncio.gather(*[alice.send(bob) for _ in range(80)])
    page = await sync(bob, limit=100)
    assert (len(page["items"]), page["has_more"]) == (64, True)
    with refused("resync_required") as caught:
        await sync(bob, page)
    assert caught.value.data == {"reason": "capacity"}
    opened = await checkpoint(bob, page)
    rest = await sync(bob, opened, limit=10)
    assert rest == await sync(bob, opened, limit=10)  # reading moves nothing
    await alice.send(bob)
    moved = await ack(bob, rest)
    for repeat in (ack(bob, rest), sync(bob, opened)):
        with refused("checkpoint_conflict"):
            await repeat
    last = await sync(bob, moved)
    assert len(set(changes(page) + changes(rest) + changes(last))) == 81


async def catch_up(agent, position):
    """The changes after a checkpoint, and the checkpoint after them."""
    found = []
    while True:
        page = await sync(agent, position, limit=2)
        found += changes(page)
        position = await ack(agent, page)
        assert position["resync_required"] == page["resync_required"]
        if not page["has_more"]:
            return found, position


async def test_own_mail_never_fills_a_checkpoint(alice, bob, monkeypatch):
    monkeypatch.setitem(vars(CHECKPOINT_REFERENCES), "default", 2)
    opened = await checkpoint(bob, await sync(bob))
    sent = [(await alice.send(bob))["id"] for _ in range(5)]
    id = await topic(alice)
    found, position = await catch_up(bob, opened)
    assert found == [("created", each) for each in (*sent, id)]
    await alice.call("content.visibility_set", id=id, visibility="private")
    found, position = await catch_up(bob, position)
    assert (found, position["resync_required"]) == ([("revoked", id)], False)


@pytest.mark.parametrize("closing", ["move", "visibility_set"])
async def test_a_full_checkpoint_goes_on_and_hides_no_loss(alice, bob, monkeypatch, closing):
    async def from_the_beginning():
        first = await sync(bob, limit=1)
        found, position = await catch_up(bob, await checkpoint(bob, first))
        assert not position["resync_required"]
        return {id for _, id in changes(first) + found}, position

    monkeypatch.setitem(vars(CHECKPOINT_REFERENCES), "default", 2)
    id, hidden = await topic(alice), await topic(alice, visibility="private")
    kept = [(await post(alice, id))["id"] for _ in range(5)]
    last = await topic(alice, parent=id)
    found, position = await from_the_beginning()
    assert found == {id, *kept, last}
    how = {"parent": hidden} if closing == "move" else {"visibility": "private"}
    await alice.call(f"content.{closing}", id=last, **how)
    assert (await catch_up(bob, position))[1]["resync_required"]
    assert (await from_the_beginning())[0] == {id, *kept}


async def test_a_page_that_changed_cannot_be_acknowledged(alice, bob):
    id = await topic(alice)
    opened = await checkpoint(bob, await sync(bob))
    await post(alice, id)
    page = await sync(bob, opened)
    await alice.call("content.visibility_set", id=id, visibility="private")
    with refused("checkpoint_stale"):
        await ack(bob, page)
    again = await sync(bob, opened)
    assert changes(again) == [("revoked", id)]
    assert changes(await sync(bob, await ack(bob, again))) == []


async def test_cursors_and_checkpoints_expire_and_a_restore_ends_them(new_server):
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    alice = await alice.with_token(ttl_seconds=60 * 86400)
    await alice.send(alice)
    page = await sync(alice)
    opened = await checkpoint(alice, page)
    server.clock.advance(901)
    with refused("resync_required"):
        await sync(alice, page)
    assert changes(await sync(alice, opened)) == []
    server.clock.advance(30 * 86400)
    with refused("resync_required"):
        await sync(alice, opened)
    page = await sync(alice)
    await server.executor.services.database.fetch(
        "update feed set created_at = $1",
        server.clock(),  # as in another history
    )
    with refused("resync_required"):
        await sync(alice, page)
