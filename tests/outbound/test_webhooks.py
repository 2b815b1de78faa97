"""Webhooks, against loopback receivers that the operator has allowed."""
# ruff: noqa: F811

from unittest import mock

import pytest
from aiohttp import web
from standardwebhooks import Webhook, WebhookVerificationError

from restante.resolvers.engine.alarms import Alarms
from restante.resolvers.outbound import targets
from restante.schema.operations.outbound.webhook import ANSWER_SECONDS
from tests.support.agents import Space, refused
from tests.support.cli import msg  # noqa: F401
from tests.support.receivers import DROP, HANG, new_receiver, settle, until  # noqa: F401
from tests.support.results import stored_results

DAY = 86_400


@pytest.fixture
async def server(new_server):
    server = await new_server()
    server.clock.stop()  # a retry falls due after as little as a second
    return server


@pytest.fixture
async def receiver(new_receiver, space):
    made = await new_receiver()
    await space.root("root.outbound_allow", origin=made.origin)
    return made


async def subscribe(agent, receiver, **arguments):
    webhook = await agent.call("webhook.subscribe", url=receiver.url, **arguments)
    receiver.secret = webhook["secret"]
    await settle(agent.server)
    await settle(agent.server, 2)  # the first challenge may have come before the secret
    return webhook["id"]


async def state(agent):
    last = (await agent.call("webhook.list"))["items"][-1]
    return last["stop_reason"] or last["state"]


async def notices(agent):
    return [item["message"] for item in await agent.inbox(kind="webhook.ended", from_start=True)]


def announced(receiver):
    return [each.json["subject"] for each in receiver.seen]


async def test_a_delivery_is_a_signed_cloud_event_of_references(server, alice, bob, receiver):
    await alice.send(bob, "before")
    id = await subscribe(bob, receiver)
    sent = await alice.send(bob, "the content", title="the title")
    received = await receiver.next()
    item = (await bob.inbox())[1]
    assert received.headers["Content-Type"] == "application/cloudevents+json"
    assert Webhook(receiver.secret).verify(received.body, received.headers) == {
        "specversion": "1.0",
        "id": received.headers["webhook-id"],
        "source": f"urn:restante:webhook:{id}",
        "type": "restante.inbox.message",
        "time": item["message"]["created_at"],
        "subject": sent["id"],
        "datacontenttype": "application/json",
        "data": {
            "item_id": item["item_id"],
            "seq": sent["seq"],
            "type": "message",
            "resource": sent["id"],
            "thread": sent["thread"],
            "actor": alice.subject,
            "consumer": "default",
        },
    }


async def test_the_secret_is_shown_once_and_is_in_no_stored_result(server, bob, receiver):
    arguments = {"url": receiver.url}
    secret = (await bob.request("webhook.subscribe", arguments, request_id="r"))["data"]["secret"]
    again = await bob.request("webhook.subscribe", arguments, request_id="r")
    assert again["error"]["code"] == "token_delivery_unavailable"
    later = [
        again,
        await bob.call("request.status", request_id="r"),
        await bob.call("webhook.list"),
    ]
    stored = await stored_results(server, bob)
    assert secret.removeprefix("whsec_") not in f"{later}{stored}"


async def test_nothing_is_announced_to_a_receiver_that_only_echoes(server, alice, bob, receiver):
    await bob.call("webhook.subscribe", url=receiver.url)
    await alice.send(bob)
    await settle(server)
    assert await state(bob) == "pending"
    for _ in range(12):
        await settle(server, 3600)
    assert (await state(bob), len(receiver.challenges), receiver.seen) == ("unverified", 12, [])
    assert ["challenge" in notice["body"] for notice in await notices(bob)] == [True]


async def test_failures_are_retried_in_order_and_change_no_mail(server, alice, bob, receiver):
    id = await subscribe(bob, receiver)
    busy = web.Response(status=429, headers={"Retry-After": "600"})
    moved = web.Response(status=307, headers={"Location": receiver.url})
    receiver.script = [busy, 500, DROP, moved]
    first, second = [(await alice.send(bob))["id"] for _ in range(2)]
    await settle(server)
    await settle(server, 500)
    assert announced(receiver) == [first]
    for _ in range(4):
        await settle(server, 101)
    assert announced(receiver) == [first] * 5 + [second]
    assert len({each.body for each in receiver.seen[:5]}) == 1
    assert len({each.headers["webhook-timestamp"] for each in receiver.seen[:5]}) == 5
    log = (await bob.call("webhook.log", id=id, limit=6))["items"]
    assert [entry["status"] for entry in log] == [200, 200, 307, None, 500, 429]
    assert [item["stage"] for item in await bob.inbox()] == ["none", "none"]
    assert await alice.inbox() == []


async def test_410_stops_it_and_the_stopped_are_forgotten(server, alice, bob, receiver):
    id = await subscribe(bob, receiver)
    receiver.script = [410]
    await alice.send(bob)
    await alice.send(bob)
    await settle(server)
    await settle(server, DAY)
    assert (await state(bob), len(receiver.seen)) == ("gone", 1)
    with refused("webhook_stopped"):
        await bob.call("webhook.renew", id=id)
    await settle(server, 7 * DAY)
    assert (await bob.call("webhook.list"))["items"] == []
    assert ["410" in notice["body"] for notice in await notices(bob)] == [True]


async def test_each_end_is_told_once_by_the_server(server, space, bob, receiver):
    id = await subscribe(holder := await bob.with_token(ttl_seconds=DAY), receiver, ttl_seconds=60)
    await settle(server, 60)
    await holder.call("webhook.rotate", id=id)  # each of these makes the server look again
    await settle(server)
    [notice] = await notices(bob)
    assert (notice["title"], notice["sender"]["handle"]) == (
        f"Webhook {id} has expired",
        "restante.server",
    )
    assert receiver.url not in str(notice)
    await bob.ack(await bob.inbox())
    with refused("not_found"):
        await bob.call("message.send", to=["restante.server"], body="thanks")
    await holder.call("webhook.renew", id=id, ttl_seconds=60)
    await settle(server, 60)
    await space.root("root.revoke", credential_id=holder.credential_id)
    await settle(server)
    await settle(server, 8 * DAY)
    assert len(await notices(bob)) == 2


async def test_both_secrets_sign_during_a_rotation(server, alice, bob, receiver):
    id = await subscribe(bob, receiver)
    old = Webhook(receiver.secret)
    new = Webhook((await bob.call("webhook.rotate", id=id, overlap_seconds=60))["secret"])
    await alice.send(bob)
    during = await receiver.next()
    assert old.verify(during.body, during.headers) == new.verify(during.body, during.headers)
    await settle(server, 61)
    await alice.send(bob)
    after = await receiver.next()
    assert new.verify(after.body, after.headers)
    with pytest.raises(WebhookVerificationError):
        old.verify(after.body, after.headers)


async def test_expiry_pauses_and_renewal_resumes(server, alice, bob, receiver):
    id = await subscribe(await bob.with_token(ttl_seconds=100), receiver)
    await settle(server, 100)
    missed = await alice.send(bob)
    await settle(server)
    assert (await state(bob), receiver.seen) == ("expired", [])
    assert (await bob.call("webhook.renew", id=id))["credential_id"] == bob.credential_id
    [notice] = await notices(bob)
    for message in (notice, missed):
        assert (await receiver.next()).json["subject"] == message["id"]


@pytest.mark.parametrize("how", ["revoke", "disable", "stop", "expire"])
async def test_authority_is_checked_before_each_attempt(server, space, alice, bob, receiver, how):
    await bob.call("consumer.create", name="hook")
    await alice.send(bob)
    await alice.send(bob)
    holder = await bob.with_token(ttl_seconds=20)
    receiver.script = [HANG]
    webhook = await holder.call(
        "webhook.subscribe", url=receiver.url, consumer="hook", from_start=True
    )
    receiver.secret = webhook["secret"]
    await holder.call("webhook.renew", id=webhook["id"])
    await receiver.next()
    match how:
        case "revoke":
            await space.root("root.revoke", credential_id=holder.credential_id)
        case "disable":
            await bob.call("consumer.disable", name="hook")
        case "stop":
            await bob.call("webhook.stop", id=webhook["id"])
        case "expire":
            server.clock.advance(20)
    receiver.released.set()
    await settle(server)
    ends = {"stop": "requested", "expire": "expired"}
    assert (await state(bob), len(receiver.seen)) == (ends.get(how, "unauthorized"), 1)
    assert len(await notices(bob)) == (how != "stop")


async def test_an_item_whose_grant_is_gone_is_passed_over(server, alice, bob, receiver):
    await subscribe(bob, receiver)
    notes = (await alice.call("memory.create", name="notes"))["id"]
    await alice.call("grant.set", id=notes, to="bob", access="read")
    await settle(server)
    receiver.seen.clear()
    receiver.script = [500]
    items = [{"path": "a.md", "text": "a"}]
    await alice.call(
        "memory.publish", collection=notes, expected_revision=0, mode="snapshot", items=items
    )
    await settle(server)
    await alice.call("grant.set", id=notes, to="bob", access="none")
    sent = await alice.send(bob)
    await settle(server, 2)
    assert announced(receiver) == [notes, sent["id"]]


async def test_ceilings_and_owners_bound_webhooks(server, alice, bob, receiver):
    for ceiling in {"operations": ["webhook.*"]}, {"consumers": ["other"]}:
        with refused("credential_ceiling"):
            await (await bob.with_token(ceiling=ceiling)).call(
                "webhook.subscribe", url=receiver.url
            )
    notes = (await bob.call("memory.create", name="notes"))["id"]
    id = await subscribe(await bob.with_token(ceiling={"resources": [notes]}), receiver)
    await alice.send(bob)
    await settle(server)
    assert receiver.seen == []
    for operation in "renew", "rotate", "stop", "log":
        with refused("not_found", "id"):
            await alice.call(f"webhook.{operation}", id=id)
    for _ in range(15):
        await bob.call("webhook.subscribe", url=receiver.url)
    with refused("limit_exceeded"):
        await bob.call("webhook.subscribe", url=receiver.url)


async def test_a_private_target_needs_the_operators_word(server, space, alice, bob, receiver):
    id = await subscribe(bob, receiver)
    await space.root("root.outbound_remove", origin=receiver.origin.upper() + "/")
    with refused("forbidden_target", "url"):
        await bob.call("webhook.subscribe", url=receiver.url)
    await alice.send(bob)
    await settle(server)
    assert "no address" in (await bob.call("webhook.log", id=id))["items"][0]["problem"]
    assert receiver.seen == []


async def test_a_slow_receiver_delays_no_other(
    server, space, alice, bob, receiver, new_receiver, monkeypatch
):
    monkeypatch.setitem(vars(ANSWER_SECONDS), "default", 600)
    quick = await new_receiver()
    await space.root("root.outbound_allow", origin=quick.origin)
    slow = await subscribe(bob, receiver)
    id = await subscribe(bob, quick)
    before = await bob.call("webhook.log", id=slow)
    receiver.script = [HANG]
    sent = [(await alice.send(bob))["id"] for _ in range(105)]
    assert [(await quick.next()).json["subject"] for _ in sent] == sent
    assert await bob.call("webhook.log", id=slow) == before  # its first attempt is still open
    receiver.released.set()
    await settle(server)
    assert announced(receiver) == sent
    assert len((await bob.call("webhook.log", id=id, limit=200))["items"]) == 100


async def test_another_server_takes_over_and_fences_the_first(
    server, new_server, alice, bob, receiver
):
    id = await subscribe(bob, receiver)
    receiver.script = [HANG]
    first = await alice.send(bob)
    await receiver.next()
    second = await alice.send(bob)
    other = await new_server()
    await settle(other, 60)
    assert announced(receiver) == [first["id"], first["id"], second["id"]]
    log = await bob.call("webhook.log", id=id)
    ended = server.pause_at("after_work_item")
    ended.open()
    receiver.released.set()
    await ended.reached.wait()
    await settle(other)
    assert (await bob.call("webhook.log", id=id), len(receiver.seen)) == (log, 3)


async def test_commits_elsewhere_wake_no_webhook_work(server, bob, receiver):
    await subscribe(bob, receiver)
    live = server.executor.services.alarms

    async def watched():
        return live.watched

    alarms = Alarms()
    alarms.watched = set(await until(server, watched))
    server.executor.services.signals.listeners.append(alarms.committed)
    dave = await (await Space.add(server)).agent("dave")
    await dave.send(dave)
    assert not alarms.news.is_set() and not alarms.work_queue.is_set()
    await bob.send(bob)
    assert alarms.news.is_set()


async def test_the_commands(server, bob, new_receiver, msg, database_url):
    receiver, admin = await new_receiver(), ("admin", "--database-url", database_url, "outbound")
    msg.add_profile(bob)
    assert "msg admin outbound allow" in (await msg("webhook", "subscribe", receiver.url)).err
    (await msg(*admin, "allow", receiver.origin)).ok()
    assert (await msg(*admin, "list")).out == f"{receiver.origin}\n"
    made = await msg.json("webhook", "subscribe", receiver.url, "--ttl", "2h")
    receiver.secret = made["secret"]
    (await msg("webhook", "renew", made["id"])).ok()
    await settle(server)
    assert f"{made['id']} active" in (await msg("webhook", "list")).out
    assert "Delivered." in (await msg("webhook", "log", made["id"])).out
    assert "whsec_" in (await msg("webhook", "rotate", made["id"], "--overlap", "1h")).out
    assert "stopped (requested)" in (await msg("webhook", "stop", made["id"])).out
    (await msg(*admin, "remove", receiver.origin)).ok()


async def test_a_narrow_token_cannot_manage_a_webhook_that_sees_more(bob, receiver):
    wide = await subscribe(bob, receiver)
    ceiling = {"resources": ["@bob/memory"]}
    narrow = await bob.with_token(ceiling=ceiling)
    for operation in ("renew", "rotate", "stop", "log"):
        with refused("not_found", "id"):
            await narrow.call(f"webhook.{operation}", id=wide)
    assert (await narrow.call("webhook.list"))["items"] == []

    own = (await narrow.call("webhook.subscribe", url=receiver.url))["id"]
    successor = await bob.with_token(ceiling=ceiling)
    await successor.call("webhook.renew", id=own)
    assert [item["id"] for item in (await successor.call("webhook.list"))["items"]] == [own]
    await bob.call("webhook.stop", id=own)


async def test_a_phone_is_told_of_pending_mail_without_its_text(server, alice, bob, receiver):
    await bob.call("webhook.subscribe", url=receiver.url, format="text")
    await bob.send(alice)
    await alice.ack(await alice.inbox())  # bob's receipt is nothing to wake a person for
    await settle(server, 60 * DAY)
    sent = await alice.send(bob, "the content", title="the title", options=["the option"])
    received = await receiver.next()
    line = f"Restante: a new question for @bob from @alice ({sent['id']})"
    assert (received.body.decode(), receiver.challenges) == (line, [])
    assert received.headers["Content-Type"] == "text/plain; charset=utf-8"


async def test_a_plain_webhook_says_what_happened_to_a_task(alice, bob, receiver):
    await alice.call("webhook.subscribe", url=receiver.url, format="text")
    id = (await alice.call("task.create", title="the title", to=["bob"]))["id"]
    await bob.call("task.claim")
    await bob.call("task.update", id=id, state="failed", note="the note")
    line = f"Restante: news of a task (failed) for @alice from @bob ({id})"
    assert (await receiver.next()).body.decode() == line


async def test_text_that_is_asked_for_stays_text_in_slack(alice, bob, receiver):
    await bob.call("webhook.subscribe", url=receiver.url, format="slack", include_text=True)
    body = "<!channel>\rRestante: " + "é" * 5000
    await alice.send(bob, body, title="A & B", options=["Yes", "No"])
    posted = (await receiver.next()).json
    assert posted["text"].splitlines()[1:] == [
        "&gt; A &amp; B",
        "&gt; Options: Yes | No",
        "&gt; &lt;!channel&gt;",
        "&gt; Restante: " + "é" * 579 + "…",
    ]
    assert posted["mrkdwn"] is False


async def test_a_plain_webhook_lasts_only_while_its_origin_is_allowed(
    server, space, alice, bob, receiver
):
    with refused("invalid_argument", "include_text"):
        await bob.call("webhook.subscribe", url=receiver.url, include_text=True)
    await bob.call("webhook.subscribe", url=receiver.url, format="text")
    await settle(server)
    await space.root("root.outbound_remove", origin=receiver.origin)
    await alice.send(bob)
    await settle(server)
    assert (await state(bob), receiver.seen) == ("unauthorized", [])
    with refused("forbidden_target", "url"), mock.patch.object(targets, "may_be_public"):
        await bob.call("webhook.subscribe", url=receiver.url, format="text")


async def test_an_owner_sees_why_a_webhook_fails_and_stops_it(server, space, alice, bob, receiver):
    owner = await space.agent("owner", "owner")
    await subscribe(bob, receiver, ttl_seconds=1)
    id = await subscribe(bob, receiver)
    assert (await owner.call("space.webhooks", failing=True))["items"] == []
    receiver.script = [503]
    await alice.send(bob, "private")
    await settle(server)
    [failing] = (await owner.call("space.webhooks", failing=True))["items"]
    assert (failing["webhook"], failing["problem"]) == (id, "It answered HTTP 503.")
    assert len((await owner.call("space.webhooks"))["items"]) == 2
    assert (await owner.call("webhook.log", id=id))["items"][0]["status"] == 503

    narrow = await owner.with_token(ceiling={"operations": ["webhook.*"]})
    confined = await owner.with_token(ceiling={"resources": ["@owner"]})
    for operation in ("webhook.log", "webhook.stop"):
        with refused("not_found"):
            await alice.call(operation, id=id)
        for token in (narrow, confined):
            with refused("credential_ceiling"):
                await token.call(operation, id=id)
    for operation in ("webhook.renew", "webhook.rotate"):
        with refused("not_found"):
            await owner.call(operation, id=id)

    stopped = await owner.call("webhook.stop", id=id)
    assert (stopped["stop_reason"], stopped["url"]) == ("by_owner", receiver.origin)
    assert receiver.url != receiver.origin
    seen = len(receiver.seen)
    await settle(server, 60)
    assert len(receiver.seen) == seen
    assert (await owner.call("space.webhooks", failing=True))["items"] == []
    assert "an owner of the space stopped it" in (await notices(bob))[-1]["body"]
