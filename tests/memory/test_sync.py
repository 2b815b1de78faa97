"""Folders on several machines, and one collection."""

import asyncio
import os
import random
import shutil
import signal
import sys
from unittest import mock

import pytest

from restante.app.client.sync.folder import conflict_path
from restante.schema.codec import digest
from restante.schema.core.limits import TEXT_BYTES
from tests.support.agents import refused
from tests.support.memory import all_pages, publish, share, texts
from tests.support.memory import machine as machine

LINES = "one\ntwo\nthree\n"


@pytest.fixture
async def pair(alice, machine):
    """Two machines that agree."""
    laptop, desktop = machine(alice), machine(alice)
    laptop.write({"a.md": LINES, "b.md": "b", "sub/c.md": "c", "sub/d.md": "d"})
    await laptop.run("push")
    await desktop.run("pull")
    assert desktop.files == laptop.files
    return laptop, desktop


def at_step(step, action):
    """Acts once, when a sync first reaches the step."""
    pending = [action]
    return {"on_step": lambda reached: reached == step and pending and pending.pop()()}


async def test_bytes_and_names_survive_exactly(pair):
    laptop, desktop = pair
    laptop.write(
        {
            "empty": b"",
            "crlf.txt": b"\xef\xbb\xbfa\r\nb\rc",
            "latin-1.txt": b"caf\xe9\n",
            "utf-16.txt": "hé\n".encode("utf-16"),
            "日本語/مذكرة 🙂.md": "x",
            "\u00e9/-rf *?.md": "y",
            "long.txt": "z" * (TEXT_BYTES.default + 1),
            "large.bin": random.Random(1).randbytes(700_000),
        }
    )
    assert set((await laptop.run()).values()) == {"sent"}
    assert set((await desktop.run()).values()) == {"received"}
    assert desktop.files == laptop.files


async def test_a_push_beyond_one_request_is_still_one_revision(alice, pair):
    laptop, desktop = pair
    laptop.write({f"many/{n}.md": f"{n}\n" * 1500 for n in range(250)})
    await laptop.run()
    await desktop.run()
    assert desktop.files == laptop.files
    assert (await alice.call("memory.get", collection="notes"))["revision"] == 2


async def test_a_very_large_push_goes_in_several_revisions(alice, pair):
    laptop, desktop = pair
    laptop.write({"b.md": None, "B.md": "1", "A": b"\0", "c": "3", "d": "4"})
    with mock.patch("restante.app.client.sync.outgoing._DELTA_PATHS", 2):
        await laptop.run()
    await desktop.run()
    assert desktop.files == laptop.files
    assert (await alice.call("memory.get", collection="notes"))["revision"] == 4


async def test_a_sync_with_nothing_changed_is_one_request(pair):
    for side in pair:
        with mock.patch.object(side.client, "_send", wraps=side.client._send) as send:
            assert await side.run() == {}
        assert send.call_count == 1


async def test_edits_to_different_files_and_lines_merge(alice, pair):
    laptop, desktop = pair
    await publish(alice, 1, [{"path": "a.md", "text": LINES, "metadata": {"pinned": True}}])
    laptop.write({"a.md": LINES.replace("one", "1"), "b.md": None, "new.md": "n"})
    desktop.write({"a.md": LINES.replace("two", "2"), "sub/c.md": "C"})
    (desktop.root / "a.md").chmod(0o750)
    await laptop.run()
    expected = {"a.md": "merged", "b.md": "deleted_local", "new.md": "received", "sub/c.md": "sent"}
    before = desktop.files
    assert await desktop.run(dry_run=True) == expected
    assert (desktop.files, (await texts(alice))["sub/c.md"]) == (before, "c")
    assert await desktop.run() == expected
    await laptop.run()
    assert laptop.files == desktop.files
    assert laptop.files["a.md"] == b"1\n2\nthree\n"
    assert (desktop.root / "a.md").stat().st_mode & 0o777 == 0o750
    metadata = (await all_pages(alice, "memory.read"))[0]["metadata"]
    assert metadata == {"pinned": True, "executable": True}


async def test_a_true_conflict_keeps_both_versions(pair):
    laptop, desktop = pair
    laptop.write({"b.md": "laptop", "new.bin": b"\0l"})
    desktop.write({"b.md": "desktop", "new.bin": b"\0d"})
    await laptop.run()
    copy, binary = (
        conflict_path("b.md", digest(b"desktop")),
        conflict_path("new.bin", digest(b"\0d")),
    )
    done = await desktop.run()
    assert done == {"b.md": "conflict", copy: "sent", "new.bin": "conflict", binary: "sent"}
    await laptop.run()
    assert laptop.files == desktop.files
    assert [laptop.files[p] for p in ("b.md", copy, binary)] == [b"laptop", b"desktop", b"\0d"]


async def test_an_edit_outlives_a_deletion_on_the_other_side(pair):
    laptop, desktop = pair
    laptop.write({"a.md": None, "b.md": "edited"})
    desktop.write({"a.md": "edited", "b.md": None})
    await laptop.run()
    assert await desktop.run() == {"a.md": "kept", "b.md": "kept"}
    await laptop.run()
    assert laptop.files == desktop.files
    assert laptop.files["a.md"] == laptop.files["b.md"] == b"edited"


async def test_push_and_pull_each_leave_the_other_side_s_edits(alice, pair):
    laptop, desktop = pair
    laptop.write({"a.md": LINES.replace("one", "1"), "theirs.md": "t"})
    desktop.write({"a.md": LINES.replace("three", "3"), "b.md": "B"})
    await laptop.run("push")
    assert await desktop.run("push") == {"a.md": "behind", "b.md": "sent"}
    assert await desktop.run("push") == {"a.md": "behind"}
    desktop.write({"b.md": None})
    assert await desktop.run("pull") == {"a.md": "merged", "theirs.md": "received"}
    assert (await texts(alice))["a.md"] == "1\ntwo\nthree\n"
    assert await desktop.run("push") == {"a.md": "sent", "b.md": "deleted_remote"}
    assert (await texts(alice))["a.md"] == "1\ntwo\n3\n"


async def test_a_new_or_missing_folder_deletes_nothing(alice, pair):
    laptop, _ = pair
    before, files = await texts(alice), laptop.files
    shutil.rmtree(laptop.root)
    with pytest.raises(NotADirectoryError):
        await laptop.run("push")
    for verb in ("pull", "sync"):
        with refused("not_found"):
            await laptop.run(verb, collection="typo")
    await laptop.run(dry_run=True)
    assert not laptop.root.exists()
    laptop.root.mkdir()
    assert await laptop.run("push") == {}
    await laptop.run()
    assert (await texts(alice), laptop.files) == (before, files)


@pytest.mark.parametrize("wiped", ["", "sub/"])
async def test_an_emptied_folder_deletes_nothing_unless_told(alice, pair, wiped):
    laptop, desktop = pair
    laptop.write({f"sub/{n}.md": f"{n}" for n in range(8)})
    await laptop.run()
    before, files = await texts(alice), laptop.files
    gone = dict.fromkeys(path for path in files if path.startswith(wiped))
    laptop.write(gone)
    assert await laptop.run("push") == dict.fromkeys(gone, "held")
    laptop.write({"sub/new.md": "new"})
    assert await laptop.run() == dict.fromkeys(gone, "held") | {"sub/new.md": "sent"}
    assert await texts(alice) == before | {"sub/new.md": "new"}
    assert await laptop.run("pull") == dict.fromkeys(gone, "received")
    laptop.write(gone | {"sub/new.md": None})
    await laptop.run(delete_folders=True)
    await desktop.run()
    assert desktop.files.keys() == files.keys() - gone.keys()
    assert not (desktop.root / "sub").exists()


async def test_renames_go_through(pair):
    laptop, desktop = pair
    (laptop.root / "sub").rename(laptop.root / "Sub")
    (laptop.root / "b.md").rename(laptop.root / "sub-b")
    laptop.write({"b.md/inside": "now a folder"})
    assert set((await laptop.run()).values()) == {"sent", "deleted_remote"}
    await desktop.run()
    assert desktop.files == laptop.files


async def test_what_cannot_be_read_is_not_deleted(alice, pair):
    laptop, _ = pair
    before, scandir = await texts(alice), os.scandir

    def forbidding(name):  # file modes do not bind root
        def listing(path):
            if os.path.basename(path) == name:
                raise PermissionError(13, "Permission denied")
            return scandir(path)

        return mock.patch("restante.app.client.sync.scan.os.scandir", listing)

    with forbidding("sub"):
        assert await laptop.run(delete_folders=True) == {"sub": "refused"}
    with forbidding(laptop.root.name), pytest.raises(PermissionError):
        await laptop.run(delete_folders=True)
    assert await texts(alice) == before


async def test_links_and_unfit_names_are_refused_and_the_rest_goes_on(alice, pair, tmp_path):
    laptop, desktop = pair
    (outside := tmp_path / "outside").mkdir()
    (outside / "secret").write_text("secret")
    shutil.rmtree(desktop.root / "sub")
    (desktop.root / "sub").symlink_to(outside)
    (desktop.root / "link").symlink_to(outside / "secret")
    os.mkfifo(desktop.root / "pipe")
    unfit = ["back\\slash", "line\nbreak", os.fsdecode(b"caf\xe9"), "A.md", "b.MD/x"]
    desktop.write(dict.fromkeys([*unfit, ".git/config", "fine.md"], "x"))
    laptop.write({"sub/new.md": "n", "link": "l"})
    await laptop.run()
    expected = dict.fromkeys([*unfit, "sub", "link", "pipe"], "refused")
    assert await desktop.run(delete_folders=True) == expected | {"fine.md": "sent"}
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("secret", "secret")]
    assert (await texts(alice)).keys() == {*laptop.files, "fine.md"}


async def test_a_link_that_appears_during_a_pull_is_not_followed(pair, tmp_path):
    laptop, desktop = pair
    laptop.write({"late/x.md": "x"})
    await laptop.run()
    (outside := tmp_path / "outside").mkdir()
    link = at_step("staged", lambda: (desktop.root / "late").symlink_to(outside))
    assert (await desktop.run("pull", **link))["late/x.md"] == "refused"
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize("step", ["scanned", "journalled", "checked", "set_aside", "swapped"])
@pytest.mark.parametrize("theirs", [LINES.replace("one", "1"), None])
async def test_an_edit_during_a_sync_is_not_lost(pair, step, theirs):
    laptop, desktop = pair
    laptop.write({"a.md": theirs})
    await laptop.run()
    await desktop.run(**at_step(step, lambda: desktop.write({"a.md": LINES + "mine\n"})))
    await laptop.run()
    assert laptop.files == desktop.files
    everything = b"".join(laptop.files.values())
    assert b"mine\n" in everything
    # After the swap the edit is one of the new file, as any later edit would be.
    assert b"1\n" in everything or theirs is None or step == "swapped"


@pytest.mark.parametrize("step", ["recorded", "published"])
async def test_a_write_through_a_file_that_was_already_open_is_not_lost(pair, step):
    laptop, desktop = pair
    desktop.write({"new.md": "something to publish"})
    laptop.write({"b.md": "theirs"})
    await laptop.run()
    with (desktop.root / "b.md").open("ab", buffering=0) as opened:
        done = await desktop.run(**at_step(step, lambda: opened.write(b" late")))
    assert done["b.md"] == "conflict"
    assert {b"theirs", b"b late"} <= set(desktop.files.values())


async def test_the_loser_of_a_race_merges_and_tries_again(alice, pair):
    laptop, desktop = pair
    laptop.write({"a.md": LINES.replace("one", "1")})
    desktop.write({"a.md": LINES.replace("three", "3")})
    await desktop.run(**at_step("sending", lambda: asyncio.run(laptop.run())))
    assert (await texts(alice))["a.md"] == "1\ntwo\n3\n"


KILLED_SYNC = """
import os, signal, sys
from restante.app.client import Client
from restante.app.client.sync import FolderSync
url, token, folder, step, count = sys.argv[1:]
seen = []
def on_step(reached):
    seen.append(reached)
    if seen.count(step) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)
FolderSync(Client(url, token=token), folder, "notes", on_step=on_step).sync()
"""


async def kill_at(side, step, count=1):
    arguments = side.agent.server.url, side.agent.token, side.root, step, str(count)
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", KILLED_SYNC, *arguments)
    assert await process.wait() == -signal.SIGKILL


@pytest.mark.parametrize(
    ("step", "count"),
    [("staged", 1), ("journalled", 1), ("set_aside", 1), ("set_aside", 2), ("set_aside", 3),
     ("swapped", 2), ("swapped", 4), ("recorded", 1), ("brought_back", 1), ("sending", 1),
     ("published", 1)],
)  # fmt: skip
async def test_a_killed_sync_ends_as_a_whole_one_would(pair, step, count):
    laptop, desktop = pair
    laptop.write({"a.md": LINES + "L\n", "b.md": "L", "sub/c.md": None, "new.md": "L"})
    desktop.write({"a.md": LINES + "D\n", "b.md": "D", "mine.md": "D"})
    await laptop.run()
    await kill_at(desktop, step, count)
    await desktop.run()
    await laptop.run()
    assert laptop.files == desktop.files
    assert desktop.files == {
        "a.md": LINES.encode() + b"L\nD\n",
        "b.md": b"L",
        conflict_path("b.md", digest(b"D")): b"D",
        "mine.md": b"D",
        "new.md": b"L",
        "sub/d.md": b"d",
    }
    assert [*(desktop.root / ".restante").glob("*/*")] == []


@pytest.mark.parametrize("step", ["journalled", "set_aside", "brought_back"])
async def test_a_kill_while_following_a_rename_loses_neither_edit(pair, step):
    laptop, desktop = pair
    laptop.write({"a.md": None, "new/a.md": "L\n" + LINES})
    desktop.write({"a.md": LINES + "D\n"})
    await laptop.run()
    await kill_at(desktop, step)
    await desktop.run()
    await laptop.run()
    assert laptop.files == desktop.files
    assert "a.md" not in laptop.files
    assert {b"L", b"D"} <= {line for data in laptop.files.values() for line in data.split()}


@pytest.mark.parametrize("step", ["published", "swapped"])
async def test_undoing_an_edit_after_a_kill_counts_as_an_edit(alice, pair, step):
    laptop, desktop = pair
    (desktop if step == "published" else laptop).write({"b.md": "edited"})
    await laptop.run()
    await kill_at(desktop, step)
    desktop.write({"b.md": "b"})
    assert await desktop.run() == {"b.md": "sent"}
    assert (await texts(alice))["b.md"] == "b"


async def lose_all_after_revision_1(server, alice):
    id = (await alice.call("memory.get", collection="notes"))["id"]
    for statement in (
        "delete from memory_versions where collection = $1 and revision > 1",
        "delete from memory_revisions where collection = $1 and revision > 1",
        "delete from memory_paths where collection = $1 and path = 'new.md'",
        "update memory_paths set live = true where collection = $1",
        "update collections set revision = 1 where id = $1",
    ):
        await server.executor.services.database.fetch(statement, id)


async def test_what_a_restored_server_lost_is_sent_again(server, alice, pair):
    laptop, desktop = pair
    laptop.write({"b.md": "newer", "new.md": "n", "sub/c.md": None, "sub/d.md": None})
    await laptop.run(delete_folders=True)
    await lose_all_after_revision_1(server, alice)
    desktop.write({"a.md": "another revision 2"})
    await desktop.run()
    assert await laptop.run("pull") == {"a.md": "received"}
    deleted = dict.fromkeys(["sub/c.md", "sub/d.md"], "deleted_remote")
    assert await laptop.run() == {"b.md": "sent", "new.md": "sent"} | deleted
    await desktop.run()
    assert desktop.files == laptop.files


async def test_a_lost_deletion_spares_what_was_written_since(server, alice, pair):
    laptop, _ = pair
    laptop.write({"a.md": None, "b.md": None, "sub/c.md": None})
    await laptop.run()
    await lose_all_after_revision_1(server, alice)
    await publish(alice, 1, {"a.md": "edited"}, delete=["b.md"])
    await alice.call(
        "memory.restore", collection="notes", revision=1, expected_revision=2, paths=["b.md"]
    )
    expected = {"a.md": "received", "b.md": "received", "sub/c.md": "deleted_remote"}
    assert await laptop.run() == expected


async def test_a_folder_that_shares_no_revision_deletes_nothing(server, alice, pair, machine):
    await publish(alice, 1, {"new.md": "n"}, delete=["b.md"])
    late = machine(alice)
    await late.run()
    await lose_all_after_revision_1(server, alice)
    assert await late.run() == {"b.md": "received", "new.md": "sent"}


@pytest.mark.parametrize("size", [10, 600_000])
async def test_a_purged_file_that_is_added_again_arrives_whole(space, pair, size):
    laptop, desktop = pair
    for _ in range(2):
        laptop.write({"data.bin": bytes(size)})
        assert await laptop.run() == {"data.bin": "sent"}
        await desktop.run()
        assert desktop.files["data.bin"] == bytes(size)
        notes = f"/{space.name}/@alice/memory/notes"
        await space.root("root.purge", id=notes, item="data.bin")
        assert await laptop.run() == {"data.bin": "deleted_local"}


async def test_one_folder_keeps_a_base_for_each_collection_by_any_name(alice, pair):
    laptop, _ = pair
    await laptop.run("push", collection="backup")
    laptop.write({"b.md": None})
    for name in ("Notes", "backup"):
        assert await laptop.run(collection=name) == {"b.md": "deleted_remote"}
    (laptop.root / ".restante/state.json").write_text("{")
    with refused("invalid_sync_state"):
        await laptop.run()


async def test_a_reader_takes_changes_and_keeps_its_own(alice, bob, pair, machine):
    pair[0].write({"photo": b"\0\xff"})
    await pair[0].run()
    reader = machine(bob)
    reader.write({"mine.md": "m"})
    with refused("not_found"):
        await reader.run()
    await share(alice, "bob", "read")
    with refused("permission_denied"):
        await reader.run()
    assert reader.files == pair[0].files | {"mine.md": b"m"}
    assert await reader.run("pull") == {}
