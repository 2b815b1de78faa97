"""Sending, reading and acknowledging under load, against the floor."""

import asyncio
from collections.abc import Iterator
from itertools import cycle
from typing import Any

from tests.bench.lab import Agent, Case, Lab, Server, fresh_id
from tests.bench.load import load, post
from tests.bench.text import prose

SEND = """mutation($id: String!, $input: MessageSendInput!) {
    messageSend(requestId: $id, input: $input) { id } }"""
PAGE = """query { inboxRead(limit: 50) { cursor hasMore items { itemId seq type stage
    message { id title body kind createdAt sender { id handle } } } } }"""
OK = b'"status":"ok"'


def letter(to: str = "bob", size: int = 1024) -> dict[str, Any]:
    return {"to": [to], "body": prose(size)}


def tool_call(agent: Agent, tool: str, arguments: dict[str, Any], revision: str) -> bytes:
    headers = agent.headers | {
        "MCP-Protocol-Version": revision,
        "Accept": "application/json, text/event-stream",
    }
    params: dict[str, Any] = {"name": tool, "arguments": arguments}
    if revision > "2025-11-25":
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": tool}
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": revision,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return post(agent.server.url, "/-/mcp/agent", call, headers)


async def fill(sender: Agent, recipient: Agent, count: int) -> None:
    for start in range(0, count, 500):
        letters = [letter(recipient.handle) for _ in range(min(500, count - start))]
        await asyncio.gather(*(sender.call("message.send", **each) for each in letters))


async def sends(lab: Lab, server: Server, alice: Agent) -> None:
    url = server.url

    def by_tool(revision: str) -> Case:
        def request() -> bytes:
            return tool_call(alice, "send", letter() | {"request_id": fresh_id()}, revision)

        return Case(url, request, OK, 5000)

    def by_token(count: int, connections: int = 32, size: int = 1024) -> Case:
        return Case(
            url, lambda: alice.rest("message.send", letter(size=size)), OK, count, connections
        )

    cases = {
        "REST with token": (0.45, by_token(10_000)),
        "REST signed": (0.30, Case(url, lambda: alice.signed("message.send", letter()), OK, 6000)),
        "typed GraphQL": (
            0.30,
            Case(
                url, lambda: alice.graphql(SEND, id=fresh_id(), input=letter()), b'"id":"r_', 6000
            ),
        ),
        "MCP 2025-11-25": (0.12, by_tool("2025-11-25")),
        "MCP 2026-07-28": (0.20, by_tool("2026-07-28")),
    }
    floor, *timings = await lab.time(await lab.insert_floor(), *(c for _, c in cases.values()))
    for (name, (target, _)), timing in zip(cases.items(), timings, strict=True):
        lab.report(f"Send, {name}", timing.rate, "/s", floor.rate, at_least=target)
    lab.report("Send under load, p99 against p50", timings[0].p99, "ms", timings[0].p50, at_most=4)

    floor, alone = await lab.time(await lab.insert_floor(1), by_token(1500, 1))
    lab.report("Send on one connection, p50", alone.p50, "ms", floor.p50, at_most=4)
    floor, crowd = await lab.time(await lab.insert_floor(512), by_token(10_000, 512))
    lab.report("Send on 512 connections, no errors", crowd.rate, "/s", floor.rate)
    big = 100 * 1024
    floor, large = await lab.time(await lab.insert_floor(32, big, 300), by_token(300, 32, big))
    lab.report("Send of 100 KiB", large.rate, "/s", floor.rate)


async def pages(lab: Lab, server: Server, bob: Agent) -> None:
    rest, graphql = bob.rest("inbox.read", {"limit": 50}), bob.graphql(PAGE)
    floor, by_rest, by_graphql = await lab.time(
        await lab.page_floor(),
        Case(server.url, lambda: rest, b'"has_more":true', 3000),
        Case(server.url, lambda: graphql, b'"hasMore":true', 1500),
    )
    lab.report("Inbox page of 50, REST", by_rest.rate, "/s", floor.rate, at_least=0.40)
    lab.report("Inbox page of 50, typed GraphQL", by_graphql.rate, "/s", floor.rate, at_least=0.15)


async def unacknowledged(reader: Agent, pages: int) -> Iterator[dict[str, Any]]:
    """Arguments for acks of 50 items, each of which is a real advance."""
    acks, cursor = [], None
    for _ in range(pages):
        page = await reader.call("inbox.read", limit=50, pending=True, cursor=cursor)
        assert len(page.items) == 50
        acks.append({"items": [{"item_id": i.item_id, "stage": "processed"} for i in page.items]})
        cursor = page.cursor
    return iter(acks)


def ack_calls(lab: Lab) -> int:
    """Enough for the warm-up and every round."""
    return 2 * 32 if lab.quick else 32 + 3 * 300


async def acks(lab: Lab, server: Server, bob: Agent) -> None:
    todo = await unacknowledged(bob, ack_calls(lab))
    case = Case(server.url, lambda: bob.rest("inbox.ack", next(todo)), OK, 300)
    floor, acked = await lab.time(await lab.insert_floor(), case)
    lab.report("Ack of 50 items", acked.rate, "/s", floor.rate, at_least=0.05)


async def many_spaces(lab: Lab, server: Server) -> None:
    senders = []
    for number in range(100):
        await server.root("root.space_add", name=f"space{number}")
        await server.agent("bob", f"space{number}")
        senders.append(await server.agent("alice", f"space{number}"))
    turns = cycle(senders)
    case = Case(server.url, lambda: next(turns).rest("message.send", letter()), OK, 3000)
    await load(server.url, [case.request() for _ in senders], 32, OK)  # fills each space's caches
    floor, spread = await lab.time(await lab.insert_floor(), case)
    lab.report("Send over 100 spaces", spread.rate, "/s", floor.rate, at_least=0.25)


async def run(lab: Lab) -> None:
    server = await lab.server()
    alice = await server.agent("alice")
    await server.agent("bob")
    await sends(lab, server, alice)
    reader = await server.agent("reader")
    await fill(alice, reader, 50 * ack_calls(lab))
    await pages(lab, server, reader)
    await acks(lab, server, reader)
    await many_spaces(lab, server)
