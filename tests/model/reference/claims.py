"""Worker pools: an item is one claim's at a time, and is parked after its last attempt."""

from datetime import timedelta

from tests.model.reference.inbox import check_item
from tests.model.reference.judge import writes
from tests.model.reference.stages import check_hold, find, is_claimed, tell_sender
from tests.model.reference.state import PROCESSED, Claim
from tests.model.reference.verdicts import Refusal, expect, expect_fields
from tests.model.reference.views import narrowed, visible

ATTEMPTS = 5


@writes("inbox.claim", idle={"items": [], "has_more": False})
def claim(context, consumer, limit, seconds, **narrowing):
    consumer = context.consumer(consumer)
    pending = visible(context, consumer, narrowed(context, True, **narrowing))
    free = [item for item in pending if not is_claimed(context, consumer, item)]
    result, due, end = (yield), [], context.now + timedelta(seconds=seconds)
    while free and len(due) < limit:
        item = free.pop(0)
        if consumer.attempts(item) == ATTEMPTS:  # parked by the claim that would be the sixth
            consumer.parked.add(item)
            tell_sender(consumer, item, parked=True)
        else:
            consumer.claims[item] = Claim(consumer.attempts(item) + 1, end)
            due.append(item)
            context.resource(item.resource.id)  # a replay shows it again
    if not result:  # it was only rehearsed
        return
    expected = [consumer.claims[item]._asdict() for item in due]
    claim = "a claim takes the oldest pending items that nobody holds, and counts the attempt"
    expect_fields("claims", {"items": expected, "has_more": bool(free)}, result, claim)
    for item, each in zip(due, result["items"], strict=False):
        plain, _, attempt = each["item"]["item_id"].partition(".")
        expect("claims", attempt == str(each["attempt"]), "its id ends in the attempt", each)
        check_item(consumer, item, each["item"] | {"item_id": plain})


@writes("inbox.renew")
def renew(context, consumer, item_id, seconds):
    consumer = context.consumer(consumer)
    item, attempt = find(context, consumer, item_id)
    check_hold(context, consumer, item, attempt)
    if consumer.stages.get(item, 0) == PROCESSED:
        raise Refusal("claims", "already_processed")
    renewed, end = (yield), context.now + timedelta(seconds=seconds)
    consumer.claims[item] = Claim(attempt, end)
    expect_fields("claims", {"expires_at": end}, renewed, "a claim lasts from its renewal")
