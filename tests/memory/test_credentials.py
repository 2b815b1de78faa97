"""Syncing with narrow tokens and with keys, and from several threads."""

import random
from unittest import mock

import pytest

from restante.schema.codec import b64, digest
from restante.schema.core.limits import TEXT_BYTES
from tests.support.agents import refused
from tests.support.memory import all_pages, publish, share
from tests.support.memory import machine as machine

NOTES = "@alice/memory/notes"
FILES = {
    "latin-1.txt": b"caf\xe9\n",
    "large.bin": random.Random(1).randbytes(600_000),
    "escapes.txt": b"\x01" * TEXT_BYTES.default,
}
TEXTS = {f"many/{n}.md": b"%d\n" % n * 100_000 for n in range(8)}  # more than a request holds


@pytest.fixture(autouse=True)
async def notes(alice):
    await alice.call("memory.create", name="notes")


async def token(agent, **ceiling):
    return (await agent.call("identity.token_create", ceiling=ceiling))["token"]


@pytest.mark.parametrize("who", ["alice", "bob"])
async def test_a_token_for_one_collection_syncs_all_of_it(alice, bob, machine, who):
    await share(alice, "bob", "write")
    agent = {"alice": alice, "bob": bob}[who]
    narrow = await token(agent, resources=[NOTES])
    laptop, desktop = machine(agent, token=narrow), machine(agent, token=narrow)
    laptop.write({"many": "a file at first", "keep": ""})
    await laptop.run()
    laptop.write({"many": None} | FILES | TEXTS)
    assert await laptop.run() == dict.fromkeys(FILES | TEXTS, "sent") | {"many": "deleted_remote"}
    await desktop.run()
    assert desktop.files == laptop.files
    assert (await agent.call("file.list"))["items"] == []


async def test_a_token_that_moves_no_files_names_them_and_syncs_the_rest(alice, machine):
    narrow = machine(alice, token=await token(alice, operations=["memory.*"]))
    whole = machine(alice)
    whole.write({"photo": b"\0", "a.md": "a"})
    await whole.run()
    narrow.write(FILES | TEXTS)
    left = dict.fromkeys([*FILES, "photo"], "refused")
    assert await narrow.run() == left | dict.fromkeys(TEXTS, "sent") | {"a.md": "received"}
    assert await narrow.run() == left
    assert all("file.upload and transfer.*" in event.detail for event in narrow.events)
    assert await whole.run() == dict.fromkeys(TEXTS, "received")


async def test_an_upload_to_a_collection_is_for_just_its_readers(alice, bob, carol):
    await share(alice, "bob", "read")
    for agent, code in [(bob, "permission_denied"), (carol, "not_found")]:
        with refused(code):
            await agent.call("file.upload", name="f", text="x", folder=NOTES)
        with refused(code):
            await agent.call("transfer.open", direction="upload", target={"id": NOTES})
    await share(alice, "bob", "write")
    small = await bob.call("file.upload", name="f", text="x", folder=NOTES)
    opened = await bob.call("transfer.open", direction="upload", target={"id": NOTES})
    named, whole = {"transfer_id": opened["transfer_id"]}, digest(b"x")
    await bob.call("transfer.part_put", offset=0, data=b64(b"x"), digest=whole, **named)
    sealed = await bob.call("transfer.seal", final_size=1, final_digest=whole, **named)
    items = [{"path": file["name"], "file": file["id"]} for file in (small, sealed["file"])]
    await publish(bob, 0, items, collection=NOTES)
    await share(alice, "bob", "none")
    for file in (small, sealed["file"]):
        assert (await alice.call("file.read", id=file["id"]))["text"] == "x"
        with refused("not_found"):
            await bob.call("file.read", id=file["id"])


async def test_threads_share_one_session_and_upload_equal_files_once(alice, machine):
    laptop = machine(alice, key=alice.key)
    large = {f"{n}.bin": bytes([0, n]) * 300_000 for n in range(4)}
    laptop.write(large | {f"copy of {path}": data for path, data in large.items()})
    with mock.patch.object(laptop.client, "_send", wraps=laptop.client._send) as send:
        await laptop.run()
    operations = [call.args[0].request.path.rpartition("/")[2] for call in send.call_args_list]
    assert (operations.count("identity.token_create"), operations.count("transfer.seal")) == (1, 4)
    for item in await all_pages(alice, "memory.read"):
        assert (await alice.call("file.get", id=item["file"]))["name"] == item["path"]
