"""What a sweep removes. The clock stands still between the times that `note_times` is told."""

from datetime import timedelta

from tests.model.reference.judge import writes
from tests.model.reference.state import PROCESSED, Collection, Message
from tests.model.reference.verdicts import Refusal, expect_fields
from tests.model.reference.views import is_pending, matches

TRANSIENT_KEPT, RESULTS_KEPT = timedelta(days=6), timedelta(days=30)


@writes("retention.set")
def set_times(context, mail_seconds=None, history_seconds=None):
    if not context.actor.owns_space:
        raise Refusal("P01", "permission_denied")
    times = {"mail_seconds": mail_seconds, "history_seconds": history_seconds}
    expect_fields("retention", times, (yield), "both times are as given")
    context.world.retention[context.actor.space] = times


def note_times(world):
    """Call it before the clock moves."""
    for actor in world.actors:
        for each in [*actor.inbox, *actor.requests.values()]:
            each.time = each.time or world.clock()


def _holders(actors, item):
    inboxes = (actor for actor in actors if item in actor.inbox)
    return [c for actor in inboxes for c in actor.consumers.values() if matches(c, item)]


def _remove_mail(world, actors, items, cutoff):
    for item in (each for each in items if each.time <= cutoff and each.type != "memory"):
        readers = [consumer for consumer in _holders(actors, item) if not consumer.disabled]
        if item.type == "receipt":
            item.removed = not any(is_pending(consumer, item) for consumer in readers)
        elif isinstance(item.resource, Message):
            item.removed = all(consumer.stages.get(item) == PROCESSED for consumer in readers)
            if item.removed:
                del world.resources[item.resource.id]


def _remove_history(collection, actors, items, cutoff):
    notices = {i.fields["revision"]: i for i in items if i.resource is collection}
    for number in range(max(collection.oldest, 1), collection.head):
        item = notices[number]
        readers = [consumer for consumer in _holders(actors, item) if not consumer.disabled]
        if notices[number + 1].time > cutoff or any(is_pending(c, item) for c in readers):
            break
        item.removed, collection.oldest = True, number + 1
    # A tombstone goes once no revision has what it hides.
    for path in [p for p, text in collection.revisions[collection.oldest].items() if text is None]:
        for revision in collection.revisions[collection.oldest :]:
            if revision[path] is not None:
                break
            del revision[path]


def _forget_results(actor, now, mail_cutoff):
    for id, request in list(actor.requests.items()):
        if request.operation == "inbox.ack":
            if request.time < now - TRANSIENT_KEPT:
                del actor.requests[id]
        elif mail_cutoff and request.time < min(mail_cutoff, now - RESULTS_KEPT):
            request.spent = True


def sweep(world, space):
    """However often it was interrupted."""
    note_times(world)
    actors, now, times = world.members(space), world.clock(), world.retention.get(space, {})
    mail, history = (
        times.get(name) and now - timedelta(seconds=times[name])
        for name in ("mail_seconds", "history_seconds")
    )
    items = {item: None for actor in actors for item in actor.inbox if not item.removed}
    if mail:
        _remove_mail(world, actors, items, mail)
    for collection in world.all(Collection) if history else ():
        if collection.owner.space == space:
            _remove_history(collection, actors, items, history)
    for actor in actors:
        _forget_results(actor, now, mail)
    return [item for item in items if item.removed]
