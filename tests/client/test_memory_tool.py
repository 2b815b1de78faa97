"""Anthropic's memory tool on a collection, against the SDK's own on a folder."""

import asyncio
import random
import re
from collections import Counter

import pytest
from anthropic.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from restante import Client
from restante.app.client.memory_tool import CollectionMemoryTool
from restante.schema.core.limits import TEXT_BYTES

NAMES = ["a", "a.md", "a b", "é", ".hidden"]
TEXTS = [
    "",
    "\n",
    "one",
    "one\ntwo\n",
    "one\r\ntwo\r\n",
    "\ufeffé\n\n\n",
    "1\n2\n3\n4\none\n6\n7\n8",
]
ODD_PATHS = ["/memories", "/memories/", "/memories/..", "/memories/a/../../x", "/etc/x", "a.md", ""]
NOTE = "/memories/note.md"


@pytest.fixture
def client(alice):
    with Client(alice.server.url, key=alice.key) as client:
        yield client


@pytest.fixture
async def tools(client):
    """Two agents' tools on one collection."""
    return [await asyncio.to_thread(CollectionMemoryTool, client, "notes") for _ in range(2)]


def use(tool, command, path=NOTE, **arguments):
    return asyncio.to_thread(tool.call, {"command": command, "path": path, **arguments})


def outcome(tool, command):
    try:
        answer = tool.call(command)
    except ToolError:
        return None
    # The size of a directory depends on the file system.
    return re.sub(rf"(?m)^\S+\t(?=.*/$|{re.escape(command.get('path', '-'))}$)", "", answer)


def random_command(chance, files):
    def new_path():
        return "/memories/" + "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))

    def path():
        known = "/memories/" + chance.choice(files or NAMES)
        folder = known.rpartition("/")[0]
        choices = [known, folder, f"{folder}//x/../", new_path(), chance.choice(ODD_PATHS)]
        return chance.choices(choices, [8, 3, 1, 1, 1])[0]

    text, line = chance.choice(TEXTS), chance.randint(-1, 3)
    return chance.choice(
        [
            {"command": "view", "path": path()},
            {"command": "view", "path": path(), "view_range": [line, chance.randint(-1, 9)]},
            {"command": "create", "path": path(), "file_text": text},
            *[{"command": "create", "path": new_path(), "file_text": text}] * 2,
            {"command": "str_replace", "path": path(), "old_str": "one", "new_str": text},
            {"command": "insert", "path": path(), "insert_line": line, "insert_text": text},
            {"command": "delete", "path": path()},
            {
                "command": "rename",
                "old_path": path(),
                "new_path": chance.choice([path, new_path])(),
            },
        ]
    )


def files_without_empty_folders(root):
    for path in sorted(root.rglob("*"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    found = (path for path in sorted(root.rglob("*")) if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes().decode() for path in found}


@pytest.mark.slow
async def test_it_answers_and_stores_as_the_file_system_tool_does(client, tools, tmp_path):
    def compare():
        reference, chance = BetaLocalFilesystemMemoryTool(str(tmp_path)), random.Random(1)
        files, cases = {}, Counter()
        for _ in range(300):
            command = random_command(chance, list(files))
            answer = outcome(reference, command)
            assert outcome(tools[0], command) == answer, (command, files)
            files = files_without_empty_folders(reference.memory_root)
            stored = client.memory_read(collection="notes", limit=200).items
            assert {item.path: item.text for item in stored} == files, command
            cases[command["command"], answer is None] += 1
        assert len(cases) == 12, "each command must both succeed and fail"
        assert files
        assert tools[0].clear_all_memory() == reference.clear_all_memory()
        assert client.memory_get(collection="notes").item_count == 0

    await asyncio.to_thread(compare)


async def test_a_late_writer_loses_nothing_of_the_others(tools):
    mine, other = tools
    await use(mine, "create", file_text="one\ntwo\n")
    await use(other, "insert", insert_line=0, insert_text="zero")
    await use(mine, "str_replace", old_str="two", new_str="2")
    for command in ("insert", "delete"):
        with pytest.raises(ToolError, match="View it again"):
            await use(mine, command, insert_line=1, insert_text="late")
    assert (await use(mine, "view")).endswith("1\tzero\n     2\tone\n     3\t2\n     4\t")
    await use(mine, "delete")


async def test_an_edit_that_is_overtaken_applies_to_the_new_text(client, tools, monkeypatch):
    mine, other = tools
    await use(mine, "create", file_text="one two")

    def overtaken(**arguments):
        monkeypatch.undo()
        other.call({"command": "str_replace", "path": NOTE, "old_str": "one", "new_str": "1"})
        return client.memory_publish(**arguments)

    monkeypatch.setattr(client, "memory_publish", overtaken)
    assert (await use(mine, "str_replace", old_str="two", new_str="2")).endswith("\t1 2")


async def test_long_notes_and_metadata_survive_edits_and_renames(alice, tools):
    tool, most = tools[0], "x" * TEXT_BYTES.default
    items = [{"path": "old/0", "text": most, "metadata": {"kept": True}}]
    await alice.call(
        "memory.publish", collection="notes", expected_revision=0, mode="delta", items=items
    )
    for number in range(1, 6):  # more than one request holds
        await use(tool, "create", f"/memories/old/{number}", file_text=most)
    await use(tool, "insert", "/memories/old/0", insert_line=1, insert_text="end")
    await use(tool, "rename", old_path="/memories/old", new_path="/memories/new")
    assert (await use(tool, "view", "/memories/new/0", view_range=[2, 2])).endswith("2\tend")
    assert "\n1.5M\t/memories/new/\n256.0K\t/memories/new/0\n256K" in await use(
        tool, "view", "/memories"
    )
    [item] = (await alice.call("memory.read", collection="notes", paths=["new/0"]))["items"]
    assert item["metadata"] == {"kept": True}
