"""Search finds what the caller may read, and shows no sign of anything else."""

import asyncio
import json
import random
from contextlib import asynccontextmanager

import pytest

from restante.resolvers.search import index, indexer, labels, matches, progress, topics
from restante.resolvers.search.documents import SQL
from restante.resolvers.search.lanes import Lane
from restante.schema.codec import unb64
from restante.schema.core.limits import Limit
from restante.storage.postgres.sql import InSpace
from tests.support.agents import Space, refused
from tests.support.files import upload
from tests.support.posts import anonymous, edit, post, topic

SEARCH = "discovery.lexical_search"


async def search(agent, terms=None, **arguments):
    return await agent.call(SEARCH, terms=terms, **arguments)


async def names(agent, terms=None, **arguments):
    hits = (await search(agent, terms, **arguments))["items"]
    return [hit.get("title") or hit["name"].removesuffix(".md") for hit in hits]


async def remember(agent, revision, items, **arguments):
    items = [{"path": path, "text": text} for path, text in items.items()]
    change = {"expected_revision": revision, "mode": "delta", "items": items}
    return await agent.call("memory.publish", collection="notes", **change, **arguments)


def limit(default):
    """A smaller limit, which stays out of the published ones."""
    return type(Limit.__name__, (), {"default": default})


@asynccontextmanager
async def indexing(agent, lane):
    """As while another server indexes that lane of the agent's space."""
    database = agent.server.executor.services.database
    [(space,)] = await database.fetch("select id from spaces where name = $1", agent.space.name)
    async with database.transaction() as connection:
        await InSpace(connection, space).fetch(SQL.take_lane, lane, lane.first_number)
        yield


TEXTS = {
    "english": "The deployments were failing at Zoë's café.",
    "chinese": "我们明天开始数据库迁移工作。",
    "apart": "数据很多，据库存来看",
    "japanese": "東京でデータベースの移行を行いますＡＰＩ",
    "code": "call HTTPServer.getUserName() or os.path.join(max_retry_count) => ok 🎉",
    "loose": "get a name for the user, then join the path in your os",
    "hindi": "हिन्दी भाषा",
}
FINDS = {
    "deployment fails": ["english"],
    "CAFE zoe": ["english"],
    "数据库": ["chinese"],
    "迁": ["chinese"],
    "データベース api": ["japanese"],
    "ﾃﾞｰﾀ": ["japanese"],
    "getUserName": ["code"],
    "get_user_name": ["code"],
    "getusername": ["code"],
    "UserName": ["code"],
    "user name": ["code", "loose"],
    "http server": ["code"],
    "os.path.join": ["code"],
    "maxRetryCount": ["code"],
    "retries": ["code"],
    '"join the path"': ["loose"],
    '"path the join"': [],
    "=>": ["code"],
    "🎉": ["code"],
    "भाषा": ["hindi"],
}


async def test_word_forms_unspaced_scripts_and_identifiers(alice):
    for title, body in TEXTS.items():
        await alice.send(alice, body, title=title)
    assert {terms: sorted(await names(alice, terms)) for terms in FINDS} == FINDS
    assert await names(alice, exact="PATH.join(max_retry_count)") == ["code"]
    assert await names(alice, "user", not_terms="os.path") == ["loose"]
    assert await names(alice, "user", not_terms="retry") == ["loose"]
    assert sorted(await names(alice, "数据库 cafe", mode="any")) == ["chinese", "english"]


async def test_no_query_text_is_a_syntax_error(alice):
    await alice.send(alice, "a & b " * 100)
    pieces = [
        *"&|!():*'\"\\<->~_%. \n",
        "a",
        "B1",
        "数",
        "é",
        "\u0301",
        "ﷺ",
        "\u200d",
        "ß",
        "İ",
        "ा",
    ]
    chance = random.Random(4)
    for _ in range(120):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        argument = chance.choice(["terms", "exact", "not_terms", "title"])
        options = {"mode": chance.choice(["all", "any"]), "explain": True, "suggest": True}
        await alice.call(SEARCH, type="message", **{argument: text}, **options)
    await search(alice, "".join(map(chr, range(0x4E00, 0x5000))))
    for empty in (None, "", "  "):
        with refused("invalid_argument", "terms"):
            await search(alice, empty, scope=f"/{alice.space.name}")


async def test_the_largest_texts_are_indexed_to_their_ends(alice):
    chance = random.Random(1)
    han = "".join(chr(chance.randrange(0x4E00, 0x9FFF)) for _ in range(87_000))
    await alice.send(alice, han + " finale", title="han")
    await alice.send(alice, "x" * 200_000 + " finale", title="long")
    page = await search(alice, "finale")
    assert [hit["snippet"].endswith("finale") for hit in page["items"]] == [True, True]
    assert await names(alice, han[-5:]) == ["han"]


async def test_every_type_is_found_and_filters_narrow(alice, bob):
    top = await topic(alice, "top")
    inner = await topic(alice, "inner", parent=top)
    file = (await upload(alice, b"x", name="walrus-notes.txt"))["id"]
    made = await post(alice, top, "a walrus", name="first", tags=["sea"])
    await post(bob, inner, "walrus", name="second")
    await bob.call("discussion.reply", target={"id": made["id"]}, body="walrus", name="third")
    await bob.send(alice, "walrus", title="mail", kind="task", metadata={"who": ["Ahab"]})
    await alice.call("memory.create", name="notes")
    await remember(alice, 0, {"a/b": "walrus"})
    cases = [
        ({}, ["a/b", "first", "mail", "second", "third", "walrus-notes.txt"]),
        ({"type": "memory"}, ["a/b"]),
        ({"author": "@Bob"}, ["mail", "second", "third"]),
        ({"author": "nobody"}, []),
        ({"tag": "sea"}, ["first"]),
        ({"kind": "task"}, ["mail"]),
        ({"field": "name"}, ["walrus-notes.txt"]),
        ({"title": "third"}, ["third"]),
        ({"relation_type": "reply_to"}, ["third"]),
        ({"scope": top}, ["first", "second", "third"]),
        ({"scope": top, "recursive": False}, ["first", "third"]),
        ({"scope": "@alice"}, ["a/b", "mail", "walrus-notes.txt"]),
        ({"scope": "@alice/memory/notes"}, ["a/b"]),
        ({"scope": {"id": inner, "revision": None}}, ["second"]),
        ({"scope": {"id": made["id"]}}, ["first"]),
        ({"scope": {"subject": "bob"}}, ["mail"]),
        ({"scope": {"subject": bob.subject}}, ["mail"]),
        ({"source_kind": "user", "type": "memory"}, ["a/b"]),
        ({"source_kind": "release"}, []),
        ({"created_before": "2020-01-01"}, []),
        ({"updated_after": "2020-01-01T00:00:00Z", "owner": "bob", "scope": inner}, ["second"]),
    ]
    for filters, expected in cases:
        assert await names(alice, "walruses", order="name", **filters) in (
            expected,
            sorted(expected, key=lambda name: name.replace("mail", "r_")),
        ), filters
    with refused("invalid_argument", "scope"):
        await search(alice, "walrus", scope={"org": "sea"})
    assert await names(alice, "ahab", field="metadata") == ["mail"]
    page = await search(alice, "walrus", facets=["type"], limit=1, explain=True)
    assert (page["items"][0]["id"], page["items"][0]["matched_in"]) == (file, ["name"])
    counts = {facet["value"]: facet["count"] for facet in page["facets"]}
    assert counts == {"post": 3, "message": 1, "memory": 1, "file": 1}


async def test_names_rank_above_metadata_and_more_mentions_above_fewer(alice):
    def text(mentions):
        return " ".join(["élan", *["yak"] * mentions, *["gnu"] * (9 - mentions), "yakuza"])

    for mentions in (2, 4, 1, 3):
        await alice.send(alice, text(mentions), title=f"x{mentions}")
    await alice.send(alice, text(0), title="yak")
    await alice.send(alice, text(0), title="x0", kind="yaks")
    await alice.send(alice, "yak " + "gnu " * 500, title="thin")
    assert await names(alice, "yak") == ["yak", "x0", "x4", "x3", "x2", "x1", "thin"]
    assert "yak" not in await names(alice, "yak", field="body")


@pytest.mark.parametrize("few", [100, 0])
async def test_dates_skip_the_blocks_that_cannot_match(new_server, monkeypatch, few):
    monkeypatch.setattr(labels, "BLOCK_SIZE", 2)
    monkeypatch.setattr(matches, "_BLOCKS_AT_ONCE", 3)
    monkeypatch.setattr(matches, "_FEW_MATCHES", few)
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    folder, days, posts = await topic(alice), [], []
    for day in range(20):
        days.append(server.clock().isoformat())
        posts.append(await post(alice, folder, "ibis", name=f"{day:02}"))
        server.clock.advance(86400)
    assert len(await names(alice, "ibis")) == 20
    await edit(alice, posts[3], "ibis again")
    for bounds, expected in [
        ({"created_before": days[5]}, range(5)),
        ({"created_after": days[2], "created_before": days[18]}, range(2, 18)),
        ({"updated_before": days[5]}, [0, 1, 2, 4]),
        ({"updated_after": days[17]}, [3, 17, 18, 19]),
    ]:
        assert await names(alice, "ibis", order="name", **bounds) == [f"{n:02}" for n in expected]
    monkeypatch.delattr(matches.SQL, "matches")
    assert await names(alice, "ibis", created_before=days[0]) == []
    assert await names(alice, "ibis", updated_after="2999-01-01") == []


async def test_suggestions_come_from_names_that_the_caller_may_read(alice, bob, carol):
    for title in ("Deployment plan", "deployment", "Deploying", "depot", "数据库迁移", "trying"):
        await alice.send(bob, "deplorable", title=title)
    await alice.send(carol, "hidden", title="deploysecret")
    folder = await topic(alice)
    made = await post(alice, folder, "text", name="deployed")
    expected = {
        "the DEPLO": ["deployment", "deployed", "deploying", "depot"],
        "deploymnet": ["deployment", "deployed"],
        "数据": ["数据库迁移"],
        "try": ["trying"],
        "=>": [],
    }

    async def suggested(terms, **filters):
        return (await search(bob, terms, suggest=True, **filters))["suggestions"]

    assert {terms: await suggested(terms) for terms in expected} == expected
    assert await suggested("depl", scope=folder) == ["deployed"]
    await alice.call("content.move", id=made["id"], parent=await topic(alice, visibility="private"))
    assert await suggested("depl", type="post") == []


async def test_a_snippet_shows_the_match(alice):
    await alice.send(alice, "start " * 200 + "the art of\nhoping" + " end" * 200)
    [hit] = (await search(alice, "art hope"))["items"]
    assert hit["snippet"].startswith("…start") and hit["snippet"].endswith("end…")
    assert "the art of hoping" in hit["snippet"] and len(hit["snippet"]) <= 202


@pytest.mark.parametrize("widest", [32, 1])
async def test_what_is_hidden_changes_no_answer(alice, bob, carol, monkeypatch, widest):
    monkeypatch.setattr(topics, "WIDEST_CHOICE", widest)
    monkeypatch.setattr(matches, "COUNTED_MATCHES", limit(3))
    for count in (1, 2, 3):
        await alice.send(bob, "secret " * count)

    async def seen():
        return await search(bob, "secret", facets=["type", "author"], limit=3)

    before = await seen()
    await alice.call("memory.create", name="notes")
    await remember(alice, 0, {"a": "secret"})
    hidden = await topic(alice, visibility="private")
    file = (await upload(alice, b"x", name="secret"))["id"]
    await alice.call("grant.set", id="@alice/sent", to="bob", access="read")
    for _ in range(3):
        await alice.send(carol, "secret", attachments=[file])
        await post(alice, hidden, "secret", attachments=[file])
    assert await seen() == before
    assert (len(before["items"]), before["cut_short"], before["has_more"]) == (3, False, False)
    with refused("not_found", "scope"):
        await search(bob, "secret", scope=hidden)


async def test_grants_ceilings_moves_and_archives_count_at_once(alice, bob):
    open_topic, closed = await topic(alice), await topic(alice, visibility="private")
    file = (await upload(alice, b"x", name="otter.png"))["id"]
    made = await post(alice, open_topic, "otter", name="post", attachments=[file])
    await alice.send(bob, "otter", title="mail")
    everything = ["mail", "otter.png", "post"]
    assert sorted(await names(bob, "otter")) == everything
    narrow = await bob.with_token(ceiling={"resources": [open_topic]})
    assert sorted(await names(narrow, "otter", scope=f"/{bob.space.name}")) == everything[1:]
    await alice.call("content.move", id=made["id"], parent=closed)
    assert await names(bob, "otter") == ["mail"]
    for shared in (closed, made["id"]):
        await alice.call("grant.set", id=shared, to="bob", access="read")
        assert sorted(await names(bob, "otter")) == everything
        assert await names(narrow, "otter") == []
        await alice.call("content.archive", id=shared)
        assert await names(bob, "otter") == ["mail"]
        assert sorted(await names(bob, "otter", state="archived")) == everything[1:]
        await alice.call("content.unarchive", id=shared)
        await alice.call("grant.set", id=shared, to="bob", access="none")
        assert await names(bob, "otter", state="all") == ["mail"]


async def test_old_text_stops_matching_even_while_the_index_is_behind(alice, server, monkeypatch):
    made = await post(alice, await topic(alice), "heron", name="post")
    await alice.call("memory.create", name="notes")
    await remember(alice, 0, {"changed": "heron", "deleted": "heron"})
    assert len(await names(alice, "heron")) == 3
    with monkeypatch.context() as patch:
        patch.setattr(progress, "CATCH_UP_ITEMS", limit(1))
        async with indexing(alice, Lane.NOTES):
            await edit(alice, made, "crane")
            await remember(alice, 1, {"changed": "crane"}, delete=["deleted"])
            page = await search(alice, "heron")
            assert (page["items"], page["index_behind"]) == ([], 2)
    assert await names(alice, "heron") == []
    assert sorted(await names(alice, "crane")) == ["changed", "post"]


@pytest.mark.parametrize("order", ["relevance", "updated", "created", "name"])
@pytest.mark.parametrize("milliseconds", [1000, 0])
async def test_pages_reach_every_match_once(alice, monkeypatch, order, milliseconds):
    monkeypatch.setattr(matches, "COUNTED_MATCHES", limit(7))
    monkeypatch.setattr("restante.resolvers.search.walk.SEARCH_MILLISECONDS", limit(milliseconds))
    monkeypatch.setattr(index, "CHUNK_DOCUMENTS", 9)
    monkeypatch.setattr(index, "_CHUNK_LEXEMES", 5)
    monkeypatch.setattr(index, "_LOADED_AT_ONCE", 4)
    monkeypatch.setattr(labels, "BLOCK_SIZE", 1)
    monkeypatch.setattr(matches, "_BLOCKS_AT_ONCE", 2)
    monkeypatch.setattr(matches, "_FEW_MATCHES", 0)
    chance = random.Random(2)
    texts = {
        f"n{n}": chance.choice(["red fox " * (n % 3 + 1), "fox red", "hen"]) for n in range(60)
    }
    await alice.call("memory.create", name="notes")
    for revision in range(6):
        await remember(alice, revision, dict(list(texts.items())[revision::6]))
    page = await search(alice, '"red fox"', order=order, limit=3)
    assert page["cut_short"] == (not milliseconds)
    found = page["items"]
    while page["has_more"]:
        page = await alice.call(SEARCH, cursor=page["cursor"])
        assert len(page["items"]) <= 3
        found += page["items"]
    expected = [name for name, text in texts.items() if "red fox" in text]
    assert sorted(hit["name"] for hit in found) == sorted(expected)


async def test_a_cursor_carries_its_search_and_serves_only_its_caller(alice, bob, server):
    for _ in range(2):
        await alice.send(bob, "gull")
    page = await search(bob, "gull", limit=1)
    head, _ = page["cursor"].split(".")
    query = {"operation": SEARCH, "arguments": {"terms": "gull", "limit": 1}}
    assert json.loads(unb64(head)) == {"kind": "read-page", "query": query}
    for agent, terms, cursor in [
        (alice, None, page["cursor"]),
        (bob, "x", page["cursor"]),
        (bob, None, "x"),
    ]:
        with refused("invalid_cursor"):
            await search(agent, terms, cursor=cursor)
    for url in (page["next"], "/_search?terms=gull&limit=1"):
        async with server.http.get(url, headers=bob.headers) as response:
            assert len((await response.json())["items"]) == 1


async def test_a_stranger_searches_public_topics_only(alice, space, server):
    owner = await space.agent("olga", "owner")
    public = await topic(owner, visibility="public")
    await post(alice, public, "tern", name="open")
    await post(alice, await topic(alice, parent=public), "tern")
    [hit] = (await anonymous(server, SEARCH, scope=public, terms="tern"))["items"]
    assert hit["name"] == "open.md"
    for scope in (f"/{space.name}", "/nowhere"):
        with refused("not_found"):
            await anonymous(server, SEARCH, scope=scope, terms="tern")


async def test_servers_index_unasked_and_a_failed_batch_is_done_again(new_server):
    first, second = await new_server(), await new_server()
    alice = await (await Space.add(first)).agent("alice")
    gate = first.pause_at("before_index_commit")
    second.executor.services.hooks.once("before_index_commit", gate)
    gate.open()
    await alice.send(alice, "puffin")
    await gate.reached.wait()
    await alice.send(alice, "puffin")
    second.fail_at("before_index_commit")
    await alice.on(second).request(SEARCH, {"terms": "puffin"})
    pages = await asyncio.gather(*[search(alice.on(s), "puffin") for s in (first, second) * 3])
    assert [(len(page["items"]), page["index_behind"]) for page in pages] == [(2, 0)] * 6


async def test_the_indexer_leaves_a_burst_alone_but_not_for_ever(new_server, monkeypatch):
    monkeypatch.setattr(indexer, "_BURST_ITEMS_PER_SECOND", -1)
    monkeypatch.setattr(indexer, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(progress, "CATCH_UP_ITEMS", limit(0))
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    await alice.send(alice, "auk")
    await indexer.index_the_feed(server.executor)
    page = await search(alice, "auk")
    assert (page["items"], page["index_behind"]) == ([], 1)
    server.clock.advance(31)
    while (page := await search(alice, "auk"))["index_behind"]:
        await indexer.index_the_feed(server.executor)
    assert len(page["items"]) == 1
