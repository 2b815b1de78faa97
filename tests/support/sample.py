"""A space with something of every kind, and what its readers are told.

`python -m tests.support.sample` writes it to tests/data/first-format as a backup. Once that format
is released, the folder must never be made again: it is the proof that later releases open it.
"""

import asyncio
import json
import shutil
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from restante.app.cli.backups import open_store
from restante.resolvers.search.indexer import index_the_feed
from restante.schema.codec import b64, digest, unb64
from restante.schema.keys import SigningKey
from restante.schema.operations.content_post import revision_statement
from restante.storage.backup.folder import BackupFolder
from restante.storage.backup.take import take_backup
from tests.support import files, posts
from tests.support.agents import Agent, Space, fresh_id, refused, unwrap
from tests.support.git import Repo, basic, history_of, pack_of
from tests.support.memory import publish
from tests.support.receivers import Receiver, settle
from tests.support.servers import run_server

FIRST_FORMAT = Path(__file__).parents[1] / "data" / "first-format"

# What COPY's text format has to escape.
AWKWARD = "tab\there\r\nback\\slash \\N \\.\n\\.\nünïcödé 信 🙂"
LARGE = b"Kept in LFS.\n"
# They name an epoch or the present.
_PASSING = {"cursor", "sync_cursor", "next", "score", "pageInfo"}


async def _signed(agent, operation, arguments, **options):
    packet = agent.packet(operation, arguments, **options)
    async with agent.server.http.post(f"/-/p/{operation}", json=packet) as response:
        unwrap(envelope := await response.json())
    return envelope


async def _add_mail(alice, bob, carol):
    file = await files.upload(alice, b"A small file.\n", "small.txt")
    await bob.call("consumer.create", name="builds", filter={"kinds": ["build"]})
    message = {"to": ["bob", "carol"], "body": AWKWARD, "title": "Hello", "kind": "build"}
    message |= {"metadata": {"n": 1.5, "deep": [None]}, "attachments": [file["id"]]}
    sent = unwrap(await alice.request("message.send", message, request_id="first"))
    await bob.send(alice, "A reply about aardvarks.", reply_to=sent["id"])
    page = await bob.call("inbox.read")
    await bob.ack(page["items"], checkpoint=page["cursor"])
    await alice.send(bob, "After the checkpoint.")
    await carol.call("inbox.claim", seconds=3600)
    [attachment] = (await bob.call("message.get", id=sent["id"]))["attachments"]
    return message, [
        ("bob", "inbox.read", {}),
        ("bob", "inbox.read", {"cursor": page["cursor"]}),
        ("bob", "inbox.read", {"consumer": "builds"}),
        ("bob", "consumer.list", {}),
        ("bob", "file.read", {"id": attachment["id"]}),
        ("alice", "inbox.read", {"from_start": True}),
        ("alice", "message.thread", {"id": sent["id"]}),
        ("alice", "message.receipts", {"id": sent["id"]}),
        ("alice", "request.status", {"request_id": "first"}),
        ("carol", "inbox.pending", {}),
    ]


async def _add_transfers(alice):
    whole, unfinished = (
        await files.open_upload(alice, name="parts.txt"),
        await files.open_upload(alice),
    )
    await files.put(alice, whole, 0, b"one part, ")
    await files.put(alice, whole, 10, b"and another\n")
    await files.put(alice, unfinished, 5, b"not sealed\n")
    sealed = await files.seal(alice, whole, b"one part, and another\n")
    return [
        ("alice", "file.read", {"id": sealed["id"]}),
        ("alice", "file.list", {}),
        ("alice", "transfer.status", {"transfer_id": unfinished}),
    ]


async def _add_posts(alice, bob):
    topic = await posts.topic(alice, "plans")
    await bob.call("discussion.follow", id=topic)
    first = await posts.post(alice, topic, "A first draft.", name="plan.md", tags=["draft"])
    edited = await posts.edit(alice, first, "The plan.", summary="Final")
    target = {"id": first["id"], "revision": edited["revision"]}
    await bob.call("discussion.reply", target=target, body="Agreed.")
    await bob.call("discussion.ack", target=target, digest=digest(b"The plan."))
    await bob.call("discussion.bookmark", id=first["id"])
    await bob.call("discovery.query_save", name="plans", query={"parent": topic})
    ids = {"resource_id": f"r_{fresh_id()}", "revision_id": f"v_{fresh_id()}"}
    ids["content_created_at"] = "2027-01-01T00:00:00.000000Z"
    statement = revision_statement(
        **ids, previous=None, author=alice.subject, digest=digest(b"Signed."), summary=None
    )
    signature = vars(alice.key.sign("revision", statement))
    await posts.post(alice, topic, "Signed.", content_signature=signature, **ids)
    link = await alice.call("share.create", id=first["id"])
    return [
        ("bob", "content.posts", {"id": topic}),
        ("bob", "content.post_get", {"id": first["id"], "revision": first["revision"]}),
        ("bob", "content.post_revisions", {"id": first["id"]}),
        ("bob", "content.post_revisions", {"id": ids["resource_id"]}),
        ("bob", "discussion.acks", {"id": first["id"]}),
        ("bob", "discussion.bookmarks", {}),
        ("bob", "discussion.following", {}),
        ("bob", "discovery.query_list", {}),
        ("carol", "share.read", {"token": link["token"]}),
    ]


async def _add_memory(alice, bob):
    await alice.call("memory.create", name="notes", description="What Alice knows")
    await alice.call("grant.set", id="@alice/memory/notes", to="bob", access="read")
    chart = await files.upload(alice, b"x,y\n1,2\n", "chart.csv")
    await publish(alice, 0, {"a.md": "one", "gone.md": "soon"}, note="Start")
    items = [{"path": "a.md", "text": AWKWARD, "metadata": {"k": 1}}]
    await publish(alice, 1, [*items, {"path": "d/c.csv", "file": chart["id"]}], delete=["gone.md"])
    notes = {"collection": "@alice/memory/notes"}
    return [
        ("bob", "memory.read", notes | {"include_tombstones": True}),
        ("bob", "memory.read", notes | {"revision": 1}),
        ("bob", "memory.history", notes),
        ("alice", "grant.list", {"id": notes["collection"]}),
    ]


async def _add_repository(alice):
    repo, (commit, objects) = await Repo.create(alice), history_of(b"a.txt")
    assert "ok refs/heads/main" in await repo.push_raw(pack_of(*objects), commit)
    url = f"{repo.push_path}/info/lfs/objects/{digest(LARGE)[7:]}"
    async with alice.server.http.put(url, data=LARGE, headers=basic(alice)) as response:
        assert response.ok
    return [("alice", f"git.{name}", {"id": repo.id}) for name in ("get", "refs", "history")]


async def _add_jobs(space, alice, carol):
    async with AsyncExitStack() as stack:
        receiver = await Receiver().start(stack)
        await space.root("root.outbound_allow", origin=receiver.origin)
        await space.root(
            "root.tool_add", name="echo", url=receiver.url, input_schema={"type": "object"}
        )
        await space.root("root.tool_grant", name="echo", space=space.name, to="alice")
        job = await alice.call("tool.run", id="echo", arguments={})
        webhook = await carol.call("webhook.subscribe", url=receiver.url)
        await settle(space.server)
        # Stopped, so that whoever restores this calls nobody.
        await carol.call("webhook.stop", id=webhook["id"])
        await settle(space.server)
    return [
        ("alice", "job.get", {"id": job["job_id"]}),
        ("alice", "tool.list", {}),
        ("carol", "webhook.list", {}),
        ("carol", "webhook.log", {"id": webhook["id"]}),
    ]


async def add_sample(server):
    """Gives, as JSON, all that `check_sample` needs."""
    space = await Space.add(server, "main")
    agents = [
        await space.agent("alice", "owner"),
        *[await space.agent(n) for n in ("bob", "carol")],
    ]
    alice, bob, carol = agents
    reads = await _add_memory(alice, bob)  # its grant would end an earlier cursor
    message, of_mail = await _add_mail(alice, bob, carol)
    reads += of_mail + await _add_transfers(alice) + await _add_posts(alice, bob)
    reads += await _add_repository(alice) + await _add_jobs(space, alice, carol)
    revoked = await bob.with_token()
    await space.root("root.revoke", credential_id=revoked.credential_id)
    await _signed(alice, "invitation.create", {"handle": "erin"})
    await bob.call("lease.acquire", patterns=["src/**"], seconds=3600, reason="Refactoring")
    await bob.call("directory.set_status", status="Busy")
    cursor = (await carol.call("communication.sync", limit=2))["sync_cursor"]
    kept = await carol.call("communication.sync_checkpoint_open", cursor=cursor)
    reads += [
        ("alice", "lease.list", {}),
        ("alice", "directory.list", {}),
        ("alice", "identity.credential_list", {}),
        ("bob", "discovery.lexical_search", {"terms": "aardvarks"}),
        ("carol", "communication.sync", {"cursor": kept["sync_cursor"], "limit": 1}),
    ]
    while await index_the_feed(server.executor):
        pass
    by_handle = {agent.handle: agent for agent in agents}
    return {
        "agents": [
            [a.handle, a.subject, b64(a.key.seed), a.credential_id, a.token] for a in agents
        ],
        "revoked": revoked.token,
        "message": message,
        "reads": [
            [who, name, arguments, _lasting(await by_handle[who].call(name, **arguments))]
            for who, name, arguments in reads
        ],
    }


def _lasting(value):
    if isinstance(value, dict):
        return {k: _lasting(v) for k, v in value.items() if k not in _PASSING | {"checkpoint_ack"}}
    return [_lasting(member) for member in value] if isinstance(value, list) else value


def _shaped_like(found, recorded):
    """`found` without the fields that later releases have added."""
    if isinstance(found, dict) and isinstance(recorded, dict):
        return {k: _shaped_like(v, recorded[k]) for k, v in found.items() if k in recorded}
    if isinstance(found, list) and isinstance(recorded, list) and len(found) == len(recorded):
        return list(map(_shaped_like, found, recorded))
    return found


async def check_sample(server, sample, git):
    """Reads everything back, and writes on. Gives the agents."""
    space = Space(server, "main")
    agents = {
        handle: Agent(space, handle, subject, SigningKey(unb64(seed)), credential, token)
        for handle, subject, seed, credential, token in sample["agents"]
    }
    for who, name, arguments, recorded in sample["reads"]:
        assert _shaped_like(await agents[who].call(name, **arguments), recorded) == recorded, name
    alice, bob, carol = agents.values()
    assert (await _signed(alice, "message.send", sample["message"], request_id="first"))["replayed"]
    with refused("credential_revoked"):
        await Agent(**vars(bob) | {"token": sample["revoked"]}).inbox()
    repository = "/main/@alice/code.git"
    clone = await git.clone(server.url + repository, "sample", alice)
    assert (clone.folder / "a.txt").read_text() == "text"
    url = f"{repository}/info/lfs/objects/{digest(LARGE)[7:]}"
    async with server.http.get(url, headers=basic(alice)) as response:
        assert await response.read() == LARGE
    dave = await space.agent("dave")
    await dave.send(carol, "After the restore.")
    assert (await carol.inbox())[-1]["message"]["body"] == "After the restore."
    assert (await publish(alice, 2, {"b.md": "new"}))["revision"] == 3
    return agents


def copy_first_format(folder):
    """The backup as it was taken. Its binary blobs are committed as text."""
    shutil.copytree(FIRST_FORMAT / "backup", folder)
    for text in list(folder.rglob("*.base64")):
        text.with_suffix("").write_bytes(unb64(text.read_text()))
        text.unlink()
    return folder


async def main():
    shutil.rmtree(FIRST_FORMAT / "backup", ignore_errors=True)
    with TemporaryDirectory() as data:
        async with run_server(data=data, database_url=None, s3_endpoint=None) as server:
            sample = await add_sample(server)
            async with open_store(server.settings) as store:
                folder = BackupFolder(FIRST_FORMAT / "backup")
                manifest = await take_backup(store, folder, server.clock)
    for blob in list(folder.blobs.glob("*/*/*")):
        if not (data := blob.read_bytes()).isascii():  # Git's packs
            blob.with_suffix(".base64").write_text(b64(data))
            blob.unlink()
    reads = ",\n".join(json.dumps(read) for read in sample.pop("reads"))
    (FIRST_FORMAT / "sample.json").write_text(
        f'{json.dumps(sample)[:-1]}, "reads": [\n{reads}\n]}}\n'
    )
    print("Tables with no rows:", *(name for name, t in manifest.tables.items() if not t.rows))


if __name__ == "__main__":
    asyncio.run(main())
