# ruff: noqa: F811

import asyncio

import pytest

from restante.app.client import Client
from restante.resolvers.files.cleanup import clean_up
from restante.resolvers.trash import removal
from restante.schema.core.errors import RestanteError
from tests.support.agents import fresh_id, refused, unwrap
from tests.support.cli import msg  # noqa: F401
from tests.support.files import upload
from tests.support.git import Repo
from tests.support.memory import machine, publish, share, texts  # noqa: F401
from tests.support.posts import anonymous, edit, post, topic
from tests.support.snapshots import take_snapshot
from tests.support.trash import push, remove, settle_trash

DAY = 24 * 3600
NOTES = "@alice/memory/notes"


async def found(agent, terms="zeppelin"):
    best = await agent.call("search.query", terms=terms)
    exact = await agent.call("discovery.lexical_search", terms=terms)
    assert len({hit["id"] for hit in best["items"]}) == len(exact["items"])
    return len(exact["items"])


async def notes(alice, items=None):
    id = (await alice.call("memory.create", name="notes"))["id"]
    await publish(alice, 0, items or {"a.md": "zeppelin"})
    return id


async def one_of_each(alice, bob):
    """By type: an id, and that of something which goes with it. Bob may read them all."""
    collection = await notes(alice)
    held = await upload(alice, b"\0held", "b.bin", folder=collection)
    await publish(alice, 1, [{"path": "b.bin", "file": held["id"]}])
    await share(alice, "bob", "write")
    file = (await upload(alice, b"A zeppelin.", "a.txt"))["id"]
    repository = await Repo.create(alice)
    await push(repository)
    for id in (file, repository.id):
        await alice.call("grant.set", id=id, to="bob", access="read")
    outer = await topic(alice, "plans")
    inner = await topic(alice, "q3", parent=outer)
    await bob.call("discussion.follow", id=outer)
    attached = await upload(alice, b"\0attached")
    written = await post(alice, inner, "draft")
    await edit(alice, written, "zeppelin", attachments=[attached["id"]])
    await remove(alice, attached["id"])
    await bob.call("discussion.bookmark", id=written["id"])
    await bob.call("discussion.reply", target={"id": written["id"]}, body="Yes.")
    await push(await Repo.create(alice, "site", parent=inner))
    return {
        "collection": (collection, held["id"]),
        "file": (file, file),
        "repository": (repository.id, repository.id),
        "topic": (outer, written["id"]),
    }


async def everything_listed(agent):
    calls = [
        *((name, {}) for name in ("memory.list", "git.list", "file.list", "content.topics")),
        *((name, {}) for name in ("discussion.following", "discussion.bookmarks", "inbox.read")),
        *((name, {}) for name in ("identity.whoami", "communication.sync", "activity.list")),
        *(("discovery.get", {"id": id}) for id in ("@alice", "@alice/memory", "@alice/files")),
        ("discovery.read_query", {"parent": f"/{agent.space.name}"}),
    ]
    return str([await agent.request(*call) for call in calls])


async def test_what_is_deleted_shows_nowhere_and_comes_back_whole(alice, bob):
    made = await one_of_each(alice, bob)
    ids = [id for pair in made.values() for id in pair]
    assert await found(bob) == 3
    for type, (id, _) in made.items():
        with refused("permission_denied"):
            await bob.call("content.delete", id=id)
        path = (await alice.call("discovery.get", id=id))["path"]
        deletion = await alice.call("content.delete", id=path)
        assert (deletion["resource"], deletion["type"], deletion["path"]) == (id, type, path)
    for agent in (alice, bob):
        listed = await everything_listed(agent)
        assert "internal_error" not in listed
        assert [id for id in ids if id in listed] == []
        assert await found(agent) == 0
        for id in ids:
            with refused("not_found") as refusal:
                await agent.call("discovery.get", id=id)
            assert "was deleted" in refusal.value.message
    assert (await bob.call("inbox.pending"))["count"] == 0
    assert (await bob.call("content.trash"))["items"] == []
    first = await alice.call("content.trash", limit=3)
    rest = await alice.call("content.trash", cursor=first["cursor"])
    assert (first["has_more"], rest["has_more"]) == (True, False)
    passed = (await bob.call("inbox.read"))["cursor"]

    for deletion in first["items"] + rest["items"]:
        with refused("permission_denied"):
            await bob.call("content.undelete", id=deletion["resource"])
        assert (await alice.call("content.undelete", id=deletion["path"]))["path"] == deletion[
            "path"
        ]
    assert await found(bob) == 3
    assert await texts(bob, collection=NOTES, revision=1) == {"a.md": "zeppelin"}
    assert (await bob.call("inbox.pending"))["count"] == 1
    with refused("cursor_scope_changed"):  # it passed the posts while they were hidden
        await bob.inbox(cursor=passed)


async def test_a_reader_that_passed_a_deleted_collection_hears_of_it_again(alice, bob):
    await alice.call("memory.create", name="notes")
    await share(alice, "bob", "read")
    await publish(alice, 0, {"a.md": "one"})
    await alice.call("content.delete", id=NOTES)
    page = await bob.call("inbox.read")
    await alice.call("content.undelete", id=NOTES)
    [item] = await bob.inbox(cursor=page["cursor"])
    assert (page["items"], item["memory"]["revision"]) == ([], 1)


async def test_strangers_learn_nothing_and_a_public_topic_closes(server, space, alice, bob):
    owner, id = await space.agent("owner", "owner"), await notes(alice)
    public = await topic(owner, visibility="public")
    for agent, each in ((alice, id), (owner, public)):
        await agent.call("content.delete", id=each)
    with refused("not_found") as refusal:
        await bob.call("memory.get", collection=id)
    assert not refusal.value.data
    with refused("not_found"):
        await anonymous(server, "content.topic_get", id=public)


async def test_its_name_is_free_at_once_and_forever_spares_the_successor(alice):
    old = await notes(alice)
    await alice.call("content.delete", id=NOTES)
    await notes(alice, {"new.md": "new"})
    with refused("constraint_conflict", "name"):
        await alice.call("content.undelete", id=NOTES)
    assert (await alice.call("content.undelete", id=NOTES, name="Old"))["id"] == old
    with refused("not_found"):
        await alice.call("content.delete", id=NOTES, forever=True)
    assert await texts(alice, collection="old") == {"a.md": "zeppelin"}
    assert await texts(alice) == {"new.md": "new"}


async def test_what_cannot_be_deleted(space, alice, bob):
    owner, collection = await space.agent("owner", "owner"), await notes(alice)
    await publish(alice, 1, [{"path": "b", "file": (await upload(alice, b"\0"))["id"]}])
    [item] = (await alice.call("memory.read", collection="notes", paths=["b"]))["items"]
    plans = await topic(alice)
    written = await post(bob, plans)
    for agent, id in [(alice, item["file"]), (alice, "@alice/files"), (bob, written["id"])]:
        with refused("invalid_argument", "id"):
            await agent.call("content.delete", id=id)
    with refused("invalid_argument", "id"):
        await owner.call("content.delete", id=f"/{space.name}")
    for_posts = await alice.with_token(ceiling={"operations": ["content.*"]})
    for operation, more in (("content.delete", {}), ("content.move", {"name": "other"})):
        with refused("credential_ceiling"):
            await for_posts.call(operation, id=collection, **more)
    await for_posts.call("content.delete", id=plans)
    with refused("permission_denied", "forever"):  # Bob's post keeps its 30 days
        await alice.call("content.delete", id=plans, forever=True)
    await owner.call("content.delete", id=plans, forever=True)


async def test_a_retry_of_a_deletion_gives_its_result_even_after_the_removal(alice):
    id = (await upload(alice, b"x"))["id"]
    request = {"request_id": fresh_id(), "expected_generations": [[id, 1]]}
    first = unwrap(await alice.request("content.delete", {"id": id}, **request))
    assert unwrap(await alice.request("content.delete", {"id": id}, **request)) == first
    await alice.call("content.delete", id=id, forever=True)
    await settle_trash(alice.server)
    assert unwrap(await alice.request("content.delete", {"id": id}, **request)) == first


async def test_renaming_keeps_the_id_and_frees_the_name(alice, bob):
    made = await one_of_each(alice, bob)
    names = {"collection": "Diary", "file": "airship.txt", "repository": "tools"}
    for type, name in names.items():
        id = made[type][0]
        for bad in ({"name": "a/b"}, {"name": name, "parent": "@alice"}, {}):
            with refused("invalid_argument"):
                await alice.call("content.move", id=id, **bad)
        with refused("permission_denied"):
            await bob.call("content.move", id=id, name=name)
        assert (await alice.call("content.move", id=id, name=name))["id"] == id
    assert (await bob.call("memory.get", collection="@alice/memory/diary"))["revision"] == 2
    assert (await bob.call("file.get", id=made["collection"][1]))["path"].count("/diary/") == 1
    assert (await bob.call("git.get", id="@alice/tools"))["ref_count"] == 1
    assert (await bob.call("file.get", id=made["file"][0]))["name"] == "airship.txt"
    assert await found(bob, "airship") == 1
    await alice.call("memory.create", name="notes")
    with refused("constraint_conflict", "name"):
        await alice.call("content.move", id=NOTES, name="diary")


async def test_a_synced_folder_follows_a_rename_and_outlasts_a_deletion(alice, machine):
    id, laptop = await notes(alice), machine(alice)
    await laptop.run()
    await alice.call("content.move", id=id, name="diary")
    laptop.write({"b.md": "two"})
    await laptop.run()
    files = {"a.md": b"zeppelin", "b.md": b"two"}
    assert (await texts(alice, collection="diary")).keys() == files.keys()

    async def nothing_syncs():
        for verb in ("pull", "sync", "push"):
            with pytest.raises(RestanteError, match="was deleted"):
                await laptop.run(verb)
        assert laptop.files == files
        assert (await alice.call("memory.list"))["items"] == []

    await alice.call("content.delete", id=id)
    await nothing_syncs()
    await alice.call("content.undelete", id=id)
    assert await laptop.run() == {}
    await remove(alice, id)
    await nothing_syncs()
    await alice.call("memory.create", name="notes")
    await laptop.run()
    assert (laptop.files, (await texts(alice)).keys()) == (files, files.keys())


@pytest.mark.parametrize("size", [10, 600_000])
async def test_uploading_again_never_gives_a_file_that_was_deleted_or_renamed(alice, size):
    folder, ids = f"/{alice.space.name}/plans", set()
    await topic(alice, "plans")
    with Client(alice.server.url, token=alice.token) as client:
        for change in ("delete", "move", "replace the topic", None):
            file = await asyncio.to_thread(client.upload, b"\0" * size, folder=folder)
            ids.add(file.id)
            assert (await alice.call("file.get", id=file.id))["name"] == "file"
            if change == "replace the topic":
                await alice.call("content.delete", id=folder)
                await topic(alice, "plans")
            elif change:
                more = {"name": "other"} if change == "move" else {}
                await alice.call(f"content.{change}", id=file.id, **more)
    assert len(ids) == 4


async def test_a_purge_reaches_the_trash_and_leaves_it_there(space, alice, bob):
    made = await one_of_each(alice, bob)
    for id, inside in made.values():
        await alice.call("content.delete", id=id)
        await space.root("root.purge", id=id if id == made["collection"][0] else inside)
    assert len((await alice.call("content.trash"))["items"]) == len(made)
    for id, _ in made.values():
        with refused("not_found"):
            await alice.call("discovery.get", id=id)
        await alice.call("content.undelete", id=id)
    assert (await found(alice), await texts(alice)) == (0, {})


async def test_the_commands(msg, alice):
    msg.add_profile(alice)
    id = await notes(alice)
    assert (await msg("move", "notes", "--name", "ntoes")).ok().out.endswith("/ntoes is active.\n")
    assert f"msg delete --undo {id}" in (await msg("delete", "ntoes")).ok().out
    assert "/memory/ntoes" in (await msg("delete", "--list")).ok().out
    (await msg("delete", "--undo", id, "--name", "notes")).ok()
    assert "content.trash" in (await msg("delete", NOTES, "--forever")).err
    (await msg("delete", NOTES)).ok()
    assert "for good" in (await msg("delete", NOTES, "--forever")).ok().out
    assert (await msg("delete", "--list")).ok().out == "The trash is empty.\n"
    for words in ([], [id, "--list"], [id, "--undo", "--forever"], [id, "--name", "x"]):
        assert "[usage]" in (await msg("delete", *words)).err


class TestInTime:
    @pytest.fixture
    async def server(self, new_server):
        return await new_server()

    async def test_after_30_days_no_row_blob_or_index_entry_is_left(
        self, server, alice, bob, monkeypatch
    ):
        monkeypatch.setattr(removal, "_ROWS_AT_ONCE", 1)
        services, made = server.executor.services, await one_of_each(alice, bob)
        kept = await upload(alice, b"shared")
        sent = await alice.send(bob, attachments=[kept["id"]])
        assert await found(bob) == 3
        for id in [kept["id"], *(id for id, _ in made.values())]:
            await alice.call("content.delete", id=id)
        server.clock.advance(30 * DAY - 600)
        await settle_trash(server)
        alice, bob = await alice.with_token(), await bob.with_token()
        assert len((await alice.call("content.trash"))["items"]) == 5
        server.clock.advance(600)
        with refused("not_found"):
            await alice.call("content.undelete", id=kept["id"])
        await settle_trash(server)

        async def rows(table):
            return await services.database.fetch(f"select * from {table}")

        emptied = """deletions collections memory_versions memory_paths memory_revisions follows
            bookmarks git_repositories git_refs git_ref_changes git_packs search_topics"""
        assert [table for table in emptied.split() if await rows(table)] == []
        [attachment] = (await bob.call("message.get", id=sent["id"]))["attachments"]
        for table in ("revisions", "search_entries"):
            assert {row["resource"] for row in await rows(table)} <= {sent["id"], attachment["id"]}
        assert len(await rows("deliveries where counts and stage < 2")) == 1
        for agent in (alice, bob):
            assert "internal_error" not in await everything_listed(agent)
        server.clock.advance(DAY)
        while await clean_up(server.executor):
            pass
        blobs = [each.key async for each in services.blobs.list_blobs("1/")]
        assert blobs == [row["key"] for row in await rows("extents")]
        bob = await bob.with_token()
        assert (len(blobs), (await bob.call("file.read", id=kept["id"]))["text"]) == (1, "shared")

    async def test_a_return_to_older_data_undoes_no_deletion_and_no_restoring(
        self, server, new_server, space, alice, bob
    ):
        deleted, restored, removed = await notes(alice), await topic(alice), await topic(alice)
        sent = await alice.send(bob, "oops")
        await alice.call("content.delete", id=restored)
        put_back = await take_snapshot(server)
        await alice.call("content.delete", id=deleted)
        await alice.call("content.undelete", id=restored)
        await remove(alice, removed)
        await alice.call("message.withdraw", id=sent["id"])
        await space.root("root.quota_set", space=space.name, bytes=5000)
        await put_back(catch_up=False)
        alice = alice.on(await new_server())
        assert [d["resource"] for d in (await alice.call("content.trash"))["items"]] == [deleted]
        assert [t["id"] for t in (await alice.call("content.topics"))["items"]] == [restored]
        assert (await alice.call("message.get", id=sent["id"]))["body"] == ""
        assert (await alice.call("identity.whoami"))["quota"]["bytes"] == 5000
