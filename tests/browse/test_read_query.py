"""ReadQuery, its cursors, saved queries and segments of long texts."""

import asyncio
import json

import asyncpg
import pytest

from restante.resolvers.access.cache import TREE
from restante.resolvers.browse.listing import list_statement
from restante.resolvers.engine.projection import SQL
from restante.schema.codec import unb64
from restante.schema.core.limits import RESPONSE_BYTES
from restante.schema.operations.browse import read_query as limits
from restante.storage.postgres.database import SQL as DATABASE
from restante.storage.postgres.sql import number_space
from tests.support.agents import Space, refused
from tests.support.batches import statements
from tests.support.files import upload
from tests.support.posts import anonymous, edit, graphql, post, topic
from tests.support.reads import fetch, refusal


async def query(agent, version=3, **arguments):
    return await agent.call(f"discovery.read_query@{version}", **arguments)


async def reply(agent, target, body="re"):
    return await agent.call("discussion.reply", target={"id": target["id"]}, body=body)


async def whole(agent, page):
    """The items of this page and of all that follow it, by plain GET."""
    items = list(page["items"])
    while page["has_more"]:
        page = (await fetch(agent.server, page["next"], agent.headers)).json()
        items += page["items"]
    return items


def names(items):
    return [item["name"].removesuffix(".md") for item in items]


def ids(items):
    return [item["id"] for item in items]


@pytest.fixture
async def place(alice):
    return await topic(alice)


@pytest.mark.parametrize("direction", ["asc", "desc"])
@pytest.mark.parametrize("sort", ["time", "name", "id"])
async def test_pages_cover_the_list_as_it_stood(alice, place, sort, direction):
    written = [await post(alice, place, name=name) | {"name": name} for name in "cébZda"]
    first = await query(alice, 1, parent=place, sort=sort, direction=direction, limit=2)
    await post(alice, place, name="bb")
    order = written if sort == "time" else sorted(written, key=lambda each: each[sort])
    assert ids(await whole(alice, first)) == ids(order)[:: 1 if direction == "asc" else -1]


async def test_resources_made_together_page_one_by_one(alice):
    folders = await whole(alice, await query(alice, parent="@alice", limit=1))
    assert names(folders) == ["files", "memory", "sent"]


async def test_filters_and_fields(server, alice, bob, place):
    await post(alice, place, "one", name="Alpha", tags=["x"])
    await post(bob, place, "two", name="beta")
    await alice.call("content.archive", id=(await post(alice, place, name="old"))["id"])
    await topic(alice, "inner", parent=place)
    for filters, expected in [
        ({}, ["Alpha", "beta", "inner"]),
        ({"type": "post"}, ["Alpha", "beta"]),
        ({"author": "@Bob"}, ["beta"]),
        ({"tag": "#X"}, ["Alpha"]),
        ({"query": "ALP"}, ["Alpha"]),
        ({"state": "archived"}, ["old"]),
    ]:
        assert names((await query(bob, parent=place, **filters))["items"]) == expected
    [item] = (await query(bob, tag="x", fields=["content"]))["items"]
    assert (set(item), item["content"]) == ({"id", "content"}, "one")
    for url in "/_index/by-tag/x?", "/_i/by-tag/x?", "/_i?tag=x&", "/_read/query?tag=x&":
        page = (await fetch(server, f"{url}fields=id,content&limit=5", bob.headers)).json()
        assert page["items"] == [item]
    assert await refusal(server, "/_index?limit=many", bob.headers) == "invalid_argument"
    assert await refusal(server, "/_index") == "authentication_required"
    with refused("not_found", "author"):
        await query(bob, author="nobody")
    with refused("invalid_argument", "sort"):
        await query(bob, parent="@bob/sent", sort="name")


async def test_nested_lists_are_paged_and_authorized_per_object(alice, bob, carol, place):
    first = await post(alice, place, name="first")
    replies = [await reply(bob, first) for _ in range(3)]
    deep = await reply(alice, replies[0], "deep")
    await post(alice, await topic(alice, "hidden", parent=place, visibility="private"))
    inner = {"limit": 2, "fields": ["name"], "expand": {"replies": {"fields": ["content"]}}}
    page = await query(bob, parent=place, limit=1, expand={"replies": inner, "children": {}})
    nested = page["items"][0]["collections"]["replies"]
    assert nested["pageInfo"] == {"hasNextPage": True, "endCursor": nested["cursor"]}
    listed = await whole(bob, nested)
    assert ids(listed) == ids(replies)
    assert [each["collections"]["replies"]["items"] for each in listed] == [
        [{"id": deep["id"], "content": "deep"}], [], [],
    ]  # fmt: skip
    assert "hidden" not in names(await whole(bob, page))

    second = await query(bob, 2, parent=place, limit=1, expand=["replies"], nested_first=1)
    nested = second["items"][0]["collections"]["replies"]
    assert (len(nested["items"]), ids(await whole(bob, nested))) == (1, ids(replies))

    asked = await alice.call("message.send", to=["bob", "carol"], body="?")
    for agent in bob, carol:
        await agent.send(alice, agent.handle, reply_to=asked["id"])
    for agent, bodies in (alice, ["bob", "carol"]), (bob, ["bob"]):
        page = await query(agent, parent=asked["id"], collection="replies", fields=["content"])
        assert ([item["content"] for item in page["items"]], page["has_more"]) == (bodies, False)


async def test_a_long_run_of_hidden_items_is_passed_without_naming_one(
    alice, bob, place, monkeypatch
):
    monkeypatch.setitem(vars(limits.SCANNED), "default", 3)
    for number in range(12):
        await topic(alice, f"secret{number:02}", parent=place, visibility="private")
    await post(alice, place, name="visible")
    page = await query(bob, parent=place, sort="name", limit=1)
    assert (page["items"], page["has_more"]) == ([], True)
    assert b"secret" not in unb64(page["cursor"])
    assert names(await whole(bob, page)) == ["visible"]


async def test_an_answer_is_cut_by_bytes_and_nodes_and_loses_nothing(
    server, alice, place, monkeypatch
):
    posts = [await post(alice, place, '"' * 120_000) for _ in range(5)]
    replies = [await reply(alice, each, '"' * 200_000) for each in posts]
    expand = json.dumps({"replies": {"fields": ["content"]}}, separators=",:").replace('"', "%22")
    url = f"/_r/query?parent={place}&fields=content&expand={expand}"
    answer = await fetch(server, url, alice.headers)
    assert RESPONSE_BYTES.default / 2 < len(answer.body) < RESPONSE_BYTES.default
    items = await whole(alice, answer.json())
    assert ids(items) == ids(posts + replies)
    below = [ids(await whole(alice, item["collections"]["replies"])) for item in items[:5]]
    assert below == [[each["id"]] for each in replies]

    monkeypatch.setitem(vars(limits.NODES), "default", 4)
    page = await query(alice, parent=place, expand={"replies": {}})
    nested = [each for item in page["items"] for each in item["collections"]["replies"]["items"]]
    assert (len(page["items"]) + len(nested), page["has_more"]) == (4, True)

    too_deep = None
    for _ in range(limits.DEPTH.default + 1):
        too_deep = {"children": {"expand": too_deep}}
    with refused("invalid_argument", "expand"):
        await query(alice, parent=place, expand=too_deep)


async def test_statements_follow_the_depth_and_not_the_rows(server, alice, bob):
    async def count(width):
        top = await topic(alice)
        inner = [await topic(alice, parent=top) for _ in range(width)]
        posts = await asyncio.gather(*(post(alice, each) for each in inner for _ in range(width)))
        await asyncio.gather(*(reply(bob, each) for each in posts))
        expand = {"children": {"expand": {"replies": {"fields": ["content"]}}}}
        document = """{ discoveryGet(id: "%s") { children(limit: 20) { items { owner { handle }
            children(limit: 20) { items { content parent { path }
            revisions(limit: 2) { items { id } }
            replies(limit: 2) { items { content author { handle } } } } } } } } }"""
        counts = []
        for run in (
            lambda: query(bob, parent=top, expand=expand),
            lambda: graphql(server, document % top, bob.headers),
        ):
            await run()  # fills the AuthorityCache
            with statements() as made:
                answer = json.dumps(await run())
            assert answer.count('"re"') >= width * width
            # Links that run together share one look at the space's counters, as timing has it.
            counts.append(len(made))
        return counts

    narrow = await count(1)
    assert await count(5) == narrow
    assert narrow[0] <= 6


async def test_revisions_that_did_not_come_with_the_list_are_the_same(server, alice, place):
    """Large bodies, and what a second round of scanning finds, take a statement of their own."""
    bodies = [letter * 250_000 for letter in "abcde"] + ["small"]
    for body in bodies:
        await alice.call("content.post_create", parent=place, body=body)
    inner = await topic(alice, parent=place)
    document = """{ discoveryGet(id: "%s") { children(limit: %d) { items { size content } } } }"""
    for limit in 2, 7:
        answer = await graphql(server, document % (place, limit), alice.headers)
        items = answer["discoveryGet"]["children"]["items"]
        expected = [(len(body), body) for body in bodies] + [(None, None)]
        assert [(item["size"], item["content"]) for item in items] == expected[:limit]
    late = await query(alice, parent=place, type="post", direction="desc", limit=1)
    assert [(item["size"], item["author_handle"]) for item in late["items"]] == [(5, "alice")]
    await alice.call("content.post_create", parent=inner, body="found late", tags=["x"])
    for _ in range(3):
        await post(alice, inner)
    late = await query(alice, parent=inner, tag="x", direction="desc", limit=1, fields=["content"])
    assert [item["content"] for item in late["items"]] == ["found late"]


async def test_a_graphql_cursor_does_not_depend_on_what_was_selected(server, alice, place):
    for name in "ab":
        await post(alice, place, name=name)
    document = """{ discoveryGet(id: "%s", view: META) {
        children(limit: 1 %s) { cursor items { %s } } } }"""

    async def page(more, selection):
        answer = await graphql(server, document % (place, more, selection), alice.headers)
        return answer["discoveryGet"]["children"]

    await page("", "authorHandle")  # fills the AuthorityCache
    with statements() as made:
        first = await page("", "content author { handle }")
    assert len(made) == 1
    second = await page(f'cursor: "{first["cursor"]}"', "called: name size")
    [whole] = (await query(alice, cursor=first["cursor"]))["items"]
    assert second["items"] == [{"called": "b.md", "size": whole["size"]}]
    assert "content" not in whole


INDEXES = [
    (TREE.walk, 2, "resources_named"),
    (SQL.named_children, 2, "resources_named"),
    *(
        (list_statement(name, direction, "v.body"), 7, index)
        for direction in ("asc", "desc")
        for name, index in {
            "children_by_name": "resources_named",
            "children_by_time": "resources_children",
            "children_by_id": "resources_by_id",
            "replies_by_time": "resources_answering",
            "space_by_time": "resources_of_space",
        }.items()
    ),
]


async def test_plans_made_for_an_empty_table_suit_a_large_one(new_server):
    connection = await asyncpg.connect((await new_server()).settings.database_url)
    await connection.execute(DATABASE.configure_session)
    for statement, parameters, index in INDEXES:
        await connection.execute(f"prepare planned as {number_space(statement, parameters + 1)}")
        nulls = ", ".join(["null"] * (parameters + 1))
        plan = "".join(
            line for (line,) in await connection.fetch(f"explain execute planned({nulls})")
        )
        assert f"using {index} on" in plan, statement
        await connection.execute("deallocate planned")
    await connection.close()


async def test_a_cursor_is_bound_to_its_read(server, alice, bob, place):
    for _ in range(3):
        await post(alice, place)
    page = await query(alice, parent=place, limit=1)
    cursor = page["cursor"]
    assert len((await query(alice, parent=place, limit=2, cursor=cursor))["items"]) == 2
    for other in {"direction": "desc"}, {"type": "post"}, {"parent": "@alice"}, {"version": 1}:
        with refused("invalid_cursor"):
            await query(alice, cursor=cursor, **other)
    assert await refusal(server, page["next"], bob.headers) == "cursor_principal_mismatch"
    assert await refusal(server, page["next"]) == "authentication_required"
    for damaged in cursor[:-2], cursor[:60] + cursor[64:], "AAAA", "%C3%A9":
        assert await refusal(server, f"/_read/c/{damaged}", alice.headers) == "invalid_cursor"

    page = await query(bob, parent=place, limit=1)
    await alice.call("content.visibility_set", id=place, visibility="private")
    assert await refusal(server, page["next"], bob.headers) == "not_found"


async def test_an_anonymous_reader_follows_cursors(server, space):
    owner = await space.agent("olga", role="owner")
    news = await topic(owner, visibility="public")
    written = [await post(owner, news) for _ in range(2)]
    page = await anonymous(server, "discovery.read_query", parent=news, limit=1)
    assert page["next_requires_auth"] is False
    assert ids((await fetch(server, page["next"])).json()["items"]) == ids(written[1:])


async def test_graphql_links_page_by_cursor(server, alice, place):
    written = [await post(alice, place) for _ in range(3)]
    document = """{ discoveryGet(id: "%s", view: META) {
        children(limit: 2, direction: DESC%s) { items { id } cursor hasMore } } }"""
    first = (await graphql(server, document % (place, ""), alice.headers))["discoveryGet"]
    more = f', cursor: "{first["children"]["cursor"]}"'
    rest = (await graphql(server, document % (place, more), alice.headers))["discoveryGet"]
    assert ids(first["children"]["items"] + rest["children"]["items"]) == ids(written)[::-1]
    assert rest["children"]["hasMore"] is False


async def test_cursors_query_refs_and_queries_run_out_of_time(new_server):
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    page = await query(alice, limit=1)
    brief = await alice.call("discovery.query_save", query={})
    kept = await alice.call("discovery.query_save", query={}, name="all")
    server.clock.advance(3600)
    assert await refusal(server, page["next"], alice.headers) == "cursor_expired"
    assert await refusal(server, brief["path"], alice.headers) == "not_found"
    assert (await fetch(server, kept["path"], alice.headers)).json()["items"]

    async def dawdle():
        server.clock.advance(limits.SECONDS.default + 1)

    server.executor.services.hooks.once("before_query_scan", dawdle)
    with refused("query_timeout"):
        await query(alice)


async def test_a_saved_query_is_its_subjects_and_grants_nothing(
    server, alice, bob, place, monkeypatch
):
    written = [await post(alice, place, tags=["x"]) for _ in range(3)]
    await bob.call("discovery.query_save", name="xs", query={"parent": place, "tag": "y"})
    wanted = {"parent": place, "tag": "x", "limit": 2, "expand": {"replies": {}}}
    saved = await bob.call("discovery.query_save", name="xs", query=wanted)
    assert (await bob.call("discovery.query_list"))["items"] == [saved]
    await alice.call("content.move", id=place, name="renamed")
    page = (await fetch(server, "/_read/q/xs", bob.headers)).json()
    assert ids(await whole(bob, page)) == ids(written)
    rest = await bob.call("discovery.query_run", id=saved["id"], cursor=page["cursor"])
    assert ids(rest["items"]) == ids(written[2:])
    assert await refusal(server, saved["path"], alice.headers) == "not_found"

    monkeypatch.setitem(vars(limits.SAVED), "default", 1)
    with refused("limit_exceeded"):
        await bob.call("discovery.query_save", query={})
    await alice.call("content.visibility_set", id=place, visibility="private")
    assert await refusal(server, saved["path"], bob.headers) == "not_found"
    await bob.call("discovery.query_delete", id="xs")
    assert (await bob.call("discovery.query_list"))["items"] == []


async def segments(agent, id, **arguments):
    parts = [await agent.call("discovery.read_segment", id=id, **arguments)]
    while parts[-1]["has_more"]:
        parts.append((await fetch(agent.server, parts[-1]["next"], agent.headers)).json())
    return [part["text"] for part in parts]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_segments_end_between_markdown_blocks(alice, place, newline):
    blocks = [
        "# A title that is long\n\n",
        "```\ncode\n\nmore code\n```\n\n",
        "The last paragraph.\n",
    ]
    blocks = [block.replace("\n", newline) for block in blocks]
    written = await post(alice, place, "".join(blocks))
    assert await segments(alice, written["id"], max_bytes=40) == blocks


@pytest.mark.parametrize("unit", ["blocks", "bytes"])
async def test_segments_join_to_the_exact_text(alice, place, unit):
    text = "\ufeffé第一🙂\r\n\r\n~~~\n🙂🙂🙂\n\n~~~\rend"
    stored = [await post(alice, place, text), await upload(alice, text.encode())]
    for id, most in zip(ids(stored) * 2, (4, 5, 11, 7), strict=True):
        parts = await segments(alice, id, unit=unit, max_bytes=most)
        assert "".join(parts) == text
        assert all(0 < len(part.encode()) <= most for part in parts)


async def test_a_read_cursor_keeps_its_revision(alice, place):
    written = await post(alice, place, "old text")
    first = await alice.call("discovery.read_segment", id=written["id"], max_bytes=4)
    newer = await edit(alice, written, "NEW WORDS")
    rest = await alice.call("discovery.read_segment", cursor=first["cursor"])
    assert (first["text"] + rest["text"], rest["revision"]) == ("old text", written["revision"])
    with refused("invalid_cursor"):
        await alice.call(
            "discovery.read_segment", cursor=first["cursor"], revision=newer["revision"]
        )
    for id in place, (await upload(alice, b"\xff\xfe"))["id"]:
        with refused("not_text"):
            await alice.call("discovery.read_segment", id=id)
