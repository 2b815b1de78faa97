"""Loads every module, then sends and reads mail through each interface of a running server."""

import asyncio
import importlib
import os
import pkgutil
import sys
from pathlib import Path

import aiohttp
import mcp

import restante
from restante.app.client import Client

url, msg = sys.argv[1:]

SEND = """mutation {
    messageSend(requestId: "typed", input: {to: ["alice"], body: "by typed GraphQL"}) { id } }"""
READ = "query { inboxRead { items { message { body } } } }"

for module in pkgutil.walk_packages(restante.__path__, "restante."):
    if not module.name.endswith(("__main__", ".memory_tool")):  # which needs an optional package
        importlib.import_module(module.name)

for transport in ("http", "graphql", "mcp_http", "path_get"):
    with Client(profile="alice", transport=transport) as client:
        sent = client.call("message.send", {"to": ["alice"], "body": transport})
        assert client.call("message.get", {"id": sent["id"]})["body"] == transport

with Client(profile="alice") as client:
    data, copy = os.urandom(3 << 20), Path("copy")
    client.download(client.upload(data, name="random").id, copy)
    assert copy.read_bytes() == data
    headers = {"Authorization": f"Bearer {client.bearer()}"}


async def by_typed_graphql() -> None:
    async with aiohttp.ClientSession(url, headers=headers) as http:
        for path, query in ("/-/graphql", SEND), ("/_read/graphql", READ):
            answer = await (await http.post(path, json={"query": query})).json()
            assert "errors" not in answer, answer
    assert {"message": {"body": "by typed GraphQL"}} in answer["data"]["inboxRead"]["items"]


async def by_msg_mcp(mode: str) -> None:
    command = mcp.StdioServerParameters(command=msg, args=["--as", "alice", "mcp"], env=os.environ)
    async with mcp.Client(command, mode=mode) as host:
        await host.call_tool("send", {"to": ["alice"], "body": mode, "request_id": mode})
        page = (await host.call_tool("inbox", {})).structured_content["data"]
        assert page["items"][-1]["message"]["body"] == mode, page
    async with mcp.Client(f"{url}/-/mcp", mode=mode) as host:
        assert (await host.list_tools()).tools


async def by_oauth() -> None:
    async with aiohttp.ClientSession(url) as http:
        metadata = {"redirect_uris": ["http://localhost/"], "token_endpoint_auth_method": "none"}
        client = await (await http.post("/-/oauth/register", json=metadata)).json()
        form = {"client_id": client["client_id"]}
        query = form | {"response_type": "code", "code_challenge": "x" * 43}
        assert (await http.get("/-/oauth/authorize", params=query)).status == 200
        form |= {"grant_type": "refresh_token", "refresh_token": "x"}
        answer = await (await http.post("/-/oauth/token", data=form)).json()
        assert answer["error"] == "invalid_grant", answer


asyncio.run(by_typed_graphql())
asyncio.run(by_oauth())
asyncio.run(by_msg_mcp("legacy"))
asyncio.run(by_msg_mcp("auto"))
