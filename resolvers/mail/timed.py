"""Mail that time acts on: delivering it later, and its expiry."""

from datetime import datetime

from restante.resolvers.access.caller import Caller
from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.engine.timer import when_due
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.message import readable_messages
from restante.resolvers.mail.notices import send_notice
from restante.resolvers.mail.terms import SQL
from restante.resolvers.members.subjects import home_folder
from restante.schema.core.models import PageArguments
from restante.schema.operations.mail.message import SCHEDULED, MessagePage
from restante.storage.postgres.database import Row

_AT_ONCE = 50  # other writers wait for the space's lock meanwhile


@reads(SCHEDULED)
async def list_scheduled(context: Context, arguments: PageArguments) -> MessagePage:
    me, limit = context.caller.subject, arguments.limit
    time, id = context.position("scheduled", arguments.cursor, "1970-01-01T00:00:00+00:00", "")
    found = await context.fetch(SQL.scheduled, me, datetime.fromisoformat(time), id, limit + 1)
    if rows := fitting(found, limit):
        time, id = rows[-1]["deliver_at"].isoformat(), rows[-1]["message"]
    messages = await readable_messages(context, [row["message"] for row in rows])
    return MessagePage(
        items=list(filter(None, messages)),
        cursor=context.cursor("scheduled", time, id),
        has_more=len(rows) < len(found),
    )


async def _deliver(unit: Unit, due: Row) -> None:
    """Gives it the feed item that it would have had, so that no reader's cursor is past it."""
    id, sender, to = due["message"], due["owner"], due["recipients"]
    members = await unit.members([sender, *to])
    if members[sender].paused:
        await unit.fetch(SQL.hold, id)
        return
    root, unit.caller = unit.caller, Caller(sender, "root")
    seq = unit.publish(
        "message",
        "created",
        id,
        await unit.folder(home_folder(sender, "sent")),
        to=[members[each] for each in to if not members[each].retired],
        weight=due["weight"],
        kind=due["kind"],
        thread=due["thread"],
    )
    files = due["attachments"] or []
    for file in files:  # readers of the feed passed them while they were closed
        unit.publish("file", "delivered", file, None)
    unit.caller = root
    first = "r" + due["thread"][1:]  # a thread is named after its first message
    await unit.fetch(SQL.deliver, id, due["seq"], seq, unit.now, to, files, sender, first)


async def release_held(unit: Unit) -> None:
    """Make due again what fell due while its sender was paused."""
    await unit.fetch(SQL.release_held)


async def _expire(unit: Unit, due: Row) -> None:
    id, members = due["message"], await unit.members(due["recipients"])
    consumers = [c.id for each in due["recipients"] for c in members[each].consumers.values()]
    await unit.fetch(SQL.stop_pending, consumers, due["seq"])
    if due["unanswered"]:
        await send_notice(
            unit,
            due["owner"],
            once=f"{id} expired",
            kind="question.expired",
            title=f"Question {id} has expired",
            body=f"Nobody answered your question {id} in time. Take none of its options as chosen.",
        )


@when_due(SQL.spaces_due)
async def deliver_and_expire(unit: Unit) -> bool:
    rows = await unit.fetch(SQL.take_due, unit.now, _AT_ONCE)
    for due in rows:
        await (_deliver if due["state"] == "scheduled" else _expire)(unit, due)
    return bool(rows)
