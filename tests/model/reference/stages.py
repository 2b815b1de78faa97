"""Acknowledging items: by id, by a claim's id, or all through a position."""

from tests.model.reference.judge import writes
from tests.model.reference.state import PROCESSED, STAGES, Item
from tests.model.reference.verdicts import Refusal, expect_fields
from tests.model.reference.views import WHOLE, narrowed, position, visible


def is_claimed(context, consumer, item):
    claim = consumer.claims.get(item)
    unfinished = consumer.stages.get(item, 0) < PROCESSED
    return bool(claim) and context.now < claim.expires_at and unfinished


def find(context, consumer, item_id):
    """The item, and the attempt if this is a claim's id."""
    plain, _, attempt = item_id.partition(".")
    for item in visible(context, consumer):
        if item.id == plain:
            return item, attempt and int(attempt)
    raise Refusal("P01", "not_found")


def check_hold(context, consumer, item, attempt):
    """A claimed item is only its claim's to finish, and a lapsed claim finishes nothing."""
    claimed, finished = is_claimed(context, consumer, item), consumer.stages.get(item) == PROCESSED
    if not attempt and claimed:
        raise Refusal("claims", "item_claimed")
    if attempt and not (attempt == consumer.attempts(item) and (claimed or finished)):
        raise Refusal("claims", "claim_lapsed")


def tell_sender(consumer, item, parked=False):
    if item.type == "message":  # P08: so a receipt has no receipt
        receipt = {
            "message_id": item.resource.id,
            "recipient": {"id": consumer.actor.id},
            "consumer": consumer.name,
            "stage": STAGES[consumer.stages.get(item, 0)],
            "parked": parked,
        }
        notice = Item("receipt", consumer.actor, item.resource, receipt, thread=item.thread)
        item.actor.inbox.append(notice)


def advance(consumer, item, stage):
    """Whether that changed anything."""
    if stage <= consumer.stages.get(item, 0):
        return False
    consumer.stages[item] = stage
    tell_sender(consumer, item)
    return True


def _sweep(context, consumer, through, view):
    if through.startswith("i_"):
        end = context.actor.inbox.index(find(context, consumer, through)[0]) + 1
    else:
        end = position(context, consumer, through, view).passed
    due = visible(context, consumer, view, before=end)
    return [item for item in due if not is_claimed(context, consumer, item)]


@writes("inbox.ack")
def acknowledge(
    context, consumer, items=(), checkpoint=None, through=None, stage="processed", **narrowing
):
    consumer, named = context.consumer(consumer), []
    for asked in items:
        item, attempt = find(context, consumer, asked["item_id"])
        if asked["stage"] == "processed":
            check_hold(context, consumer, item, attempt)
        named.append((item, STAGES.index(asked["stage"])))
    at = checkpoint and position(context, consumer, checkpoint, WHOLE)
    swept = (
        _sweep(context, consumer, through, narrowed(context, True, **narrowing)) if through else []
    )
    result = yield
    if at and at.passed >= consumer.checkpoints.get(at.scope, at).passed:
        consumer.checkpoints[at.scope] = at
    for item, number in named:
        advance(consumer, item, number)
    count = sum(advance(consumer, item, STAGES.index(stage)) for item in swept)
    stages = [
        {"item_id": asked["item_id"], "stage": STAGES[consumer.stages[item]]}
        for asked, (item, _) in zip(items, named, strict=True)
    ]
    expect_fields("P08", {"items": stages}, result, "a stage is the greatest so far")
    claim = "a sweep takes what is pending in its view up to there, and is nobody's"
    expect_fields("P08 P09", {"swept": count, "has_more": False}, result, claim)
