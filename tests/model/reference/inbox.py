"""Consumers and their pages."""

from tests.model.reference.judge import reads, writes
from tests.model.reference.mail import check_message
from tests.model.reference.state import STAGES, Consumer, Position
from tests.model.reference.verdicts import Refusal, expect, expect_fields
from tests.model.reference.views import (
    View,
    check_nothing_missed,
    moved_on,
    narrowed,
    position,
    scope,
    visible,
)


def check_item(consumer, item, shown, headers_only=False):
    same = shown["type"] == item.type and item.id in (None, shown["item_id"])
    expect("P06 P09", same, "items come in the order of their commits, each once", item, shown)
    if headers_only and shown["header"]:
        header = {"resource": item.resource.id, "sender": {"id": item.actor.id}, "kind": item.kind}
        expect_fields("P09", header, shown["header"], "a header tells what its item is about")
    elif item.type == "message":
        check_message(item.resource, shown["message"])
    else:
        expect_fields("P08 P10", item.fields, shown[item.type], "one item for each real change")
    item.id, item.seq = shown["item_id"], item.seq or shown["seq"]
    expect("P06", item.seq == shown["seq"], "an item keeps its place in the feed", item, shown)
    stage = STAGES[consumer.stages.get(item, 0)]
    expect("P07 P08", shown["stage"] == stage, f"this consumer's stage is {stage}", shown)


def _check_page(context, consumer, due, page, limit, headers_only):
    shown = page["items"]
    evidence = due, [(each["type"], each["item_id"]) for each in shown]
    most = min(limit, len(due))
    expect("P01 P02 P05 P08", len(shown) <= most, "only what was published to it shows", *evidence)
    complete = len(shown) == len(due) or (shown and page["has_more"])
    expect("P04 P06 P09", complete, "paging leaves nothing out", *evidence)
    for item, each in zip(due, shown, strict=False):
        check_item(consumer, item, each, headers_only)
    seqs = [item.seq for item in context.actor.inbox if item.seq]
    expect("P06", seqs == sorted(set(seqs)), "a later commit has a later number", seqs)


@reads("inbox.read")
def read(
    context,
    consumer,
    limit,
    cursor=None,
    from_start=False,
    pending=False,
    headers_only=False,
    wait=0,
    **narrowing,
):
    consumer, view = context.consumer(consumer), narrowed(context, pending, **narrowing)
    at = Position(consumer, scope(context), view, 0)
    if cursor:
        at = position(context, consumer, cursor, view)._replace(view=view)
    elif not (from_start or pending or view.newest_first):
        at = consumer.checkpoints.get(at.scope, at)._replace(view=view)
    page = yield
    due = visible(context, consumer, view, at.passed, at.before)[:: -1 if view.newest_first else 1]
    _check_page(context, consumer, due, page, limit, headers_only)
    check_nothing_missed(context, at)
    inbox = context.actor.inbox
    last = inbox.index(due[len(page["items"]) - 1]) if page["items"] else None
    if view.newest_first:
        at = at._replace(before=last if page["has_more"] else 0)
    else:
        at = moved_on(context, at, last + 1 if page["has_more"] else len(inbox))
    known = context.world.cursors.setdefault(page["cursor"], at)
    expect("P09", known[:3] == at[:3], "a cursor names one view", page["cursor"])


@reads("inbox.pending")
def count_pending(context, consumer):
    due = visible(context, context.consumer(consumer), View(pending=True))
    expect_fields("P07", {"count": len(due)}, (yield), "pending is what it has not processed")


@writes("consumer.create")
def create(context, name, filter=None):
    context.consumer_name(name)
    parts = dict(filter or {})
    if "senders" in parts:
        parts["senders"] = list(map(context.member, parts["senders"]))
    if name in context.actor.consumers:
        raise Refusal("P07", "constraint_conflict")
    yield
    context.actor.consumers[name] = Consumer(context.actor, name, parts)


@writes("consumer.disable")
def disable(context, name):
    if name == "default":
        raise Refusal("P07", "invalid_argument")
    context.consumer_name(name)
    if name not in context.actor.consumers:
        raise Refusal("P07", "not_found")
    yield
    context.actor.consumers[name].disabled = True
