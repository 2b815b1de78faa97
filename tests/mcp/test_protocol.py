"""MCP over HTTP: the official SDK in each revision, the packet routes and what hosts send."""

import json
import subprocess
import sys

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY
from mcp_types.version import (
    HANDSHAKE_PROTOCOL_VERSIONS,
    KNOWN_PROTOCOL_VERSIONS,
    LATEST_PROTOCOL_VERSION,
)

from restante.app.mcp.agent import AgentTools
from restante.schema.core.registry import REGISTRY

ROUTES = ["/-/mcp", "/-/mcp/raw", "/-/mcp/agent"]
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


async def post(server, path, message, headers=None):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    headers = {"Content-Type": "application/json"} | (headers or {})
    async with server.http.post(path, data=body, headers=headers) as response:
        return response.status, await response.json() if response.status != 202 else None


async def rpc(server, path, method, headers=None, **params):
    message = {"jsonrpc": "2.0", "id": "x", "method": method, "params": params}
    return (await post(server, path, message, headers))[1]


@pytest.mark.parametrize("revision", [*HANDSHAKE_PROTOCOL_VERSIONS, LATEST_PROTOCOL_VERSION])
async def test_the_sdk_sends_and_reads_in_every_revision(server, alice, revision, monkeypatch):
    mode = "legacy" if revision in HANDSHAKE_PROTOCOL_VERSIONS else "auto"
    if mode == "legacy":
        monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", revision)
    async with httpx2.AsyncClient(headers=alice.headers, trust_env=False, verify=False) as http:
        transport = streamable_http_client(f"{server.url}/-/mcp/agent", http_client=http)
        async with Client(transport, mode=mode) as client:
            assert client.protocol_version == revision
            assert "send" in [tool.name for tool in (await client.list_tools()).tools]
            letter = {"to": ["alice"], "body": "héllo", "request_id": "one"}
            assert not (await client.call_tool("send", letter)).is_error
            page = (await client.call_tool("inbox", {})).structured_content["data"]
            assert [item["message"]["body"] for item in page["items"]] == ["héllo"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_sdk_lists_and_runs_packet_tools(server, alice, bob, mode):
    async with Client(f"{server.url}/-/mcp/raw", mode=mode) as client:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        names = [tool.name for page in pages for tool in page.tools]
        assert names == [operation.versioned_name for operation in REGISTRY.catalogue()]
        for to, failed in ("bob", False), ("nobody", True):
            packet = alice.packet("message.send", {"to": [to], "body": "hi"})
            assert (await client.call_tool("message.send", {"packet": packet})).is_error is failed


async def test_a_packet_runs_on_the_public_route_without_initialize(server, alice, bob):
    arguments = {"packet": alice.packet("message.send", {"to": ["bob"], "body": "hi"})}
    headers = {"MCP-Protocol-Version": "2025-11-25"}
    first, again = [
        await rpc(server, path, "tools/call", headers, name="message.send", arguments=arguments)
        for path in ROUTES[:2]
    ]
    result = first["result"]["structuredContent"]
    assert json.loads(first["result"]["content"][0]["text"]) == result
    assert again["result"]["structuredContent"] == result | {"replayed": True}


async def test_what_surrounds_a_packet_must_agree_with_it(server, alice, bob):
    arguments = {"packet": alice.packet("message.send", {"to": ["bob"], "body": "hi"})}
    for params, code in [
        ({"name": "inbox.read"}, "operation_mismatch"),
        ({"name": "message.send", "_meta": {"msg/request_id": "x"}}, "invalid_request_envelope"),
    ]:
        reply = await rpc(server, "/-/mcp/raw", "tools/call", arguments=arguments, **params)
        assert (reply["error"]["code"], reply["error"]["message"]) == (-32602, code)
    assert (await bob.call("inbox.read"))["items"] == []


async def test_only_the_agent_route_takes_a_token(server, alice):
    public, raw = [
        await rpc(server, path, "tools/call", alice.headers, name="identity.whoami")
        for path in ROUTES[:2]
    ]
    assert public["result"]["structuredContent"]["error"]["code"] == "authentication_required"
    assert raw["error"]["message"] == "invalid_request_envelope"
    agent = await rpc(server, ROUTES[2], "tools/call", alice.headers, name="whoami")
    assert agent["result"]["structuredContent"]["data"]["handle"] == "alice"


@pytest.mark.parametrize("path", ROUTES)
async def test_root_operations_are_no_tools(server, alice, path):
    arguments = {"packet": alice.packet("root.space_add", {"name": "mine"})}
    reply = await rpc(
        server, path, "tools/call", alice.headers, name="root.space_add", arguments=arguments
    )
    assert reply["error"]["code"] == -32602


@pytest.mark.parametrize("cursor", ["nonsense", "of another view"])
async def test_a_cursor_binds_its_view(server, cursor):
    if cursor == "of another view":
        cursor = (await rpc(server, "/-/mcp/raw", "tools/list"))["result"]["nextCursor"]
    reply = await rpc(server, "/-/mcp", "tools/list", cursor=cursor)
    assert reply["error"]["message"] == "invalid_cursor"


@pytest.mark.parametrize("accept", [None, "application/json", "text/event-stream", "*/*"])
async def test_any_accept_header_gets_json(server, alice, accept):
    headers = alice.headers | ({"Accept": accept} if accept else {})
    async with server.http.post(
        "/-/mcp/agent", json=PING, headers=headers, skip_auto_headers=["Accept"]
    ) as response:
        assert await response.json() == {"jsonrpc": "2.0", "id": 1, "result": {}}


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_there_is_no_stream_and_no_session(server, method):
    async with server.http.request(method, "/-/mcp/agent") as response:
        assert response.status == 405


async def test_a_notification_runs_nothing(server, alice):
    letter = {"to": ["alice"], "body": "hi", "request_id": "one"}
    params = {"name": "send", "arguments": letter}
    notification = {"jsonrpc": "2.0", "method": "tools/call", "params": params}
    assert await post(server, ROUTES[2], notification, alice.headers) == (202, None)
    status, replies = await post(server, ROUTES[2], [notification, PING], alice.headers)
    assert (status, [reply["id"] for reply in replies]) == (200, [1])
    assert (await alice.call("inbox.read"))["items"] == []


def in_revision(revision, method="tools/call", **params):
    meta = {PROTOCOL_VERSION_META_KEY: revision, CLIENT_CAPABILITIES_META_KEY: {}}
    message = PING | {"method": method, "params": params | {"_meta": meta}}
    headers = {"MCP-Protocol-Version": revision, "Mcp-Method": method}
    return message, headers | ({"Mcp-Name": params["name"]} if "name" in params else {})


@pytest.mark.parametrize("header", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
async def test_the_newest_revision_needs_headers_that_match_the_body(server, alice, header):
    letter = {"to": ["alice"], "body": "hi", "request_id": "one"}
    message, headers = in_revision(LATEST_PROTOCOL_VERSION, name="send", arguments=letter)
    without = {name: value for name, value in headers.items() if name != header}
    for wrong in without, headers | {header: "2025-11-25"}:
        status, reply = await post(server, ROUTES[2], message, wrong | alice.headers)
        assert (status, reply["error"]["code"]) == (400, -32020)
    assert await alice.inbox() == []
    await post(server, ROUTES[2], message, headers | alice.headers)
    assert len(await alice.inbox()) == 1


@pytest.mark.parametrize("revision", KNOWN_PROTOCOL_VERSIONS)
async def test_tools_and_results_pass_through_the_sdk_unchanged(server, alice, revision):
    async def ask(*method, **params):
        message, headers = in_revision(revision, *method, **params)
        return (await post(server, ROUTES[2], message, headers | alice.headers))[1]["result"]

    assert (await ask("tools/list"))["tools"] == AgentTools().definitions()
    metadata = {"none": None, "big": 2**70, "small": 1e-7}
    sent = await alice.send(alice, "hi", metadata=metadata)
    read = await ask(name="read", arguments=json.dumps({"id": sent["id"]}))
    assert read["structuredContent"]["data"]["metadata"] == metadata
    letter = {"to": ["alice"], "body": "hi", "request_id": "one"}
    for half_an_emoji in {"body": "\ud83d"}, {"\ud83d": 1}, {"request_id": "\ud83d"}:
        refused = await ask(name="send", arguments=letter | half_an_emoji)
        assert refused["structuredContent"]["error"]["code"].startswith("invalid_")


@pytest.mark.parametrize(
    ("message", "headers", "status", "code"),
    [
        (b"{", {}, 400, -32700),
        (b'{"id":1,"id":2}', {}, 400, -32700),
        (7, {}, 400, -32600),
        ([], {}, 400, -32600),
        ([PING] * 33, {}, 400, -32600),
        (PING | {"id": None}, {}, 400, -32600),
        (PING | {"method": 3}, {}, 400, -32600),
        (PING | {"params": [1]}, {}, 400, -32600),
        (PING | {"method": "tools/list", "params": {"cursor": 8}}, {}, 200, -32602),
        (PING | {"method": "tools/call", "params": {"name": []}}, {}, 200, -32602),
        (PING | {"method": "tools/call", "params": {"name": "\ud800"}}, {}, 400, -32700),
        (PING | {"method": "prompts/list"}, {}, 200, -32601),
        (*in_revision("2026-07-28", "prompts/list"), 404, -32601),
        (*in_revision("2026-07-28", "subscriptions/listen", notifications={}), 404, -32601),
        (*in_revision("1999-01-01", "tools/list"), 400, -32022),
        (PING, {"MCP-Protocol-Version": "2026-07-28"}, 400, -32602),
    ],
)
async def test_bad_messages_get_rpc_errors(server, alice, message, headers, status, code):
    for path in ROUTES:
        found, reply = await post(server, path, message, headers | alice.headers)
        assert (found, reply["error"]["code"]) == (status, code)


def test_no_command_or_route_loads_the_sdk_before_it_serves_mcp():
    script = """
import importlib, pkgutil, sys
for package in "restante.app.cli", "restante.app.http":
    for found in pkgutil.walk_packages(importlib.import_module(package).__path__, package + "."):
        if not found.name.endswith("__main__"):
            importlib.import_module(found.name)
print({"mcp", "mcp_types"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
