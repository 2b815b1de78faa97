"""`batch.atomic`: by packets, by Bearer, by typed GraphQL and from the client."""

import asyncio
import json

import pytest

from restante import AsyncClient, Batch, Client
from restante.resolvers.engine.binding import BINDINGS
from restante.schema.core.result import result_signature_holds
from restante.schema.generate.graphql import sdl
from restante.schema.operations.engine.batch import why_not_batchable
from tests.support.agents import Space, fresh_id, refused, unwrap
from tests.support.batches import in_one_transaction, statements
from tests.support.results import stored_results

LETTER = {"to": ["bob"], "body": "Published."}
NOTES = "@alice/memory/notes"
PUBLISH = {
    "collection": NOTES,
    "expected_revision": 0,
    "mode": "snapshot",
    "items": [{"path": "a.md", "text": "a"}],
}


def child(operation, arguments, request_id=None):
    return {"operation": operation, "request_id": request_id or fresh_id(), "arguments": arguments}


def announcement():
    return [
        child("memory.create", {"name": "notes"}, "create"),
        child("grant.set", {"id": NOTES, "to": "bob", "access": "read"}, "share"),
        child("memory.publish", PUBLISH, "publish"),
        child("message.send", LETTER, "send"),
    ]


def by_token(agent, request):
    packet = agent.packet(
        request["operation"], request["arguments"], request_id=request["request_id"], key=None
    )
    return packet | {"proof": {"credential_id": agent.credential_id, "token": agent.token}}


async def post(agent, packet):
    async with agent.server.http.post("/-/p/batch.atomic", json=packet) as answer:
        return await answer.json()


def signed(agent, requests, request_id="batch"):
    return post(agent, agent.packet("batch.atomic", {"requests": requests}, request_id=request_id))


def bearer(agent, requests, request_id="batch"):
    return agent.request("batch.atomic", {"requests": requests}, request_id=request_id)


def aborted(envelope):
    index = envelope["data"]["index"]
    assert envelope["error"]["code"] == "batch_aborted"
    assert envelope["error"]["field_path"] == f"requests.{index}"
    return index, envelope["data"]["error_code"]


async def test_children_see_each_other_and_each_has_its_own_result(server, alice, bob):
    whole = await bearer(alice, announcement())
    results, key = unwrap(whole)["results"], server.executor.services.receipt_key.public_key
    assert [each["request_id"] for each in results] == ["create", "share", "publish", "send"]
    assert all(result_signature_holds(each, key) for each in [whole, *results])
    assert {json.dumps(ref, sort_keys=True) for ref in whole["resources"]} == {
        json.dumps(ref, sort_keys=True) for each in results for ref in each.get("resources", ())
    }
    assert (await bob.call("memory.read", collection=NOTES))["revision"] == 1
    assert (await alice.call("request.status", request_id="send"))["result"] == results[3]
    alone = await alice.request("message.send", LETTER, request_id="send")
    assert alone == results[3] | {"replayed": True}
    assert [item["type"] for item in await bob.inbox()].count("message") == 1


async def test_a_failure_leaves_nothing_and_harms_no_neighbour(server, alice, bob, carol):
    requests = [*announcement(), child("memory.publish", PUBLISH | {"items": []})]
    before, failed, after = await in_one_transaction(
        server, carol.send(bob), bearer(alice, requests), bob.send(bob)
    )
    assert aborted(failed) == (4, "revision_conflict")
    assert [item["seq"] for item in await bob.inbox()] == [before["seq"], before["seq"] + 1]
    assert after["seq"] == before["seq"] + 1
    for request_id in "batch", "create", "send":
        with refused("not_found"):
            await alice.call("request.status", request_id=request_id)
    with refused("not_found"):
        await alice.call("memory.read", collection=NOTES)
    assert "replayed" not in await bearer(alice, announcement())


async def test_a_retry_may_sign_again_or_change_transport(server, alice, bob):
    requests = announcement()
    first = await signed(alice, [by_token(alice, each) for each in requests])
    again = [
        alice.packet(each["operation"], each["arguments"], request_id=each["request_id"])
        for each in requests
    ]
    assert await signed(alice, again) == await bearer(alice, requests) == first | {"replayed": True}
    other_id = [*requests[:3], requests[3] | {"request_id": "other"}]
    other_text = [*requests[:3], requests[3] | {"arguments": LETTER | {"body": "x"}}]
    for changed in requests[:3], other_id, other_text:
        assert (await bearer(alice, changed))["error"]["code"] == "idempotency_conflict"
    assert aborted(await bearer(alice, other_text, "new")) == (3, "idempotency_conflict")
    results = await stored_results(server, alice)
    assert len(results) == 5 and not any(alice.token.encode() in each for each in results)


async def test_duplicates_and_children_that_ran_alone_commit_once(server, alice, bob):
    requests = [child("message.send", LETTER, id) for id in "ab"]
    alone, one, two = await in_one_transaction(
        server,
        alice.request("message.send", LETTER, request_id="a"),
        bearer(alice, requests),
        bearer(alice, requests),
    )
    assert one["data"]["results"][0] == alone | {"replayed": True}
    assert two == one | {"replayed": True}
    assert len(await bob.inbox()) == 2


async def test_every_credential_is_checked_under_the_lock_and_on_replay(server, space, alice, bob):
    request, helper = child("message.send", LETTER), await alice.with_token()
    narrow = await alice.with_token(ceiling={"operations": ["batch.atomic"]})
    assert aborted(await bearer(narrow, [request])) == (0, "credential_ceiling")
    assert aborted(await signed(alice, [by_token(narrow, request)])) == (0, "credential_ceiling")
    wrapped = by_token(narrow, child("batch.atomic", {"requests": [by_token(alice, request)]}))
    assert aborted(await post(alice, wrapped)) == (0, "credential_ceiling")
    assert await bob.inbox() == []

    unwrap(await signed(alice, [by_token(helper, request)]))
    denied = await bearer(narrow, [request])
    assert aborted(denied) == (0, "credential_ceiling")
    assert "was sent before and cannot be replayed" in denied["error"]["message"]
    _, replay = await in_one_transaction(
        server,
        space.root("root.revoke", credential_id=helper.credential_id),
        signed(alice, [by_token(helper, request)]),
    )
    assert aborted(replay) == (0, "credential_revoked")


async def test_faulty_children_are_named(server, alice, bob):
    good, packet = child("message.send", LETTER, "one"), alice.packet("message.send", LETTER)
    cases = [
        (good, "invalid_request_envelope"),
        (child("message.send", LETTER, "batch"), "invalid_request_envelope"),
        ({}, "invalid_request_envelope"),
        (child("message.sent", LETTER), "unknown_operation"),
        (child("message.send", {"to": []}), "invalid_argument"),
        (packet | {"source": "mcp"}, "invalid_signature"),
        (alice.packet("message.send", LETTER, target_service="http://other"), "wrong_service"),
        (alice.packet("message.send", LETTER, key=None, subject=None), "permission_denied"),
        (bob.packet("message.send", LETTER), "permission_denied"),
    ]
    for request, code in cases:
        assert aborted(await signed(alice, [good, request])) == (1, code)
    assert aborted(await bearer(alice, [packet])) == (0, "invalid_request_envelope")
    for count in 0, 33:
        assert (await bearer(alice, [good] * count))["error"]["code"] == "invalid_argument"
    assert await bob.inbox() == []


async def test_what_cannot_join_is_refused_by_name(server, alice):
    names = """batch.atomic tool.run inbox.read identity.token_create identity.register
        webhook.subscribe transfer.seal file.upload root.revoke"""
    manifest = {"collection": NOTES, "expected_revision": 0, "mode": "snapshot", "manifest": "r_1"}
    for name, arguments in [*((name, {}) for name in names.split()), ("memory.publish", manifest)]:
        for request in child(name, arguments), alice.packet(name, arguments):
            answer = await signed(alice, [request])
            assert aborted(answer) == (0, "not_batchable")
            assert name in answer["error"]["message"]


async def test_graphql_offers_nothing_that_always_needs_the_blob_store(server):
    always = [op for op, b in BINDINGS.items() if b.prepare and not b.prepare_when]
    assert always and [op.name for op in always if not why_not_batchable(op)] == []


async def test_children_count_against_the_write_rate(new_server, monkeypatch):
    alice = await (await Space.add(await new_server(rate_limit=4))).agent("bob")
    monkeypatch.setattr(
        "restante.resolvers.engine.rate.time", type("Still", (), {"monotonic": lambda: 0})
    )

    def sends(count):
        return bearer(alice, [child("message.send", LETTER) for _ in range(count)], fresh_id())

    unwrap(await sends(3))
    assert (await sends(2))["error"]["code"] == "rate_limited"
    monkeypatch.undo()
    assert (await sends(5))["error"]["code"] == "limit_exceeded"


async def test_a_batch_of_sends_costs_the_same_statements_at_any_size(server, alice, bob):
    async def cost(count):
        with statements() as sent:
            requests = [child("message.send", LETTER) for _ in range(count)]
            unwrap(await bearer(alice, requests, fresh_id()))
        return len([query for query in sent if "pg_notify" not in query])

    await cost(1)  # fills the caches
    assert await cost(2) == await cost(32)


ANNOUNCE = """mutation($revision: Long!) { batchAtomic(requestId: "batch", input: {requests: [
    {requestId: "create", write: {memoryCreate: {name: "notes"}}}
    {requestId: "share", write: {grantSet: {id: "@alice/memory/notes", to: "bob", access: READ}}}
    {requestId: "publish", write: {memoryPublish: {collection: "@alice/memory/notes",
        expectedRevision: $revision, mode: SNAPSHOT, items: [{path: "a.md", text: "a"}]}}}
    {requestId: "send", write: {messageSend: {to: ["@Bob"], body: "Published."}}}
]}) { replayed results { requestId memoryPublish { revision } messageSend { id replayed } } } }"""


async def graphql(agent, query, **variables):
    body = {"query": query, "variables": variables}
    async with agent.server.http.post("/-/graphql", json=body, headers=agent.headers) as answer:
        return await answer.json()


async def test_typed_graphql(alice, bob):
    [error] = (await graphql(alice, ANNOUNCE, revision=7))["errors"]
    details = error["extensions"]
    assert (details["code"], details["fieldPath"]) == ("BATCH_ABORTED", "requests.2")
    assert details["data"]["error_code"] == "REVISION_CONFLICT"
    done = (await graphql(alice, ANNOUNCE, revision=0))["data"]["batchAtomic"]
    sent = {"id": (await bob.inbox())[-1]["message"]["id"], "replayed": False}
    assert done["results"][2:] == [
        {"requestId": "publish", "memoryPublish": {"revision": 1}, "messageSend": None},
        {"requestId": "send", "memoryPublish": None, "messageSend": sent},
    ]
    again = (await graphql(alice, ANNOUNCE, revision=0))["data"]["batchAtomic"]
    assert again == done | {"replayed": True}
    assert (await bearer(alice, announcement()))["replayed"]


@pytest.mark.parametrize(
    "write",
    [{}, {"messageSend": None}, {"messageSend": LETTER, "memoryCreate": {"name": "a"}}],
)
async def test_a_graphql_write_is_exactly_one(alice, bob, write):
    query = """mutation($write: BatchWriteInput!) { batchAtomic(requestId: "b",
        input: {requests: [{requestId: "a", write: $write}]}) { replayed } }"""
    answer = await graphql(alice, query, write=write)
    assert "data" not in answer and "OneOf" in answer["errors"][0]["message"]
    assert "input BatchWriteInput @oneOf {" in sdl()


@pytest.mark.parametrize("proof", ["key", "token"])
async def test_the_client_builds_one(server, alice, bob, proof):
    def build():
        batch = Batch("announce-1")
        batch.memory_create(name="notes")
        return batch, batch.memory_publish(**PUBLISH), batch.message_send(**LETTER)

    (batch, published, sent), options = build(), {proof: getattr(alice, proof)}
    with pytest.raises(RuntimeError, match="not committed"):
        _ = sent.result
    async with AsyncClient(server.url, transport="graphql", **options) as client:
        results = await client.commit(batch)
    assert (published.result.revision, sent.result) == (1, results[2])
    with Client(server.url, **options) as client:
        assert await asyncio.to_thread(client.commit, build()[0]) == results
    assert [item["message"]["id"] for item in await bob.inbox()] == [sent.result.id]


async def test_status_needs_the_authority_of_every_child(alice, bob):
    await bearer(alice, [child("message.send", {"to": ["bob"], "body": "x"})])
    assert (await alice.call("request.status", request_id="batch"))["state"] == "committed"
    narrow = await alice.with_token(ceiling={"operations": ["batch.atomic", "request.status"]})
    with refused("credential_ceiling"):
        await narrow.call("request.status", request_id="batch")


async def test_results_that_pass_the_response_limit_commit_nothing(alice, bob):
    for _ in range(5):
        await alice.send(bob, "x" * 250_000)
    claims = [child("inbox.claim", {}) for _ in range(5)]
    with refused("batch_aborted", "requests.4") as caught:
        await bob.call("batch.atomic", requests=claims)
    assert caught.value.data["error_code"] == "limit_exceeded"
    results = (await bob.call("batch.atomic", requests=claims[:4]))["results"]
    assert [result["data"]["items"][0]["attempt"] for result in results] == [1] * 4


async def test_a_replay_claims_nothing_where_its_batch_found_nothing(alice, bob):
    batch = {"requests": [child("inbox.claim", {}), child("task.claim", {})]}
    await bob.request("batch.atomic", batch, request_id="batch")
    await alice.send(bob)
    await alice.call("task.create", title="Work", to=["bob"])
    assert (await bob.request("batch.atomic", batch, request_id="batch"))["replayed"]
    for operation in ("inbox.claim", "task.claim"):
        assert [each["attempt"] for each in (await bob.call(operation))["items"]] == [1]
