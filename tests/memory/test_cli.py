"""`msg memory`."""

import json
import shutil
import signal
from contextlib import asynccontextmanager
from unittest import mock

import pytest

from tests.support.cli import msg as msg
from tests.support.memory import publish, texts
from tests.support.servers import Gate


@pytest.fixture
async def memory(msg, alice):
    msg.add_profile(alice)
    return lambda *words: msg("memory", *words)


@pytest.fixture
async def folder(memory, tmp_path):
    (folder := tmp_path / "my notes").mkdir()
    (folder / "a.md").write_bytes(b"one\r\ntwo\r\n")
    (folder / "b.bin").write_bytes(b"\0\xff")
    assert (
        "Dry run at revision 0: 2 sent." in (await memory("push", folder, "notes", "--dry-run")).out
    )
    assert sorted(file.name for file in folder.iterdir()) == ["a.md", "b.bin"]
    pushed = (await memory("push", folder, "notes", "--note", "First")).ok()
    assert pushed.out.splitlines()[-1] == "Revision 1: 2 sent."
    return folder


async def test_looking_at_a_collection_and_going_back(memory, alice, folder):
    await publish(alice, 1, {"a.md": "one\r\n\x1b[2Jtwo\r\n"})
    assert "revision 2  2 items" in (await memory("list")).ok().out
    assert (await memory("show", "notes")).out == "14  a.md\n2   b.bin\n"
    assert (await memory("cat", "notes", "a.md", "--revision", 1)).stdout == b"one\r\ntwo\r\n"
    assert (await memory("cat", "notes", "b.bin")).stdout == b"\0\xff"
    assert (await memory("cat", "notes", "c")).code == 4
    assert "note: First" in (await memory("history", "notes", "b.bin")).out
    changes = (await memory("diff", "notes")).out.splitlines()
    assert [changes[0], *changes[-2:]] == ["modified a.md", r"  -two\r", r"  +\x1b[2Jtwo\r"]
    assert (await memory("diff", "notes", 0, "--names")).out == "added a.md\nadded b.bin\n"
    assert (await memory("restore", "notes", 1)).out == "Restored as revision 3.\n"
    assert (await memory("restore", "notes", 1, "a.md")).out == "Nothing differs from revision 1.\n"
    typo = await memory("restore", "notes", 1, "a.dm")
    assert typo.code
    assert "a.dm" in typo.err
    assert (await memory("sync", folder, "notes")).ok().out == "Revision 3: nothing to do.\n"


async def test_a_conflict_is_named_and_sets_the_exit_code(memory, alice, folder):
    await publish(alice, 1, {"a.md": "theirs"})
    (folder / "a.md").write_text("mine")
    assert (await memory("push", folder, "notes")).code == 5
    outcome = await memory("pull", "notes", folder, "--json")
    [event], [copy] = outcome.json["events"], folder.glob("a.conflict-*.md")
    assert (outcome.code, event["action"], copy.read_text()) == (5, "conflict", "mine")
    assert copy.name in event["detail"]


async def test_what_is_ignored_is_counted_and_named_if_it_is_on_the_server(memory, alice, folder):
    await publish(alice, 1, {".env": "old"})
    (folder / ".DS_Store").touch()
    out = (await memory("sync", folder, "notes")).ok().out
    assert "ignored       .env: is named like a credential, but is on the server" in out
    assert "Skipped 2 ignored." in out
    assert ".DS_Store" not in out
    assert ".DS_Store: is left by" in (await memory("push", folder, "notes", "--show-ignored")).out
    listed = (await memory("pull", "notes", folder, "--json")).json["ignored"]
    assert {e["path"]: e["on_server"] for e in listed} == {".DS_Store": False, ".env": True}


async def test_an_empty_name_does_not_mean_the_current_folder(memory):
    assert (await memory("push", "", "notes", "--dry-run")).code == 2


async def test_sharing(memory, bob, folder):
    assert (await memory("share", "notes", "bob", "write")).out == "@bob  write\n"
    await publish(bob, 1, {"c": ""}, collection="@alice/memory/notes")
    assert "nobody" in (await memory("share", "notes", "bob", "none")).out


@pytest.mark.parametrize("name", ["out.zip", "out.tar.gz"])
async def test_an_export_holds_the_items_and_nothing_else(memory, alice, folder, tmp_path, name):
    await publish(alice, 1, {"later.md": ""})
    (await memory("export", "notes", tmp_path / name, "--revision", 1)).ok()
    assert (await memory("export", "notes", tmp_path / name)).code == 1
    shutil.unpack_archive(tmp_path / name, out := tmp_path / "out")
    files = {str(f.relative_to(out)): f.read_bytes() for f in out.rglob("*") if f.is_file()}
    summary = json.loads(files.pop("collection.json"))
    assert files == {"items/a.md": b"one\r\ntwo\r\n", "items/b.bin": b"\0\xff"}
    assert summary.keys() == {"format", "name", "description", "revision", "revision_id", "items"}


@asynccontextmanager
async def next_request_held(agent):
    gate, open_request = Gate(), agent.server.executor.open

    async def held(submission):
        request = await open_request(submission)
        if request.principal.subject == agent.subject:
            await gate()
        return request

    with mock.patch.object(agent.server.executor, "open", held):
        await gate.reached.wait()
        yield
        gate.open()


async def test_watch_follows_both_sides_and_outlasts_a_missing_folder(msg, alice, folder):
    process = await msg.spawn(
        "memory", "sync", folder, "notes", "--watch", "--interval", 0.05, "--json"
    )

    async def events():
        return [
            (e["path"], e["action"]) for e in json.loads(await process.stdout.readline())["events"]
        ]

    try:
        assert await events() == []
        await publish(alice, 1, {"c.md": "c"})
        assert await events() == [("c.md", "received")]
        async with next_request_held(alice):  # or it might go in the middle of a scan
            away = folder.rename(folder.with_name("away"))
        assert b"Still watching" in await process.stderr.readline()
        (away / "d.md").write_text("d")
        away.rename(folder)
        assert await events() == [("d.md", "sent")]
        assert (await texts(alice)).keys() == {"a.md", "b.bin", "c.md", "d.md"}
    finally:
        process.send_signal(signal.SIGTERM)
        await process.wait()
