"""A host that gives up on a wait, or goes away, is handed nothing."""

import asyncio
import json
import os

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from restante.app.mcp import cancellation
from restante.resolvers.engine.waiting import STILL_CONNECTED
from tests.mcp.test_protocol import PING, in_revision, post
from tests.mcp.test_stdio import request
from tests.support.cli import msg as msg

AGENT = "/-/mcp/agent"
CLAIM = json.loads(request(1, "claim", wait=50, request_id="one"))


def cancel(rpc_id):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": rpc_id}}


def next_wait(server):
    waiting = asyncio.Event()

    async def reached():
        waiting.set()

    server.executor.services.hooks.once("before_wait", reached)
    return waiting.wait()


async def session(agent, path=AGENT):
    host = {"clientInfo": {"name": "host", "version": "1"}, "capabilities": {}}
    params = host | {"protocolVersion": "2025-11-25"}
    hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
    async with agent.server.http.post(path, json=hello, headers=agent.headers) as response:
        return {"Mcp-Session-Id": response.headers["Mcp-Session-Id"]}


async def claimable(alice, bob):
    await alice.send(bob, "job")
    return len((await bob.call("inbox.claim"))["items"])


async def test_the_sdk_cancels_a_claim(server, alice, bob):
    ended = asyncio.Event()

    async def seen(response):
        if b'"claim"' in response.request.content:
            ended.set()

    options = {"trust_env": False, "verify": False, "event_hooks": {"response": [seen]}}
    async with httpx2.AsyncClient(headers=bob.headers, **options) as http:
        transport = streamable_http_client(server.url + AGENT, http_client=http)
        async with Client(transport, mode="legacy") as client:
            waits = next_wait(server)
            claim = asyncio.create_task(client.call_tool("claim", CLAIM["params"]["arguments"]))
            await waits
            claim.cancel()
            await ended.wait()
            assert await claimable(alice, bob) == 1
            assert not (await client.call_tool("whoami", {})).is_error
    assert not cancellation._waiting


async def test_a_packet_is_cancelled_too(server, alice, bob):
    host, waits = await session(bob, "/-/mcp/raw"), next_wait(server)
    call = request(1, "inbox.claim", packet=bob.packet("inbox.claim", {"wait": 50}))
    claim = asyncio.create_task(post(server, "/-/mcp/raw", call, host))
    await waits
    await post(server, "/-/mcp/raw", [cancel(1), cancel(1)], host)
    assert await claim == (202, None)
    assert await claimable(alice, bob) == 1


@pytest.mark.parametrize("in_session", [True, False])
async def test_nobody_cancels_the_call_of_another(server, alice, bob, in_session):
    own, waits = await session(bob) if in_session else {}, next_wait(server)
    claim = asyncio.create_task(post(server, AGENT, CLAIM, own | bob.headers))
    await waits
    for headers in own | alice.headers, bob.headers, await session(bob) | bob.headers:
        assert await post(server, AGENT, cancel(1), headers) == (202, None)
    for other in 2, "1", True, [1], None:
        assert await post(server, AGENT, cancel(other), own | bob.headers) == (202, None)
    await alice.send(bob, "job")
    assert len((await claim)[1]["result"]["structuredContent"]["data"]["items"]) == 1


@pytest.mark.parametrize("revision", ["2025-11-25", "2026-07-28"])
async def test_a_wait_claims_nothing_once_its_connection_is_closed(server, alice, bob, revision):
    message, headers = in_revision(revision, **CLAIM["params"])
    connected = asyncio.Future()

    async def reached():
        connected.set_result(STILL_CONNECTED.get())

    await post(server, AGENT, PING, bob.headers)  # so that another request started the SDK
    server.executor.services.hooks.once("before_wait", reached)
    claim = asyncio.create_task(post(server, AGENT, message, headers | bob.headers))
    is_connected = await connected
    assert is_connected()
    claim.cancel()
    while is_connected():
        await asyncio.sleep(0.01)
    assert await claimable(alice, bob) == 1


@pytest.mark.parametrize("closes_input", [True, False])
async def test_msg_mcp_ends_with_its_host(server, msg, alice, bob, closes_input):
    msg.add_profile(bob)
    (ours, theirs), waits = os.pipe(), next_wait(server)
    process = await msg.spawn("mcp", stdout=theirs)
    os.close(theirs)
    process.stdin.write(json.dumps(CLAIM).encode() + b"\n")
    await waits
    os.close(ours)
    if closes_input:
        process.stdin.close()
    assert (await process.stderr.read(), await process.wait()) == (b"", 141)
    assert await claimable(alice, bob) == 1


@pytest.mark.parametrize("just_claimed", [False, True])
async def test_the_end_of_input_answers_waits_with_what_is_there(msg, alice, bob, just_claimed):
    msg.add_profile(bob)
    await alice.send(bob, "job")
    await bob.call("consumer.create", name="quiet", filter={"kinds": ["none"]})
    if just_claimed:
        await bob.request("inbox.claim", {"wait": 50}, request_id="one")
    lines = [
        json.dumps(CLAIM).encode(),
        request(2, "inbox", consumer="quiet", wait=50),
        request(3, "send", to=["alice"], body="bye", request_id="two"),
    ]
    done = (await msg.process("mcp", stdin=b"\n".join(lines))).ok()
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    data = {reply["id"]: reply["result"]["structuredContent"]["data"] for reply in replies}
    assert [claimed["message"]["body"] for claimed in data[1]["items"]] == ["job"]
    assert data[2]["items"] == []
    assert len(await alice.inbox()) == 1
