"""One caller's flood, or slowness, holds up nobody else."""

import asyncio
import gzip
import socket
import threading
from contextlib import AsyncExitStack

import asyncpg
import pytest
from yarl import URL

from restante.app.graphql import engine
from restante.app.server import rations
from restante.schema.codec import b64
from restante.schema.core import limits
from restante.storage.postgres.lanes import Lanes, Ration
from tests.support.agents import Space, fresh_id, refused
from tests.support.capped import Wire


@pytest.fixture
def lower(monkeypatch):
    return lambda limit, value: monkeypatch.setitem(vars(limit), "default", value)


async def first_of(tasks):
    done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    return done.pop().result()


async def test_a_flood_of_slow_reads_leaves_connections_to_others(new_server, database_url, lower):
    space = await Space.add(await new_server())
    alice, bob = await space.agent("alice"), await space.agent("bob")
    await alice.call("identity.whoami")
    lower(limits.QUEUED_READS, 50)
    database = await asyncpg.connect(database_url)
    async with database.transaction():
        await database.execute("lock table checkpoints")
        flood = [asyncio.create_task(alice.request("inbox.read")) for _ in range(51)]
        assert "max_queued_reads" in (await first_of(flood))["error"]["message"]
        assert (await bob.call("memory.list"))["items"] == []
        await bob.send(alice)
    await database.close()
    assert [answer["status"] for answer in await asyncio.gather(*flood)].count("ok") == 50


async def test_open_waits_are_bounded_for_each_subject(server, alice, bob, lower):
    lower(limits.OPEN_WAITS, 3)
    flood = [asyncio.create_task(alice.request("inbox.read", {"wait": 50})) for _ in range(4)]
    assert "max_open_waits" in (await first_of(flood))["error"]["message"]
    assert await bob.inbox(wait=0.01) == []
    await bob.send(alice)
    assert [answer["status"] for answer in await asyncio.gather(*flood)].count("ok") == 3
    assert alice.subject not in server.executor.services.signals.waits.held


@pytest.mark.parametrize("step", ["check_document", "Prepared._introspect"])
async def test_strangers_documents_are_checked_aside_and_in_line(
    new_server, lower, monkeypatch, step
):
    # A caller's rest after costly work takes a place in its line, and may be another test's.
    monkeypatch.setattr(rations, "_REST", 0)
    server = await new_server()
    space = await Space.add(server)
    alice, bob = await space.agent("alice"), await space.agent("bob")

    async def ask(query, headers=None):
        async with server.http.post("/_read/graphql", json={"query": query}, headers=headers) as r:
            return await r.json()

    def slowly(*_):
        assert threading.current_thread() is not threading.main_thread()
        released.wait()

    known, released = "{ identityWhoami { handle } }", threading.Event()
    await ask(known, alice.headers)
    lower(limits.COSTLY_REQUESTS, 5)
    monkeypatch.setattr(f"{engine.__name__}.{step}", slowly)
    documents = [f"{{ a{fresh_id()}: __schema {{ description }} }}" for _ in range(6)]
    flood = [asyncio.create_task(ask(document)) for document in documents]
    try:
        assert "max_costly_requests" in (await first_of(flood))["errors"][0]["message"]
        assert await ask(known, alice.headers) == {"data": {"identityWhoami": {"handle": "alice"}}}
        await alice.send(bob)
    finally:
        released.set()
    assert sum("data" in answer for answer in await asyncio.gather(*flood)) == 5


async def test_only_json_of_many_values_takes_the_costly_lane(alice, bob, lower):
    lower(limits.COSTLY_REQUESTS, 0)
    await alice.send(bob, "long " * 50_000)
    with refused("server_busy"):
        await alice.send(bob, metadata={"a": [{}] * 10_000})
    packed = b64(gzip.compress(b"[%b{}]" % (b"{}," * 300_000)))
    async with alice.server.http.get(f"/-/g/inbox.read/gz/{packed}") as response:
        assert (await response.json())["error"]["code"] == "server_busy"


async def test_unfinished_bodies_are_bounded_for_each_caller(server, alice, bob, lower):
    lower(limits.ARRIVING_BODIES, 2)
    unfinished = {}
    for agent in (alice, alice, bob, alice):
        wire = await Wire.open(server.url)
        rest = await wire.begin("message.send", agent.headers, to=["bob"], body=agent.handle)
        unfinished[asyncio.create_task(wire.answer())] = wire, rest
    # Which of alice's three is counted last depends on when the look-ups of her token end.
    assert "max_arriving_bodies" in (await first_of(unfinished))["error"]["message"]
    for answer, (wire, rest) in unfinished.items():
        if not answer.done():
            wire.writer.write(rest)
            assert (await answer)["status"] == "ok"
        wire.writer.close()
    bodies = [item["message"]["body"] for item in await bob.inbox()]
    assert sorted(bodies) == ["alice", "alice", "bob"]


async def test_websockets_are_bounded_for_each_caller(server, alice, bob, lower):
    lower(limits.WEBSOCKETS, 1)
    async with AsyncExitStack() as stack:
        answers = []
        for agent in (alice, alice, bob):
            opening = server.http.ws_connect("/-/graphql/all", protocols=["graphql-transport-ws"])
            opened = await stack.enter_async_context(opening)
            await opened.send_json({"type": "connection_init", "payload": agent.headers})
            answers.append((await opened.receive()).data)
    assert answers == ['{"type":"connection_ack"}', 1013, '{"type":"connection_ack"}']


async def test_headers_that_never_end_are_cut_off(new_server, lower):
    lower(limits.IDLE_SECONDS, 0.05)
    wire = await Wire.open((await new_server()).url)
    wire.writer.write(b"GET /-/health HTTP/1.1\r\nX: ")
    assert await wire.is_closed()


async def test_a_client_that_stops_reading_is_dropped_and_loses_nothing(new_server, lower):
    lower(limits.STALL_SECONDS, 1)
    server = await new_server()
    alice = await (await Space.add(server)).agent("alice")
    sent = await alice.send(alice, "x" * 250_000)
    request = (
        f"GET /_read/{sent['id']}/json HTTP/1.1\r\nHost: {URL(server.url).authority}\r\n"
        f"Authorization: Bearer {alice.token}\r\n\r\n"
    )
    stalled = socket.create_connection(("127.0.0.1", URL(server.url).port))
    with stalled, pytest.raises(ConnectionError):
        for _ in range(3000):
            stalled.sendall(request.encode())
            await asyncio.sleep(0.01)
    assert [item["message"]["id"] for item in await alice.inbox(pending=True)] == [sent["id"]]


async def test_a_lane_forgets_callers_who_left_the_line():
    ration = Ration(limits.QUEUED_READS, "reads")
    lanes = Lanes(1, ration)
    await lanes.enter("a")
    leaver, stayer = (asyncio.create_task(lanes.enter("a")) for _ in range(2))
    await asyncio.sleep(0)
    leaver.cancel()
    lanes.leave("a")
    await stayer
    lanes.leave("a")
    assert not ration.held


async def test_health_tells_of_a_database_that_turned_read_only(
    new_server, cluster_url, database_url
):
    async def reconnect_with(read_only):
        await cluster.execute(
            f"alter database {name} set default_transaction_read_only = {read_only}"
        )
        await cluster.execute(
            "select pg_terminate_backend(pid, 10000) from pg_stat_activity where datname = $1", name
        )

    server, name = await new_server(), URL(database_url).name
    alice = await (await Space.add(server)).agent("alice")
    cluster = await asyncpg.connect(cluster_url)
    await reconnect_with("on")
    assert await alice.inbox() == []
    assert (await server.http.get("/-/health")).status == 503
    with refused("dependency_unavailable"):
        await alice.send(alice)
    await reconnect_with("off")
    await cluster.close()
    assert (await server.http.get("/-/health")).status == 200


async def test_statements_have_their_settings_on_any_connection(server):
    """Behind a pooler too, where `make soak` runs this."""
    settings = "select current_setting('enable_seqscan'), current_setting('statement_timeout')"
    rows = await asyncio.gather(
        *(server.executor.services.database.fetch(settings) for _ in "abcd")
    )
    assert {tuple(row) for [row] in rows} == {("off", "30s")}


async def test_a_direct_url_brings_other_servers_hints(new_server, cluster_url, database_url):
    direct = URL(cluster_url).with_path(URL(database_url).path, keep_query=True)
    listening = await new_server(notify=True, database_listen_url=str(direct))
    heard = asyncio.Event()
    listening.executor.services.signals.listeners.append(lambda _: heard.set())
    other = await new_server(notify=True)
    while not heard.is_set():  # it starts to listen in the background
        await Space.add(other)
