"""`msg mcp` as a host starts it."""

import asyncio
import json
import os
import socket
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from mcp import Client, StdioServerParameters

from restante.app.client.profiles import Profile, add_profile
from restante.schema.codec import b64
from restante.schema.core.registry import REGISTRY

MSG = str(Path(sys.executable).with_name("msg"))


@pytest.fixture
def save_profile(tmp_path, monkeypatch, space, server):
    monkeypatch.setenv("MSG_CONFIG_DIR", str(tmp_path))

    def save(agent, url=server.url, role="member"):
        identity = {"handle": agent.handle, "subject": agent.subject, "key": b64(agent.key.seed)}
        add_profile(Profile(server=url, space=space.name, role=role, **identity))

    return save


def connect(*arguments, mode="auto"):
    command = StdioServerParameters(command=MSG, args=list(arguments), env=dict(os.environ))
    return Client(command, mode=mode)


async def pipe(*lines):
    process = await asyncio.create_subprocess_exec(MSG, "mcp", stdin=PIPE, stdout=PIPE, stderr=PIPE)
    output, complaints = await process.communicate(b"\r\n".join(lines))
    return process.returncode, [json.loads(line) for line in output.splitlines()], complaints


def request(number, name, **arguments):
    params = {"name": name, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
    return json.dumps(message).encode()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdk_sends_once_and_reads(save_profile, alice, bob, mode):
    save_profile(alice)
    await bob.call("message.send", to=["alice"], body="long " * 9000)
    async with connect("mcp", mode=mode) as client:
        letter, meta = {"to": ["bob"], "body": "hi"}, {"msg/request_id": "one"}
        results = [await client.call_tool("send", letter, meta=meta) for _ in range(2)]
        assert [r.structured_content.get("replayed") for r in results] == [None, True]
        [cut] = (await client.call_tool("inbox", {})).structured_content["shortened"]
        assert (cut["size"], cut["read_on"]["tool"]) == (45_000, "read")
    assert len((await bob.call("inbox.read"))["items"]) == 1


async def test_a_file_is_leased_under_one_name(save_profile, alice, bob, tmp_path, monkeypatch):
    save_profile(alice)
    for folder in ".git", "src":
        (tmp_path / "project" / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project" / "src")
    await bob.call("lease.acquire", patterns=["src/dur.py"])
    async with connect("mcp") as client:
        for path, code in (
            ("dur.py", "lease_conflict"),
            (str(Path("dur.py").absolute()), "lease_conflict"),
            (str(tmp_path / "dur.py"), "invalid_argument"),
        ):
            result = await client.call_tool("lease", {"patterns": [path], "request_id": "1"})
            assert result.structured_content["error"]["code"] == code


async def test_all_offers_every_operation_with_bare_arguments(save_profile, alice, bob):
    save_profile(alice)
    async with connect("mcp", "--all") as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == [operation.versioned_name for operation in REGISTRY.catalogue()]
        letter = {"to": ["bob"], "body": "hi"}
        sent = (await client.call_tool("message.send", letter)).structured_content["data"]
        meta = {"msg/expected_generations": [[sent["id"], 99]]}
        stale = await client.call_tool("message.send", letter, meta=meta)
        assert stale.structured_content["error"]["code"] == "generation_conflict"


async def test_it_lists_tools_while_the_server_is_down(save_profile, alice, monkeypatch):
    monkeypatch.setenv("MSG_RETRY_SECONDS", "0")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        save_profile(alice, f"http://127.0.0.1:{closed.getsockname()[1]}")
        async with connect("mcp") as client:
            assert "send" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("whoami", {})).structured_content["error"]["retryable"]


async def test_the_owner_is_never_picked_unasked(save_profile, alice):
    save_profile(alice, role="owner")
    status, replies, complaints = await pipe(request(1, "whoami"))
    assert (status != 0, replies) == (True, [])
    assert b"--as" in complaints
    async with connect("--as", "alice", "mcp") as client:
        assert not (await client.call_tool("whoami", {})).is_error


async def test_waits_and_bad_lines_hold_up_nothing(save_profile, alice):
    save_profile(alice)
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    status, replies, complaints = await pipe(
        request(1, "inbox", wait=50),
        b"not json",
        b"",
        request(2, "send", body="x" * 3_000_000),
        json.dumps(cancel).encode(),
        request(3, "whoami"),
    )
    assert (status, complaints) == (0, b"")
    assert [reply["id"] for reply in replies] == [None, None, 3]
    assert [r["error"]["data"]["code"] for r in replies[:2]] == [
        "invalid_json",
        "request_too_large",
    ]
    assert replies[2]["result"]["structuredContent"]["data"]["handle"] == "alice"


async def test_a_batch_is_answered_together_and_a_cancelled_write_is_still_made(
    save_profile, alice
):
    save_profile(alice)
    send = request(1, "send", to=["alice"], body="hi", request_id="one")
    cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
    bad = [{"jsonrpc": "2.0", "id": None, "method": "ping"}, {"id": 2}]
    batch = [json.loads(send), cancel, *bad, json.loads(request(3, "whoami"))]
    status, [replies], complaints = await pipe(json.dumps(batch).encode())
    assert (status, complaints) == (0, b"")
    codes = [(reply["id"], reply.get("error", {}).get("code")) for reply in replies]
    assert codes == [(None, -32600), (2, -32600), (3, None)]
    assert len(await alice.inbox()) == 1
