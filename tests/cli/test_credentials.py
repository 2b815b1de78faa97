"""Joining, rotating and sharing from the command line, with lost answers and killed processes."""

import socket
from contextlib import contextmanager, nullcontext
from unittest import mock

import pytest

from restante.schema.core.errors import DEPENDENCY_UNAVAILABLE
from tests.support.agents import Space
from tests.support.cli import msg as msg
from tests.support.files import noise, upload
from tests.support.newcomers import signed
from tests.support.servers import Gate


@pytest.fixture
async def owner(server, msg):
    owner = await (await Space.add(server, registration="open")).agent("owner", "owner")
    msg.add_profile(owner, role="owner")
    msg.env["MSG_SERVER"] = server.url
    return owner


@contextmanager
def after_next_write(server, fault):
    """Unlike the `after_commit` point, this is never taken by background work."""
    write, faults = server.executor._write, [fault]

    async def faulty(*arguments):
        result = await write(*arguments)
        if faults:
            await faults.pop()()
        return result

    with mock.patch.object(server.executor, "_write", faulty):
        yield
    assert not faults


async def lose_answer():
    raise DEPENDENCY_UNAVAILABLE()


async def killed_after_commit(msg, server, arguments, env):
    gate = Gate()
    with after_next_write(server, gate):
        process = await msg.spawn(*arguments, env=env)
        await gate.reached.wait()
        process.kill()
        await process.communicate()
        gate.open()


@pytest.fixture(params=["lost answer", "killed"])
def despite(request, msg, server):
    """Runs a command whose first write commits unheard, and gives what it prints in the end."""

    async def run(*arguments, env=None):
        if request.param == "killed":
            await killed_after_commit(msg, server, arguments, env)
        with nullcontext() if request.param == "killed" else after_next_write(server, lose_answer):
            result = await msg.json(*arguments, env=env)
        assert list(msg.config.glob("journal/*.json")) == []
        return result

    return run


async def live(owner, handle):
    return (await signed(owner, "member.credentials", {"subject": handle}))["items"]


async def test_a_join_is_finished(msg, owner, despite):
    code = (await msg("invite", "dave")).ok().out.strip()
    joined = await despite("join", code)
    assert (await msg.json("--as", joined["profile"], "whoami"))["handle"] == "dave"
    again = await msg("join", "-", stdin=b"\xef\xbb\xbf" + code.encode() + b"\r\n")
    assert (again.code, "invalid_invitation" in again.err) == (3, True)
    assert code not in again.err
    assert list(msg.config.glob("journal/*.json")) == []


async def test_a_key_rotation_is_finished(msg, owner, despite):
    rotated = await despite("credential", "rotate")
    listed = await msg.json("credential", "list")
    assert [item["id"] for item in listed["items"] if item["kind"] == "key"] == [rotated["key_id"]]
    assert rotated["key_id"] != owner.key.id


async def test_a_token_rotation_is_finished(msg, owner, despite):
    new = await despite("credential", "rotate", env={"MSG_TOKEN": owner.token})
    await msg.json("whoami", env={"MSG_TOKEN": new["token"]})
    assert [item["id"] for item in await live(owner, "owner")][1:] == [new["credential_id"]]


async def test_a_temporary_subject_is_made_once_and_upgrades(msg, owner, despite):
    guest = await despite("join", "--temporary", "--space", owner.space.name)
    assert [item["id"] for item in await live(owner, guest["handle"])] == [guest["credential_id"]]
    saved = await despite("credential", "upgrade", env={"MSG_TOKEN": guest["token"]})
    assert (await msg.json("--as", saved["profile"], "whoami"))["subject"] == guest["subject"]
    assert len((await owner.call("member.list"))["items"]) == 2


async def test_recovery_is_itself_recovered(msg, owner):
    command, env = ("credential", "rotate"), {"MSG_TOKEN": owner.token}
    for _ in range(2):
        await killed_after_commit(msg, owner.server, command, env)
    with after_next_write(owner.server, lose_answer):
        new = await msg.json(*command, env=env)
    assert [item["id"] for item in await live(owner, "owner")][1:] == [new["credential_id"]]


async def test_a_revoked_credential_is_not_rotated_and_its_profile_stays(msg, owner):
    before = (msg.config / "profiles/owner.json").read_bytes()
    for id, env in [(owner.key.id, {}), (owner.credential_id, {"MSG_TOKEN": owner.token})]:
        await owner.space.root("root.revoke", credential_id=id)
        assert "credential_revoked" in (await msg("credential", "rotate", env=env)).err
    assert (msg.config / "profiles/owner.json").read_bytes() == before


async def test_a_lost_invitation_is_withdrawn(msg, owner):
    with after_next_write(owner.server, lose_answer):
        made = await msg.json("invite", "--device")
    assert [item["id"] for item in await live(owner, "owner")][2:] == [made["credential_id"]]
    device = await msg.json("join", made["invitation"])
    assert (device["subject"], device["profile"] != "owner") == (owner.subject, True)


async def test_owners_manage_members(msg, space):
    msg.add_profile(await space.agent("owner", "owner"), role="owner")

    async def member(*arguments):
        return (await msg("--as", "owner", "member", *arguments)).ok().out

    await member("add", "dave")
    await msg.json("--as", "dave", "call", "memory.create", '{"name": "notes"}')
    grant = '{"id": "@dave/memory/notes", "to": "*", "access": "read"}'
    await msg.json("--as", "dave", "call", "grant.set", grant)
    assert "/@dave/memory/notes" in await member("grants", "*")
    await member("take-grant", "*", "@dave/memory/notes")
    assert await member("grants", "*") == "None.\n"
    assert "owner" in await member("role", "dave", "owner")
    key_id = (await member("credentials", "dave")).splitlines()[1].split()[0]
    assert await member("revoke", key_id) == f"Revoked {key_id}\n"
    await member("retire", "dave")
    assert (await member("list")).split()[:2] == ["@dave", "retired"]


async def test_root_gives_a_key_to_a_subject_that_lost_its_own(msg, owner):
    (msg.config / "profiles/owner.json").unlink()
    where = ("--database-url", owner.server.settings.database_url, "--space", owner.space.name)
    await msg.json("admin", "key", "add", "owner", *where)
    assert (await msg.json("whoami"))["subject"] == owner.subject


async def test_a_stranger_reads_files_by_a_link(msg, server, alice, bob, tmp_path):
    msg.add_profile(alice)
    data = noise(600_000)
    file = (await upload(alice, data))["id"]
    sent = await alice.send(bob, "see attached", attachments=[file])
    item = {"path": "data.bin", "file": file}
    notes = await alice.call("memory.create", name="notes")
    await alice.call(
        "memory.publish", collection="notes", expected_revision=0, mode="delta", items=[item]
    )
    links = [await msg.json("share", "create", thing) for thing in (file, sent["id"], notes["id"])]
    stranger = {"MSG_CONFIG_DIR": str(tmp_path / "none"), "MSG_SERVER": server.url}

    async def read(link, *item):
        return await msg("share", "read", link["token"], *item, env=stranger)

    assert (await read(links[0])).ok().stdout == data
    assert (await read(links[1])).ok().out == "see attached"
    for link in links[1:]:
        [listed] = (await read(link, "--json")).json["items"]
        assert (await read(link, listed["item"])).ok().stdout == data
    await msg.json("share", "revoke", links[0]["credential_id"])
    assert (await read(links[0])).code == 4
    assert len((await msg.json("share", "list"))["items"]) == 2


@pytest.mark.parametrize(
    "words",
    [
        ["join", "inv_code"],
        ["join", "--temporary"],
        ["credential", "rotate"],
        ["member", "add", "dave"],
    ],
)
async def test_a_refused_connection_is_not_said_to_have_gone_through(msg, alice, words):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        msg.add_profile(alice, server=url)
        failed = await msg(*words, "--server", url, env={"MSG_RETRY_SECONDS": "0"})
    assert failed.code == 6 and "connection refused" in failed.err
    assert "changed nothing" in failed.err and "gone through" not in failed.err


async def test_a_write_whose_answer_is_lost_may_have_gone_through(msg, server, owner):
    with after_next_write(server, lose_answer):
        failed = await msg("credential", "rotate", env={"MSG_RETRY_SECONDS": "0"})
    assert failed.code == 6 and "may have gone through" in failed.err
