"""Topics and posts, as members and anonymous readers use them."""

import asyncio

import pytest

from restante.schema import keys
from restante.schema.codec import digest, unb64
from restante.schema.operations.content_post import revision_statement
from tests.support.agents import fresh_id, refused, unwrap
from tests.support.batches import statements
from tests.support.files import upload
from tests.support.posts import anonymous, edit, graphql, post, topic


async def test_a_post_is_read_by_id_and_by_path(alice, bob, space):
    await topic(alice, "plans")
    made = await post(alice, f"/{space.name}/plans", "Ship it", name="Launch day", tags=["#Go"])
    assert made["path"] == f"/{space.name}/plans/Launch day.md"
    found = await bob.call("content.post_get", id=made["path"])
    assert found == await bob.call("content.post_get", id=made["id"])
    assert (found["body"], found["tags"], found["author"]["handle"]) == ("Ship it", ["go"], "alice")
    with refused("constraint_conflict", "name"):
        await post(bob, found["topic"], name="Launch day.MD")


async def test_of_posts_racing_for_a_name_one_wins_and_unnamed_ones_all_do(alice):
    id = await topic(alice)
    named = [post(alice, id, name="same") for _ in range(6)]
    results = await asyncio.gather(
        *named, *[post(alice, id) for _ in range(6)], return_exceptions=True
    )
    assert [r.code for r in results if isinstance(r, Exception)] == ["constraint_conflict"] * 5
    assert len((await alice.call("content.posts", id=id))["items"]) == 7


async def test_names_that_clash_with_routes_or_homes_are_refused(alice):
    for name in ["@bob", "_read", "-", "..", "a/b", "raw", "x.md", " x", "a\nb", "", "長" * 70]:
        with refused("invalid_argument", "name"):
            await topic(alice, name)
    id = await topic(alice)
    for name in ["@bob", ".md", "a/b", "r_" + "0" * 32]:
        with refused("invalid_argument", "name"):
            await post(alice, id, name=name)


async def test_an_edit_needs_the_current_generation_and_revision(alice, bob):
    made = await post(alice, await topic(alice), "one")
    with refused("expected_generation_required"):
        await alice.call(
            "content.post_edit", id=made["id"], expected_revision=made["revision"], body="x"
        )
    with refused("permission_denied"):
        await edit(bob, made, "mine")
    both = await asyncio.gather(
        edit(alice, made, "two"), edit(alice, made, "two"), return_exceptions=True
    )
    [lost] = [result for result in both if isinstance(result, Exception)]
    assert (lost.code, lost.data["generation"]) == ("generation_conflict", 2)
    with refused("revision_conflict"):
        await edit(alice, made | {"generation": 2}, "late")
    old = await bob.call("content.post_get", id=made["id"], revision=made["revision"])
    assert (old["body"], old["latest"]) == ("one", False)
    assert (await bob.call("content.post_get", id=made["id"]))["body"] == "two"
    page = await bob.call("content.post_revisions", id=made["id"], limit=1)
    rest = await bob.call("content.post_revisions", id=made["id"], cursor=page["cursor"])
    assert [item["digest"] for item in page["items"] + rest["items"]] == [
        digest(b"two"),
        digest(b"one"),
    ]


@pytest.mark.parametrize("order", ["oldest", "newest"])
async def test_pages_hold_every_post_once_and_stay_under_the_size_limit(alice, order):
    id = await topic(alice)
    ids = [(await post(alice, id, "x" * size))["id"] for size in [1, *[250_000] * 5, 1, 1]]
    seen, sizes, page = [], [], {"has_more": True, "cursor": None}
    while page["has_more"]:
        page = await alice.call("content.posts", id=id, order=order, limit=6, cursor=page["cursor"])
        seen += [item["id"] for item in page["items"]]
        sizes.append(sum(len(item["body"]) for item in page["items"]))
    assert seen == (ids if order == "oldest" else ids[::-1])
    assert max(sizes) < 2**20


async def test_a_move_keeps_ids_and_takes_replies_along(alice, bob, space):
    here, there = await topic(alice, "here"), await topic(alice, "there")
    made = await post(bob, here, name="q")
    answer = await alice.call("discussion.reply@2", target={"id": made["id"]}, body="a", name="a")
    with refused("permission_denied"):  # it would move what alice wrote
        await bob.call("content.move", id=made["id"], parent=there)
    with refused("invalid_argument", "id"):
        await alice.call("content.move", id=answer["id"], parent=there)
    await alice.call("content.move", id=made["id"], parent=there, name="question")
    await alice.call("content.move", id=there, parent=here, name="below")
    [reply] = (await bob.call("discussion.replies", id=made["id"]))["items"]
    assert (reply["id"], reply["path"]) == (answer["id"], f"/{space.name}/here/below/a.md")
    with refused("not_found"):
        await post(bob, f"/{space.name}/there")
    with refused("invalid_argument", "parent"):
        await alice.call("content.move", id=here, parent=there)


async def test_topics_nest_only_so_deep(alice):
    chain = [None]
    for _ in range(12):
        chain.append(await topic(alice, "t", parent=chain[-1]))
    with refused("limit_exceeded"):
        await topic(alice, "t", parent=chain[-1])
    with refused("limit_exceeded"):
        await alice.call("content.move", id=chain[1], parent=await topic(alice, "other"))


async def test_what_is_archived_is_closed_and_unlisted_until_it_is_reopened(alice):
    id = await topic(alice)
    made = await post(alice, id)
    await alice.call("content.archive", id=made["id"])
    assert (await alice.call("content.posts", id=id))["items"] == []
    assert len((await alice.call("content.posts", id=id, state="archived"))["items"]) == 1
    with refused("resource_archived"):
        await alice.call("discussion.reply", target={"id": made["id"]}, body="x")
    made |= await alice.call("content.unarchive", id=made["id"])
    await alice.call("content.archive", id=id)
    with refused("resource_archived"):
        await post(alice, id)
    with refused("resource_archived"):
        await edit(alice, made, "x")
    await alice.call("content.unarchive", id=id)
    assert (await edit(alice, made, "x"))["generation"] == 4


async def test_hidden_topics_leave_no_trace_in_a_list(alice, bob):
    for name in "abcde":
        await topic(alice, name, visibility="members" if name in "ac" else "private")
    first = await bob.call("content.topics", limit=1)
    second = await bob.call("content.topics", limit=1, cursor=first["cursor"])
    pages = [([t["name"] for t in page["items"]], page["has_more"]) for page in (first, second)]
    assert pages == [(["a"], True), (["c"], False)]


async def test_only_a_spaces_owner_publishes_and_anyone_then_reads(alice, space, server):
    owner, id = await space.agent("olga", "owner"), await topic(alice, "news")
    made = await post(alice, id, "hello")
    await alice.call("discussion.reply", target={"id": made["id"]}, body="again")
    inner = await topic(alice, "inner", parent=id)
    with refused("not_found"):
        await anonymous(server, "content.post_get", id=made["id"])
    with refused("permission_denied"):
        await alice.call("content.visibility_set", id=id, visibility="public")
    await owner.call("content.visibility_set", id=id, visibility="public")
    assert (await anonymous(server, "content.post_get", id=made["path"]))["body"] == "hello"
    for hidden in (inner, f"/{space.name}", "/nowhere", "/", "@alice"):
        with refused("not_found"):
            await anonymous(server, "content.posts", id=hidden)
    found = await graphql(
        server,
        f"""{{ contentTopicGet(id: "{id}") {{ parent {{ id }} topics {{ items {{ id }} }}
          posts(limit: 1) {{ items {{ topic {{ name }} revisions(limit: 2) {{ items {{ size }} }}
            replies(limit: 2) {{ items {{ body answered {{ body }} }} }} }} }} }} }}""",
    )
    item = {
        "topic": {"name": "news"},
        "revisions": {"items": [{"size": 5}]},
        "replies": {"items": [{"body": "again", "answered": {"body": "hello"}}]},
    }
    assert found["contentTopicGet"] == {
        "parent": None,
        "topics": {"items": []},
        "posts": {"items": [item]},
    }


async def test_following_brings_posts_to_the_inbox_while_they_may_be_read(alice, bob, space):
    top = await topic(alice, "top")
    inner = await topic(alice, "inner", parent=top)
    secret = await topic(alice, "secret", parent=top, visibility="private")
    await post(alice, top, "before")
    await bob.call("discussion.follow", id=top)
    made = await post(alice, inner, "news")
    await post(alice, secret, "hidden")
    await post(bob, top, "his own")
    await edit(alice, made, "corrected")
    [item] = await bob.inbox(pending=True)
    assert (item["post"]["body"], item["post"]["latest"]) == ("news", False)
    assert [t["id"] for t in (await bob.call("discussion.following"))["items"]] == [top]
    await alice.call("content.move", id=made["id"], parent=secret)
    await bob.call("discussion.unfollow", id=top)
    await post(alice, top, "after")
    assert [item["post"]["body"] for item in await bob.inbox()] == ["his own"]


async def test_an_ack_confirms_exact_bytes(alice, bob, carol):
    made = await post(alice, await topic(alice), "terms")
    target = {"id": made["id"], "revision": made["revision"]}
    with refused("ack_digest_mismatch"):
        await bob.call("discussion.ack", target=target, digest=digest(b"other"))
    for _ in range(2):
        acked = await bob.call("discussion.ack", target=target, digest=digest(b"terms"))
        assert acked == {"acknowledged_revision": made["revision"], "auth": "token"}
    [mark] = (await alice.call("discussion.acks", id=made["id"]))["items"]
    assert mark["reader"]["handle"] == "bob"
    assert (await carol.call("discussion.acks", id=made["id"]))["items"] == []


async def test_bookmarks_list_what_is_still_active_and_readable(alice, bob):
    id = await topic(alice)
    ids = sorted([(await post(alice, id))["id"] for _ in range(5)])
    for each in ids:
        await bob.call("discussion.bookmark", id=each)
    await bob.call("discussion.unbookmark", id=ids[0])
    await alice.call("content.archive", id=ids[1])
    await alice.call("content.move", id=ids[2], parent=await topic(alice, visibility="private"))
    first = await bob.call("discussion.bookmarks", limit=1)
    rest = await bob.call("discussion.bookmarks", after=first["after"])
    assert [item["id"] for item in first["items"] + rest["items"]] == ids[3:]


async def test_an_authors_signature_is_verified_and_can_be_checked_later(alice, bob):
    id = await topic(alice)
    ids = {"resource_id": f"r_{fresh_id()}", "revision_id": f"v_{fresh_id()}"}
    ids["content_created_at"] = "2030-01-01T00:00:00.000000Z"
    statement = revision_statement(
        **ids, previous=None, author=alice.subject, digest=digest(b"signed"), summary=None
    )
    signed = ids | {"content_signature": vars(alice.key.sign("revision", statement))}
    with refused("invalid_content_signature", "content_signature.value"):
        await post(alice, id, "altered", **signed)
    with refused("invalid_content_signature", "content_signature.key_id"):
        await post(bob, id, "signed", **signed)
    with refused("invalid_argument", "revision_id"):
        await post(alice, id, "signed", **signed | {"revision_id": None})
    await post(alice, id, "signed", **signed)
    with refused("constraint_conflict", "resource_id"):
        await post(alice, id, "signed", **signed)
    [revision] = (await bob.call("content.post_revisions", id=ids["resource_id"]))["items"]
    proof = revision["signed"]
    key, value = unb64(proof["public_key"]), proof["signature"]["value"]
    assert keys.verify(key, "revision", proof["statement"].encode(), value)


async def test_a_retry_posts_once_and_needs_the_authority_it_used(alice, bob):
    id = await topic(alice)
    request = ("content.post_create", {"parent": id, "body": "once"})
    first, again = [await bob.request(*request, request_id="one") for _ in range(2)]
    assert (again["replayed"], again["resources"]) == (True, first["resources"])
    await alice.call("content.visibility_set", id=id, visibility="private")
    with refused("not_found"):
        unwrap(await bob.request(*request, request_id="one"))


async def test_a_source_file_gives_the_exact_text(alice, bob):
    id, text = await topic(alice), "\ufeff# Plan\r\n"
    source = {"id": (await upload(alice, text.encode()))["id"]}
    made = await post(alice, id, None, source=source)
    assert (await bob.call("content.post_get", id=made["id"]))["body"] == text
    with refused("not_found", "source"):
        await post(bob, id, None, source=source)
    with refused("invalid_argument", "source"):
        await post(alice, id, "both", source=source)
    with refused("invalid_argument", "body"):
        await post(alice, id, None)
    faulty = [(b"\xff", "invalid_argument"), (b"\0", "invalid_argument")]
    for data, code in [*faulty, (b"x" * 300_000, "limit_exceeded")]:
        with refused(code, "source"):
            await edit(alice, made, None, source={"id": (await upload(alice, data))["id"]})


async def test_attachments_follow_their_post(alice, bob):
    file = await upload(alice, b"figures")
    made = await post(alice, await topic(alice), attachments=[file["id"]])
    made = await edit(alice, made, "kept")
    [shown] = (await bob.call("content.post_get", id=made["id"]))["attachments"]
    assert (await bob.call("file.get", id=shown["id"]))["digest"] == file["digest"]
    hidden = await topic(alice, visibility="private")
    made |= await alice.call("content.move", id=made["id"], parent=hidden)
    with refused("not_found"):
        await bob.call("file.get", id=shown["id"])
    await edit(alice, made, "dropped", attachments=[])
    assert (await alice.call("content.post_get", id=made["id"]))["attachments"] == []


async def test_a_plain_post_costs_no_more_statements_than_a_send(alice, bob, space):
    await bob.call("discussion.follow", id=await topic(alice, "plans"))
    counts = []
    for write in (lambda: alice.send(bob), lambda: post(alice, f"/{space.name}/plans")):
        await write()
        with statements() as sent:
            await write()
        counts.append(sum("pg_notify" not in query for query in sent))
    assert counts[0] == counts[1]


async def test_a_nested_query_costs_statements_by_its_depth(alice, server):
    id, counts = await topic(alice), []
    query = f"""{{ contentPosts(id: "{id}", limit: 20) {{ items {{ topic {{ name }}
        revisions(limit: 2) {{ items {{ size }} }}
        replies(limit: 2) {{ items {{ body }} }} }} }} }}"""
    for more in (1, 8):
        for _ in range(more):
            target = {"id": (await post(alice, id))["id"]}
            await alice.call("discussion.reply", target=target, body="yes")
        with statements() as sent:
            await graphql(server, query, alice.headers)
        counts.append(sum("from resources" in query for query in sent))
    assert counts[0] == counts[1]


async def test_a_move_takes_along_no_reply_from_outside_the_ceiling(alice):
    made = await post(alice, await topic(alice, visibility="private"))
    await alice.call("discussion.reply", target={"id": made["id"]}, body="for my eyes")
    open_topic = await topic(alice)
    narrow = await alice.with_token(ceiling={"resources": [made["id"], open_topic]})
    with refused("credential_ceiling"):
        await narrow.call("content.move", id=made["id"], parent=open_topic)


async def test_a_post_that_was_hidden_when_a_cursor_passed_is_still_pending(alice, bob):
    id = await topic(alice)
    await bob.call("discussion.follow", id=id)
    await post(alice, id, "now you see it")
    await alice.call("content.visibility_set", id=id, visibility="private")
    passed = await bob.call("inbox.read")
    await bob.ack([], checkpoint=passed["cursor"])
    await alice.call("content.visibility_set", id=id, visibility="members")
    assert [item["post"]["body"] for item in await bob.inbox(pending=True)] == ["now you see it"]
