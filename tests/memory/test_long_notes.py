"""Notes that grow, line by line and past what the database holds."""

import asyncio
from types import SimpleNamespace

import pytest

from restante.resolvers.memory import staged_edits
from restante.schema.codec import digest
from restante.schema.core.limits import TEXT_BYTES
from tests.mcp.test_agent import read_all, tool  # noqa: F401
from tests.support.agents import Space, fresh_id, refused
from tests.support.files import upload

# ruff: noqa: F811

PART = "".join(f"- {number} é漢😀\n" for number in range(9000))


async def write(agent, *edits, **arguments):
    items = [{"path": "log.md"} | edit for edit in edits]
    return await agent.call("memory.write", collection="notes", items=items, **arguments)


async def whole(agent):
    data = b""
    while True:
        selection = {"collection": "notes", "paths": ["log.md"], "file_offset": len(data)}
        [item] = (await agent.call("memory.read", **selection))["items"]
        data += item["text"].encode()
        if len(data) == item["size"]:
            assert digest(data) == item["digest"]
            return data.decode()


@pytest.mark.parametrize(
    ("note", "edit", "expected"),
    [
        ("- first", {"append": "- second"}, "- first\n- second"),
        ("- first\n", {"append": "- second\r\n"}, "- first\n- second\n"),
        ("- first", {"append": "\n- second"}, "- first\n- second"),
        ("", {"append": "a"}, "a"),
        ("\ufeff", {"append": "a"}, "\ufeffa"),
        ("a\r\nb", {"append": "c\nd"}, "a\r\nb\r\nc\r\nd"),
        ("a\rb", {"append": "c"}, "a\rb\rc"),
        ("a\r\nb\r\nc\r\nd", {"old": "b\nc\n", "new": "x\ny\n"}, "a\r\nx\r\ny\r\nd"),
        ("a\r\nb\r\nc\nd\r\n", {"old": "\nb\nc\nd", "new": ""}, "a\r\n"),
        ("a\nb\n", {"old": "a\r\nb", "new": "c\r\nd"}, "c\nd\n"),
    ],
)
async def test_the_tool_edits_by_lines(tool, alice, note, edit, expected):
    await write(alice, {"text": note})
    items = [{"path": "log.md"} | edit]
    await tool(alice, "memory_write", collection="notes", items=items, request_id="1")
    assert await whole(alice) == expected


async def test_a_log_grows_past_the_inline_limit_and_shrinks_again(alice):
    narrow = await alice.with_token(ceiling={"operations": ["memory.*"]})
    item = {"path": "log.md", "text": PART, "metadata": {"a": 1}}
    await alice.call("memory.create", name="notes")
    await alice.call(
        "memory.publish", collection="notes", expected_revision=0, mode="delta", items=[item]
    )
    for _ in range(3):
        await write(narrow, {"append": PART})
    await write(narrow, {"append": "end"}, {"old": "end", "new": "fin"})
    assert not (await write(narrow, {"append": ""}))["changed"]
    assert await whole(narrow) == PART * 4 + "fin"
    [item] = (await alice.call("memory.read", collection="notes"))["items"]
    assert (item["text"], item["metadata"]) == (None, {"a": 1})
    assert (await alice.call("file.get", id=item["file"]))["digest"] == item["digest"]
    await write(narrow, {"text": "a", "digest": item["digest"]}, {"append": "b"})
    assert await whole(alice) == "ab"


async def test_appends_to_a_long_note_at_once_each_land_once(alice):
    await write(alice, {"append": PART}, {"append": PART})
    requests = [
        {"collection": "notes", "items": [{"path": "log.md", "append": c}]} for c in "abcdef"
    ]
    results = await asyncio.gather(
        *(
            alice.request("memory.write", r, request_id=f"{n % 6}")
            for n, r in enumerate(requests * 2)
        )
    )
    assert {result["status"] for result in results} == {"ok"}
    assert sorted((await whole(alice)).removeprefix(PART * 2)) == list("abcdef")


async def test_an_edit_is_made_again_after_another_server_wrote(new_server):
    one, other = await new_server(), await new_server()
    alice = await (await Space.add(one)).agent("alice")
    await write(alice, {"append": PART}, {"append": PART})
    await asyncio.gather(write(alice, {"append": "a"}), write(alice.on(other), {"append": "b"}))
    assert sorted((await whole(alice)).removeprefix(PART * 2)) == ["a", "b"]


async def test_what_cannot_be_edited_is_refused_whole(alice, monkeypatch):
    await write(alice, {"append": PART}, {"append": PART})
    items = [{"path": "a.png", "file": (await upload(alice, b"\x89PNG\0"))["id"]}]
    await alice.call(
        "memory.publish", collection="notes", expected_revision=1, mode="delta", items=items
    )
    with refused("invalid_argument", "items.1"):
        await write(alice, {"append": "x"}, {"path": "a.png", "append": "x"})
    edit = {"collection": "notes", "items": [{"path": "log.md", "append": "x"}]}
    child = {"operation": "memory.write", "request_id": fresh_id(), "arguments": edit}
    with refused("batch_aborted") as caught:
        await alice.call("batch.atomic", requests=[child])
    assert "outside the batch" in caught.value.message
    monkeypatch.setattr(
        staged_edits, "EDITED_BYTES", SimpleNamespace(default=2 * len(PART.encode()))
    )
    with refused("limit_exceeded"):
        await write(alice, {"append": "x"})
    page = await alice.call("memory.read", collection="notes", file_offset=0)
    assert (page["revision"], page["items"][0]["text"]) == (2, None)


async def test_the_tools_read_a_long_note(tool, alice):
    await write(alice, {"append": PART}, {"append": PART}, {"path": "z.md", "text": "short"})
    edit = {"path": "log.md", "append": "last"}
    await tool(alice, "memory_write", collection="notes", items=[edit], request_id="1")
    text, name = PART * 2 + "last", "@alice/memory/notes/log.md"
    size = len(text.encode())
    assert size > TEXT_BYTES.default
    listed = await tool(alice, "memory_read", collection="notes")
    start, other = [item["text"] for item in listed["data"]["items"]]
    assert other == "short"
    assert f"of {size}. Read on" in listed["text"]
    assert start + "".join(await read_all(tool, alice, listed, "text")) == text
    assert text.startswith((await tool(alice, "read", id=name))["data"]["items"][0]["text"])
    # The offset falls inside the last emoji.
    assert (await tool(alice, "read", id=name, offset=size - 7))["data"]["text"] == "\nlast"
