"""What the storage format promises to the features above it."""

import json

import pytest

from restante.schema.core.result import result_signature_holds
from tests.support.agents import refused, unwrap
from tests.support.results import stored_results

# All by key ranges, so dropping costs what the range holds.
DROP_MAIL = """
with gone as (
    delete from feed where space = $space and seq < $1 and type in ('message', 'receipt')
    returning seq, resource
), items as (
    delete from deliveries where space = $space and seq < $1
      and consumer = any(array(select id from consumers where space = $space))
), texts as (
    delete from revisions where space = $space and seq = any(array(select seq from gone))
), messages as (
    delete from resources where space = $space and id = any(array(select resource from gone))
)
update spaces set retained_from = $1 where id = $space
"""


@pytest.fixture
async def sql(server, space):
    database = server.executor.services.database
    [(id,)] = await database.fetch("select id from spaces where name = $1", space.name)
    return database.in_space(id)


async def test_dropped_mail_is_not_sent_again_and_older_cursors_are_told(sql, alice, bob):
    old = {"to": ["bob"], "body": "old"}
    first = await alice.request("message.send", old, request_id="once")
    early = await bob.call("inbox.read")
    await bob.ack(early["items"])
    new = await alice.send(bob, "new")
    late = (await bob.call("inbox.read"))["cursor"]

    await sql.fetch(DROP_MAIL, new["seq"])

    again = await alice.request("message.send", old, request_id="once")
    assert (again["data"], again["replayed"]) == (first["data"], True)
    assert [item["message"]["body"] for item in await bob.inbox(from_start=True)] == ["new"]
    with refused("resync_required") as refusal:
        await bob.inbox(cursor=early["cursor"])
    assert "older than anything" in refusal.value.message
    assert await bob.inbox(cursor=late) == []


async def test_a_stored_result_refers_to_a_body_and_replays_it_whole(server, alice, bob):
    metadata = {"n": 1e22, "body": None, "note": "a heron"}
    await alice.send(bob, "a heron, ünïcödé", metadata=metadata)
    first = await bob.request("inbox.claim", request_id="mine")
    [stored] = await stored_results(server, bob)
    assert b"heron" not in stored
    assert json.loads(stored)["data"]["items"][0]["item"]["message"]["body"] is None

    again = await bob.request("inbox.claim", request_id="mine")
    status = await bob.call("request.status", request_id="mine")
    assert unwrap(again)["items"][0]["item"]["message"]["metadata"] == metadata
    assert again == first | {"replayed": True}
    assert status["result"] == first
    assert result_signature_holds(again, server.executor.services.receipt_key.public_key)
