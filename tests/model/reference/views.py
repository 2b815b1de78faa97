"""Which of its items a consumer sees in one call, and what a cursor then stands for."""

from typing import NamedTuple

from tests.model.reference.state import PROCESSED, Actor, Shareable
from tests.model.reference.verdicts import Refusal, expect


class View(NamedTuple):
    pending: bool = False
    sender: Actor | None = None
    thread: str | None = None
    kind: str | None = None
    newest_first: bool = False


WHOLE = View()


def narrowed(context, pending, sender=None, thread=None, kind=None, newest_first=False):
    if thread in context.world.resources:  # a message stands for its thread
        thread = context.resource(thread).fields["thread"]
    return View(pending, sender and context.member(sender), thread, kind, newest_first)


def scope(context):
    grants = {(c.id, c.granted(context.actor)) for c in context.world.all(Shareable)}
    return context.ceiling, frozenset(grant for grant in grants if grant[1]), context.actor.openings


def matches(consumer, item):
    facts = {"types": item.type, "senders": item.actor, "kinds": item.kind}
    return all(facts[part] in wanted for part, wanted in consumer.filter.items())


def is_pending(consumer, item):
    counts = {
        "message": item.type == "message" and not item.resource.expired,
        "post": item.actor is not consumer.actor,
        "memory": "memory" in consumer.filter.get("types", ()) and item.actor is not consumer.actor,
        "receipt": item.fields.get("parked"),
    }
    done = consumer.stages.get(item, 0) == PROCESSED or item in consumer.parked
    return counts[item.type] and not done


def is_unseen(consumer, item):
    return matches(consumer, item) and not consumer.disabled and item not in consumer.stages


def _in_view(consumer, item, view):
    return (
        view.sender in (None, item.actor)
        and view.thread in (None, item.thread)
        and view.kind in (None, item.kind)
        and (not view.pending or is_pending(consumer, item))
    )


def visible(context, consumer, view=WHOLE, passed=0, before=None):
    """Oldest first, among the items that lie after `passed` and before `before`."""
    return [
        item
        for item in context.actor.inbox[passed:before]
        if not item.removed
        and matches(consumer, item)
        and context.may_read(item.resource)
        and _in_view(consumer, item, view)
    ]


def position(context, consumer, cursor, view):
    """Where the cursor stands, if it may continue this view. A whole one may go on narrowed."""
    at = context.world.cursors.get(cursor)
    if at is None or at.consumer is not consumer:
        raise Refusal("P09", "invalid_cursor")
    if at.scope != scope(context):
        raise Refusal("P09 P14", "cursor_scope_changed")
    if at.view != view and (at.view != WHOLE or view.newest_first):
        raise Refusal("P09", "invalid_cursor")
    return at


def moved_on(context, at, passed):
    """The position after that many items, with a note of the hidden ones that it steps over."""
    hidden = [
        i for i in context.actor.inbox[at.passed : passed] if not context.may_read(i.resource)
    ]
    return at._replace(passed=passed, skipped=at.skipped.union(hidden))


def check_nothing_missed(context, at):
    """For a position that the server has let a read go on from.

    A restored collection announces its newest revision again, which stands for the earlier ones.
    """
    seen = [i for i in context.actor.inbox if i.type == "memory" and i not in at.skipped]
    missed = [
        item
        for item in visible(context, at.consumer, at.view, before=at.passed)
        if item in at.skipped and is_unseen(at.consumer, item)
        if not any(
            later.resource is item.resource and later.fields["revision"] >= item.fields["revision"]
            for later in seen
        )
    ]
    expect("P09 P18", not missed, "a reader never misses what was hidden when it passed", missed)
