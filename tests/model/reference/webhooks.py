"""Which calls a webhook makes. They change nothing else here, which is P15."""

import json
from datetime import timedelta

from tests.model.reference.judge import Context, writes
from tests.model.reference.state import Webhook
from tests.model.reference.verdicts import Refusal, expect
from tests.model.reference.views import visible


@writes("webhook.subscribe", secret="secret")
def subscribe(context, url, consumer, ttl_seconds, from_start):
    context.admit("inbox.read")
    consumer = context.consumer(consumer)
    made = yield
    end = context.now + timedelta(seconds=ttl_seconds)
    end = min(end, context.credential.expires_at or end)
    passed = 0 if from_start else len(context.actor.inbox)
    context.world.webhooks[made["id"]] = Webhook(
        made["id"], url, made["secret"], context.credential, consumer, end, passed
    )


@writes("webhook.rotate", secret="secret")
def rotate(context, id):
    webhook = context.world.webhooks.get(id)
    if webhook is None or webhook.consumer.actor is not context.actor:
        raise Refusal("P01", "not_found")
    context.consumer_name(webhook.consumer.name)
    if webhook.stopped:
        raise Refusal("P15", "webhook_stopped")
    webhook.secret = (yield)["secret"]


def silence(world, webhook):
    """Why it must not call, or None."""
    if webhook.stopped:
        return "stopped"
    if webhook.expires_at <= world.clock():
        return "expired"
    return "unauthorized" if webhook.credential.revoked or webhook.consumer.disabled else None


def _due(world, webhook, answers):
    """The items that it announces until the receiver fails. Takes the answers that it uses."""
    if silence(world, webhook):
        return
    inbox = webhook.consumer.actor.inbox
    for item in visible(
        Context(world, webhook.credential), webhook.consumer, passed=webhook.passed
    ):
        webhook.passed = inbox.index(item)
        yield item
        if (answer := answers.pop(0) if answers else 204) not in (200, 204):
            webhook.stopped = answer == 410
            return
    webhook.passed = len(inbox)


def check_attempts(world, webhook, answers, bodies):
    due = list(_due(world, webhook, answers))
    events = [json.loads(body) for body in bodies]
    in_order = [event["data"]["item_id"] for event in events] == [item.id for item in due]
    expect("P15", in_order, "it announces what its credential may read, in order", due, events)
    for item, body in zip(due, bodies, strict=True):
        same = webhook.events.setdefault(item, body) == body
        expect("P15", same, "a retry has the same source, id and content", body)
    ids = {json.loads(body)["id"] for body in webhook.events.values()}
    expect("P15", len(ids) == len(webhook.events), "each event has its own id", ids)
