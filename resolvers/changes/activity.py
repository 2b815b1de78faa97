"""Reads of the feed by ranges of its key, which need no index that a send would have to keep."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import get_args

from restante.resolvers.access.authorizer import under_ceiling
from restante.resolvers.access.cache import Member, Resource
from restante.resolvers.engine.binding import Waits, reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.paging import PAGE_WEIGHT
from restante.resolvers.engine.signals import ANY_COMMIT
from restante.resolvers.mail.inbox_items import STAGES
from restante.resolvers.members.observing import mail_party
from restante.schema.codec import dump_json, format_time
from restante.schema.core.models import PageArguments, Subject
from restante.schema.operations.admin.space import BACKLOG
from restante.schema.operations.changes import activity
from restante.schema.operations.changes.activity import (
    COUNTED_MESSAGES,
    SCANNED_ITEMS,
    Activity,
    ActivityArguments,
    ActivityPage,
    RecentActivity,
    ThreadSummary,
    ThreadSummaryPage,
)
from restante.schema.operations.search.lexical import parse_time_bound
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("changes/activity")

_TYPES = list(get_args(get_args(activity.ActivityType)[0]))
_PAGES = {
    "asc": SQL.page.format(feed="feed", direction="asc"),
    "desc": SQL.page.format(feed="feed", direction="desc"),
    "chosen": SQL.page.format(feed=SQL.chosen_items, direction="desc"),
}
_ALL_THREADS = SQL.threads.format(messages=SQL.all_messages)
_OWN_THREADS = SQL.threads.format(messages=SQL.own_messages)
# With these cuts, and those in the statements, a full page of mail stays below the response limit.
_RECIPIENTS = 5
_TITLE = 240
# A waiting reader looks at its range again after every commit, so that range is kept short,
# and it rests after finding only what it may not read.
_SCANNED_WHILE_WAITING = 500
_REST_SECONDS = 0.1
_SCANNED_PENDING = 1000


async def _people(context: Context, rows: Sequence[Row]) -> Mapping[str, Member]:
    ids = {id for row in rows for id in (row["actor"], *(row["recipients"] or ())[:_RECIPIENTS])}
    return await context.members(id for id in ids if id.startswith("u_"))


def _recipients(row: Row, members: Mapping[str, Member]) -> list[Subject]:
    return [members[id].subject for id in (row["recipients"] or ())[:_RECIPIENTS]]


def _event(row: Row, resource: Resource | None, members: Mapping[str, Member]) -> Activity:
    type, actor = row["type"], row["actor"]
    return Activity(
        seq=row["seq"],
        type=type,
        event=row["event"],
        actor=members[actor].subject if actor.startswith("u_") else None,
        created_at=format_time(row["created_at"]),
        resource=row["resource"],
        path=resource.path if resource else None,
        thread=resource.row.thread if resource else None,
        to=_recipients(row, members),
        recipient_count=len(row["recipients"] or ()),
        title=row["title"] and row["title"][:_TITLE],
        excerpt=row["excerpt"],
        kind=row["kind"],
        stage=STAGES[row["stage"]] if type == "receipt" else None,
        revision=row["revision"],
    )


async def _scan(
    context: Context, arguments: ActivityArguments, after: int, last: int, page: str, *more: object
) -> tuple[list[Activity], int | None]:
    """The readable events in (after, last], and where the limit stopped it if it did."""
    actors = await context.named_members([arguments.actor] if arguments.actor else [], "actor")
    rows = await context.fetch(
        _PAGES[page],
        after,
        last,
        arguments.limit,
        _TYPES if arguments.types is None else arguments.types,
        actors[0].id if actors else None,
        await mail_party(context),
        *more,
    )
    readable = await context.readable_ids({row["resource"] for row in rows})
    leases = under_ceiling(context.caller, await context.folder(context.space.root))
    shown = [r for r in rows if r["resource"] in readable or (leases and r["type"] == "lease")]
    members = await _people(context, shown)
    events = [_event(row, readable.get(row["resource"]), members) for row in shown]
    if len(dump_json(events)) > PAGE_WEIGHT:  # only the longest paths can bring this about
        while len(dump_json(events)) > PAGE_WEIGHT:
            del events[len(events) // 2 :]
        return events, events[-1].seq
    return events, rows[-1]["seq"] if len(rows) == arguments.limit else None


async def _range_start(context: Context, last: int) -> int:
    """Where a scan back from `last` ends. Neither kind of range ends in the gap of a restore."""
    start = await context.fetch_value(SQL.last_up_to, last - SCANNED_ITEMS.default)
    return int(start or 0)


async def _range_end(context: Context, after: int, items: int) -> int:
    head = context.space.seq
    if after + items >= head:
        return head
    return min(int(await context.fetch_value(SQL.first_from, after + items)), head)


async def _position_at(context: Context, time: str, last: int) -> int:
    return int(await context.fetch_value(SQL.position_at, parse_time_bound(time), last))


async def _pending(context: Context, name: str, first: int, last: int) -> tuple[list[int], int]:
    """The newest items in (first, last] that wait for a subject, and where their range starts."""
    [subject] = await context.named_members([name], "pending_for")
    # A stage is known only to its recipient, the sender and observers.
    sender = None
    if subject.id != context.caller.subject:
        context.require_operation(BACKLOG)
        sender = await mail_party(context)
    await context.require_space()
    rows = await context.fetch(SQL.pending, subject.id, first, last, _SCANNED_PENDING)
    start = rows[-1]["seq"] - 1 if len(rows) == _SCANNED_PENDING else first
    return [seq for seq, actor in rows if sender in (None, actor)], start


@reads(activity.LIST)
async def list_recent(
    context: Context, arguments: activity.RecentActivityArguments
) -> RecentActivity:
    [last] = await feed_position(context, "activity back", arguments.cursor, context.space.seq)
    if arguments.before:
        last = await _position_at(context, arguments.before, last)
    first = await _position_at(context, arguments.after, last) if arguments.after else 0
    if arguments.pending_for:
        chosen, after = await _pending(context, arguments.pending_for, first, last)
        events, stopped = await _scan(context, arguments, after, last, "chosen", chosen)
    else:
        after = max(await _range_start(context, last), first)
        events, stopped = await _scan(context, arguments, after, last, "desc")
    rest = stopped - 1 if stopped else after
    return RecentActivity(
        items=events,
        cursor=feed_cursor(context, "activity back", rest),
        has_more=rest > first,
        onward=feed_cursor(context, "activity", last),
    )


@reads(activity.READ, waits=Waits(lambda arguments: arguments.wait, watches=lambda _: ANY_COMMIT))
async def follow(context: Context, arguments: activity.FollowActivityArguments) -> ActivityPage:
    [after] = await feed_position(context, "activity", arguments.cursor, 0)
    head = context.space.seq
    items = _SCANNED_WHILE_WAITING if arguments.wait else SCANNED_ITEMS.default
    last = await _range_end(context, after, items)
    events, stopped = await _scan(context, arguments, after, last, "asc")
    reached = stopped or last
    if arguments.wait and not events and after < reached == head:
        await asyncio.sleep(min(_REST_SECONDS, arguments.wait))
    cursor = feed_cursor(context, "activity", reached)
    return ActivityPage(items=events, cursor=cursor, has_more=reached < head)


@reads(activity.THREADS)
async def list_threads(context: Context, arguments: PageArguments) -> ThreadSummaryPage:
    # A summary draws on many messages, so a ceiling on resources must cover them all.
    await context.require_space()
    space = context.space
    top, last = await feed_position(context, "threads", arguments.cursor, space.seq, space.seq)
    if party := await mail_party(context):  # read its own share, however sparse that is
        statement = _OWN_THREADS
        after = await context.fetch_value(SQL.own_range, party, last, SCANNED_ITEMS.default)
    else:
        statement, after = _ALL_THREADS, await _range_start(context, last)
    bounds = (after, last, top, arguments.limit)
    rows = await context.fetch(statement, *bounds, party, COUNTED_MESSAGES.default)
    members = await _people(context, rows)
    rest = rows[-1]["seq"] - 1 if len(rows) == arguments.limit else after
    return ThreadSummaryPage(
        items=[
            ThreadSummary(
                thread=row["thread"],
                title=row["title"],
                kind=row["kind"],
                messages=row["messages"],
                message=row["id"],
                seq=row["seq"],
                sender=members[row["actor"]].subject,
                to=_recipients(row, members),
                recipient_count=len(row["recipients"]),
                excerpt=row["excerpt"],
                created_at=format_time(row["created_at"]),
            )
            for row in rows
        ],
        cursor=feed_cursor(context, "threads", top, rest),
        has_more=rest > 0,
    )
