"""Grants open a resource and what is below it, for as long as they stand."""

from tests.support.agents import refused
from tests.support.posts import edit, post, topic


async def give(owner, id, to, access):
    return await owner.call("grant.set", id=id, to=to, access=access)


async def test_read_then_write_then_nothing(alice, bob):
    id = await topic(alice, visibility="private")
    hers = await post(alice, await topic(alice, parent=id))
    with refused("not_found"):
        await bob.call("content.post_get", id=hers["id"])
    await give(alice, id, "@Bob", "read")
    assert (await bob.call("content.post_get", id=hers["id"]))["body"] == "text"
    with refused("permission_denied"):
        await post(bob, id)
    await give(alice, id, "bob", "write")
    his = await edit(bob, await post(bob, id), "his own")
    with refused("permission_denied"):
        await edit(bob, hers, "not his")
    with refused("permission_denied"):
        await give(bob, id, "*", "read")
    await give(alice, id, "bob", "none")
    with refused("not_found"):
        await edit(bob, his, "too late")


async def test_a_grant_stops_at_what_is_private(alice, bob):
    outer = await topic(alice, visibility="private")
    inner = await topic(alice, parent=outer, visibility="private")
    await give(alice, outer, "*", "write")
    assert (await bob.call("content.topics", id=outer))["items"] == []
    with refused("not_found"):
        await post(bob, inner)


async def test_a_grant_on_one_post_opens_nothing_around_it(alice, bob):
    made = await post(alice, await topic(alice, visibility="private"))
    await alice.call("discussion.reply", target={"id": made["id"]}, body="private")
    await give(alice, made["id"], "bob", "write")
    await edit(bob, made, "revised")
    found = await alice.call("content.post_get", id=made["id"])
    assert (found["author"]["handle"], found["revised_by"]["handle"]) == ("alice", "bob")
    with refused("not_found"):
        await bob.call("discussion.replies", id=made["id"])
    with refused("permission_denied"):
        await bob.call("discussion.reply", target={"id": made["id"]}, body="x")


async def test_a_follower_gets_posts_only_while_the_grant_stands(alice, bob):
    id = await topic(alice, visibility="private")
    await give(alice, id, "bob", "read")
    await bob.call("discussion.follow", id=id)
    await post(alice, id, "during")
    await give(alice, id, "bob", "none")
    await post(alice, id, "between")
    assert await bob.inbox() == []
    await give(alice, id, "bob", "read")
    assert [item["post"]["body"] for item in await bob.inbox()] == ["during"]


async def test_only_the_owner_lists_grants(alice, bob, carol):
    id = await topic(alice)
    for to in ("bob", "carol", "*"):
        await give(alice, id, to, "read")
    first = await alice.call("grant.list", id=id, limit=2)
    rest = await alice.call("grant.list", id=id, cursor=first["cursor"])
    holders = [
        (share.get("grantee") or {}).get("handle") for share in first["items"] + rest["items"]
    ]
    assert (set(holders), len(holders), rest["has_more"]) == ({"bob", "carol", None}, 3, False)
    with refused("permission_denied"):
        await bob.call("grant.list", id=id)
    with refused("not_found", "to"):
        await give(alice, id, "nobody", "read")
    with refused("permission_denied"):
        await give(alice, (await alice.send(bob))["id"], "carol", "read")


async def test_taking_a_grant_also_takes_the_subtopics_made_under_it(alice, bob):
    outer = await topic(alice, visibility="private")
    await give(alice, outer, "bob", "write")
    inner = await topic(bob, parent=outer)
    await give(alice, outer, "bob", "none")
    await post(alice, inner, "after he left")
    with refused("not_found"):
        await bob.call("content.posts", id=inner)


async def test_nobody_keeps_a_hold_that_outlasts_a_grant(alice, bob):
    closed = (await alice.call("content.topic_create", name="hr", visibility="private"))["id"]
    for id in (closed, "@alice"):
        await alice.call("grant.set", id=id, to="bob", access="write")
    inner = (await bob.call("content.topic_create", name="inner", parent=closed))["id"]
    with refused("invalid_argument", "to"):
        await bob.call("grant.set", id=inner, to="bob", access="write")
    with refused("permission_denied", "parent"):
        await bob.call("git.create", name="code", parent="@alice")


async def test_a_committed_request_is_never_said_to_be_missing(alice, bob):
    file = await alice.call("file.upload", name="figures", text="1")
    await alice.call("grant.set", id=file["id"], to="bob", access="read")
    send = ("message.send", {"to": ["alice"], "body": "See these.", "attachments": [file["id"]]})
    assert (await bob.request(*send, request_id="once"))["status"] == "ok"
    await alice.call("grant.set", id=file["id"], to="bob", access="none")
    with refused("permission_denied", "request_id"):
        await bob.call("request.status", request_id="once")
    assert "has committed" in (await bob.request(*send, request_id="once"))["error"]["message"]
