"""What the storage format promises to the features above it."""

import json

from restante.schema.core.result import result_signature_holds
from tests.support.agents import unwrap
from tests.support.results import stored_results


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
