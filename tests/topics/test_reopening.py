"""A cursor may pass a post that is closed to its reader. The reader still gets it when it opens."""

from dataclasses import replace

import pytest

from tests.support.agents import refused
from tests.support.posts import post, topic


async def followed(owner, reader):
    top = await topic(owner)
    inner = await topic(owner, parent=top)
    await reader.call("discussion.follow", id=top)
    return top, inner, (await post(owner, inner, "news"))["id"]


async def read_to_the_end(reader):
    page = await reader.call("inbox.read")
    await reader.call("inbox.ack", checkpoint=page["cursor"])
    return [item["post"]["body"] for item in page["items"]], page["cursor"]


def setting(agent, id, visibility):
    return agent.call("content.visibility_set", id=id, visibility=visibility)


@pytest.mark.parametrize("way", ["topic", "parent", "post moves", "topic moves", "hideout opens"])
async def test_a_post_that_opens_again_is_not_missed(alice, bob, way):
    top, inner, news = await followed(alice, bob)
    hideout = await topic(alice, visibility="private")
    subject = {"topic": inner, "parent": top, "topic moves": inner}.get(way, news)
    if way in ("topic", "parent"):
        await setting(alice, subject, "private")
    else:
        await alice.call("content.move", id=subject, parent=hideout)
    bodies, cursor = await read_to_the_end(bob)
    assert bodies == []
    if way.endswith("moves"):
        await alice.call("content.move", id=subject, parent=top)
    else:
        await setting(alice, hideout if way == "hideout opens" else subject, "members")
    with refused("cursor_scope_changed"):
        await bob.call("inbox.read", cursor=cursor)
    assert (await read_to_the_end(bob))[0] == ["news"]


@pytest.mark.parametrize("to", ["bob", "*"])
async def test_a_post_that_opened_under_a_grant_is_not_missed_without_it(alice, bob, to):
    top, _, _ = await followed(alice, bob)
    await setting(alice, top, "private")
    _, cursor = await read_to_the_end(bob)
    await alice.call("grant.set", id=top, to=to, access="read")
    await setting(alice, top, "members")
    await alice.call("grant.set", id=top, to=to, access="none")
    with refused("cursor_scope_changed"):
        await bob.call("inbox.read", cursor=cursor)
    bodies, cursor = await read_to_the_end(bob)
    assert bodies == ["news"]
    await alice.call("grant.set", id=top, to=to, access="none")  # which changes nothing
    assert (await bob.call("inbox.read", cursor=cursor))["items"] == []


async def test_a_post_that_moves_under_a_ceiling_is_not_missed(alice, bob):
    top, _, news = await followed(alice, bob)
    other = await topic(alice, parent=top)
    made = await bob.call("identity.token_create", ceiling={"resources": [other]})
    narrow = replace(bob, token=made["token"])
    assert (await read_to_the_end(narrow))[0] == []
    assert (await read_to_the_end(bob))[0] == ["news"]
    cursor = (await read_to_the_end(narrow))[1]
    await alice.call("content.move", id=news, parent=await topic(alice))
    assert (await narrow.call("inbox.read", cursor=cursor))["items"] == []
    await alice.call("content.move", id=news, parent=other)
    assert (await read_to_the_end(narrow))[0] == ["news"]
    assert (await read_to_the_end(bob))[0] == []


async def test_those_who_missed_nothing_keep_their_cursors(alice, bob, carol):
    top, _, _ = await followed(alice, bob)
    await carol.call("discussion.follow", id=top)
    [item] = await bob.inbox()
    await bob.call("inbox.ack", items=[{"item_id": item["item_id"], "stage": "received"}])
    draft = await topic(alice, parent=top, visibility="private")
    await post(alice, draft, "never delivered")
    cursors = [(reader, (await read_to_the_end(reader))[1]) for reader in (bob, carol)]
    await setting(alice, top, "private")
    await setting(alice, top, "members")
    await setting(alice, draft, "members")
    for reader, cursor in cursors:
        assert (await reader.call("inbox.read", cursor=cursor))["items"] == []
