"""One suite over every transport (P16)."""

import pytest

from tests.support.agents import fresh_id, refused
from tests.support.transports import BY_TOKEN, TRANSPORTS

TEXT = '你好 🌍👩‍💻 é e\u0301 "q" \\ / <&> \r\n\t\b\x1f\x7f\u2028\ufeff\uffff \\u0000 '


@pytest.fixture(params=TRANSPORTS, ids=lambda transport: transport.__name__)
def call(request):
    async def through(agent, operation, /, request_id=None, **arguments):
        return (await request.param(agent, operation, arguments, request_id or fresh_id()))[0]

    return through


async def test_a_message_and_its_receipt_make_the_round_trip(call, alice, bob):
    metadata = {"snake_case": [1, 1.5, None, 2**70], "Nested": {"camelCase": TEXT}}
    sent = await call(
        alice, "message.send", to=["@Bob"], body=TEXT, title=TEXT, kind="task", metadata=metadata
    )
    assert await call(bob, "inbox.pending") == {"count": 1, "more": False}

    [item] = (await call(bob, "inbox.read"))["items"]
    message = item["message"]
    assert (item["type"], item["stage"], item["seq"]) == ("message", "none", sent["seq"])
    assert message["sender"] == {"id": alice.subject, "handle": "alice"}
    assert message["to"] == [{"id": bob.subject, "handle": "bob"}]
    assert (message["body"], message["title"], message["metadata"]) == (TEXT, TEXT, metadata)
    assert message["path"] == f"/{alice.space.name}/@alice/sent/{sent['id']}.md"
    assert await call(alice, "message.get", id=message["path"]) == message

    stages = [{"item_id": item["item_id"], "stage": "processed"}]
    assert (await call(bob, "inbox.ack", items=stages))["items"] == stages
    assert (await call(bob, "inbox.pending"))["count"] == 0
    [answer] = (await call(alice, "inbox.read"))["items"]
    receipt = answer["receipt"]
    assert (receipt["message_id"], receipt["stage"]) == (sent["id"], "processed")
    assert receipt["recipient"]["handle"] == "bob"


@pytest.mark.parametrize("first", TRANSPORTS, ids=lambda transport: transport.__name__)
async def test_a_retry_on_any_other_transport_is_a_replay(first, alice, bob, carol):
    id = fresh_id()
    letter = {"to": ["bob", "carol"], "body": "once", "metadata": {"a": 1, "b": 2}}
    sent, replayed = await first(alice, "message.send", letter, id)
    assert not replayed
    respelt = {"metadata": {"b": 2, "a": 1}, "title": None, "body": "once"}
    respelt["to"] = ["@Carol", "BOB", "bob"]
    for transport in TRANSPORTS:
        assert await transport(alice, "message.send", respelt, id) == (sent, True)
        with refused("idempotency_conflict"):
            await transport(alice, "message.send", letter | {"body": "twice"}, id)
    assert len(await bob.inbox()) == 1


async def test_status_gives_the_committed_result_and_nothing_for_a_refusal(call, alice, bob):
    with refused("not_found", "to"):
        await call(alice, "message.send", request_id="one", to=["bob", "nobody"], body="x")
    assert await bob.inbox() == []
    with refused("not_found"):
        await alice.call("request.status", request_id="one")
    sent = await call(alice, "message.send", request_id="one", to=["bob"], body="x")
    status = await alice.call("request.status", request_id="one")
    assert (status["state"], status["result"]["data"]) == ("committed", sent)
    with refused("not_found"):
        await bob.call("request.status", request_id="one")
    with refused("idempotency_conflict"):
        await call(alice, "consumer.create", request_id="one", name="other")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"to": []}, "to"),
        ({"to": [f"a{number}" for number in range(101)]}, "to"),
        ({"body": "nul \0"}, "body"),
        ({"body": "é" * 131_073}, "body"),
        ({"metadata": {"key": ["nul \0"]}}, "metadata.key.0"),
        ({"kind": "k" * 1000}, "kind"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_arguments_name_their_field_and_change_nothing(call, alice, bob, change, field):
    with refused("invalid_argument", field):
        await call(alice, "message.send", **{"to": ["bob"], "body": "x"} | change)
    assert await bob.inbox() == []


async def test_others_mail_is_not_found(call, alice, bob, carol):
    sent = await alice.send(bob)
    for id in (sent["id"], "r_" + "0" * 32):
        with refused("not_found", "id"):
            await call(carol, "message.get", id=id)


@pytest.mark.parametrize("transport", BY_TOKEN, ids=lambda transport: transport.__name__)
async def test_ceiling_and_revocation_hold_for_replays_too(transport, space, alice, bob):
    letter = {"to": ["bob"], "body": "x"}
    await transport(alice, "message.send", letter, "one")
    reader = await alice.with_token(ceiling={"operations": ["inbox.*", "request.status"]})
    with refused("credential_ceiling"):
        await transport(reader, "message.send", letter, "one")
    with refused("credential_ceiling"):
        await transport(reader, "request.status", {"request_id": "one"}, "two")
    await space.root("root.revoke", credential_id=alice.credential_id)
    with refused("credential_revoked"):
        await transport(alice, "message.send", letter, "one")
    with refused("credential_revoked"):
        await transport(alice, "inbox.read", {}, "three")
