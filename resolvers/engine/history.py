"""Tells this history of a space from one that was lost, as when a snapshot is put back.

The feed is then numbered again from where the copy ended, so a number alone is ambiguous. Whatever
is handed out carries a stamp too, which comes from the time of the feed item that it names. If
that item is here with that stamp, so is everything before it. Nothing has to notice the loss.

A mark is such a stamp and number in one string. The first release wrote an integer in its place.
"""

from datetime import datetime
from typing import Any

from restante.resolvers.engine.context import Context
from restante.schema.core import errors
from restante.storage.postgres.database import Sql
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/history")

_STAMP_DIGITS = 7
_BEYOND_ANY_FEED = 2**53  # where a newest-first list starts


def stamp(time: datetime) -> int:
    """What PostgreSQL's `extract(microseconds from time)` gives."""
    return time.second * 1_000_000 + time.microsecond


def mark(seq: int, time: datetime | None, position: int | None = None) -> str:
    """The number is left out where it is the cursor's own position."""
    digits = f"{stamp(time) if time else 0:0{_STAMP_DIGITS}x}"
    return digits if seq == position else f"{digits}{seq:x}"


def split_mark(mark: str, position: int) -> tuple[int, int]:
    """The feed number and the stamp."""
    digits, seq = mark[:_STAMP_DIGITS], mark[_STAMP_DIGITS:]
    return int(seq, 16) if seq else position, int(digits, 16)


def head_mark(context: Context, position: int | None = None) -> str:
    """The mark of the newest feed item that this read can see."""
    space = context.space
    assert space.head_at or not space.seq, "A write has not read the time of the feed's head."
    return mark(space.seq, space.head_at, position)


async def stamped_since(sql: Sql, now: datetime) -> datetime:
    [(newest,)] = await sql.fetch(SQL.newest_item)
    await sql.fetch(SQL.begin_stamping, newest and max(newest, now))
    since: datetime = (await sql.fetch(SQL.stamped_since))[0][0]
    return since


def lost(field: str = "cursor") -> errors.RestanteError:
    return errors.RESYNC_REQUIRED(
        "The server has gone back to a state older than this cursor, as after a restore. "
        "Start without it.",
        field=field,
    )


def dropped(field: str = "cursor") -> errors.RestanteError:
    return errors.RESYNC_REQUIRED(
        "This cursor is older than anything that the space still keeps. Start without it.",
        field=field,
    )


async def item_times(sql: Sql, seqs: list[int]) -> dict[int, datetime]:
    return dict(map(tuple, await sql.fetch(SQL.item_times, seqs)))


async def check_mark(context: Context, given: str | int, seq: int, field: str = "cursor") -> None:
    """Refuses a cursor at `seq` from a lost history, where reading on would skip new items."""
    space, expected = context.space, None
    if isinstance(given, str):
        seq, expected = split_mark(given, seq)
    if seq < space.retained_from:
        raise dropped(field)
    if not seq:
        return
    time = space.head_at if seq == space.seq else None
    time = time or (await context.look_up(item_times, (seq,))).get(seq)
    if time is None or not (
        time <= context.services.stamped_since if expected is None else stamp(time) == expected
    ):
        raise lost(field)


def feed_cursor(context: Context, listing: object, *position: object) -> str:
    """A cursor of a list that is in the feed's order. The position starts with a feed number."""
    return context.cursor(listing, head_mark(context), *position)


async def feed_position(
    context: Context, listing: object, cursor: str | None, *start: object
) -> list[Any]:
    """What `feed_cursor` was given, or `start` where there is no cursor."""
    position = context.position(listing, cursor, *start)
    if len(position) > len(start):  # the first release had nothing before some lists' positions
        given, *position = position
        await check_mark(context, given, position[0] if position[0] < _BEYOND_ANY_FEED else 0)
    return position
