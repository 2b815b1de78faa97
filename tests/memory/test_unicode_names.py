"""Canonically equal names are one name."""

import unicodedata
from contextlib import ExitStack, contextmanager
from unittest import mock

import pytest

from restante.schema.codec import digest
from tests.support.agents import refused, unwrap
from tests.support.memory import all_pages, publish, texts
from tests.support.posts import post, topic


def nfc(text):
    return unicodedata.normalize("NFC", text)


def nfd(text):
    return unicodedata.normalize("NFD", text)


def mixed(text):
    return nfc(text).replace("é", nfd("é"), 1)


both_ways = pytest.mark.parametrize(("first", "other"), [(nfd, nfc), (nfc, nfd)])


@contextmanager
def as_the_first_format_stored():
    """It took every name as it was spelt."""

    async def as_given(_context, _collection, paths):
        return {path: path for path in paths}

    with ExitStack() as stack:
        for name, stand_in in {
            "memory.publish.paths_to_write": as_given,
            "topics.topic.composed": str,
            "topics.post_write.composed": str,
            "topics.rules.composed": str,
            "topics.rules.normal_forms": lambda name: [name],
        }.items():
            stack.enter_context(mock.patch(f"restante.resolvers.{name}", stand_in))
        yield


@pytest.fixture(autouse=True)
async def notes(alice):
    await alice.call("memory.create", name="notes")


async def write(agent, *items):
    return await agent.call("memory.write", collection="notes", items=items)


@pytest.mark.parametrize(("first", "other"), [(nfd, nfc), (nfc, nfd), (mixed, nfc)])
async def test_an_item_is_read_and_written_by_any_spelling(alice, first, other):
    path, folder = first("a/été/b/한.md"), first("a/été")
    with as_the_first_format_stored():
        await publish(alice, 0, {path: "1"})
    assert await texts(alice, paths=[other(path), path]) == {path: "1"}
    assert await texts(alice, folder=other(folder)) == {path: "1"}
    assert await texts(alice, folder=other(folder), paths=[path]) == {path: "1"}
    with refused("item_conflict"):
        await write(alice, {"path": other(path), "text": "blind"})
    await write(alice, {"path": other(path), "append": "2"}, {"path": path, "append": "3"})
    await publish(alice, 2, {other(f"{folder}/new"): ""})
    assert await texts(alice) == {path: "123", f"{folder}/new": ""}
    await publish(alice, 3, {other(path): "4"}, mode="snapshot")
    changes = await all_pages(alice, "memory.diff")
    assert {c["path"]: c["change"] for c in changes} == {
        path: "modified",
        f"{folder}/new": "deleted",
    }
    restore = {"collection": "notes", "revision": 1, "expected_revision": 4}
    await alice.call("memory.restore", **restore, paths=[other(folder)])
    assert len(await all_pages(alice, "memory.history", path=other(path))) == 4
    await write(alice, {"path": other(path), "delete": True, "digest": digest(b"1")})
    assert await texts(alice) == {}


@both_ways
async def test_a_deleted_item_keeps_its_spelling_and_its_history(alice, first, other):
    path = first("é/ü.md")
    await publish(alice, 0, {path: "1"})
    await publish(alice, 1, {}, delete=[other(path)])
    assert await texts(alice, revision=1, paths=[other(path)]) == {path: "1"}
    assert await texts(alice, revision=1, folder=other("é")) == {path: "1"}
    await publish(alice, 2, {other(path): "2"})
    assert not (await publish(alice, 3, {other(path): "2"}, delete=[path]))["changed"]
    assert await texts(alice) == {path: "2"}


async def test_one_request_may_mix_spellings_but_names_an_item_once(alice):
    with refused("invalid_argument", "items"):
        await publish(alice, 0, {nfc("é"): "1", nfd("é"): "2"})
    await publish(alice, 0, {nfc("é/a/ü/1"): "", nfd("é/a/ü/2"): ""})
    assert len({path[:-1] for path in await texts(alice, folder=nfc("é/a/ü"))}) == 1
    with refused("path_collision"):
        await publish(alice, 1, {"É/b": ""})


async def test_a_history_with_both_spellings_is_one_history(space, alice):
    old, new = nfd("é/a"), nfc("é/a")
    with as_the_first_format_stored():
        await publish(alice, 0, {old: "secret"})
        await publish(alice, 1, {new: "2"}, delete=[old])
    for path in (old, new):
        assert await texts(alice, paths=[path], include_tombstones=True) == {new: "2"}
        assert await texts(alice, folder=path[:-2], revision=1) == {old: "secret"}
        assert len(await all_pages(alice, "memory.history", path=path, limit=1)) == 2
    await publish(alice, 2, {old: "3"})
    assert await texts(alice) == {new: "3"}
    await space.root("root.purge", id=f"/{space.name}/@alice/memory/notes", item=new)
    assert "secret" not in (await texts(alice, revision=1)).values()


@pytest.mark.parametrize("old", [False, True])
@both_ways
async def test_topics_posts_and_tags(space, alice, old, first, other):
    arguments = {"name": first("café"), "tags": [first("thé")]}
    with as_the_first_format_stored() if old else ExitStack():
        made = await alice.request("content.topic_create", arguments, request_id="one")
        parent = unwrap(made)["id"]
        id = (await post(alice, parent, **arguments))["id"]
    assert (await alice.request("content.topic_create", arguments, request_id="one"))["replayed"]
    for spelt in (first, other):
        path = spelt(f"/{space.name}/café/café.md")
        assert (await alice.call("content.post_get", id=path))["id"] == id
        async with alice.server.http.get(f"{path}/raw", headers=alice.headers) as answer:
            assert await answer.text() == "text"
        with refused("constraint_conflict"):
            await topic(alice, spelt("café"))
        with refused("constraint_conflict"):
            await post(alice, parent, name=spelt("café"))
        for name, query in [
            ("discovery.read_query", {"parent": parent, "tag": spelt("thé")}),
            ("discovery.read_query", {"parent": parent, "query": spelt("fé")}),
            ("discovery.lexical_search@5", {"tag": spelt("thé")}),
        ]:
            assert [item["id"] for item in (await alice.call(name, **query))["items"]] == [id]
    assert (await alice.call("content.move", id=id, name=other("café")))["id"] == id


async def test_two_old_topics_that_differ_only_in_form_each_keep_their_path(space, alice):
    with as_the_first_format_stored():
        ids = {name: await topic(alice, name) for name in (nfc("é"), nfd("é"))}
    for name, id in ids.items():
        assert (await alice.call("content.topic_get", id=f"/{space.name}/{name}"))["id"] == id


@both_ways
async def test_collections_and_leases(space, alice, bob, first, other):
    id = (await alice.call("memory.create", name=first("été")))["id"]
    assert (await alice.call("memory.read", collection=other("été")))["collection"] == id
    await alice.call("grant.set", id=other("@alice/memory/été"), to="bob", access="read")
    await alice.call("lease.acquire", patterns=[first("été/ᾷ?.md")])
    with refused("lease_conflict"):
        await bob.call("lease.acquire", patterns=[other("été/ᾷü.md")])
