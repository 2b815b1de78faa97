"""Collections and their revisions, through the server."""

import asyncio
import random

import pytest

from restante.schema.codec import digest, dump_json, unb64
from restante.schema.core.limits import RESPONSE_BYTES, TEXT_BYTES
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.memory import all_pages, publish, share, texts


@pytest.fixture
async def notes(alice):
    return await alice.call("memory.create", name="Notes", description="What I know")


async def test_a_collection_has_a_name_a_path_and_an_id(alice, space, notes):
    assert (notes["revision"], notes["path"]) == (0, f"/{space.name}/@alice/memory/notes")
    for name in ("notes", "NOTES", "@alice/memory/Notes/", notes["path"], notes["id"]):
        assert await alice.call("memory.get", collection=name) == notes
    with refused("constraint_conflict", "name"):
        await alice.call("memory.create", name="notes")
    for name in ("a/b", ".hidden", "two words", "x" * 65, "@bob/memory/x", notes["id"]):
        with refused("invalid_argument", "name"):
            await alice.call("memory.create", name=name)
    assert (await alice.call("memory.create", name="स्मृति"))["name"] == "स्मृति"


async def test_random_snapshots_deltas_and_restores_match_a_model(alice, notes):
    rng, states, ids = random.Random(11), [{}], [notes["revision_id"]]
    paths = ["a", "b/c", "b/d", "é", "z"]
    for _ in range(30):
        items = {
            path: rng.choice(["", "x", "y\r\n"]) for path in rng.sample(paths, rng.randrange(4))
        }
        head, kind = len(states) - 1, rng.choice(["snapshot", "delta", "delta", "restore"])
        if kind == "restore":
            number = rng.randrange(len(states))
            expected = states[number]
            result = await alice.call(
                "memory.restore", collection="notes", revision=number, expected_revision=head
            )
        else:
            gone = [p for p in rng.sample(paths, 2) if p not in items and kind == "delta"]
            kept = {p: t for p, t in states[-1].items() if p not in gone and kind == "delta"}
            expected = kept | items
            result = await publish(alice, head, items, mode=kind, delete=gone)
        assert result["changed"] == (expected != states[-1])
        if result["changed"]:
            states.append(expected)
            ids.append(result["revision_id"])
        assert (result["revision"], result["revision_id"]) == (len(states) - 1, ids[-1])

    for number, state in enumerate(states):
        assert await texts(alice, revision=number, limit=2) == state
        other = rng.randrange(len(states))
        differing = {p for p in paths if state.get(p) != states[other].get(p)}
        changes = await all_pages(
            alice, "memory.diff", from_revision=other, to_revision=number, limit=2
        )
        assert sorted((c["path"], c["new_digest"]) for c in changes) == sorted(
            (p, digest(state[p].encode()) if p in state else None) for p in differing
        )
        since = await texts(alice, since=ids[number], limit=2)
        assert since == {p: states[-1].get(p) for p in paths if state.get(p) != states[-1].get(p)}
    history = await all_pages(alice, "memory.history", limit=7)
    assert [(r["id"], r["item_count"], r["size"]) for r in reversed(history)] == [
        (id, len(state), len("".join(state.values())))
        for id, state in zip(ids, states, strict=True)
    ]
    assert [item["memory"] for item in await alice.inbox()] == history[-2::-1]


async def test_one_of_many_writers_on_a_revision_wins_and_the_rest_leave_nothing(alice, notes):
    results = await asyncio.gather(
        *(publish(alice, 0, {f"{n}.md": "mine"}) for n in range(8)), return_exceptions=True
    )
    [winner] = [result for result in results if isinstance(result, dict)]
    for loser in (result for result in results if result is not winner):
        assert (loser.code, loser.data["revision"]) == ("revision_conflict", 1)
    assert await texts(alice, include_tombstones=True) == {f"{results.index(winner)}.md": "mine"}
    assert len(await alice.inbox()) == 1
    with refused("revision_conflict"):
        await publish(alice, 1, {"a": "x"}, expected_revision_id=notes["revision_id"])


async def test_a_retry_gives_its_own_revision_and_a_late_writer_revives_nothing(alice, notes):
    items = [{"path": "a", "text": "1"}, {"path": "b", "text": "2"}]
    arguments = {"collection": "notes", "expected_revision": 0, "mode": "delta", "items": items}
    id = fresh_id()
    first = await alice.request("memory.publish", arguments, request_id=id)
    await alice.call("memory.write", collection="other", items=items)
    await publish(alice, 1, {}, delete=["a"])
    again = await alice.request("memory.publish", arguments | {"items": items[::-1]}, request_id=id)
    assert (again["replayed"], unwrap(again)) == (True, unwrap(first))
    with refused("revision_conflict"):
        await publish(alice, 1, {"a": "1"})
    assert await texts(alice, include_tombstones=True) == {"a": None, "b": "2"}
    assert await texts(alice, paths=["a", "b", "c"]) == {"b": "2"}
    assert await texts(alice, collection="other") == {"a": "1", "b": "2"}
    touched = await all_pages(alice, "memory.history", path="b")
    assert [revision["revision"] for revision in touched] == [1]


async def test_pages_stay_small_and_on_their_revision(alice, notes):
    big = {f"{n}.md": '"' * (TEXT_BYTES.default - 1) + str(n) for n in range(3)}
    for revision, path in enumerate(big):
        await publish(alice, revision, {path: big[path]})
    page = await alice.call("memory.read", collection="notes")
    assert page["has_more"]
    assert len(dump_json(page)) < RESPONSE_BYTES.default
    await publish(alice, 3, {"9.md": "late"}, delete=["2.md"])
    assert await texts(alice, cursor=page["cursor"]) == {p: big[p] for p in ("1.md", "2.md")}
    with refused("invalid_cursor"):
        await texts(alice, cursor=page["cursor"], revision=4)
    assert await texts(alice, names_only=True) == dict.fromkeys(["0.md", "1.md", "9.md"])
    assert await texts(alice, names_only=True, paths=["9.md"]) == {"9.md": "late"}


async def test_reading_one_folder(alice, notes):
    await publish(alice, 0, dict.fromkeys(["a.md", "a/x", "a/y/z", "a0", "ab/x"], ""))
    assert list(await texts(alice, folder="a/", limit=1)) == ["a/x", "a/y/z"]


async def test_reads_name_what_is_wrong(alice, notes):
    other = await alice.call("memory.create", name="other")
    with refused("not_found", "revision"):
        await texts(alice, revision=1)
    with refused("resync_required", "since"):
        await texts(alice, since=other["revision_id"])
    with refused("invalid_argument"):
        await texts(alice, since=notes["revision_id"], paths=["a"])
    with refused("invalid_argument", "collection"):
        await texts(alice, collection="@alice/files")


async def test_metadata_is_part_of_an_item(alice, notes):
    async def put(revision, text, keep=False, **item):
        items = [{"path": "a", "text": text, **item}]
        result = await publish(alice, revision, items, keep_metadata=keep)
        [item] = await all_pages(alice, "memory.read")
        return result["changed"], item["text"], item["metadata"]

    tags = {"x": 1.5, "y": 2**70}
    assert await put(0, "1", metadata=tags) == (True, "1", tags)
    assert await put(1, "1", metadata={"y": 2**70, "x": 1.5}) == (False, "1", tags)
    assert await put(1, "2", keep=True) == (True, "2", tags)
    await alice.call("memory.write", collection="notes", items=[{"path": "a", "append": "3"}])
    assert await put(3, "23", keep=True) == (False, "23", tags)
    assert await put(3, "23") == (True, "23", None)
    await alice.call("memory.restore", collection="notes", revision=1, expected_revision=4)
    assert await put(5, "1", keep=True) == (False, "1", tags)


@pytest.mark.parametrize(
    "path",
    ["../x", "/etc/x", "a//b", "a/./b", "a/", "C:/x", "a\\b", "a\nb", ".GIT/hooks/x",
     "a/.restante/b", ".g\u200cit/config", "x" * 256, "x/" * 600 + "x"],
)  # fmt: skip
async def test_paths_that_fit_no_folder_are_refused(alice, notes, path):
    with refused("invalid_argument", "items.0.path"):
        await publish(alice, 0, {path: "x"})


async def test_collisions_are_refused_by_name(alice, notes):
    await publish(alice, 0, dict.fromkeys(["docs.md", "docs/a", "docs/z", "é", "n", "n-1"], ""))
    for path in ("DOCS.md", "Docs/m", "Docs/0", "docs", "E\u0301", "É", "n/x", "docs/a/b/c"):
        with refused("path_collision", "items") as caught:
            await publish(alice, 1, {path: "x", "fine": "x"})
        assert caught.value.data["path"] == path
    with refused("path_collision"):
        await publish(alice, 1, {"new": "", "NEW": ""})
    renamed = await publish(alice, 1, {"Docs.md": "", "n/x": ""}, delete=["docs.md", "n"])
    assert renamed["revision"] == 2
    with refused("path_collision"):
        await alice.call(
            "memory.restore", collection="notes", revision=1, expected_revision=2, paths=["docs.md"]
        )


async def test_a_restore_takes_items_and_whole_folders(alice, notes):
    async def restore(*paths):
        head = (await alice.call("memory.get", collection="notes"))["revision"]
        await alice.call(
            "memory.restore", collection="notes", revision=1, expected_revision=head, paths=paths
        )
        return await texts(alice)

    folder, beside = {"d/x": "1", "d/é/y": "1"}, dict.fromkeys(["d.md", "d0", "d-/x"], "2")
    await publish(alice, 0, folder | dict.fromkeys(beside, "1") | {"f": "1"})
    await publish(alice, 1, beside | {"never/kept": ""}, mode="snapshot")
    await publish(alice, 2, {}, delete=["never/kept"])
    for typo in ("D", "d/e", "never", "never/kept"):
        with refused("not_found", "paths") as caught:
            await restore("d", typo)
        assert caught.value.data == {"path": typo}
        assert typo in caught.value.message
    assert await restore("d") == beside | folder
    await publish(alice, 4, beside | {"d": "now a file", "f/x": "now a folder"}, mode="snapshot")
    assert await restore("d/", "f") == beside | folder | {"f": "1"}
    await publish(alice, 6, {"d/x": "2", "d/new": "2"})
    assert await restore("d", "d/x") == beside | folder | {"f": "1"}


async def test_unclear_publications_are_refused(alice, notes):
    item = {"path": "a", "text": ""}
    for field, arguments in [
        ("items", {"mode": "snapshot"}),
        ("delete", {"mode": "snapshot", "items": [], "delete": ["a"]}),
        ("delete", {"mode": "delta", "items": [item], "delete": ["a"]}),
        ("items", {"mode": "delta", "items": [item, item]}),
        ("items.0", {"mode": "delta", "items": [{"path": "a"}]}),
    ]:
        with refused("invalid_argument", field):
            await alice.call("memory.publish", collection="notes", expected_revision=0, **arguments)


async def test_grants_decide_who_reads_writes_lists_and_hears(server, alice, bob, carol, notes):
    at = {"collection": "@alice/memory/notes"}
    await bob.call("memory.create", name="zoo")
    with refused("not_found"):
        await texts(bob, **at)
    with refused("not_found"):
        await bob.call("memory.write", **at, items=[{"path": "a", "text": ""}])
    await share(alice, "bob", "read")
    await share(alice, "carol", "write")
    await publish(carol, 0, {"a": "by carol"}, **at)
    assert await texts(bob, **at) == {"a": "by carol"}
    with refused("permission_denied"):
        await publish(bob, 1, {"a": "by bob"}, **at)
    [heard] = await bob.inbox()
    assert (heard["memory"]["author"]["handle"], heard["memory"]["added"]) == ("carol", 1)
    listed = await all_pages(bob, "memory.list", collection=None, limit=1)
    assert [(c["name"], c["access"]) for c in listed] == [("notes", "read"), ("zoo", "write")]
    await share(alice, "bob", "none")
    assert await bob.inbox() == []
    await alice.call("grant.set", id="@alice/memory", to="*", access="read")
    assert len(await all_pages(bob, "memory.list", collection=None)) == 2
    stranger = await (await Space.add(server)).agent("alice")
    with refused("not_found"):
        await texts(stranger, collection=notes["id"])


async def test_a_ceiling_bounds_lists_and_creation(alice, notes):
    await alice.call("memory.create", name="secret")
    bounded = await alice.with_token(ceiling={"resources": [notes["id"]]})
    assert [c["name"] for c in (await bounded.call("memory.list"))["items"]] == ["notes"]
    for name in ("secret", "new"):
        with refused("credential_ceiling"):
            await bounded.call("memory.write", collection=name, items=[{"path": "a", "text": ""}])


async def test_the_generation_moves_with_the_revision(alice, notes):
    await publish(alice, 0, {"a": ""})
    same = await publish(alice, 1, {"a": ""})
    fields = ["generation", "revision"]
    got = await alice.request("memory.get", {"collection": "notes"}, return_fields=fields)
    assert unwrap(got)["projection"] == [{"generation": 2, "revision": same["revision_id"]}]


async def test_graphql_links_collections_to_revisions_to_items(server, alice, notes):
    await publish(alice, 0, {"a": "1", "b": "2"})
    await publish(alice, 1, {"a": "3"})
    query = """{ memoryList(limit: 2) { items { items(paths: ["a"]) { items { text } }
        revisions(limit: 2) { hasMore items {
            revision collection { name } items(limit: 1) { hasMore items { path text } }
        } } } } }"""
    async with server.http.post("/_r/graphql", json={"query": query}, headers=alice.headers) as r:
        [collection] = (await r.json())["data"]["memoryList"]["items"]
    assert collection["items"] == {"items": [{"text": "3"}]}
    assert collection["revisions"]["hasMore"]
    assert collection["revisions"]["items"] == [
        {
            "revision": revision,
            "collection": {"name": "notes"},
            "items": {"hasMore": True, "items": [{"path": "a", "text": text}]},
        }
        for revision, text in [(2, "3"), (1, "1")]
    ]


async def write(agent, *items):
    return await agent.call("memory.write", collection="notes", items=list(items))


async def test_the_first_write_creates_the_collection_and_a_failed_one_does_not(alice):
    with refused("item_conflict", "items.1.old"):
        await write(alice, {"path": "a", "text": "1"}, {"path": "b", "old": "x", "new": "y"})
    assert (await alice.call("memory.list"))["items"] == []
    await asyncio.gather(*(write(alice, {"path": "log", "append": f"{n}"}) for n in range(6)))
    assert sorted((await texts(alice))["log"]) == list("012345")


async def test_a_write_never_overwrites_blindly(alice):
    [seen] = (await write(alice, {"path": "a", "text": "one\n"}))["items"]
    assert not (await write(alice, {"path": "a", "text": "one\n"}))["changed"]
    for edits in (
        [{"text": "two\n"}],
        [{"delete": True}],
        [{"append": "x"}, {"text": "two\n"}],
    ):
        with refused("item_conflict"):
            await write(alice, *({"path": "a"} | edit for edit in edits))
    await write(alice, {"path": "elsewhere", "text": ""})
    guard = {"path": "a", "digest": seen["digest"]}
    [now] = (await write(alice, guard | {"text": "two\n"}))["items"]
    for edit in ({"text": "x"}, {"append": "x"}, {"old": "two", "new": "x"}, {"delete": True}):
        with refused("item_conflict", "items.0.digest"):
            await write(alice, guard | edit)
    await write(alice, {"path": "a", "digest": now["digest"], "delete": True})
    with refused("item_conflict", "items.0.digest"):
        await write(alice, {"path": "a", "digest": now["digest"], "append": "x"})
    assert await texts(alice) == {"elsewhere": ""}


async def test_a_passage_must_occur_exactly_once(alice):
    await write(alice, {"path": "a", "text": "aaa\r\nb\r\nc\r\n"})
    for old, cause in [("aa", "more than once"), ("x", "does not hold"), ("b\nc", "line ends")]:
        with refused("item_conflict", "items.0.old") as caught:
            await write(alice, {"path": "a", "old": old, "new": ""})
        assert cause in caught.value.message
    await write(alice, {"path": "a", "old": "b", "new": "B"}, {"path": "a", "append": "d"})
    assert await texts(alice) == {"a": "aaa\r\nB\r\nc\r\nd"}
    for edit in ({}, {"old": "B"}, {"text": "", "delete": True}):
        with refused("invalid_argument", "items.0"):
            await write(alice, {"path": "a"} | edit)


async def test_the_agent_tools_write_and_read_texts(server, alice):
    async def tool(name, **arguments):
        params = {"name": name, "arguments": {"collection": "notes"} | arguments}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        async with server.http.post("/-/mcp/agent", json=call, headers=alice.headers) as answer:
            return unwrap((await answer.json())["result"]["structuredContent"])["items"]

    await tool("memory_write", items=[{"path": "a", "text": "hello"}], request_id=fresh_id())
    assert [item["text"] for item in await tool("memory_read")] == ["hello"]
    listed = await tool("memory_read", names_only=True)
    assert listed == [{"path": "a", "size": 5}]


async def test_a_list_shows_no_sign_of_collections_outside_the_ceiling(alice, notes):
    for name in ("layoffs", "takeover"):
        await alice.call("memory.create", name=name)
    narrow = await alice.with_token(ceiling={"resources": [notes["id"]]})
    page = await narrow.call("memory.list", limit=1)
    assert b"layoffs" not in unb64(page["cursor"])
    assert ([item["name"] for item in page["items"]], page["has_more"]) == (["notes"], False)


async def test_items_by_a_part_of_their_path(alice, notes):
    paths = ["a/Отчёт.md", "a/other.md", "b/Café 100%.md", "b/отчёт-2.md"]
    await publish(alice, 0, dict.fromkeys(paths, ""))
    await publish(alice, 1, {}, delete=[paths[0]])

    async def having(part, **options):
        page = await alice.call("memory.read", collection="notes", path_contains=part, **options)
        return [item["path"] for item in page["items"]]

    assert await having("ОТЧЁТ") == [paths[3]]
    assert await having("ОТЧЁТ", revision=1) == [paths[0], paths[3]]
    assert await having("cafe\u0301", revision=1) == await having("%", revision=1) == [paths[2]]
    assert await having("A/O", revision=1, paths=paths) == [paths[1]]
    assert await having("ё", revision=1, folder="b") == [paths[3]]
