from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import permutations
from time import thread_time

from restante.resolvers.engine.binding import Waits, reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import fitting_records
from restante.resolvers.engine.signals import LEASE_ENDED
from restante.resolvers.engine.unit import Unit
from restante.resolvers.engine.waiting import NothingYetError
from restante.resolvers.leases.candidates import Candidates
from restante.resolvers.tasks.dependencies import manages
from restante.resolvers.tasks.lookups import current
from restante.resolvers.tasks.update import held_task
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.operations.leases import lease
from restante.schema.operations.leases.globs import may_be_folder, overlap, segments
from restante.schema.operations.leases.lease import (
    COMPARING_MILLISECONDS,
    HELD_PATTERNS,
    HeldPath,
    Lease,
    LeaseCheck,
    LeasePage,
)
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("leases/lease")

_LOOK_AGAIN = timedelta(seconds=1)  # a release on another server may come with no NOTIFY
_FENCES_SINCE = datetime(2026, 1, 1, tzinfo=UTC)  # so they stay under 2^53 until the year 2311


async def live_leases(
    context: Context, holder: str | None = None, after: int = 0, limit: int | None = None
) -> list[Row]:
    return await context.fetch(SQL.live, context.now, after, holder, limit)


async def _records(context: Context, rows: Sequence[Row]) -> list[Lease]:
    members = await context.members({row["holder"] for row in rows})
    return [
        Lease(
            id=row["id"],
            holder=members[row["holder"]].subject,
            patterns=row["patterns"],
            mode="exclusive" if row["exclusive"] else "shared",
            reason=row["reason"],
            fence=row["fence"],
            expires_at=format_time(row["expires_at"]),
            task=row["task"],
        )
        for row in rows
    ]


def _overlaps(patterns: Sequence[str], rows: Sequence[Row]) -> Iterator[tuple[str, Row]]:
    """Each pattern that any of the leases overlaps, with the first that does."""
    held = [(pattern, row) for row in rows for pattern in row["patterns"]]
    candidates = Candidates([pattern for pattern, _ in held])
    deadline = thread_time() + COMPARING_MILLISECONDS.default / 1000
    for pattern in patterns:
        wanted = segments(pattern)
        for count, index in enumerate(candidates.of(pattern)):
            other, row = held[index]
            if count % 16 == 0 and thread_time() > deadline:
                raise errors.LIMIT_EXCEEDED(
                    "Comparing these with the space's leases takes too long "
                    f"({COMPARING_MILLISECONDS.name}). Give fewer at a time, or shorter globs."
                )
            if overlap(wanted, segments(other)):
                yield pattern, row
                break


def _surprise(pattern: str, held: Sequence[str]) -> str:
    """Says why, where only a name that may be a folder meets a glob such as `**/*.rs`."""
    meeting = [other for other in held if overlap(segments(pattern), segments(other))]
    for name, glob in permutations((pattern, meeting[0])):
        if may_be_folder(name) and glob.startswith(("*", "?")):
            return f" {quoted(name)} may be a folder; a name with a colon, as in `lock:x`, is none."
    return ""


@writes(lease.ACQUIRE, waits=Waits(lambda arguments: arguments.wait, None, lambda _: LEASE_ENDED))
async def acquire(unit: Unit, arguments: lease.AcquireArguments) -> Lease:
    await unit.require_space()
    me, exclusive = unit.caller.subject, arguments.mode == "exclusive"
    task = (await held_task(unit, arguments.task, "task")).id if arguments.task else None
    live = await live_leases(unit)
    held = sum(len(row["patterns"]) for row in live if row["holder"] == me)
    if held + len(arguments.patterns) > HELD_PATTERNS.default:
        raise errors.LIMIT_EXCEEDED(
            f"A subject may hold {HELD_PATTERNS.default} patterns. Release some, or use a glob.",
            field="patterns",
        )
    # The caller's own leases count too: two workers may share one subject.
    rivals = [row for row in live if exclusive or row["exclusive"]]
    for pattern, row in _overlaps(arguments.patterns, rivals):
        if unit.patient:
            raise NothingYetError(unit, min(row["expires_at"], unit.now + _LOOK_AGAIN))
        [other] = await _records(unit, [row])
        remedy = "Renew or release that" if row["holder"] == me else "Set wait, or ask its holder"
        raise lease.LEASE_CONFLICT(
            f"{quoted(pattern)} overlaps the {other.mode} lease {other.id} that "
            f"@{other.holder.handle} holds until {other.expires_at}. {remedy}."
            + _surprise(pattern, row["patterns"]),
            field="patterns",
            data=vars(other) | {"holder": vars(other.holder)},
        )
    id, until = new_id("l"), unit.now + timedelta(seconds=arguments.seconds)
    unit.publish("lease", "acquired", id, None)
    # No feed grows by one a microsecond, so the clock is past every fence of a lost history.
    microseconds = (unit.now - _FENCES_SINCE) // timedelta(microseconds=1)
    row_values = (id, me, arguments.patterns, exclusive, arguments.reason)
    added = await unit.fetch(SQL.add, *row_values, until, unit.now, microseconds, task)
    return (await _records(unit, added))[0]


async def _manages(unit: Unit, row: Row) -> bool:
    tasks = await current(unit, [row["task"]] if row["task"] else [])
    return unit.caller.role == "owner" or any(manages(unit.caller, task) for task in tasks)


async def _held(unit: Unit, id: str, managers_too: bool) -> Row:
    await unit.require_space()
    for row in await unit.fetch(SQL.get, id, unit.now):
        if row["holder"] == unit.caller.subject or (managers_too and await _manages(unit, row)):
            return row
        raise errors.PERMISSION_DENIED("Another subject holds this lease. Ask it.", field="id")
    raise lease.LEASE_ENDED(field="id")


@writes(lease.RENEW)
async def renew(unit: Unit, arguments: lease.RenewLeaseArguments) -> Lease:
    await _held(unit, arguments.id, managers_too=False)
    until = unit.now + timedelta(seconds=arguments.seconds)
    unit.effect_ends = unit.now
    return (await _records(unit, await unit.fetch(SQL.renew, arguments.id, until)))[0]


@writes(lease.RELEASE)
async def release(unit: Unit, arguments: lease.LeaseArguments) -> Lease:
    [ended] = await _records(unit, [await _held(unit, arguments.id, managers_too=True)])
    await unit.fetch(SQL.release, arguments.id)
    unit.publish("lease", "released", arguments.id, None)
    unit.wake(LEASE_ENDED)
    ended.expires_at = format_time(unit.now)
    return ended


@reads(lease.LIST)
async def list_leases(context: Context, arguments: lease.ListLeasesArguments) -> LeasePage:
    await context.require_space()
    holders = await context.named_members([arguments.holder] if arguments.holder else [], "holder")
    holder = holders[0].id if holders else None
    [after] = context.position(("leases", holder), arguments.cursor, 0)
    rows = await live_leases(context, holder, after, arguments.limit + 1)
    items = fitting_records(await _records(context, rows), arguments.limit)
    cursor = context.cursor(("leases", holder), items[-1].fence if items else after)
    return LeasePage(items=items, cursor=cursor, has_more=len(rows) > len(items))


@reads(lease.CHECK)
async def check(context: Context, arguments: lease.CheckArguments) -> LeaseCheck:
    await context.require_space()
    others = [row for row in await live_leases(context) if row["holder"] != context.caller.subject]
    found = dict(_overlaps(arguments.paths, others))
    leases = await _records(context, list(found.values()))
    return LeaseCheck(
        held=[HeldPath(path=path, lease=each) for path, each in zip(found, leases, strict=True)]
    )
