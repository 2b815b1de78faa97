"""GraphQL over real HTTP, on the mailbox."""

import json
from uuid import uuid4

import graphql
import pytest

from restante.schema.generate.graphql import sdl

READ, WRITE, ALL = "/_read/graphql", "/-/graphql", "/-/graphql/all"
STRICT = {"Accept": "application/graphql-response+json"}
SEND = """mutation($id: String!, $input: MessageSendInput!) {
    messageSend(requestId: $id, input: $input) {
        id thread seq replayed committedAt receipt { keyId algorithm value } } }"""


@pytest.fixture
def post(server):
    async def post(route, query, agent=None, /, headers=STRICT, **variables):
        headers = {**headers, **(agent.headers if agent else {})}
        body = {"query": query, "variables": variables}
        async with server.http.post(route, json=body, headers=headers) as response:
            return response.status, await response.json(content_type=None)

    return post


def data(outcome):
    status, answer = outcome
    assert (status, answer.get("errors")) == (200, None)
    return answer["data"]


def refusal(outcome):
    status, answer = outcome
    assert "data" not in answer
    return status, answer["errors"][0]["extensions"]["code"]


async def test_a_message_and_its_receipt_go_round(post, alice, bob):
    metadata = {"camelKey": {"snake_key": None}, "big": 2**70}
    given = {"to": ["@Bob"], "body": "Grüße 🏃", "metadata": metadata}
    sent = data(await post(WRITE, SEND, alice, id="r1", input=given))["messageSend"]
    assert (sent["replayed"], sent["receipt"]["algorithm"]) == (False, "ED25519")

    query = (
        "{ inboxRead { items { itemId type stage message { body metadata sender { handle } } } } }"
    )
    (item,) = data(await post(READ, query, bob))["inboxRead"]["items"]
    assert (item["type"], item["stage"]) == ("MESSAGE", "NONE")
    assert item["message"] == {
        "body": "Grüße 🏃",
        "metadata": metadata,
        "sender": {"handle": "alice"},
    }

    ack = """mutation($item: String!) { inboxAck(requestId: "r2",
        input: {items: {itemId: $item, stage: PROCESSED}}) { items { stage } } }"""
    acked = data(await post(WRITE, ack, bob, item=item["itemId"]))
    assert acked == {"inboxAck": {"items": [{"stage": "PROCESSED"}]}}

    query = """{ inboxRead { items { receipt { message { receipts { items { stage } }
        thread { id messages { items { id } } } } } } } }"""
    (item,) = data(await post("/_r/graphql", query, alice))["inboxRead"]["items"]
    assert item["receipt"]["message"] == {
        "receipts": {"items": [{"stage": "PROCESSED"}]},
        "thread": {"id": sent["thread"], "messages": {"items": [{"id": sent["id"]}]}},
    }


async def test_a_retry_may_move_from_rest_to_graphql(server, post, alice, bob):
    body = {"request_id": "r", "arguments": {"to": ["bob"], "body": "hi"}}
    async with server.http.post("/-/p/message.send", json=body, headers=alice.headers) as response:
        first = await response.json()
    given = {"to": "bob", "body": "hi", "title": None}
    again = data(await post(WRITE, SEND, alice, id="r", input=given))["messageSend"]
    assert (again["replayed"], again["id"]) == (True, first["data"]["id"])
    assert again["committedAt"] == first["committed_at"]
    assert again["receipt"]["value"] == first["receipt"]["value"]


async def test_a_failing_mutation_does_not_hide_its_siblings(post, alice, bob):
    query = """mutation {
        a: messageSend(requestId: "a", input: {to: ["bob"], body: "1"}) { replayed }
        b: messageSend(requestId: "b", input: {to: ["bob"], body: "2", replyTo: ""}) { replayed }
        c: messageSend(requestId: "c", input: {to: ["bob"], body: "3"}) { replayed } }"""
    status, answer = await post(WRITE, query, alice)
    assert status == 200
    assert answer["data"] == {"a": {"replayed": False}, "b": None, "c": {"replayed": False}}
    (error,) = answer["errors"]
    assert error["path"] == ["b"]
    expected = {"code": "INVALID_ARGUMENT", "retryable": False, "fieldPath": "replyTo"}
    assert error["extensions"] == expected
    items = (await bob.call("inbox.read"))["items"]
    assert [item["message"]["body"] for item in items] == ["1", "3"]


async def test_a_secret_is_delivered_once(post, alice):
    query = 'mutation { identityTokenCreate(requestId: "t") { token credentialId } }'
    first = data(await post(WRITE, query, alice))["identityTokenCreate"]
    _, answer = await post(WRITE, query, alice)
    extensions = answer["errors"][0]["extensions"]
    assert extensions["code"] == "TOKEN_DELIVERY_UNAVAILABLE"
    assert first["credentialId"] in json.dumps(extensions["data"])
    assert first["token"] not in json.dumps(answer)


async def test_typed_fields_need_a_token(post):
    status, answer = await post(READ, "{ identityWhoami { handle } }")
    assert (status, answer["data"]) == (200, {"identityWhoami": None})
    assert answer["errors"][0]["extensions"]["code"] == "AUTHENTICATION_REQUIRED"


async def test_links_are_one_batch_a_level(server, post, alice, bob, monkeypatch):
    for number in range(5):
        await alice.call("message.send", to=["bob"], body=str(number))
    batches, follow = [], server.executor.follow

    def counting(link, parents, *rest, **options):
        batches.append((link.name, len(parents)))
        return follow(link, parents, *rest, **options)

    monkeypatch.setattr(server.executor, "follow", counting)
    query = (
        "{ inboxRead { items { message { thread { messages(limit: 5) { items { body } } } } } } }"
    )
    items = data(await post(READ, query, bob))["inboxRead"]["items"]
    bodies = [item["message"]["thread"]["messages"]["items"] for item in items]
    assert bodies == [[{"body": str(number)}] for number in range(5)]
    assert batches == [("thread", 5), ("messages", 5)]


CALL = "%s MsgOperation($packet: JSON!) { call(packet: $packet) }"


async def test_call_answers_with_the_envelope(post, alice, bob):
    packet = alice.packet("message.send", {"to": ["bob"], "body": "hi"})
    sent = data(await post(WRITE, CALL % "mutation", packet=packet))["call"]
    assert (sent["status"], sent["request_id"]) == ("ok", packet["request_id"])
    packet = bob.packet("message.get", {"id": sent["data"]["id"]})
    assert data(await post(READ, CALL % "query", packet=packet))["call"]["data"]["body"] == "hi"
    packet = bob.packet("message.get", {"id": "missing"})
    failed = data(await post(READ, CALL % "query", packet=packet))["call"]
    assert (failed["status"], failed["error"]["code"]) == ("error", "not_found")
    _, answer = await post(READ, CALL % "query", packet={})
    assert answer["errors"][0]["extensions"]["code"] == "INVALID_REQUEST_ENVELOPE"
    assert answer["errors"][0]["extensions"]["fieldPath"] == "request_id"


@pytest.mark.parametrize("headers", [STRICT, {}])
async def test_the_wrong_kind_is_a_mismatch_and_changes_nothing(post, alice, bob, headers):
    send = {"to": ["bob"], "body": "hi"}
    write, read = alice.packet("message.send", send), alice.packet("identity.whoami", {})
    await post(WRITE, SEND, id="cached", input=send)
    for route, query, variables in [
        (READ, SEND, {"id": "r", "input": send}),
        (READ, SEND, {}),
        (READ, "mutation { unknown }", {}),
        (WRITE, "{ __typename identityWhoami { handle } }", {}),
        (WRITE, CALL % "query", {"packet": read}),
        (READ, CALL % "query", {"packet": write}),
        (ALL, CALL % "query", {"packet": write}),
        (WRITE, CALL % "mutation", {"packet": read}),
        (READ, "subscription { feed { cursor } }", {}),
        (ALL, "subscription { feed { cursor } }", {}),
    ]:
        outcome = await post(route, query, alice, headers=headers, **variables)
        assert refusal(outcome) == (400, "GRAPHQL_EFFECT_MISMATCH"), (route, query)
    assert (await bob.call("inbox.read"))["items"] == []


async def test_get_neither_writes_nor_takes_a_packet(server, alice, bob):
    send = 'mutation { messageSend(requestId: "r", input: {to: ["bob"], body: "x"}) { id } }'
    for query in (send, "{ call(packet: {}) }"):
        async with server.http.get(ALL, params={"query": query}, headers=alice.headers) as response:
            assert (response.status, response.headers["Allow"]) == (405, "POST")
    params = {"query": "{ inboxPending { count } }"}
    async with server.http.get(READ, params=params, headers=bob.headers) as response:
        assert await response.json() == {"data": {"inboxPending": {"count": 0}}}
        assert response.headers["Cache-Control"] == "no-store"


async def test_operation_name_picks_from_a_document_of_both_kinds(server, alice):
    query = "query Me { identityWhoami { handle } } " + SEND.replace("mutation", "mutation Send")
    body = {"query": query, "operationName": "Me"}
    async with server.http.post(READ, json=body, headers=alice.headers) as response:
        assert await response.json() == {"data": {"identityWhoami": {"handle": "alice"}}}


async def test_each_route_shows_its_own_schema_and_none_shows_root(server, post):
    query = graphql.get_introspection_query(one_of=True, input_value_deprecation=True)
    read, write, both = [
        graphql.build_client_schema(data(await post(route, query))) for route in (READ, WRITE, ALL)
    ]
    assert (read.mutation_type, read.subscription_type, write.subscription_type) == (None,) * 3
    assert list(write.query_type.fields) == ["targetService"]
    assert list(both.query_type.fields) == list(read.query_type.fields)
    assert list(both.mutation_type.fields) == list(write.mutation_type.fields)
    names = [*both.query_type.fields, *both.mutation_type.fields]
    assert "messageSend" in names
    assert not [name for name in names if name.startswith("root")]
    async with server.http.get("/-/schema.graphql") as response:
        assert await response.text() == sdl() == graphql.print_schema(both) + "\n"


def doubling(levels):
    steps = (f"fragment f{n} on Query {{ ...f{n + 1} ...f{n + 1} }}" for n in range(levels))
    return f"{{ ...f0 }} {' '.join(steps)} fragment f{levels} on Query {{ __typename }}"


def threads(levels, limit):
    inner = f"thread {{ messages(limit: {limit}) {{ items {{ " * levels + "id" + " }}}" * levels
    return f"query($n: Int) {{ inboxRead(limit: $n) {{ items {{ message {{ {inner} }} }} }} }}"


OVER = {
    "characters": "{ __typename }" + " " * 65536,
    "tokens": "{ call(packet: [" + "1 " * 10_000 + "]) }",
    "depth": threads(6, 1),
    "selections": "{" + " ".join(f"f{n}" for n in range(2001)) + "}",
    "merges": doubling(60),
    "aliases": "{ a: inboxRead { ...F } b: inboxRead { ...F } } fragment F on InboxPage {"
    + " ".join(f"c{n}: cursor" for n in range(25))
    + "}",
    "cost": threads(2, 200),
}


@pytest.mark.parametrize("limit", OVER)
async def test_each_limit_refuses_by_its_published_name(server, post, limit):
    outcome = await post(READ, OVER[limit])
    assert refusal(outcome) == (400, "GRAPHQL_LIMIT_EXCEEDED")
    details = outcome[1]["errors"][0]["extensions"]["data"]
    assert details["limit"] == f"max_graphql_{limit}"
    async with server.http.get("/_capabilities") as response:
        assert (await response.json())["limits"][details["limit"]]["value"] == details["maximum"]


async def test_cost_follows_the_variables_of_each_request(post, alice):
    query = threads(2, 20)
    assert data(await post(READ, query, alice, n=2)) == {"inboxRead": {"items": []}}
    assert refusal(await post(READ, query, alice, n=200)) == (400, "GRAPHQL_LIMIT_EXCEEDED")


def request(query, **variables):
    return json.dumps({"query": query, "variables": variables})


WAIT = "query($w: Float) { inboxRead(wait: $w) { cursor } }"
BAD = [
    ("[]", "GRAPHQL_BAD_REQUEST"),
    ('{"query": "{ a }", "query": "{ b }"}', "DUPLICATE_JSON_KEY"),
    ("[" * 100_000, "JSON_TOO_DEEP"),
    (b"\xff", "INVALID_JSON"),
    (request("{"), "GRAPHQL_PARSE_FAILED"),
    (request("{ a" * 3000), "GRAPHQL_PARSE_FAILED"),
    (request('{ messageGet(id: "\ud800") { id } }'), "GRAPHQL_PARSE_FAILED"),
    (request("{ unknown }"), "GRAPHQL_VALIDATION_FAILED"),
    (request("{ ...a } fragment a on Query { ...a }"), "GRAPHQL_VALIDATION_FAILED"),
    (request("query a { __typename } query b { __typename }"), "GRAPHQL_VALIDATION_FAILED"),
    (request("{ inboxRead(wait: 1e999) { cursor } }"), "GRAPHQL_VALIDATION_FAILED"),
    (request("{ call(packet: " + "9" * 5000 + ") }"), "GRAPHQL_VALIDATION_FAILED"),
    (request("{ call(packet: " + "[" * 99 + "]" * 99 + ") }"), "GRAPHQL_VALIDATION_FAILED"),
    (request("{ call(packet: {a: 1, a: 2}) }"), "GRAPHQL_VALIDATION_FAILED"),
    (request(WAIT, w=10**400), "GRAPHQL_INVALID_VARIABLES"),
    (request(WAIT, w="\ud800"), "GRAPHQL_INVALID_VARIABLES"),
    (
        request("query($b: Boolean = true) { __typename @skip(if: $b) }", b=None),
        "GRAPHQL_INVALID_VARIABLES",
    ),
    (
        request('query($n: String = "") { __type(name: $n) { name } }', n=None),
        "GRAPHQL_INVALID_VARIABLES",
    ),
    (request("{ inboxRead(wait: 1" + "0" * 400 + ") { cursor } }"), "INVALID_ARGUMENT"),
    (request("{ inboxRead(limit: 2000000) { items { seq } } }"), "INVALID_ARGUMENT"),
    (request("query($i: ID!) { messageGet(id: $i) { id } }", i="\ud800"), "INVALID_ARGUMENT"),
    (request(SEND, id="\ud800", input={"to": "bob", "body": ""}), "INVALID_REQUEST_ENVELOPE"),
    (request(SEND, id="", input={"to": "bob", "body": ""}), "INVALID_REQUEST_ENVELOPE"),
    (request(SEND, id="r", input={"to": "bob", "body": "", "metadata": 1}), "INVALID_ARGUMENT"),
    (
        request("""mutation { inboxAck(requestId: "r",
            expectedGenerations: {id: "x", generation: {}}) { replayed } }"""),
        "INVALID_REQUEST_ENVELOPE",
    ),
]


async def test_bad_input_gets_a_stable_code(server, alice):
    headers = {**alice.headers, **STRICT, "Content-Type": "application/json"}
    for body, code in BAD:
        async with server.http.post(ALL, data=body, headers=headers) as response:
            answer = await response.json(content_type=None)
        assert answer["errors"][0]["extensions"]["code"] == code, body[:100]
        assert response.status == (200 if "data" in answer else 400)


async def test_a_faulty_variable_is_named_without_its_other_members(post, alice):
    secret = uuid4().hex
    for given, named in [({"title": secret}, "'to'"), ({"to": [], "body": secret, "x": 1}, "'x'")]:
        outcome = await post(WRITE, SEND, alice, id="r", input=given)
        assert refusal(outcome) == (400, "GRAPHQL_INVALID_VARIABLES")
        assert named in outcome[1]["errors"][0]["message"]
        assert secret not in json.dumps(outcome)
