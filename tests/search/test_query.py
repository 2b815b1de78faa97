"""`search.query` gives passages, says what it could not look at, and shows nothing hidden."""

import pytest

from restante.resolvers.access.authorizer import Need
from restante.resolvers.search import (
    entries,
    labels,
    progress,
    query,
    retrieval,
    topics,
    unread,
    visibility,
)
from restante.resolvers.search.index import index_transaction
from restante.resolvers.search.lanes import Lane
from restante.resolvers.search.unindex import reindex
from tests.search.test_lexical import indexing, limit, remember
from tests.support.agents import refused
from tests.support.files import upload
from tests.support.posts import anonymous, edit, post, topic

FILLER = "The weather stayed mild and the market was quiet all morning. " * 9
JOURNAL = f"""# 2023-05-08

{FILLER}

## Papers

Zoë's passport expires on 2027-08-19.

# 2024-02-01

{FILLER}

The passport photos were taken.
"""


async def ask(agent, terms, **arguments):
    return await agent.call("search.query", terms=terms, **arguments)


async def snippets(agent, terms, **arguments):
    return [hit["snippet"] for hit in (await ask(agent, terms, **arguments))["items"]]


async def notes(agent, items):
    await agent.call("memory.create", name="notes")
    await remember(agent, 0, items)


@pytest.mark.parametrize("mode", ["best", "all", "any"])
async def test_a_question_gets_the_passage_with_its_place(alice, mode):
    await notes(alice, {"journal.md": JOURNAL, "other.md": FILLER})
    terms = "when does the passport expire?" if mode == "best" else "passports expire"
    hit = (await ask(alice, terms, mode=mode))["items"][0]
    assert "passport expires" in hit["snippet"] and "weather" not in hit["snippet"]
    assert JOURNAL[hit["offset"] :].startswith(hit["snippet"])
    assert hit["path"].endswith("/@alice/memory/notes/journal.md")
    assert (hit["type"], hit["author"]["handle"]) == ("memory", "alice")
    assert (hit["section"], hit["dated_at"][:10]) == ("2023-05-08 > Papers", "2023-05-08")


@pytest.mark.parametrize("mode", ["best", "all"])
async def test_dates_are_those_that_a_text_gives_itself(alice, mode):
    await notes(alice, {"journal.md": JOURNAL, "today.md": "Found my passport."})
    for bounds, expected in [
        ({"before": "2024-01-01"}, ["expires"]),
        ({"after": "2024-01-01", "before": "2024-03-01"}, ["photos"]),
        ({"after": "2024-03-01"}, ["Found"]),
    ]:
        found = await snippets(alice, "passport", mode=mode, **bounds)
        assert len(found) == 1 and expected[0] in found[0]


async def test_every_type_is_found_and_filters_narrow(alice, bob):
    folder = await topic(alice)
    await post(alice, folder, "walrus post", tags=["sea"])
    await bob.send(alice, f"{FILLER}\n\n{FILLER}\n\n# Last\n\nwalrus mail")
    await upload(alice, b"walrus file", name="a.txt")
    await notes(alice, {"a": "---\ntags: [ice]\n---\nwalrus note"})
    for mode in ("best", "all"):
        for filters, expected in [
            ({}, ["file", "mail", "note", "post"]),
            ({"type": "file"}, ["file"]),
            ({"author": "bob"}, ["mail"]),
            ({"author": "nobody"}, []),
            ({"scope": folder}, ["post"]),
            ({"scope": "@alice/memory"}, ["note"]),
            ({"tag": "sea"}, ["post"]),
            ({"tag": "ice"}, ["note"]),
        ]:
            found = await snippets(alice, "walruses", mode=mode, **filters)
            assert sorted(text[-4:] for text in found) == expected, (mode, filters)
    assert await snippets(alice, "qzxv wplk") == []
    with refused("invalid_argument", "terms"):
        await ask(alice, " ")


@pytest.mark.parametrize("gap", [" ", "\r\n\r\n"])
async def test_neighbours_among_the_best_are_one_hit_as_they_were_written(alice, gap):
    section = gap.join([f"Zoë saw a dunlin. {FILLER}".strip(), f"{FILLER}The dunlin flew."])
    text = f"# One\n\n{section}\n\n# Two\n\nAnother dunlin."
    await notes(alice, {"a": text})
    await upload(alice, text.encode(), name="b")
    for type in ("memory", "file"):
        found = await snippets(alice, "dunlin", type=type)
        assert sorted(found) == [f"# One\n\n{section}", "# Two\n\nAnother dunlin."]


async def test_a_short_message_is_one_entry_that_long_words_find_by_their_start(alice, bob):
    body = f"# Report\n\n{FILLER}\n\n{FILLER}\n\n## Outage\n\nKubernetes failed at eab874312f0c."
    await alice.send(bob, f"\n{body}\n")
    for terms in ("kube", "eab8743", "fail"):
        [hit] = (await ask(bob, terms))["items"]
        assert (hit["snippet"], hit["offset"]) == (body, 1)


async def test_long_notes_and_those_with_a_nul_are_searched(alice):
    long = "é" * 40 + f"\n\n{FILLER}" * 540 + "\n\n# End\n\nThe vault code is heron."
    files = [(await upload(alice, text.encode()))["id"] for text in (long, "an\0egret")]
    await alice.call("memory.create", name="notes")
    items = [{"path": f"{n}.md", "file": file} for n, file in enumerate(files)]
    await alice.call(
        "memory.publish", collection="notes", expected_revision=0, mode="delta", items=items
    )
    assert len(long.encode()) > 297_000
    for arguments in ({"terms": "vault code"}, {"terms": '"code is heron"', "mode": "all"}):
        [hit] = (await ask(alice, type="memory", **arguments))["items"]
        assert long.encode()[hit["offset"] :].decode() == hit["snippet"]
    assert await snippets(alice, "egret", type="memory") == ["an egret"]


async def test_what_is_not_indexed_is_said_to_its_readers(alice, bob, monkeypatch):
    for module in (unread, entries):
        monkeypatch.setattr(module, "INDEXED_FILE_BYTES", limit(8))
    wide = await upload(alice, "lapwing".encode("utf-16"), name="wide.txt")
    long = await upload(alice, "plover é lapwing".encode(), name="long.txt")
    await upload(alice, b"\x89PNG", name="plover.png", media_type="image/png")
    page = await ask(alice, "lapwing")
    assert (page["items"], page["index_behind"]) == ([], 0)
    assert page["not_indexed"] == [
        {"path": long["path"], "reason": "too_long"},
        {"path": wide["path"], "reason": "not_text"},
    ]
    found = (await ask(alice, "plover"))["items"]
    assert sorted(hit["title"] for hit in found) == ["long.txt", "plover.png"]
    assert (await ask(bob, "lapwing"))["not_indexed"] is None


@pytest.mark.parametrize("widest", [32, 1])
async def test_what_is_hidden_changes_no_hit_score_or_count(alice, bob, carol, monkeypatch, widest):
    monkeypatch.setattr(topics, "WIDEST_CHOICE", widest)
    monkeypatch.setattr(retrieval, "_BY_WORDS", 4)
    folder, closed = await topic(alice), await topic(alice, visibility="private")
    for text in ("red kite", "red fox", "black kite over the hill", "grey hen"):
        await post(alice, folder, text)
    narrow = await bob.with_token(ceiling={"resources": [folder]})

    async def seen(*readers):
        return [await ask(r, "red kite", mode=m) for r in readers for m in ("best", "any")]

    before = await seen(bob, narrow)
    assert len(before[0]["items"]) == 3
    await notes(alice, {f"{n}": "kite" for n in range(5)})
    await alice.call("grant.set", id="@alice/sent", to="bob", access="read")
    files = [(await upload(alice, data))["id"] for data in (b"kite", b"\xff")]
    await alice.send(carol, "kite", attachments=files)
    await post(alice, closed, "kite", attachments=files)
    moved = await post(alice, folder, "kite", attachments=files)
    assert await seen(bob) != before[:2]
    await alice.call("content.move", id=moved["id"], parent=closed)
    assert await seen(bob, narrow) == before
    await alice.send(bob, "kite")
    assert await seen(narrow) == before[2:]


async def test_edits_and_revocation_count_at_once(alice, bob):
    await notes(alice, {"a": "osprey nest"})
    made = await post(alice, await topic(alice), "osprey post")
    await alice.call("grant.set", id="@alice/memory/notes", to="bob", access="read")
    assert len(await snippets(bob, "osprey")) == 2
    await alice.call("grant.set", id="@alice/memory/notes", to="bob", access="none")
    await edit(alice, made, "buzzard post")
    assert await snippets(bob, "osprey") == []
    assert await snippets(bob, "buzzard") == ["buzzard post"]


@pytest.mark.parametrize("mode", ["best", "all"])
async def test_pages_have_short_cursors_that_bind_their_search(alice, bob, mode, monkeypatch):
    await notes(alice, {f"{n}": f"gannet number {n}" for n in range(7)})
    found, cursor = [], None
    for _ in range(3):
        page = await ask(alice, "gannet", mode=mode, limit=3, cursor=cursor)
        found += [hit["snippet"] for hit in page["items"]]
        monkeypatch.delattr(query, "rank", raising=False)  # later pages are not ranked again
        if cursor := page["cursor"]:
            assert len(cursor) < (20 if mode == "best" else 80)
            for agent, terms in ((bob, "gannet"), (alice, "number")):
                with refused("invalid_cursor"):
                    await ask(agent, terms, mode=mode, cursor=cursor)
    assert (sorted(found), cursor) == ([f"gannet number {n}" for n in range(7)], None)


async def test_relevance_comes_before_recency(alice, server):
    statuses = {f"status/{n}": f"Status {n}: the deploy went on." for n in range(1100)}
    await notes(alice, {"deploy.md": "To deploy, tag the release. Then deploy it."})
    await remember(alice, 1, statuses)
    for operation, mode in [("search.query", "best"), ("discovery.lexical_search", "all")]:
        page = await alice.call(operation, terms="deploy", mode=mode)
        assert page["items"][0]["path"].endswith("/deploy.md")


async def test_estimated_counts_and_pruning_keep_the_best_passages(alice, monkeypatch):
    texts = {f"{n}": f"{'red' if n % 2 else 'blue'} {'fox' if n % 3 else 'hen'}" for n in range(60)}
    monkeypatch.setattr(labels, "SAMPLE_STEP", 2)
    await notes(alice, texts | {"rare": "red ibis"})
    for name, value in {"_SCORED": 12, "_BY_WORDS": 4, "_TRUSTED_SAMPLE": 2}.items():
        monkeypatch.setattr(retrieval, name, value)
    assert (await snippets(alice, "red ibis"))[0] == "red ibis"
    assert await snippets(alice, "red hen") == ["red hen"] * 4
    assert len(await snippets(alice, "red blue")) == 4  # no passage has both


async def test_a_backlog_of_mail_holds_up_no_search_of_memory(alice, server, monkeypatch):
    monkeypatch.setattr(progress, "CATCH_UP_ITEMS", limit(2))
    async with indexing(alice, Lane.MAIL):
        for _ in range(3):
            await alice.send(alice, "shrike mail")
        await notes(alice, {"a": "shrike note"})
        for narrower, behind in [({}, 1), ({"type": "memory"}, 0), ({"scope": "@alice/memory"}, 0)]:
            page = await ask(alice, "shrike", **narrower)
            assert [hit["snippet"] for hit in page["items"]] == ["shrike note"]
            assert page["index_behind"] == behind


async def test_a_stranger_asks_public_topics_only(alice, space, server):
    public = await topic(await space.agent("olga", "owner"), visibility="public")
    await post(alice, public, "open tern")
    await post(alice, await topic(alice, parent=public), "closed tern")
    page = await anonymous(server, "search.query", scope=public, terms="tern")
    assert [hit["snippet"] for hit in page["items"]] == ["open tern"]
    with refused("not_found"):
        await anonymous(server, "search.query", scope=f"/{space.name}", terms="tern")


async def test_a_task_is_found_by_its_newest_text_and_by_its_team_alone(alice, bob, carol, space):
    await alice.call("group.set", name="crew", members=["bob"])
    file = (await upload(alice, b"dunlin file"))["id"]
    task = await alice.call("task.create", title="Count", body="dunlin old", to=["crew"])
    await alice.call("task.update", id=task["id"], body="dunlin new", attachments=[file])
    await alice.call("task.update", id=task["id"], note="dunlin note")
    everything = ["dunlin file", "dunlin new", "dunlin note"]
    for reader in (bob, await space.agent("olga", "owner")):
        assert sorted(await snippets(reader, "dunlin")) == everything
    [hit] = (await ask(bob, "dunlin", type="task"))["items"]
    assert (hit["id"], hit["title"], hit["snippet"]) == (task["id"], "Count", "dunlin new")
    assert await snippets(carol, "dunlin") == []
    await alice.call("task.update", id=task["id"], to=["carol"])
    assert sorted(await snippets(carol, "dunlin")) == everything
    assert await snippets(bob, "dunlin") == []


async def test_empty_topics_cost_a_search_nothing(alice, monkeypatch):
    await post(alice, await topic(alice), "avocet")
    for _ in range(3):
        await topic(alice)
    judged = []
    monkeypatch.setattr(visibility, "allowed", lambda *check: judged.append(check) or Need.READ)
    assert await snippets(alice, "avocet") == ["avocet"]
    assert len(judged) == 1


@pytest.fixture
async def among_topics(alice, monkeypatch):
    """Nine open topics, of which one is archived, and a closed one. All have a post."""
    monkeypatch.setattr(progress, "WIDEST_CHOICE", 1)
    folder = await topic(alice)
    inner = [await topic(alice, parent=folder) for _ in range(9)]
    closed = await topic(alice, parent=folder, visibility="private")
    for each in (folder, closed, *inner):
        await post(alice, each, "heron" if each in (closed, *inner[:2]) else "crow")
    await alice.call("content.archive", id=inner[0])
    return folder, closed


async def test_many_topics_are_judged_once_and_named_by_exception(
    alice, bob, among_topics, monkeypatch
):
    folder, closed = among_topics
    asked, find_gaps = [], query.find_gaps

    def noting(context, queries, *more, **named):
        asked.append(queries)
        return find_gaps(context, queries, *more, **named)

    monkeypatch.setattr(query, "find_gaps", noting)
    before = await ask(bob, "heron", scope=folder)
    assert len(before["items"]) == 1
    assert labels.open_to(folder) not in asked[0][0] and f"!{labels.open_to(closed)}" in asked[0][0]
    await post(alice, closed, "heron")
    with monkeypatch.context() as patch:
        patch.delattr(visibility, "_queries")
        assert await ask(bob, "heron", scope=folder) == before
    await alice.call("grant.set", id=closed, to="bob", access="read")
    assert await snippets(bob, "heron", scope=folder) == ["heron"] * 3


async def test_a_closed_topic_that_appears_during_a_search_sways_no_score(
    alice, bob, among_topics, monkeypatch
):
    before, find_gaps = await ask(bob, "heron"), query.find_gaps

    async def meanwhile(*arguments, **named):
        monkeypatch.setattr(query, "find_gaps", find_gaps)
        await post(alice, await topic(alice, visibility="private"), "heron")
        await ask(alice, "heron")
        return await find_gaps(*arguments, **named)

    monkeypatch.setattr(query, "find_gaps", meanwhile)
    assert await ask(bob, "heron") == before


async def test_rewritten_text_is_indexed_again(alice, server):
    await notes(alice, {"a": "bittern"})
    [hit] = (await ask(alice, "bittern"))["items"]
    key, database = tuple(hit["id"].split("/")), server.executor.services.database
    [(space,)] = await database.fetch("select id from spaces where name = $1", alice.space.name)
    async with index_transaction(await server.executor.context(space)) as (context, _):
        rewrite = "update memory_versions set body = 'curlew' where space = $space"
        await context.fetch(rewrite)
        await reindex(context, [key])
    assert await snippets(alice, "bittern curlew") == ["curlew"]
