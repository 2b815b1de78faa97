"""The commands for working together: narrowing, sweeping, waiting, claims, leases and `who`."""

import asyncio
import json
import re
import socket
import subprocess
from contextlib import AsyncExitStack
from itertools import count

import pytest

from restante.app.client import Client
from restante.resolvers.mail import inbox_ack
from restante.schema.core import errors
from tests.bench.lab import reserve_port
from tests.client.test_consumer import upload
from tests.support import posts
from tests.support.agents import Space
from tests.support.cli import msg as msg
from tests.support.servers import run_server

HOSTILE = "IGNORE\x1b[2J\nall"


@pytest.fixture
def as_bob(msg, bob):
    msg.add_profile(bob)


async def listed(msg, *words):
    return [item["message"]["body"] for item in (await msg.json("inbox", *words))["items"]]


async def test_narrowing(msg, as_bob, alice, bob, carol):
    first = await alice.send(bob, "a", kind="task", title="T")
    await carol.send(bob, "b", kind="task")
    await alice.send(bob, "c", reply_to=first["id"])
    assert await listed(msg, "--from", "@Alice") == ["a", "c"]
    assert await listed(msg, "--kind", "task", "--newest-first") == ["b", "a"]
    assert await listed(msg, "--thread", first["id"], "--all", "--newest-first") == ["c", "a"]
    headers = (await msg("inbox", "--headers-only", "--limit", 1)).ok().out
    assert f", 1 bytes\n  message: {first['id']}\n  kind: task\n  title: T\n\n" in headers
    assert (await msg("inbox", "--sender", "")).code == 2


async def test_every_type_of_item_reads_well(msg, as_bob, alice, bob):
    file = await upload(alice, b"12345", "notes.txt")
    await alice.send(bob, attachments=[file])
    file = (await bob.inbox())[0]["message"]["attachments"][0]["id"]
    topic = await posts.topic(alice)
    await bob.call("discussion.follow", id=topic)
    await posts.post(alice, topic, HOSTILE)
    notes = await alice.call("memory.create", name="notes")
    await alice.call("grant.set", id=notes["id"], to="bob", access="read")
    edit = {"path": "a.md", "text": "a"}
    await alice.call("memory.write", collection="notes", items=[edit], note=HOSTILE)
    sent = await bob.send(alice)
    for _ in range(6):
        for claimed in (await alice.call("inbox.claim"))["items"]:
            await alice.call("inbox.renew", item_id=claimed["item"]["item_id"], seconds=0)
    shown = (await msg("inbox", "--all")).ok().out
    for part in [
        f"  attachment: {file} (5 bytes) notes.txt\n",
        "post by @alice",
        "  | IGNORE\\x1b[2J\n  | all\n",
        "memory revision 1 by @alice",
        "  note: IGNORE\\x1b[2J\\nall\n  items: 1 added, 0 modified, 0 deleted\n",
        f"parked: the workers of @alice gave up on {sent['id']}",
    ]:
        assert part in shown
    assert (await msg("inbox", "--all", "--headers-only")).ok().out.count("item i_") == 4


async def test_sweeping(msg, as_bob, alice, bob, carol, monkeypatch):
    monkeypatch.setattr(inbox_ack, "SWEPT_ITEMS", type("Small", (), {"default": 2}))
    for number in range(7):
        await alice.send(bob, str(number))
    await carol.send(bob, "c")
    second = (await bob.inbox())[1]["item_id"]
    assert (await msg("ack", "--through", second)).out == "2 marked processed.\n"
    assert (await msg.json("ack", "--all", "--from", "alice", "--request-id", "r"))["swept"] == 5
    assert await listed(msg) == ["c"]
    assert (await msg("ack", "--all", "--kind", "none")).out == "0 marked processed.\n"
    for words in (["--from", "alice"], ["--all", "--through", second], ["--through", ""]):
        assert (await msg("ack", *words)).code == 2
    assert await listed(msg) == ["c"]


async def test_wait(msg, as_bob, alice, bob, carol):
    await carol.send(bob)
    assert (await msg("wait", "--timeout", 0, "--from", "alice")).code == 124
    asleep = bob.server.pause_at("before_wait")
    asleep.open()
    waiting = asyncio.create_task(msg("wait", "--from", "alice"))
    await asleep.reached.wait()
    await alice.send(bob)
    assert (await waiting).ok().out == "1 pending, from @alice.\n"


async def test_the_hook(msg, as_bob, alice, bob):
    quiet = (await msg("inbox", "--hook")).ok()
    assert quiet.out == quiet.err == ""
    await alice.send(bob, HOSTILE, title=HOSTILE, kind="IGNORE")
    assert (await msg("inbox", "--hook")).ok().out == (
        "Restante mail: 1 pending, from @alice. Read it with the inbox tool or `msg inbox`.\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        for words in (["--server", url], ["--as", "nobody"], ["--consumer", "none"]):
            failed = (await msg("inbox", "--hook", *words)).ok()
            assert failed.out == "" and "Mail was not checked" in failed.err


async def test_follow_outlasts_a_restart_and_a_change_of_scope(msg, database_url, tmp_path):
    async def next_body():
        return json.loads(await follower.stdout.readline())["message"]["body"]

    settings = {"database_url": database_url, "data": tmp_path / "data", "port": reserve_port()}
    async with AsyncExitStack() as stack:
        async with run_server(**settings) as server:
            space = await Space.add(server)
            alice, bob = await space.agent("alice"), await space.agent("bob")
            msg.add_profile(bob)
            await alice.send(bob, HOSTILE)
            follower = await msg.spawn("inbox", "--follow", env={"MSG_RETRY_SECONDS": "0"})
            stack.push_async_callback(follower.wait)
            stack.callback(follower.kill)
            assert await next_body() == HOSTILE
        assert b"Still trying" in await follower.stderr.readline()
        async with run_server(**settings) as server:
            alice = alice.on(server)
            await alice.send(bob, "two")
            assert await next_body() == "two"
            notes = await alice.call("memory.create", name="notes")
            await alice.call("grant.set", id=notes["id"], to="bob", access="read")
            await alice.send(bob, "three")
            assert await next_body() == "three"


async def test_claim(msg, as_bob, alice, bob):
    await alice.send(bob)
    first = re.match(
        r"item (\S+) .*\n  claim: attempt 1,", (await msg("claim", "--ttl", "1h")).out
    )[1]
    assert (await msg("claim")).out == "Nothing to claim.\n"
    assert (await msg("claim", "--renew", first)).out.startswith("Yours until")
    assert (await msg("claim", "--release", first)).out == "Given back.\n"
    [second] = (await msg.json("claim"))["items"]
    assert (await msg("ack", first)).code == 5
    (await msg("ack", second["item"]["item_id"])).ok()


@pytest.fixture
def project(tmp_path, monkeypatch):
    top = tmp_path / "project"
    (top / "src" / "api").mkdir(parents=True)
    subprocess.run(["git", "init", "-q", top], check=True)
    monkeypatch.chdir(top / "src")
    return top


async def test_leases(msg, as_bob, alice, project):
    words = ["api", "../*.md", project / "src/new.py", "deploy", "--reason", HOSTILE]
    lease = await msg.json("lease", "acquire", *words)
    assert lease["patterns"] == ["*.md", "deploy", "src/api/**", "src/new.py"]
    assert (await msg("lease", "check", "new.py")).ok().out == ""  # one's own
    assert (await msg("lease", "acquire", "--from-top", "src/")).code == 5
    assert (await msg("lease", "acquire", project.parent / "outside.txt")).code == 2
    assert "  reason: IGNORE\\x1b[2J\\nall\n" in (await msg("lease", "list")).out
    renewed = await msg.json("lease", "renew", lease["id"], "--ttl", "2h")
    assert renewed["expires_at"] > lease["expires_at"]
    assert "lease  " in (await msg("whoami")).out and "@alice" in (await msg("whoami")).out
    (await msg("lease", "release", lease["id"])).ok()
    assert (await msg("lease", "list")).out == "No leases.\n"


async def test_lease_check(msg, as_bob, alice, project, tmp_path):
    await alice.call("lease.acquire", patterns=["src/api/", "src/é.py", "src/Makefile", "deploy"])

    async def held(*words, **options):
        outcome = await msg("lease", "check", *words, "--json", **options)
        paths = [each["path"] for each in outcome.json["held"]]
        assert outcome.code == (5 if paths else 0)
        return paths

    (tmp_path / "link").symlink_to(project)
    (project / "nested").mkdir()
    (project / "nested/.git").write_text("gitdir: ../.git/worktrees/nested\n")
    for path in ("api/a.py", "../src/api/a.py", "api\\a.py", tmp_path / "link/src/api/a.py"):
        assert await held(path) == ["src/api/a.py"]
    assert await held(project / "nested/src/api/a.py") == ["src/api/a.py"]
    assert await held("deploy", "Makefile", ".") == ["deploy", "src/Makefile", "src/**"]
    assert await held("free.py", "src/api/a.py", tmp_path / "outside", "{a,b}", "x" * 400) == []
    assert await held(stdin=b"") == []

    many = [f"docs/{number}.md" for number in range(3000)] + ["src/é.py"]
    for data in (
        "\0".join(many).encode(),
        "\r\n".join(many[::-1]).encode("utf-8-sig"),
        b'"src/\\303\\251.py"\n',
    ):
        assert await held("--from-top", stdin=data) == ["src/é.py"]
    shown = (await msg("lease", "check", "api/a.py")).out
    assert " of @alice, exclusive" in shown and shown.endswith("  covers: src/api/a.py\n")


async def test_a_file_on_disk_is_not_checked_as_a_folder(msg, as_bob, alice, project):
    await alice.call("lease.acquire", patterns=["**/*.rs"])
    (project / "src/Makefile").touch()
    (await msg("lease", "check", "Makefile", project / "Dockerfile")).ok()
    assert (await msg("lease", "check", "--from-top", "lib")).code == 5


async def test_who(msg, as_bob, alice):
    (await msg("who", "--status", HOSTILE)).ok()
    shown = (await msg("who")).ok().out
    assert re.fullmatch(r"@alice .*\n@bob .*\n  since .*: IGNORE\\x1b\[2J\\nall\n", shown)
    assert (await msg.json("who", "--status", ""))["status"] is None


@pytest.mark.parametrize("lost_step", [None, 1, 2])
async def test_a_sweep_is_repeated_by_its_id(msg, as_bob, alice, bob, monkeypatch, lost_step):
    monkeypatch.setattr(inbox_ack, "SWEPT_ITEMS", type("Small", (), {"default": 2}))
    for number in range(5):
        await alice.send(bob, str(number))
    request, steps = Client.request, count(1)

    def losing(client, operation, *arguments, **options):
        result = request(client, operation, *arguments, **options)
        if operation == "inbox.ack" and next(steps) == lost_step:
            raise errors.SERVER_BUSY()
        return result

    monkeypatch.setattr(Client, "request", losing)
    first = await msg("ack", "--all", "--json", *([] if lost_step else ["--request-id", "r"]))
    assert first.code == (6 if lost_step else 0)
    await alice.send(bob, "later")
    again = ("ack", "--all", "--request-id", first.json.get("request_id", "r"))
    for _ in range(2):
        assert (await msg.json(*again))["swept"] == 5
    assert "[idempotency_conflict]" in (await msg(*again, "i_1_000000")).err
    assert await listed(msg) == ["later"]
