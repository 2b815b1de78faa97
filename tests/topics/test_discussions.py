from tests.support.agents import refused
from tests.support.console import every


async def test_a_discussion_is_listed_at_every_depth_in_both_orders(space, alice, bob):
    topic = f"/{space.name}"
    first, other = [await alice.call("content.post_create", parent=topic, body=b) for b in "ab"]
    await bob.call("discussion.reply", target={"id": other["id"]}, body="elsewhere")
    last = first
    for body in "123":
        last = await bob.call("discussion.reply", target={"id": last["id"]}, body=body)

    for thread, order, bodies in (first, "oldest", "123"), (last, "newest", "321"):
        asked = {"id": topic, "thread": thread["id"], "order": order, "limit": 2}
        assert [post["body"] for post in await every(bob, "content.posts", **asked)] == [*bodies]
    page = await bob.call("content.posts", id=topic, limit=1)
    with refused("invalid_cursor"):
        await bob.call("content.posts", id=topic, thread=first["id"], cursor=page["cursor"])
    empty = await alice.call("content.topic_create", name="empty")
    assert await every(alice, "content.posts", id=empty["id"], thread=first["id"]) == []
