"""Subscriptions over graphql-transport-ws."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

import aiohttp
import pytest
from aiohttp import WSMsgType

from restante.schema.operations.engine import graphql_limits
from tests.support.agents import Space
from tests.support.servers import run_server

PROTOCOL = "graphql-transport-ws"
FEED = """subscription($cursor: String, $fromStart: Boolean) {
    feed(cursor: $cursor, fromStart: $fromStart) {
        cursor items { message { body thread { id } } } } }"""


@pytest.fixture
async def connect(server):
    async with AsyncExitStack() as stack:

        async def connect(agent=None, *, on=server, protocols=(PROTOCOL,)):
            opening = on.http.ws_connect("/-/graphql/all", protocols=protocols)
            socket = await stack.enter_async_context(opening)
            if agent:
                await socket.send_json({"type": "connection_init", "payload": agent.headers})
                assert await socket.receive_json() == {"type": "connection_ack"}
            return socket

        yield connect


def subscribe(id="1", query=FEED, **variables):
    return {"type": "subscribe", "id": id, "payload": {"query": query, "variables": variables}}


async def next_page(socket):
    message = await socket.receive_json()
    assert message["type"] == "next", message
    page = message["payload"]["data"]["feed"]
    return [item["message"]["body"] for item in page["items"]], page["cursor"]


async def next_error(socket):
    message = await socket.receive_json()
    assert message["type"] == "error", message
    return message["id"], message["payload"][0]["extensions"]["code"]


async def test_a_feed_gives_the_backlog_then_news_and_resumes_from_its_cursor(connect, alice, bob):
    await alice.call("message.send", to=["bob"], body="one")
    socket = await connect(bob)
    await socket.send_json(subscribe(fromStart=True))
    assert (await next_page(socket))[0] == ["one"]
    await alice.call("message.send", to=["bob"], body="two")
    bodies, cursor = await next_page(socket)
    assert bodies == ["two"]
    await socket.close()

    await alice.call("message.send", to=["bob"], body="three")
    socket = await connect(bob)
    await socket.send_json(subscribe(cursor=cursor))
    assert (await next_page(socket))[0] == ["three"]

    await bob.call("inbox.ack", checkpoint=cursor)
    await socket.send_json(subscribe("2"))
    assert (await next_page(socket))[0] == ["three"]


async def test_a_feed_ends_on_revocation(connect, space, alice, bob):
    await alice.call("message.send", to=["bob"], body="one")
    socket = await connect(bob)
    await socket.send_json(subscribe())
    await next_page(socket)
    await space.root("root.revoke", credential_id=bob.credential_id)
    assert await next_error(socket) == ("1", "CREDENTIAL_REVOKED")


async def test_a_socket_also_runs_queries_and_survives_a_bad_one(connect, alice):
    socket = await connect(alice)
    await socket.send_json(subscribe(query="{ unknown }"))
    assert await next_error(socket) == ("1", "GRAPHQL_VALIDATION_FAILED")
    await socket.send_json(subscribe(query="{ identityWhoami { handle } }"))
    answer = {"data": {"identityWhoami": {"handle": "alice"}}}
    assert await socket.receive_json() == {"type": "next", "id": "1", "payload": answer}
    assert await socket.receive_json() == {"type": "complete", "id": "1"}
    await socket.send_json({"type": "ping"})
    assert await socket.receive_json() == {"type": "pong"}


async def test_a_feed_needs_a_token(connect):
    socket = await connect()
    await socket.send_json({"type": "connection_init"})
    await socket.receive_json()
    await socket.send_json(subscribe())
    assert await next_error(socket) == ("1", "AUTHENTICATION_REQUIRED")


async def test_operations_are_bounded_and_completing_one_makes_room(connect, bob):
    socket = await connect(bob)
    for number in range(graphql_limits.SOCKET_OPERATIONS.default):
        await socket.send_json(subscribe(str(number)))
    await socket.send_json(subscribe("more", "{ __typename }"))
    assert await next_error(socket) == ("more", "GRAPHQL_LIMIT_EXCEEDED")
    await socket.send_json({"type": "complete", "id": "0"})
    await socket.send_json(subscribe("more", "{ __typename }"))
    assert (await socket.receive_json())["payload"] == {"data": {"__typename": "Query"}}


async def test_closing_a_socket_ends_its_reads(server, connect, bob, monkeypatch):
    started, ended = asyncio.Event(), asyncio.Event()

    async def waiting(*_, **__):
        started.set()
        try:
            await asyncio.Future()
        finally:
            ended.set()

    monkeypatch.setattr(server.executor, "call", waiting)
    socket = await connect(bob)
    await socket.send_json(subscribe())
    await started.wait()
    await socket.close()
    await asyncio.wait_for(ended.wait(), 30)


INIT = {"type": "connection_init"}


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        ([subscribe()], 4401),
        ([INIT, INIT], 4429),
        ([{**INIT, "payload": {"headers": {"Authorization": "Basic x"}}}], 4403),
        ([{**INIT, "payload": [1]}], 4400),
        ([INIT, {"type": "subscribe", "id": 1, "payload": {}}], 4400),
        ([[]], 4400),
        ([float("nan")], 4400),
    ],
)
async def test_a_breach_of_the_protocol_closes_with_its_code(connect, messages, code):
    socket = await connect()
    for message in messages:
        await socket.send_json(message)
    assert await close_code(socket) == code


async def close_code(socket):
    while (frame := await socket.receive()).type is WSMsgType.TEXT:
        pass
    return frame.data


async def test_a_second_use_of_a_running_id_closes(connect, bob):
    socket = await connect(bob)
    await socket.send_json(subscribe())
    await socket.send_json(subscribe())
    assert await close_code(socket) == 4409


async def test_another_subprotocol_or_silence_closes(connect, monkeypatch):
    assert await close_code(await connect(protocols=["graphql-ws"])) == 4406
    monkeypatch.setitem(vars(graphql_limits.SOCKET_INIT_SECONDS), "default", 0)
    assert await close_code(await connect()) == 4408


async def test_a_feed_ends_when_its_token_expires(connect, new_server):
    server = await new_server()
    space = await Space.add(server)
    alice = await space.agent("alice")
    brief = await alice.call("identity.token_create", ttl_seconds=60)
    await alice.call("message.send", to=["alice"], body="one")
    socket = await connect(replace(alice, token=brief["token"]), on=server)
    await socket.send_json(subscribe())
    await next_page(socket)
    server.clock.advance(61)
    await alice.call("message.send", to=["alice"], body="too late")
    assert await next_error(socket) == ("1", "CREDENTIAL_EXPIRED")


async def test_a_server_that_stops_closes_its_sockets(database_url, tmp_path):
    async with aiohttp.ClientSession() as http:
        async with run_server(database_url=database_url, data=tmp_path) as server:
            socket = await http.ws_connect(f"{server.url}/-/graphql/all", protocols=[PROTOCOL])
            await socket.send_json(INIT)
            await socket.receive_json()
            closing = asyncio.create_task(close_code(socket))
        assert await closing == 1001
