"""Shared transactions: what requests in one batch see of each other, and what faults leave."""

import asyncio
from unittest import mock

import asyncpg
import pytest

from restante.resolvers.engine import commits
from restante.schema.core.limits import Limit
from restante.schema.core.registry import REGISTRY
from restante.storage.postgres.database import UnusableDatabaseError
from tests.support.agents import Space, fresh_id, refused
from tests.support.batches import in_one_transaction, statements
from tests.support.citus import WORKERS
from tests.support.posts import post, topic

unlocked_only = pytest.mark.skipif(bool(WORKERS), reason="On Citus every commit takes the lock.")

LETTER = {"to": ["bob"], "body": "x"}


@pytest.fixture
async def server(new_server):
    return await new_server()


@pytest.fixture
async def database(database_url):
    connection = await asyncpg.connect(database_url)
    yield connection
    await connection.close()


async def test_a_revocation_stops_a_send_behind_it_in_the_batch(server, space, alice, bob, carol):
    before, _, after = await in_one_transaction(
        server,
        carol.send(bob, "before"),
        space.root("root.revoke", credential_id=alice.credential_id),
        alice.send(bob, "after"),
    )
    assert after.code == "credential_revoked"
    assert [item["message"]["id"] for item in await bob.inbox()] == [before["id"]]


async def test_p02_one_id_twice_in_a_batch_publishes_once(server, alice, bob):
    first, second, other = await in_one_transaction(
        server,
        alice.request("message.send", LETTER, request_id="one"),
        alice.request("message.send", LETTER, request_id="one"),
        alice.request("message.send", LETTER | {"body": "y"}, request_id="one"),
    )
    assert second == first | {"replayed": True}
    assert other["error"]["code"] == "idempotency_conflict"
    assert len(await bob.inbox()) == 1


async def test_a_consumer_made_amid_sends_gets_each_once(server, alice, bob, carol):
    await in_one_transaction(
        server, alice.send(bob, "1"), bob.call("consumer.create", name="new"), carol.send(bob, "2")
    )
    assert [item["message"]["body"] for item in await bob.inbox(consumer="new")] == ["1", "2"]


async def test_acks_in_one_batch_see_each_other(server, alice, bob):
    await alice.send(bob)
    items = await bob.inbox()
    stages = ["received", "received", "processed", "received"]
    results = await in_one_transaction(server, *(bob.ack(items, stage) for stage in stages))
    assert [r["items"][0]["stage"] for r in results] == ["received"] * 2 + ["processed"] * 2
    assert [item["receipt"]["stage"] for item in await alice.inbox()] == ["received", "processed"]


async def test_a_write_that_fails_late_leaves_nothing_and_no_gap(server, alice, bob, carol):
    start = (await alice.send(bob))["seq"]
    [item] = await bob.inbox()
    ack = {"items": [{"item_id": item["item_id"], "stage": "processed"}]}
    # These two do their work, and only then find that they have nothing to project.
    _, created, _, acked, again = await in_one_transaction(
        server,
        alice.send(bob),
        bob.request("consumer.create", {"name": "new"}, return_fields=["id"]),
        carol.send(bob),
        bob.request("inbox.ack", ack, return_fields=["id"]),
        bob.request("inbox.ack", ack),
    )
    assert created["error"]["code"] == acked["error"]["code"] == "projection_unavailable"
    assert again["status"] == "ok"
    assert [item["seq"] - start for item in await bob.inbox()] == [0, 1, 2]
    assert [item["seq"] - start for item in await alice.inbox()] == [3]
    assert (await bob.call("identity.whoami"))["consumers"] == ["default"]


@pytest.mark.parametrize("then_a_statement", [False, True])
async def test_rows_that_the_database_refuses_fail_only_their_request(
    server, database, alice, bob, carol, then_a_statement
):
    await database.execute("alter table revisions add check (body <> 'poison')")
    last = bob.call("consumer.create", name="new") if then_a_statement else bob.send(bob, "also")
    good, poisoned, other = await in_one_transaction(
        server, alice.send(bob, "good"), carol.send(bob, "poison"), last
    )
    assert (poisoned.code, poisoned.retryable) == ("internal_error", False)
    assert isinstance(good, dict) and isinstance(other, dict)
    assert "poison" not in str(await bob.inbox())


async def test_hot_writes_cost_the_same_statements_in_any_batch(server, alice, bob):
    first = await alice.send(bob)

    async def cost(size):
        for _ in range(size):
            await alice.send(bob)
        items = await bob.inbox(pending=True, limit=size)
        sends = [alice.send(bob, reply_to=first["id"]) for _ in range(size)]
        with statements() as sent:
            await in_one_transaction(server, *sends, *(bob.ack([item]) for item in items))
        return len(sent)

    await cost(1)  # fills the caches
    assert await cost(2) == await cost(30) <= 8


async def test_p05_nothing_shows_before_the_commit(server, alice, bob):
    gate = server.pause_at("before_commit")
    sending = asyncio.create_task(alice.request("message.send", LETTER, request_id="one"))
    await gate.reached.wait()
    assert await bob.inbox() == [] and not sending.done()
    with refused("not_found"):
        await alice.call("request.status", request_id="one")
    sending.cancel()  # a caller that leaves cancels nothing
    gate.open()
    assert len(await bob.inbox(wait=20)) == 1


@pytest.mark.parametrize(("point", "replayed"), [("before_commit", None), ("after_commit", True)])
async def test_p04_an_unknown_outcome_is_retryable(server, alice, bob, point, replayed):
    server.fail_at(point)
    lost = await alice.request("message.send", LETTER, request_id="one")
    assert (lost["error"]["code"], lost["error"]["retryable"]) == ("dependency_unavailable", True)
    retried = await alice.request("message.send", LETTER, request_id="one")
    assert retried.get("replayed") is replayed
    assert [item["message"]["id"] for item in await bob.inbox()] == [retried["data"]["id"]]


async def test_a_cut_connection_is_retryable(server, database, alice, bob):
    gate = server.pause_at("before_commit")
    sending = asyncio.create_task(alice.request("message.send", LETTER, request_id="one"))
    await gate.reached.wait()
    await database.execute(
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity "
        "where datname = current_database() and state = 'idle in transaction'"
    )
    gate.open()
    assert (await sending)["error"]["retryable"]
    assert (await alice.request("message.send", LETTER, request_id="one"))["status"] == "ok"
    assert len(await bob.inbox()) == 1


async def test_p06_a_send_that_finishes_late_comes_after_what_was_read(
    server, new_server, alice, bob
):
    gate = server.pause_at("before_transaction")
    late = asyncio.create_task(alice.send(bob, "began first"))
    await gate.reached.wait()
    await alice.on(await new_server()).send(bob, "overtook it")
    page = await bob.call("inbox.read")
    gate.open()
    await late
    items = page["items"] + await bob.inbox(cursor=page["cursor"])
    assert [item["message"]["body"] for item in items] == ["overtook it", "began first"]


async def test_p14_a_revocation_on_another_server_stops_a_queued_send(
    server, new_server, alice, bob
):
    await alice.send(bob)  # this server now has her credential cached
    gate = server.pause_at("before_transaction")
    queued = asyncio.create_task(alice.send(bob))
    await gate.reached.wait()
    await alice.on(await new_server()).space.root("root.revoke", credential_id=alice.credential_id)
    gate.open()
    with refused("credential_revoked"):
        await queued
    assert len(await bob.inbox()) == 1


async def test_a_flood_fills_only_its_own_queue_and_takes_turns(server, alice, bob):
    send = REGISTRY.find("message.send")
    await alice.send(bob)
    await bob.send(bob)
    with mock.patch.object(commits, "QUEUED_WRITES", mock.Mock(Limit, default=3)):
        flood = [
            server.executor.call(send, LETTER, token=alice.token, request_id=id) for id in "abcd"
        ]
        *_, full, quiet = results = await in_one_transaction(server, *flood, bob.send(bob))
    assert (full.error.code, full.error.retryable) == ("server_busy", True)
    assert quiet["seq"] == results[0].unwrap().seq + 1


async def test_the_write_rate_is_per_subject(new_server):
    space = await Space.add(await new_server(rate_limit=1))
    alice, bob = await space.agent("alice"), await space.agent("bob")
    answers = await asyncio.gather(*(alice.request("message.send", LETTER) for _ in range(20)))
    errors = [answer["error"] for answer in answers if "error" in answer]
    assert {(error["code"], error["retryable"]) for error in errors} == {("rate_limited", True)}
    await bob.send(alice)
    assert len(await bob.inbox()) == 20 - len(errors) > 0


@pytest.mark.parametrize("migrated_template", ["template1"])  # an empty database
async def test_servers_may_start_together_but_not_on_a_newer_database(new_server, database):
    first, second = await asyncio.gather(new_server(), new_server())
    assert first.executor.services.receipt_key.id == second.executor.services.receipt_key.id
    await database.execute("insert into migrations values (9999, '9999_future')")
    with pytest.raises(UnusableDatabaseError, match=r"newer Restante.*9999_future"):
        await new_server()


@pytest.mark.parametrize("allowed", [False, True])
async def test_commits_must_wait_for_their_flush(new_server, database, allowed):
    name = await database.fetchval("select current_database()")
    await database.execute(f"alter database {name} set synchronous_commit = off")
    with pytest.raises(UnusableDatabaseError, match="synchronous_commit off"):
        await new_server(allow_unflushed=allowed)


async def test_health_needs_a_commit(server):
    assert (await server.http.get("/-/health")).status == 200
    server.fail_at("before_commit", asyncpg.DiskFullError())
    assert (await server.http.get("/-/health")).status == 507


async def warm(sender, recipient):
    """Two sends fill the caches, and show that this server is the space's only writer."""
    await sender.send(recipient)
    await sender.send(recipient)


@unlocked_only
async def test_a_send_by_the_last_writer_is_one_statement(alice, bob):
    await warm(alice, bob)
    with statements() as sent:
        await alice.send(bob)
    assert len(sent) == 1


@pytest.mark.parametrize("meanwhile", ["a send", "the same request", "a revocation", "a consumer"])
@unlocked_only
async def test_a_send_without_the_lock_sees_what_another_server_did_meanwhile(
    server, new_server, alice, bob, meanwhile
):
    other = await new_server()
    await warm(alice, bob)
    gate = server.pause_at("before_commit")
    sending = asyncio.create_task(alice.request("message.send", LETTER, request_id="one"))
    await gate.reached.wait()
    there = alice.on(other)
    match meanwhile:
        case "a send":
            await there.send(bob)
        case "the same request":
            await there.request("message.send", LETTER, request_id="one")
        case "a revocation":
            await there.space.root("root.revoke", credential_id=alice.credential_id)
        case "a consumer":
            await bob.on(other).call("consumer.create", name="new")
    gate.open()
    answer = await sending
    items = await bob.inbox(consumer="new" if meanwhile == "a consumer" else "default")
    assert (answer["status"], answer.get("replayed", False), len(items)) == {
        "a send": ("ok", False, 4),
        "the same request": ("ok", True, 3),
        "a revocation": ("error", False, 2),
        "a consumer": ("ok", False, 3),
    }[meanwhile]


async def test_a_request_id_used_without_a_feed_item_is_noticed(new_server, alice, bob):
    await warm(alice, bob)
    await alice.on(await new_server()).request("inbox.ack", request_id="one")
    answer = await alice.request("message.send", LETTER, request_id="one")
    assert answer["error"]["code"] == "idempotency_conflict"
    assert len(await bob.inbox()) == 2


async def test_a_race_between_spaces_for_one_id_has_a_winner_and_a_refusal(server, database, alice):
    stranger = await (await Space.add(server)).agent("stranger")
    topics, id = [await topic(alice), await topic(stranger)], f"r_{fresh_id()}"
    gate = server.pause_at("before_commit")
    first = asyncio.create_task(post(alice, topics[0], resource_id=id))
    await gate.reached.wait()
    second = asyncio.create_task(post(stranger, topics[1], resource_id=id))
    waiting = "select from pg_stat_activity where datname = current_database() and wait_event = $1"
    while not second.done() and not await database.fetch(waiting, "transactionid"):
        pass
    gate.open()
    assert (await first)["id"] == id
    with refused("constraint_conflict", "resource_id"):
        await second


async def test_idle_connections_that_were_cut_are_replaced(server, database, alice, bob):
    await asyncio.gather(*(bob.inbox() for _ in range(20)))
    await database.execute(
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity "
        "where datname = current_database() and pid <> pg_backend_pid()"
    )
    await alice.send(bob)
    assert [len(items) for items in await asyncio.gather(*(bob.inbox() for _ in range(20)))] == [
        1
    ] * 20
