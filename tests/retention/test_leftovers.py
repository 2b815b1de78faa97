"""What goes in every space, and what is never stored."""

import json

from restante.resolvers.admin.ledger_replay import apply_lost
from restante.resolvers.engine.result_format import stored_json
from restante.storage.postgres.rows import RequestRow
from tests.support.agents import refused, unwrap
from tests.support.sweeps import DAY, HOUR, rows, sweep


async def test_renewals_and_expired_tokens_are_gone_within_a_week(space, alice):
    lease = await alice.call("lease.acquire", patterns=["a"])
    lasting = await alice.request(
        "identity.token_create", {"ttl_seconds": 30 * DAY}, request_id="t"
    )
    await sweep(space, 0)
    before = await rows(space, "requests", "ledger")
    await alice.call("inbox.claim")
    await alice.call("lease.renew", id=lease["id"])
    brief = await alice.call("identity.token_create", ttl_seconds=60)
    await alice.call("identity.revoke", credential_id=brief["credential_id"])
    assert await sweep(space, 5 * DAY) == {}

    assert await sweep(space, 2 * DAY - HOUR) == {"results": 2, "expired tokens": 1}
    assert await rows(space, "requests", "ledger") == [before[0] + 1, before[1]]
    executor = space.server.executor
    assert await apply_lost(executor) == ({}, False)
    stored = [e.key async for e in executor.services.blobs.list_blobs("ledger/")]
    assert len(stored) == len(await executor.services.database.fetch("select from ledger"))
    with refused("token_delivery_unavailable"):
        unwrap(
            await alice.request("identity.token_create", {"ttl_seconds": 30 * DAY}, request_id="t")
        )
    assert lasting["status"] == "ok"


async def test_a_disabled_consumer_keeps_no_row_and_no_receipt_goes_back(space, alice, bob):
    sent = [await alice.send(bob) for _ in range(3)]
    await bob.call("consumer.create", name="worker")
    page = await bob.call("inbox.read", consumer="worker")
    await bob.ack(page["items"][:1], consumer="worker", checkpoint=page["cursor"])
    await bob.ack(page["items"][1:2], "received", consumer="worker")
    await bob.call("inbox.claim", consumer="worker")
    await bob.call("consumer.disable", name="worker")

    assert await sweep(space) == {"items of disabled consumers": 3}
    assert await rows(space, "deliveries", "claims", "checkpoints") == [3 + 2, 0, 0]
    receipts = [await alice.call("message.receipts", id=each["id"]) for each in sent]
    assert [each["items"][0]["stage"] for each in receipts] == ["processed", "received", "none"]


async def test_a_result_of_the_first_release_is_compressed_and_still_replays(space, alice, bob):
    letter = {"to": ["bob"], "body": "old"}
    first = await alice.request("message.send", letter, request_id="plain")
    database, where = space.server.executor.services.database, "where subject = $1"
    [row] = await database.fetch(f"select * from requests {where}", alice.subject)
    plain = stored_json(RequestRow(*row))
    assert json.loads(plain)["data"] == first["data"] and len(row["result"]) < len(plain) / 3
    await database.fetch(f"update requests set result = $2 {where}", alice.subject, plain)
    for expected in (plain, row["result"]):
        assert await database.fetch(f"select result from requests {where}", alice.subject) == [
            (expected,)
        ]
        again = await alice.request("message.send", letter, request_id="plain")
        assert again == first | {"replayed": True}
        await sweep(space)
