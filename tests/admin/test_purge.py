"""A purge leaves the secret nowhere, and everything else readable."""
# ruff: noqa: F811

import json
import re

import pytest

from restante.resolvers.engine.projection import USUAL
from restante.resolvers.git.cache_cleanup import evict_unused_packs
from restante.resolvers.git.merging import MERGE_FROM
from restante.resolvers.search.indexer import index_the_feed
from restante.schema.codec import b64, digest
from restante.storage.backup import scrub
from restante.storage.postgres.sql import Queries
from tests.support import files, posts
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.backups import Site, new_site  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.git import Repo, basic, git  # noqa: F401
from tests.support.memory import machine, publish, share, texts  # noqa: F401
from tests.support.receivers import new_receiver, settle  # noqa: F401
from tests.support.snapshots import take_snapshot

SECRET = "hunter2xyzzy"


@pytest.fixture
async def site(new_site):
    return await new_site("site")


@pytest.fixture
async def server(site):
    async with site.serve() as running:
        yield running


@pytest.fixture
def purge(site, server):
    async def run(id, *options):
        """Purges what holds the secret, and finds it in no table and no blob."""
        while await index_the_feed(server.executor):
            pass
        assert await places(site)
        outcome = (await site.admin("purge", id, *options, "--yes", "--no-rewrite", "--json")).ok()
        assert await places(site) == []
        return outcome.json

    return run


async def places(site):
    """Where the secret is, or the digest that a guess could be tried against."""
    signs = [SECRET, digest(SECRET.encode())[7:]]
    pattern = "|".join([*signs, *(sign.encode().hex() for sign in signs)])
    tables = await site.fetch("select tablename from pg_tables where schemaname = 'public'")
    query = " union ".join(
        f"select '{t} ' || t::text from {t} t where t::text ~ '{pattern}'" for (t,) in tables
    )
    return [row for (row,) in await site.fetch(query)] + files_with_secret(site.data)


def files_with_secret(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in paths if SECRET.encode() in path.read_bytes()]


class Retries(list):
    """Writes that are sent again after the purge."""

    async def call(self, agent, operation, **arguments):
        self.append((agent, operation, arguments, fresh_id()))
        return unwrap(await agent.request(operation, arguments, request_id=self[-1][-1]))

    async def check(self, site):
        for agent, operation, arguments, id in self:
            again = await agent.request(operation, arguments, request_id=id)
            assert again["replayed"] and SECRET not in json.dumps(again)
        assert await places(site) == []


async def test_a_message(site, server, purge, alice, bob):
    retries, before = Retries(), (await bob.call("inbox.read"))["cursor"]
    file = await retries.call(alice, "file.upload", name=SECRET, data=b64(SECRET.encode()))
    leak = dict.fromkeys(("body", "title", "kind"), SECRET) | {"metadata": {SECRET: 1}}
    sent = await retries.call(alice, "message.send", to=["bob"], attachments=[file["id"]], **leak)
    await bob.send(alice, "innocent", reply_to=sent["id"])
    [claimed] = (await retries.call(bob, "inbox.claim"))["items"]
    await bob.call("consumer.create", name="batched")
    claim = {"operation": "inbox.claim", "request_id": "c", "arguments": {"consumer": "batched"}}
    await retries.call(bob, "batch.atomic", requests=[claim])

    assert (await purge(sent["id"]))["resources"] == 3
    await retries.check(site)
    [item] = await bob.inbox(cursor=before)
    message = item["message"]
    assert (message["title"], message["body"], message["metadata"]) == ("(purged)", "", None)
    assert await files.fetch(bob, message["attachments"][0]["id"]) == b""
    thread = await bob.call("message.thread", id=sent["id"])
    assert [each["body"] for each in thread["items"]] == ["", "innocent"]
    assert (await bob.call("discovery.lexical_search", terms=SECRET))["items"] == []
    assert (await bob.call("communication.sync"))["items"][-1]["event_type"].endswith(".purged")
    replay = f"""mutation {{ inboxClaim(requestId: "{retries[2][-1]}", input: {{}}) {{
        replayed items {{ item {{ message {{ body attachments {{ name size }} }} }} }} }} }}"""
    async with server.http.post("/-/graphql", json={"query": replay}, headers=bob.headers) as r:
        assert (await r.json())["data"]["inboxClaim"]["replayed"]
    await bob.ack([claimed["item"]])


async def test_a_post_with_all_its_revisions(site, server, purge, alice, bob):
    retries, topic = Retries(), await posts.topic(alice)
    await bob.call("discussion.follow", id=topic)
    logo = await files.upload(alice, b"innocent")
    leak = {"body": SECRET, "summary": SECRET, "name": f"{SECRET}.md", "tags": [SECRET]}
    first = await retries.call(
        alice, "content.post_create", parent=topic, attachments=[logo["id"]], **leak
    )
    await retries.call(bob, "inbox.claim")
    target = {"id": first["id"], "revision": first["revision"]}
    await retries.call(bob, "discussion.ack", target=target, digest=digest(SECRET.encode()))
    await posts.edit(alice, first, "edited away")
    await retries.call(alice, "content.tags_set", id=first["id"], tags=[SECRET, "more"])

    await purge(first["path"], "--keep-attachments")
    await retries.check(site)
    old = await bob.call("content.post_get", **target)
    [new] = (await bob.call("content.posts", id=topic))["items"]
    assert (old["body"], new["body"], new["summary"]) == ("", "", "(purged)")
    assert await files.fetch(bob, new["attachments"][0]["id"]) == b"innocent"
    assert len((await bob.call("content.post_revisions", id=first["id"]))["items"]) == 2
    async with server.http.get(new["path"], headers=bob.headers) as response:
        assert response.status == 200


async def test_a_post_with_the_file_that_gave_its_text(site, purge, alice, bob):
    topic, file = await posts.topic(alice), await files.upload(alice, SECRET.encode())
    unrelated = await files.upload(bob, b"edited away")
    made = await alice.call("content.post_create", parent=topic, source={"id": file["id"]})
    await posts.edit(alice, made, "edited away")

    await purge(made["id"], "--keep-attachments")
    assert await files.fetch(alice, file["id"]) == b""
    assert await files.fetch(bob, unrelated["id"]) == b"edited away"


async def test_a_file_with_everything_that_holds_its_bytes(site, purge, space, alice, bob):
    data, topic = SECRET.encode(), await posts.topic(alice)
    transfer = await files.open_upload(alice, name="key.txt", digest=digest(data))
    await files.put(alice, transfer, 0, data)
    file = await files.seal(alice, transfer, data)
    again, spared = await files.upload(bob, data), await files.upload(alice, b"innocent")
    download = await alice.call("transfer.open", direction="download", target={"id": file["id"]})
    sent = await alice.send(bob, "innocent", attachments=[file["id"], spared["id"]])
    made = await alice.call("content.post_create", parent=topic, source={"id": file["id"]})
    await alice.call("memory.create", name="notes")
    await publish(
        alice, 0, [{"path": "key", "file": file["id"]}, {"path": "fixed", "text": SECRET}]
    )
    await publish(alice, 1, {"fixed": "clean now"})

    planned = (await site.admin("purge", file["id"], "--dry-run", "--json")).ok().json["items"]
    assert planned[0]["id"] == file["id"]
    assert sorted(each["type"] for each in planned) == [*["file"] * 4, "item", "item", "post"]
    assert (await purge(file["id"]))["blobs"] == 2
    message = await bob.call("message.get", id=sent["id"])
    assert message["body"] == "innocent"
    assert [await files.fetch(bob, a["id"]) for a in message["attachments"]] == [b"", b"innocent"]
    assert (await bob.call("file.read", id=again["id"]))["file"]["name"] == "(purged)"
    assert (await alice.call("content.post_get", id=made["id"]))["body"] == ""
    assert await texts(alice) == {"fixed": "clean now"}
    assert (await files.status(alice, download["transfer_id"]))["state"] == "cancelled"
    with refused("size_mismatch"):
        await files.seal(alice, transfer, data)
    assert (await purge_again(site, file["id"]))["blobs"] == 0


async def test_a_file_that_many_messages_share(purge, alice, bob):
    file = await files.upload(alice, SECRET.encode(), SECRET)
    for _ in range(40):
        await alice.send(bob, attachments=[file["id"]])
    await bob.call("inbox.claim", limit=40)
    outcome = await purge(file["id"])
    assert (outcome["resources"], outcome["results"]) == (41, 2)


async def purge_again(site, id):
    return (await site.admin("purge", id, "--yes", "--no-rewrite", "--json")).ok().json


async def test_an_edit_of_a_purged_version_is_a_conflict(purge, alice, machine):
    laptop = machine(alice)
    laptop.write({"env": f"{SECRET}\nport=1\n"})
    await laptop.run()
    await purge((await alice.call("memory.get", collection="notes"))["id"], "--item", "env")
    await alice.call("memory.write", collection="notes", items=[{"path": "env", "text": "new"}])
    laptop.write({"env": "port=2\n"})

    assert (await laptop.run())["env"] == "conflict"
    found = laptop.files
    assert (found.pop("env"), *found.values()) == (b"new", b"port=2\n")


async def test_a_memory_item_and_then_its_collection(site, purge, alice, bob, machine):
    retries, laptop = Retries(), machine(alice)
    notes = (await alice.call("memory.create", name="notes"))["id"]
    await share(alice, "bob", "read")
    await bob.call("consumer.create", name="memory", filter={"types": ["memory"]})
    item = {"path": "env", "text": SECRET}
    await retries.call(alice, "memory.write", collection="notes", items=[item], note=SECRET)
    await retries.call(bob, "inbox.claim", consumer="memory")
    items = [
        item | {"text": f"key={SECRET}", "metadata": {"k": SECRET}},
        {"path": "ok", "text": "1"},
    ]
    manifest = await files.upload(alice, json.dumps({"items": items}).encode())
    await retries.call(
        alice, "memory.publish",
        collection="notes", expected_revision=1, mode="delta", manifest=manifest["id"],
    )  # fmt: skip
    await laptop.run()

    await purge(notes, "--item", "env")
    await retries.check(site)
    assert [*(await texts(alice, revision=2)).values()] == ["1", ""]
    assert await laptop.run() == {"env": "deleted_local"}
    assert len(await bob.inbox(consumer="memory")) == 3

    laptop.write({"big.bin": b"\xff" + SECRET.encode()})
    await laptop.run()
    await purge(notes)
    assert await laptop.run() == {"big.bin": "deleted_local", "ok": "deleted_local"}
    assert (await alice.call("memory.get", collection="notes"))["size"] == 0


@pytest.mark.parametrize("whole", [False, True])
async def test_an_items_path_goes_too(site, server, purge, alice, machine, whole):
    retries, laptop, away, path = Retries(), machine(alice), machine(alice), f"{SECRET}/a.md"
    items = [{"path": path, "text": "text"}, {"path": "ok", "text": "1"}]
    written = await retries.call(alice, "memory.write", collection="notes", items=items)
    await away.run()
    await publish(alice, 1, [], delete=[path])
    laptop.write({path: b"\xff"})
    await laptop.run()
    put_back = await take_snapshot(server)

    target = [written["collection"], *([] if whole else ["--item", path])]
    await purge(*target)
    await retries.check(site)
    (await site.admin("purge", *target, "--yes", "--no-rewrite")).ok()  # as for a later rewrite
    await put_back()
    left = {} if whole else {"ok": b"1"}
    for folder in (laptop, away):
        await folder.run()
        assert folder.files == left
    await retries.check(site)
    assert [*await texts(alice)] == [*left]


async def test_an_item_that_later_manifests_repeat_unchanged(purge, alice):
    notes, manifests = (await alice.call("memory.create", name="notes"))["id"], []
    for expected, (env, ok) in enumerate(
        [(None, "1"), (SECRET, "1"), (SECRET, "2"), (SECRET, "2")]
    ):
        items = [{"path": "ok", "text": ok}, *([{"path": "env", "text": env}] if env else [])]
        data = json.dumps({"items": items}, indent=expected).encode()
        manifests.append((await files.upload(alice, data))["id"])
        await alice.call(
            "memory.publish",
            collection="notes", expected_revision=expected, mode="snapshot", manifest=manifests[-1],
        )  # fmt: skip

    await purge(notes, "--item", "env")
    assert await texts(alice) == {"ok": "2"}
    assert await files.fetch(alice, manifests[0])


async def test_a_repository_with_its_merged_packs_and_cache(site, purge, git, alice):
    cache = alice.server.settings.git_folder
    git.token, repo = alice.token, await Repo.create(alice, description=SECRET)
    for _ in range(MERGE_FROM + 1):
        leaked = await git.commit("key", f"{SECRET}{fresh_id()}".encode())
        await git("push", repo.push_url, "main", f"main:{SECRET}")
    assert await site.fetch("select from discarded_blobs")
    url = f"{repo.push_path}/info/lfs/objects/{digest(SECRET.encode())[7:]}"
    async with alice.server.http.put(url, data=SECRET, headers=basic(alice)) as response:
        assert response.ok
    next(p for p in site.data.glob("blobs/*/*/*") if p.read_text("latin-1") == SECRET).unlink()
    [fault] = (await site.admin("verify", "--json")).json["faults"]
    assert fault["resources"] == [{"id": repo.id, "type": "repository", "path": repo.path}]

    await evict_unused_packs(alice.server.executor)
    elsewhere = {copy: copy.read_bytes() for copy in cache.glob("packs/*")}
    assert elsewhere  # those in use stay
    await purge(repo.path)
    assert [*site.data.glob("blobs/[0-9]*/*/*"), *cache.glob("packs/*")] == []
    for copy, data in elsewhere.items():  # as another machine would still have them
        copy.write_bytes(data)
    await evict_unused_packs(alice.server.executor)
    assert not list(cache.glob("packs/*"))
    clone = await git.clone(repo.url, "clone", alice)
    await clone.refused("fetch", "origin", leaked)
    assert "archived" in await git.refused("push", repo.push_url, "main")
    await alice.call("git.configure", id=repo.id, state="active")
    clean = await clone.commit()
    await clone("push", repo.push_url, "HEAD:main")
    assert await repo.refs() == {"refs/heads/main": clean}


async def test_it_shows_what_will_go_and_asks(site, alice, bob):
    sent = await alice.send(bob, SECRET)
    for answer in (b"", b"\n", b"no\n"):
        asked = await site.admin("purge", sent["id"], stdin=answer)
        assert asked.code == 1 and f"/@alice/sent/{sent['id']}.md" in asked.err
    for arguments, code in [
        (["r_unknown"], "not_found"),
        ([f"/{alice.space.name}"], "invalid_argument"),
        ([sent["id"], "--item", "a"], "invalid_argument"),
    ]:
        assert (await site.admin("purge", *arguments, "--yes", "--json")).json["error"][
            "code"
        ] == code
    assert "error" in await alice.request("root.purge", {"id": sent["id"]})
    assert await places(site)
    (await site.admin("purge", sent["id"], "--no-rewrite", stdin=b"Y\r\n")).ok()
    assert await places(site) == []


async def test_no_file_of_the_embedded_postgresql_keeps_it(msg, tmp_path, monkeypatch):
    site = Site(msg, tmp_path / "embedded", None)
    async with site.serve() as server:
        space = await Space.add(server)
        alice, bob = await space.agent("alice"), await space.agent("bob")
        sent = [await alice.send(bob, f"key {SECRET}", kind=SECRET) for _ in range(2)]
        await bob.call("inbox.claim", limit=2)
        assert len((await bob.call("discovery.lexical_search", terms=SECRET))["items"]) == 2
        reader = await server.executor.services.database.connect()
        await reader.execute("analyze; checkpoint")
        assert {path.parent.name for path in files_with_secret(site.data)} > {"pg_wal"}

        async with reader.transaction(isolation="repeatable_read"):
            await reader.execute("select")
            with monkeypatch.context() as patch:
                patch.setattr(scrub, "WAIT_SECONDS", 0)
                held = await site.admin("purge", sent[0]["id"], "--yes")
            assert held.code == 6 and "still hold the old rows" in held.out
        await reader.close()
        (await site.admin("purge", sent[1]["id"], "--yes")).ok()
        assert [item["message"]["body"] for item in await bob.inbox()] == ["", ""]
        assert files_with_secret(site.data) == []


async def test_what_a_batch_projected_is_purged_too(space, alice):
    said = {"body": SECRET, "title": SECRET, "metadata": {"k": SECRET}, "to": ["alice"]}
    posted = {"body": SECRET, "name": SECRET, "tags": [SECRET], "parent": await posts.topic(alice)}
    posted["attachments"] = [(await files.upload(alice, b"figures"))["id"]]
    fields = [name for name in USUAL if name != "id"]
    requests = [
        {"operation": name, "request_id": name, "arguments": arguments, "return_fields": fields}
        for name, arguments in (("message.send", said), ("content.post_create", posted))
    ]
    batch = await alice.request("batch.atomic", {"requests": requests}, request_id="batch")
    for result in unwrap(batch)["results"]:
        assert SECRET in json.dumps(result["data"]["projection"])
        await space.root("root.purge", id=result["data"]["id"])
    assert SECRET not in json.dumps(await alice.call("request.status", request_id="batch"))


async def test_a_collection_takes_the_files_of_an_interrupted_push_along(space, alice):
    notes = (await alice.call("memory.create", name="notes"))["id"]
    stray = await alice.call("file.upload", name="key", text=SECRET, folder=notes)
    await space.root("root.purge", id=notes)
    assert await files.fetch(alice, stray["id"]) == b""


def test_every_table_that_a_purge_empties_is_rewritten():
    statements = [*vars(Queries("admin/purge")).values(), Queries("search/index").remove_resources]
    changed = re.findall(r"(?:update|delete from) (\w+)", " ".join(map(str, statements)))
    assert {"message_terms", "search_vectors"} <= set(changed)
    assert set(changed) - set(scrub._TABLES) == {"git_packs"}  # which has only ids


async def test_a_job_loses_its_result(server, space, alice, new_receiver):
    receiver, name = await new_receiver(), f"t{space.name}"
    await space.root("root.outbound_allow", origin=receiver.origin)
    await space.root("root.tool_add", name=name, url=receiver.url, input_schema={"type": "object"})
    await space.root("root.tool_grant", name=name, space=space.name, to="alice")
    job = (await alice.call("tool.run", id=name, arguments={}))["job_id"]
    await settle(server)
    assert (await alice.call("job.get", id=job))["result"]
    assert (await space.root("root.purge_plan", id=job))["items"][0].type == "job"
    await space.root("root.purge", id=job)
    assert (await alice.call("job.get", id=job))["result"] is None
