from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.outbound.job import job_summary
from restante.resolvers.outbound.webhook import webhook_state
from restante.schema.codec import format_time
from restante.schema.core.limits import PENDING_COUNT
from restante.schema.core.models import PageArguments, Subject
from restante.schema.operations.admin import space
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/space")

_EPOCH = datetime.fromtimestamp(0, UTC)
_COUNTED_AT_ONCE = 50_000
_COUNTS = ("messages", "posts", "revisions", "processed")


async def _enter(context: Context) -> None:
    """These reads span the space, so a ceiling on resources must cover all of it."""
    await context.require_space()


@reads(space.BACKLOG)
async def backlog(context: Context, arguments: PageArguments) -> space.BacklogPage:
    await _enter(context)
    after, most = context.position("backlog", arguments.cursor, "", ""), PENDING_COUNT.default
    found = await context.fetch(SQL.backlog, *after, arguments.limit + 1, most + 1)
    rows = found[: arguments.limit]
    subjects = list({row["subject"] for row in rows})
    counted = await context.fetch(SQL.subject_backlog, subjects, most)
    distinct = {row["subject"]: row["count"] for row in counted}
    return space.BacklogPage(
        items=[
            space.ConsumerBacklog(
                subject=Subject(id=id, handle=handle),
                consumer=name,
                count=min(count, most),
                more=count > most,
                subject_count=distinct.get(id, 0),
                oldest_at=oldest_at and format_time(oldest_at),
            )
            for id, handle, name, count, oldest_at in rows
        ],
        cursor=context.cursor("backlog", *(rows[-1][1:3] if rows else after)),
        has_more=len(found) > len(rows),
    )


@periodic(every=15)
async def count_traffic(executor: Executor) -> bool:
    """Count what is new in each feed. Once a space is counted up, sample its backlog."""
    services, more = executor.services, False
    database = services.database
    for id, counted, last, head in await database.fetch(SQL.uncounted, _COUNTED_AT_ONCE):
        sql = database.in_space(id)
        await sql.fetch(SQL.count, counted, last)
        if last < head:
            more = True
        else:
            [(pending,)] = await sql.fetch(SQL.total_backlog, PENDING_COUNT.default)
            await sql.fetch(SQL.sample, services.clock(), pending)
    return more


@reads(space.TRAFFIC)
async def traffic(context: Context, arguments: space.TrafficArguments) -> space.Traffic:
    await _enter(context)
    step = timedelta(minutes=arguments.minutes)
    first = _EPOCH + ((context.now - _EPOCH) // step - arguments.buckets + 1) * step
    rows = await context.fetch(SQL.traffic, first, step, context.space.seq, _COUNTED_AT_ONCE)
    by_start = {row["start"]: dict(row) for row in rows}
    pending, buckets = await context.fetch_value(SQL.backlog_before, first), []
    for start in (first + number * step for number in range(arguments.buckets)):
        row = by_start.get(start, {})
        pending = pending if row.get("backlog") is None else row["backlog"]
        counts = {name: row.get(name, 0) for name in _COUNTS}
        buckets.append(space.TrafficBucket(start=format_time(start), backlog=pending, **counts))
    buckets[-1].backlog = await context.fetch_value(SQL.total_backlog, PENDING_COUNT.default)
    return space.Traffic(buckets=buckets)


async def newest(
    context: Context, listing: str, statement: str, arguments: PageArguments, *filters: object
) -> tuple[Sequence[tuple[Subject, Row]], str, bool]:
    """A page of rows that belong to subjects, with its cursor and whether more follow."""
    await _enter(context)
    [before] = context.position(listing, arguments.cursor, "~")
    found = await context.fetch(statement, before, arguments.limit + 1, *filters)
    rows = found[: arguments.limit]
    members = await context.members({row["subject"] for row in rows})
    cursor = context.cursor(listing, rows[-1]["id"] if rows else before)
    return [(members[row["subject"]].subject, row) for row in rows], cursor, len(found) > len(rows)


@reads(space.WEBHOOKS)
async def webhooks(context: Context, arguments: space.WebhooksArguments) -> space.WebhookHealthPage:
    rows, cursor, has_more = await newest(
        context, "all webhooks", SQL.webhooks, arguments, arguments.failing, context.now
    )
    items = [
        space.WebhookHealth(
            webhook=row["id"],
            subject=subject,
            origin=row["origin"],
            consumer=row["consumer_name"],
            state=webhook_state(context, row),
            stop_reason=row["stop_reason"],
            credential_id=row["credential"],
            failures=row["failures"],
            problem=row["problem"],
            attempted_at=row["started_at"] and format_time(row["started_at"]),
            format=row["format"],
            created_at=format_time(row["created_at"]),
            expires_at=format_time(row["expires_at"]),
        )
        for subject, row in rows
    ]
    return space.WebhookHealthPage(items=items, cursor=cursor, has_more=has_more)


@reads(space.JOBS)
async def jobs(context: Context, arguments: PageArguments) -> space.MemberJobPage:
    rows, cursor, has_more = await newest(context, "all jobs", SQL.jobs, arguments)
    items = [space.MemberJob(subject=subject, job=job_summary(row)) for subject, row in rows]
    return space.MemberJobPage(items=items, cursor=cursor, has_more=has_more)
