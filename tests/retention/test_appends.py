"""An append is stored as what it adds, and every revision still reads whole."""

import random

from restante.schema.codec import digest

NOTE = "".join(f"line {n} of a lông note\n" for n in range(200))


async def append(agent, text, path="log.md"):
    items = [{"path": path, "append": text}]
    return (await agent.call("memory.write", collection="notes", items=items))["revision"]


async def text_at(agent, revision=None, path="log.md"):
    at = {} if revision is None else {"revision": revision}
    [item] = (await agent.call("memory.read", collection="notes", paths=[path], **at))["items"]
    assert digest(item["text"].encode()) == item["digest"]
    return item["text"]


async def stored_bytes(agent):
    id = (await agent.call("memory.get", collection="notes"))["id"]
    [(total,)] = await agent.server.executor.services.database.fetch(
        "select sum(octet_length(body)) from memory_versions where collection = $1", id
    )
    return total


async def test_appends_edits_and_restores_give_every_revision_its_text(alice):
    draw, texts = random.Random(1), {await append(alice, NOTE): NOTE}
    for step in range(60):
        newest = max(texts)
        common = {"collection": "notes", "expected_revision": newest}
        text = texts[newest] + f"é{step}\n"
        match draw.choice(["append"] * 12 + ["publish"] * 4 + ["edit", "restore", "other"]):
            case "append":
                await append(alice, f"é{step}\n")
            case "other":
                text = texts[newest]
                await append(alice, "x", "other.md")
            case "restore":
                text = texts[old := draw.choice(list(texts))]
                if not (await alice.call("memory.restore", revision=old, **common))["changed"]:
                    continue
            case kind:
                text = f"{step}{text}" if kind == "edit" else text
                items = [{"path": "log.md", "text": text}]
                await alice.call("memory.publish", mode="delta", items=items, **common)
        texts[newest + 1] = text
    assert {number: await text_at(alice, number) for number in texts} == texts
    assert await stored_bytes(alice) < 15 * len(NOTE)


async def test_search_finds_the_start_of_a_note_after_an_append(alice):
    await append(alice, "a heron\n" + NOTE)
    await append(alice, "a curlew\n")
    assert await stored_bytes(alice) < 1.1 * len(NOTE)
    for word in ("heron", "curlew"):
        assert (await alice.call("search.query", terms=word))["items"]


async def test_a_purge_of_one_version_leaves_those_that_continue_it(space, alice):
    await append(alice, NOTE)
    await append(alice, "one\n")
    await append(alice, "two\n")
    await append(alice, "three\n")
    copy = await alice.call("file.upload", name="copy.md", text=NOTE + "one\n")
    await space.root("root.purge", id=copy["id"])
    expected = [NOTE, "", NOTE + "one\ntwo\n", NOTE + "one\ntwo\nthree\n"]
    assert [await text_at(alice, number) for number in (1, 2, 3, 4)] == expected
