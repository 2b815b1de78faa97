"""Items that are files, and manifests."""

import asyncio
import json

import pytest

from restante.schema.codec import b64, digest
from tests.support.agents import fresh_id, refused, unwrap
from tests.support.batches import statements
from tests.support.memory import all_pages, publish, share, texts


@pytest.fixture(autouse=True)
async def notes(alice):
    await alice.call("memory.create", name="notes")


async def upload(agent, data):
    return (await agent.call("file.upload", name="upload", data=b64(data)))["id"]


async def test_just_the_readers_of_a_collection_read_its_files(alice, bob, carol):
    await share(alice, "bob", "write")
    original = await upload(bob, b"\0bytes")
    await publish(bob, 0, [{"path": "a/photo", "file": original}], collection="@alice/memory/notes")
    [item] = await all_pages(alice, "memory.read")
    assert (item["text"], item["size"], item["digest"]) == (None, 6, digest(b"\0bytes"))
    assert (await alice.call("file.read", id=item["file"]))["data"] == b64(b"\0bytes")
    for agent, file in [(alice, original), (carol, item["file"])]:
        with refused("not_found"):
            await agent.call("file.read", id=file)
    await share(alice, "carol", "read")
    assert (await carol.call("file.get", id=item["file"]))["name"] == "photo"
    await share(alice, "bob", "none")
    with refused("not_found"):
        await bob.call("file.read", id=item["file"])


async def test_only_a_sealed_file_of_one_s_own_is_published(alice, bob):
    unsealed = (await alice.call("transfer.open", direction="upload"))["transfer_id"]
    for file in (unsealed, await upload(bob, b"{}")):
        with refused("not_found"):
            await publish(alice, 0, [{"path": "a", "text": ""}, {"path": "b", "file": file}])
        with refused("not_found", "manifest"):
            await publish(alice, 0, None, manifest=file)
    assert await alice.inbox() == []


async def test_a_file_is_kept_restored_and_not_edited(alice):
    item = {"path": "a", "file": await upload(alice, b"\xff")}
    await publish(alice, 0, [item])
    [first] = await all_pages(alice, "memory.read")
    assert not (await publish(alice, 1, [item]))["changed"]
    with refused("invalid_argument", "items.0"):
        await alice.call("memory.write", collection="notes", items=[{"path": "a", "append": "2"}])
    await publish(alice, 1, {"a": "text"})
    await alice.call("memory.restore", collection="notes", revision=1, expected_revision=2)
    assert await all_pages(alice, "memory.read") == [first | {"revision": 3}]


async def test_a_manifest_stands_for_the_items(alice):
    async def sealed(manifest):
        return await upload(alice, b"\xef\xbb\xbf" + json.dumps(manifest).encode())

    await publish(alice, 0, {"old": ""})
    items = [{"path": "a", "text": "1"}, {"path": "b", "file": await upload(alice, b"2")}]
    manifest = await sealed({"items": items})
    with refused("invalid_argument", "manifest"):
        await publish(alice, 1, {}, manifest=manifest)
    for field, bad in [
        ("manifest", items),
        ("manifest.items.0.path", {"items": [{"path": "../a", "text": ""}]}),
    ]:
        with refused("invalid_argument", field):
            await publish(alice, 1, None, manifest=await sealed(bad))
    await publish(alice, 1, None, manifest=manifest, mode="snapshot")
    assert await texts(alice) == {"a": "1", "b": None}
    with refused("revision_conflict"):
        await publish(alice, 1, None, manifest=manifest)


@pytest.mark.parametrize("named_by", ["id", "path"])
async def test_many_files_cost_few_statements_to_publish_replay_and_ask_about(alice, named_by):
    uploads = (alice.call("file.upload", name="f", text=str(n)) for n in range(40))
    items = [{"path": f["id"], "file": f[named_by]} for f in await asyncio.gather(*uploads)]
    arguments = {"collection": "notes", "expected_revision": 0, "mode": "delta", "items": items}
    id = fresh_id()
    for operation, given, request_id in (
        ("memory.publish", arguments, id),
        ("memory.publish", arguments, id),
        ("request.status", {"request_id": id}, None),
    ):
        with statements() as sent:
            unwrap(await alice.request(operation, given, request_id=request_id))
        assert len(sent) < 30
