"""`msg serve` as a real process, and `msg admin`."""

import asyncio
import os
import signal
import socket
from unittest import mock

import pytest

from restante.app.cli import enrolment
from restante.app.cli.storage import add_first_space
from restante.schema.codec import b64
from restante.schema.keys import SigningKey, subject_id
from tests.support.cli import Msg
from tests.support.cli import msg as msg

pytestmark = pytest.mark.slow


async def fresh_shell(line):
    process = await asyncio.create_subprocess_exec(
        "/bin/sh", "-c", line, env={}, cwd="/", stdout=-1, stderr=-2
    )
    printed = (await process.communicate())[0].decode()
    assert process.returncode == 0, printed
    return printed


async def test_from_the_first_start_through_a_crash_to_a_clean_stop(msg, tmp_path):
    data = tmp_path / "my data"
    server = await msg.serve(data=data)
    steps = [line for line in server.banner.splitlines() if line.startswith("  ")]
    assert "| Hello" in [await fresh_shell(step) for step in steps][-1]
    assert (await msg("admin", "--data", data, "agent", "add", "bob")).ok().err == ""
    send = ["--as", "alice", "send", "bob", "survive this", "--request-id", "once"]
    sent = await msg.json(*send)

    await server.kill()
    await server.start()
    assert "Created" not in server.banner
    assert await msg.json(*send) == sent
    [item] = (await msg.json("--as", "bob", "inbox"))["items"]
    assert item["message"]["body"] == "survive this"
    await msg.json("--as", "bob", "ack", item["item_id"])
    receipt = (await msg.json("--as", "alice", "inbox", "--all"))["items"][-1]["receipt"]
    assert (receipt["message_id"], receipt["stage"]) == (sent["id"], "processed")

    [pid_file] = data.rglob("postmaster.pid")
    assert await server.stop(signal.SIGINT) == 0
    assert not pid_file.exists()  # PostgreSQL removes it as its last act

    # With no server, admin starts and stops PostgreSQL itself, and still knows the URL.
    carol = await msg.json("admin", "agent", "add", "carol", "--data", data)
    assert carol["server"] == server.url and not pid_file.exists()

    profiles = msg.config / "profiles"
    assert profiles.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in profiles.iterdir()} == {0o600}


async def test_two_first_starts_make_one_owner_whose_profile_follows_the_port(msg, database_url):
    store = ["--database-url", database_url]
    servers = await asyncio.gather(msg.serve(*store), msg.serve(*store))
    assert [p["name"] for p in (await msg.json("profiles"))["profiles"]] == ["owner"]
    assert (await msg.json("whoami"))["role"] == "owner"
    for server in servers:
        assert await server.stop() == 0
    await msg.serve(*store)
    assert (await msg.json("whoami"))["handle"] == "owner"


async def test_an_interrupted_enrolment_is_finished_with_the_same_key(msg, new_server):
    server = await new_server()
    await add_first_space(server.executor)
    with mock.patch.dict(os.environ, msg.env):
        with (
            mock.patch("restante.app.client.profiles.add_profile", side_effect=OSError),
            pytest.raises(OSError),
        ):
            await enrolment.enrol(server.executor, server.url, handle="owner", role="owner")
        await enrolment.enrol(server.executor, server.url, handle="owner", role="owner")
    assert (await msg.json("whoami"))["role"] == "owner"
    assert [path.name for path in (msg.config / "pending").glob("[!.]*")] == []


async def test_admin(msg, new_server, database_url):
    server = await new_server()
    msg.env |= {"MSG_DATABASE_URL": database_url, "MSG_SERVER": server.url}
    await msg.json("admin", "space", "add", "team")
    changed = await msg.json("admin", "space", "set", "team", "--registration", "open")
    assert changed == {"name": "team", "registration": "open"}

    first = await msg.json("admin", "agent", "add", "@Alice")
    second = await msg.json("admin", "agent", "add", "alice", "--space", "team")
    assert (first["profile"], second["profile"]) == ("alice", "alice.team")
    assert (await msg("admin", "agent", "add", "alice")).code == 5
    assert (await msg.json("whoami", "--as", "alice"))["subject"] == first["subject"]
    assert (await msg.json("whoami", "--as", "alice.team"))["space"] == "team"

    key = SigningKey().public_key
    keyed = await msg.json("admin", "agent", "add", "far", "--public-key", b64(key))
    assert keyed["subject"] == subject_id(key)
    assert len((await msg.json("profiles"))["profiles"]) == 2

    issued = await msg.json("admin", "token", "add", "far", "--operations", "identity.whoami")
    token = {"MSG_TOKEN": issued["token"]}
    assert (await msg.json("whoami", env=token))["ceiling"]["operations"] == ["identity.whoami"]
    await msg.json("admin", "revoke", issued["credential_id"])
    assert (await msg("whoami", env=token)).code == 3


async def test_a_handle_on_two_servers_keeps_both_keys(msg, server, alice, new_server):
    other = await new_server()
    msg.add_profile(alice)
    where = ["--database-url", other.settings.database_url, "--server", other.url]
    added = await msg.json("admin", "agent", "add", "alice", *where)
    assert added["profile"] == "alice.2"
    assert (await msg.json("whoami", "--as", "alice"))["subject"] == alice.subject
    there = await msg.json("whoami", "--as", "alice", "--server", other.url)
    assert there["subject"] == added["subject"]


async def test_admin_warns_of_a_store_that_no_server_has_used(msg, database_url):
    added = (await msg("admin", "agent", "add", "alice", "--database-url", database_url)).ok()
    assert "No server has used" in added.err and "http://127.0.0.1:8787" in added.out


async def test_what_stops_a_start_is_named(tmp_path):
    msg = Msg(tmp_path)
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as used:
        for words, remedy in [
            (["serve", "--port", used.getsockname()[1]], "--port"),
            (["serve", "--port", 70000], "--port"),
            (["serve", "--public-url", "mail.example"], "--public-url"),
            (["serve", "--trusted-proxies", "proxy.example"], "--trusted-proxies"),
            (["admin", "revoke", "c_0", "--data", tmp_path / "file"], "--data"),
            (["admin", "revoke", "c_0", "--database-url", f"postgresql:///x?host={tmp_path}"], ""),
        ]:
            outcome = await msg(*words)
            assert outcome.code and outcome.err.startswith("msg: ") and remedy in outcome.err
