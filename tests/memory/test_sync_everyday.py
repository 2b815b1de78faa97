"""What people do to synced folders: renaming, tidying, ignoring, and marking files executable."""

import json
import os
import shutil
from unittest import mock

import pytest

from restante.app.client.sync.folder import conflict_path
from restante.app.client.sync.ignore import WITHHELD_FILE
from restante.schema.codec import digest
from tests.support.memory import all_pages, publish, texts
from tests.support.memory import machine as machine

Y, Z = "y1\ny2\ny3\ny4\n", "z1\nz2\nz3\nz4\n"
NFC, NFD = "caf\u00e9", "cafe\u0301"


@pytest.fixture
async def pair(alice, machine):
    a, b = machine(alice), machine(alice)
    a.write({"top.md": "top\n", "Docs/y.md": Y, "Docs/z.md": Z})
    await a.run()
    await b.run()
    return a, b


async def agreed(a, b):
    """The files of both once `a` has synced first, with nothing left for a person to do."""
    for side in a, b, a:
        await side.run()
        assert not [event for event in side.events if event.needs_attention]
    assert a.files == b.files
    return {path: data.decode() for path, data in a.files.items() if path != "top.md"}


@pytest.mark.parametrize("folder", ["docs", "other"])
@pytest.mark.parametrize("first", [0, 1])
async def test_a_renamed_folder_takes_both_sides_edits_along(pair, folder, first):
    a, b = pair
    a.move("Docs", folder)
    a.write({f"{folder}/y.md": Y + "a\n"})
    b.write({"Docs/y.md": "b\n" + Y, "Docs/z.md": Z + "b\n"})
    expected = {f"{folder}/y.md": f"b\n{Y}a\n", f"{folder}/z.md": Z + "b\n"}
    assert await agreed(pair[first], pair[1 - first]) == expected


@pytest.mark.parametrize("first", [0, 1])
async def test_a_new_file_joins_a_folder_whose_case_changed(pair, first):
    a, b = pair
    a.move("Docs", "docs")
    a.write({"docs/y.md": "rewritten"})
    b.write({"Docs/w.md": "w"})
    expected = {"docs/w.md": "w", "docs/y.md": "rewritten", "docs/z.md": Z}
    assert await agreed(pair[first], pair[1 - first]) == expected


@pytest.mark.parametrize("second_name", ["one.md", "two.md"])
async def test_a_file_renamed_on_both_sides_gets_the_first_name(alice, pair, second_name):
    a, b = pair
    await publish(alice, 1, [{"path": "Docs/y.md", "text": Y, "metadata": {"pinned": True}}])
    a.write({"Docs/y.md": None, "one.md": "a\n" + Y})
    b.write({"Docs/y.md": None, second_name: Y + "b\n"})
    assert await agreed(a, b) == {"one.md": f"a\n{Y}b\n", "Docs/z.md": Z}
    [item] = await all_pages(alice, "memory.read", paths=["one.md"])
    assert item["metadata"] == {"pinned": True}


async def test_push_leaves_a_rename_of_what_was_edited_elsewhere(alice, pair):
    a, b = pair
    b.write({"Docs/y.md": Y + "b\n"})
    await b.run()
    a.move("Docs/y.md", "new.md")
    assert await a.run("push") == {"Docs/y.md": "behind", "new.md": "behind"}
    dry = await a.run(dry_run=True)
    assert dry["new.md"] == "merged"
    assert await agreed(a, b) == {"new.md": Y + "b\n", "Docs/z.md": Z}


@pytest.mark.parametrize("target", ["TOP.md", "top.MD/y.md", "a\\b.md", "a\\b/y.md", "Docs/Z.md"])
async def test_a_file_stays_on_the_server_while_its_new_name_is_refused(alice, pair, target):
    a, _ = pair
    before = await texts(alice)
    a.write({"Docs/y.md": None, target: Y + "more\n"})
    done = await a.run(delete_folders=True)
    assert (set(done.values()), done["Docs/y.md"]) == ({"refused"}, "refused")
    assert await texts(alice) == before
    a.move(target, "fine.md")
    shutil.rmtree(a.root / "a\\b", ignore_errors=True)
    assert await a.run() == {"Docs/y.md": "deleted_remote", "fine.md": "sent"}


async def test_a_binary_file_that_was_moved_and_edited_stays_until_it_is_uploaded(alice, machine):
    made = await alice.call("identity.token_create", ceiling={"operations": ["memory.*"]})
    whole, narrow = machine(alice), machine(alice, token=made["token"])
    for side in whole, narrow:
        side.write({"old.png": b"\0old", "stale.md": "stale\n", "top.md": "top\n"})
        await side.run()
    narrow.write({"old.png": None, "new.png": b"\0new", "stale.md": None})
    expected = {"old.png": "refused", "new.png": "refused", "stale.md": "deleted_remote"}
    assert await narrow.run() == expected
    assert (await texts(alice)).keys() == {"old.png", "top.md"}


async def test_a_move_that_a_token_cannot_carry_deletes_nothing(alice, pair, machine):
    a, _ = pair
    made = await alice.call("identity.token_create", ceiling={"operations": ["memory.*"]})
    narrow = machine(alice, token=made["token"])
    for side in a, narrow:
        side.write({"photo": b"\0"})
        await side.run()
    narrow.move("photo", "picture")
    narrow.move("Docs", "docs")
    narrow.write({"docs/y.md": b"\0y", "top.md": None})
    assert {p for p, action in (await narrow.run()).items() if action != "refused"} == {"top.md"}
    assert (await texts(alice)).keys() == {"photo", "Docs/y.md", "Docs/z.md"}
    narrow.move("picture", "photo")
    a.move("photo", "image")
    await a.run()
    await narrow.run("pull")
    assert narrow.files["photo"] == b"\0"


async def test_nothing_is_deleted_that_may_lie_in_an_unreadable_folder(alice, pair):
    a, _ = pair
    a.move("Docs/y.md", "locked/y.md")
    scandir = os.scandir

    def listing(path):  # file modes do not bind root
        if os.path.basename(path) == "locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with mock.patch("restante.app.client.sync.scan.os.scandir", listing):
        assert await a.run() == {"locked": "refused", "Docs/y.md": "refused"}


@pytest.mark.parametrize("folder", ["docs", "other"])
async def test_no_revision_of_a_split_push_lacks_a_moved_file(alice, pair, folder):
    a, _ = pair
    a.move("Docs", folder)
    a.write({"top.md": None, "zenith.md": "unlike it\n", f"{folder}/new.md": "n"})
    with mock.patch("restante.app.client.sync.outgoing._DELTA_PATHS", 1):
        await a.run()
    newest = (await alice.call("memory.get", collection="notes"))["revision"]
    assert newest > 3
    for revision in range(1, newest + 1):
        held = {*(await texts(alice, revision=revision)).values()}
        assert held >= {Y, Z}
        assert held & {"top\n", "unlike it\n"}


async def test_tidying_and_turning_folders_into_files_need_no_flag(pair):
    a, b = pair
    a.write({"Docs/y.md": None})
    await agreed(a, b)
    a.write({"Docs/z.md": None})
    assert await agreed(a, b) == {}
    a.write({"log/one": "1", "log/two": "2"})
    await agreed(a, b)
    shutil.rmtree(a.root / "log")
    a.write({"log": "a file"})
    assert await agreed(a, b) == {"log": "a file"}
    a.write({"log": None})
    a.write({"log/again": "a folder"})
    assert await agreed(a, b) == {"log/again": "a folder"}


@pytest.mark.parametrize("first", [0, 1])
async def test_a_file_gives_way_to_a_folder_of_its_name(pair, first):
    a, b = pair
    a.write({"log": "file"})
    b.write({"log/x": "x"})
    await pair[first].run()
    assert (await pair[1 - first].run())["log"] == "conflict"
    files = await agreed(a, b)
    assert (files["log/x"], files[conflict_path("log", digest(b"file"))]) == ("x", "file")


async def test_a_wipe_that_spares_hidden_files_is_held(pair):
    a, _ = pair
    a.write({".gitignore": "", ".obsidian/app.json": "{}"})
    await a.run()
    a.write(gone := dict.fromkeys(["top.md", "Docs/y.md", "Docs/z.md"]))
    assert await a.run() == dict.fromkeys(gone, "held")


async def test_the_files_of_an_unmounted_folder_are_held(alice, pair):
    a, _ = pair
    lstat = os.lstat

    def mounted(path):
        found = lstat(path)
        return mock.Mock(st_dev=found.st_dev + 1) if str(path).endswith("Docs") else found

    with mock.patch("restante.app.client.sync.scan.os.lstat", mounted):
        assert await a.run() == {}
    a.write({"Docs/y.md": None, "Docs/z.md": None})
    for _ in range(2):
        assert await a.run() == {"Docs/y.md": "held", "Docs/z.md": "held"}


@pytest.mark.parametrize("verb", ["push", "sync"])
async def test_ignored_files_stay_here_and_their_folders_are_not_read(alice, pair, verb):
    a, _ = pair
    a.write({".gitignore": "node_modules/\n", ".env": "KEY=1", "node_modules/x/y.js": ""})
    with mock.patch("restante.app.client.sync.scan.os.scandir", wraps=os.scandir) as listing:
        assert await a.run(verb) == {".gitignore": "sent"}
    assert "node_modules" not in str(listing.call_args_list)
    assert [entry.path for entry in a.ignored] == [".env", "node_modules/"]


async def test_ignoring_deletes_nothing_anywhere(alice, pair):
    a, b = pair
    a.write({".restanteignore": "Docs/\n", "Docs/z.md": None})
    assert await a.run(delete_folders=True) == {".restanteignore": "sent"}
    assert [entry.path for entry in a.ignored if entry.on_server] == ["Docs/y.md", "Docs/z.md"]
    await publish(alice, 2, {}, delete=["Docs/y.md"])
    assert await b.run() == {".restanteignore": "received"}
    a.write({".restanteignore": ""})
    await a.run()
    assert await b.run() == {".restanteignore": "received", "Docs": "kept"}
    b.write({WITHHELD_FILE: None})
    assert await agreed(b, a) == {".restanteignore": "", "Docs/y.md": Y, "Docs/z.md": Z}


@pytest.mark.parametrize("change", ["deleted", "moved", "edited", "conflict", "overruled"])
async def test_a_received_change_of_rules_sends_no_ignored_file(alice, pair, change):
    a, b = pair
    b.write({"Docs/.gitignore": "secret*\n", "Docs/secret": "1", "Docs/secrets/x": "2", ".env": ""})
    if change != "conflict":
        await b.run()
        await a.run()
    if change == "deleted":
        shutil.rmtree(a.root / "Docs")
    elif change == "moved":
        a.move("Docs", "other")
    elif change == "overruled":
        a.write({".restanteignore": "!secret*\n"})
    else:
        a.write({"Docs/.gitignore": "build/\n"})
    await a.run()
    assert (await b.run()).items() >= {("Docs/secret", "kept"), ("Docs/secrets", "kept")}
    assert await b.run() == {}
    await a.run()
    assert not [path for path in a.files if "secret" in path]
    assert (b.root / WITHHELD_FILE).read_text() == "Docs/secret\nDocs/secrets\n"

    b.write({WITHHELD_FILE: "Docs/secrets\r\n"})
    assert await b.run() == {"Docs/secret": "sent"}


async def test_the_executable_bit_syncs_apart_from_the_bytes(pair):
    a, b = pair
    a.write({"run.sh": "#!/bin/sh\n", "tool": b"\0"})
    for name in "run.sh", "tool":
        (a.root / name).chmod(0o755)
    await agreed(a, b)
    assert b.executables == {"run.sh", "tool"}
    (a.root / "run.sh").chmod(0o644)
    (a.root / "top.md").chmod(0o755)
    b.write({"run.sh": "#!/bin/sh\ntrue\n"})
    b.move("tool", "bin/tool")
    assert (await agreed(a, b))["run.sh"] == "#!/bin/sh\ntrue\n"
    assert a.executables == b.executables == {"top.md", "bin/tool"}


async def test_a_disk_without_modes_leaves_the_bit_alone(pair):
    a, b = pair
    (a.root / "top.md").chmod(0o755)
    await a.run()
    with mock.patch("restante.app.client.sync.modes.Path.chmod"):
        b.write({"top.md": "edited"})
        await agreed(b, b)
    await a.run()
    assert (a.executables, a.files["top.md"]) == ({"top.md"}, b"edited")


async def test_canonically_equal_names_are_one(alice, pair):
    a, b = pair
    a.write({f"{NFD}/{NFD}.md": Y})
    b.write({f"{NFC}/{NFC}.md": Y})
    await a.run()
    assert await b.run() == {}
    b.write({f"{NFC}/{NFC}.md": Y + "b\n", f"{NFC}/new.md": "n"})
    await b.run()
    assert set((await a.run()).values()) == {"received"}
    assert (a.files[f"{NFD}/{NFD}.md"], a.files[f"{NFD}/new.md"]) == (Y.encode() + b"b\n", b"n")
    a.move(NFD, NFC)
    assert await a.run() == {}
    a.write({f"{NFC}/{NFC}.md": "a twin"})
    assert await a.run() == {f"{NFC}/{NFC}.md": "refused"}


async def test_a_folder_goes_on_from_the_first_format_of_its_state(alice, pair):
    a, b = pair
    a.write({f"{NFD}.md": Y, "run.sh": ""})
    await a.run()
    (a.root / "run.sh").chmod(0o755)
    state = json.loads((file := a.root / ".restante/state.json").read_text())
    for link in state["links"].values():
        del link["mounts"]
        for side in "base", "remote":
            link[side] = {p.replace(NFC, NFD): entry[:2] for p, entry in link[side].items()}
    file.write_text(json.dumps(state))
    a.write({f"{NFD}.md": "a\n" + Y, "top.md": None})
    expected = {f"{NFC}.md": "sent", "run.sh": "sent", "top.md": "deleted_remote"}
    assert await a.run() == expected
    await b.run()
    assert b.executables == {"run.sh"}
