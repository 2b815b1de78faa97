"""A scrub leaves the text nowhere, and all around it as it was."""
# ruff: noqa: F811

import json
import shutil

import pytest

from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.engine.result_format import stored_json
from restante.resolvers.search.indexer import index_the_feed
from restante.schema.codec import b64, digest
from restante.storage.postgres.rows import RequestRow
from tests.support import files
from tests.support.agents import Space, fresh_id, unwrap
from tests.support.backups import new_site  # noqa: F401
from tests.support.cli import msg  # noqa: F401
from tests.support.git import Repo, git  # noqa: F401
from tests.support.memory import machine, texts  # noqa: F401
from tests.support.receivers import new_receiver, settle  # noqa: F401

TEXT = "Hunter2xyzzyQ"  # which no rule knows
MARK = "[scrubbed]"


@pytest.fixture
async def site(new_site):
    return await new_site("site")


@pytest.fixture
async def server(site):
    async with site.serve() as running:
        yield running


async def scrub(site, *options, text=TEXT):
    return (await site.admin("scrub", *options, "--json", stdin=f"{text}\r\n".encode())).ok()


async def traces(site, text=TEXT):
    """In a dump of every table, and in every file of the data folder, in either letter case."""
    signs = [text.lower(), digest(text.encode())[7:], text.encode().hex()]
    tables = await site.fetch("select tablename from pg_tables where schemaname = 'public'")
    rows = await site.fetch(
        " union ".join(f"select '{t} ' || t::text from {t} t" for (t,) in tables)
    )
    dump = [row for (row,) in rows]
    for row in await site.fetch("select * from requests where result <> ''"):
        dump.append(stored_json(RequestRow(*row)).decode())
    dump += [note for (note,) in await site.fetch(JOINED_NOTES)]
    stored = (path for path in site.data.rglob("*") if path.is_file())
    dump += [f"{path} {path.read_text('latin-1').replace(chr(0), '')}" for path in stored]
    return [each[:200] for each in dump if any(sign in each.lower() for sign in signs)]


JOINED_NOTES = """select coalesce(string_agg(body, '' order by revision), '')
    from memory_versions group by collection, path"""


async def index(server):
    while await index_the_feed(server.executor):
        pass


async def test_everywhere(site, server, space, alice, bob):
    sent_before = []

    async def write(agent, operation, **arguments):
        sent_before.append((agent, operation, arguments, fresh_id()))
        return unwrap(await agent.request(operation, arguments, request_id=sent_before[-1][-1]))

    said = f"The key is {TEXT}, so take care."
    file = await write(alice, "file.upload", name=f"{TEXT}.txt", text=said)
    await write(alice, "file.upload", name="wide", data=b64(said.encode("utf-16")))
    await files.put(alice, await files.open_upload(alice), 0, said.encode())
    mail = {"body": said, "title": TEXT, "kind": TEXT, "metadata": {TEXT: [said, 1.5]}}
    await write(alice, "message.send", to=["bob"], attachments=[file["id"]], **mail)
    await write(bob, "inbox.claim")
    await write(alice, "message.send", to=["bob"], body=TEXT, options=[TEXT, "no"])
    await write(alice, "task.create", title=said, to=["bob"])
    [task] = (await write(bob, "task.claim"))["items"]
    await write(bob, "task.update", id=task["claim"], note=said)
    topic = await write(alice, "content.topic_create", name=TEXT.lower())
    post = {"body": said, "summary": said, "name": f"{TEXT}.md", "tags": [TEXT]}
    post = await write(alice, "content.post_create", parent=topic["id"], **post)
    await write(alice, "directory.set_status", status=said)
    await write(alice, "lease.acquire", patterns=[TEXT], reason=said)
    await write(alice, "memory.create", name="notes", description=said)
    await write(alice, "memory.create", name=TEXT)
    start = "A line.\n" * 500
    for part in (start, TEXT[:5], TEXT[5:], " and more"):  # stored as what each adds
        items = [{"path": "log.md", "append": part}]
        await write(alice, "memory.write", collection="notes", items=items, note=said)
    items = [{"path": f"{TEXT}/a.md", "text": said}]
    await write(alice, "memory.write", collection="notes", items=items)
    await write(alice, "memory.write", collection="old", items=[{"path": "a", "text": said}])
    await write(alice, "content.delete", id="@alice/memory/old")
    await index(server)

    before, shown = await traces(site), await scrub(site)
    assert await traces(site) == before
    assert f"/{space.name}/@alice/memory/notes/log.md" in [p["path"] for p in shown.json["places"]]
    done = await scrub(site, "--yes")
    assert await traces(site) == []
    assert TEXT.lower() not in (shown.out + done.out).lower()
    assert [place for place in done.json["places"] if place["left"]] == []

    after = said.replace(TEXT, MARK)
    message = (await bob.inbox())[0]["message"]
    assert (message["body"], *message["metadata"].values()) == (after, [after, 1.5])
    read = await bob.call("file.read", id=message["attachments"][0]["id"])
    assert (read["text"], read["file"]["digest"]) == (after, digest(after.encode()))
    assert (await bob.call("task.get", id=task["id"]))["note"] == after
    assert sorted((await texts(alice, collection="notes")).values()) == [
        f"{start}{MARK} and more",
        after,
    ]
    assert await texts(alice, collection="notes", revision=2) == {"log.md": start + TEXT[:5]}
    assert await texts(alice, collection="notes", revision=3) == {"log.md": start + MARK}
    collection = await alice.call("memory.get", collection="notes")
    assert collection["size"] == len(f"{start}{MARK} and more{after}")
    for agent, operation, arguments, id in sent_before:
        again = await agent.request(operation, arguments, request_id=id)
        assert again["replayed"] and TEXT.lower() not in json.dumps(again).lower()
    await index(server)
    hits = (await alice.call("search.query", terms="take care"))["items"]
    assert {post["id"], collection["id"]} <= {hit["id"].partition("/")[0] for hit in hits}
    assert await traces(site) == []
    (await site.admin("verify")).ok()


async def test_a_jobs_result(site, server, space, alice, new_receiver):
    receiver = await new_receiver()
    await space.root("root.outbound_allow", origin=receiver.origin)
    await space.root("root.tool_add", name="t", url=receiver.url, input_schema={"type": "object"})
    await space.root("root.tool_grant", name="t", space=space.name, to="alice")
    job = (await alice.call("tool.run", id="t", arguments={}))["job_id"]
    await settle(server)
    result = json.dumps({"key": f"é {TEXT}", "count": 1})
    await site.fetch(f"update jobs set result = '{result}'")
    await scrub(site, "--yes")
    assert (await alice.call("job.get", id=job))["result"] == {"key": f"é {MARK}", "count": 1}


async def test_synced_folders_take_the_change(site, alice, machine):
    one, two = machine(alice), machine(alice)
    long = "Some words.\n" * 30_000
    one.write({"e.md": f"One.\n\n{TEXT}\n\nTwo."})
    one.write({"a.md": f"a {TEXT}", f"{TEXT}.md": "b", "long.txt": long + TEXT, "c.md": "c"})
    await one.run()
    await two.run()
    two.write({"c.md": "edited", "e.md": f"First.\n\nOne.\n\n{TEXT}\n\nTwo, {TEXT}."})
    await scrub(site, "--yes")
    for each in (two, one):
        await each.run()
        [renamed] = [path for path in each.files if path.startswith("scrubbed-")]
        wanted = {"a.md": f"a {MARK}", renamed: "b", "long.txt": long + MARK, "c.md": "edited"}
        wanted["e.md"] = f"First.\n\nOne.\n\n{MARK}\n\nTwo, {MARK}."
        assert each.files == {path: text.encode() for path, text in wanted.items()}
    assert await traces(site) == []


async def test_what_cannot_be_rewritten_is_named(site, alice, git):
    binary = await files.upload(alice, b"\0" + TEXT.encode())
    git.token, repo = alice.token, await Repo.create(alice)
    await git.commit("key", TEXT.encode())
    await git("push", repo.push_url, "main")
    places = (await scrub(site, "--yes")).json["places"]
    assert {(place["id"], place["what"][:8]) for place in places if "purge" in place["left"]} == {
        (binary["id"], "file dat"),
        (repo.id, "Git blob"),
    }
    for text in ("short", "scrubbed", binary["id"][2:]):
        assert (await site.admin("scrub", "--yes", stdin=text.encode())).code == 2


async def test_a_restore_scrubs_again_or_says_what_to_do(new_site, tmp_path):
    first, second = await new_site("first"), await new_site("second")
    later = "Added2later"
    async with first.serve() as server:
        alice = await (await Space.add(server)).agent("alice")
        await alice.send(alice, f"It is {TEXT}.")
        await alice.call("directory.set_status", status=f"Only the backup has {TEXT} here")
        (await first.admin("backup", tmp_path / "backup")).ok()
        await alice.call("directory.set_status", status=later)
        for text in (TEXT, later):
            await scrub(first, "--yes", text=text)
            assert await traces(first, text) == []
    shutil.copytree(first.data / "blobs/ledger", second.data / "blobs/ledger")
    said = (await second.admin("restore", tmp_path / "backup")).ok().out
    assert "scrub: 1" in said and "run `msg admin scrub --yes`" in said
    assert await traces(second) == []


async def test_a_match_is_replaced_across_blocks():
    data = f"{TEXT}a{TEXT}{TEXT} and a longer stretch of text {TEXT}".encode()

    async def blocks(size):
        for start in range(0, len(data), size):
            yield data[start : start + size]

    for size in range(1, 30):
        parts = [part async for part in Secret(TEXT, "0").replaced(blocks(size), "utf-8")]
        assert b"".join(parts) == data.replace(TEXT.encode(), MARK.encode())
