"""A file uploaded into a collection is unpublished until a revision names it (P05)."""

import pytest

from tests.support import files
from tests.support.agents import refused
from tests.support.memory import all_pages, publish, share
from tests.support.newcomers import signed

NOTES = "@alice/memory/notes"


async def in_one_request(agent, folder):
    return await files.upload(agent, b"\0draft", "a.bin", folder=folder)


async def in_parts(agent, folder):
    transfer = await files.open_upload(agent, name="a.bin", target={"id": folder})
    await files.put(agent, transfer, 0, b"\0draft")
    return await files.seal(agent, transfer, b"\0draft")


async def traces(agent, id, cursor=None):
    """In which of the ways to learn of a file it shows."""
    answers = {
        "get": await agent.request("file.get", {"id": id}),
        "list": await agent.call("file.list", folder=NOTES),
        "sync": await agent.call("communication.sync", cursor=cursor),
    }
    return {way for way, answer in answers.items() if "error" not in answer and id in str(answer)}


@pytest.mark.parametrize("send", [in_one_request, in_parts])
async def test_only_its_uploader_sees_it_until_then(send, space, alice, bob, carol):
    folder = (await alice.call("memory.create", name="notes"))["id"]
    await share(alice, "bob", "write")
    await share(alice, "carol", "read")
    olga = await space.agent("olga", "owner")
    await signed(olga, "observe.set", {"reach": "mail_and_memory"})
    writer = await bob.with_token(ceiling={"resources": [folder]})
    id, unused = [(await send(writer, folder))["id"] for _ in range(2)]
    items = [{"path": "a.bin", "file": id}]
    with refused("revision_conflict"):
        await publish(writer, 7, items, collection=NOTES)
    assert await files.fetch(writer, id) == b"\0draft"
    for reader in (alice, carol, olga):
        assert await traces(reader, id) == set()
    cursor = (await carol.call("communication.sync"))["sync_cursor"]

    await publish(writer, 0, items, collection=NOTES)
    assert [item["file"] for item in await all_pages(carol, "memory.read", NOTES)] == [id]
    assert await traces(carol, id, cursor) == {"get", "list", "sync"}
    assert await traces(carol, unused) == set()
    await share(alice, "bob", "none")
    for file in (id, unused):
        with refused("not_found"):
            await files.fetch(bob, file)
