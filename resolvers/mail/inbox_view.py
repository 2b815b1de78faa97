"""A consumer's inbox as one call sees it: pages of it, and the cursors into it."""

import hashlib
from bisect import bisect
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from operator import itemgetter

from restante.resolvers.engine import history
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import PAGE_WEIGHT
from restante.resolvers.engine.signals import Interest
from restante.resolvers.mail.gaps import SQL as GAPS
from restante.resolvers.mail.gaps import Gaps, Wanted
from restante.schema.codec import b64, dump_json
from restante.schema.core import errors
from restante.schema.operations.mail.inbox import ConsumerArguments, Narrowing
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import ConsumerRow
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/inbox")

_ONLY = {
    "all": "",
    "pending": SQL.only_pending,
    "unclaimed": SQL.only_unclaimed,
    "unanswered": SQL.only_unanswered,
}
# A statement for each, since one plan could not use the best index for all.
_PAGES = {
    (only, direction == "desc", narrowed): SQL.page.format(
        only=f"{_ONLY[only]}\n{SQL.of_kind}" if of_kind else _ONLY[only],
        by_kind=f"kind {direction}," if of_kind else "",
        direction=direction,
        broadcasts=SQL.with_broadcasts.format(direction=direction) if only == "all" else "",
    )
    for only, direction, narrowed in product(_ONLY, ("asc", "desc"), (False, True))
    for of_kind in [narrowed and only != "all"]
}
# The same for given feed numbers, which come as one more argument.
_PAGES_AMONG = {
    only: SQL.page.format(
        only=f"{_ONLY[only]}\n{GAPS.among.format(place=13 + (only == 'unclaimed'))}",
        by_kind="",
        direction="asc",
        broadcasts="",
    )
    for only in _ONLY.keys() - {"all"}
}
_HIDDEN_STEP = 1000  # items that one statement steps over where none is readable
_HIDDEN_STEPS = 10  # in one page
_UNNARROWED = (None, None, None)
_TYPE_AND_ID = itemgetter("type", "id")


def _beyond(rows: list[Row], position: int, backwards: bool) -> int:
    """The position after these rows, which start at `position`."""
    return int(rows[-1]["seq"]) - backwards if rows else position


async def _details(sql: Sql, seqs: list[int]) -> dict[int, Row]:
    return {row["seq"]: row for row in await sql.fetch(SQL.details, seqs)}


async def details_of(context: Context, rows: Sequence[Row]) -> list[Row]:
    """What the feed has of each of a page's items beyond its delivery."""
    found = await context.look_up(_details, [row["seq"] for row in rows])
    return [found[row["seq"]] for row in rows]


@dataclass(slots=True)
class InboxView:
    context: Context
    consumer: ConsumerRow
    scope: str
    narrowing: Wanted
    _given: tuple[str | int, int] | None = None  # the mark and position of the caller's cursor
    _last: Row | None = None  # the last item of the page
    # The newest item that retention has taken from this inbox: as the caller's cursor knew it, and
    # as it is now. Only a position before it has missed anything.
    _known_horizon: int = 0
    _horizon: int = 0

    @classmethod
    async def open(cls, context: Context, arguments: ConsumerArguments) -> "InboxView":
        consumer = await context.consumer(arguments.consumer)
        narrowing: Wanted = _UNNARROWED
        if isinstance(arguments, Narrowing):
            sender, thread = arguments.sender, arguments.thread
            if sender:
                sender = (await context.named_members([sender], "sender"))[0].id
            if thread and not thread.startswith("t_"):
                threaded = await context.resource(thread, types=("message", "post"), field="thread")
                thread = threaded.row.thread or threaded.id
            narrowing = (sender, thread, arguments.kind)
        if consumer.filter or narrowing != _UNNARROWED:
            context.interest = Interest(consumer.name, *narrowing)
        return cls(context, consumer, await context.scope(), narrowing)

    @property
    def sure_types(self) -> tuple[str, ...]:
        """Mail stays its recipient's for good. Anything else is authorized again when read."""
        return ("message", "receipt") if self.context.caller.ceiling.resources is None else ()

    @property
    def gaps(self) -> Gaps:
        return Gaps(self.context, self.consumer.id, self.narrowing)

    async def hidden(self, items: Iterable[tuple[str, str]]) -> set[str]:
        """Those resources of (type, resource) pairs that the caller may not read now."""
        sure = self.sure_types
        doubtful = {resource for type, resource in items if type not in sure}
        return doubtful and doubtful.difference(await self.context.readable_ids(doubtful))

    async def page(
        self,
        only: str,
        position: int | None,
        limit: int,
        *,
        backwards: bool = False,
        headers: bool = False,
    ) -> tuple[list[Row], int, bool]:
        """The readable rows from a position on, the position after them, and whether more follow.

        Position N lies between the items N and N + 1. None is the checkpoint.
        """
        if self._given and isinstance(self._given[0], int):  # `_rows` checks a mark by itself
            await history.check_mark(self.context, *self._given)
        has_gaps = only != "all" and not backwards
        skips = has_gaps and self.gaps.expected
        for _ in range(_HIDDEN_STEPS):
            if skips and position is not None:
                found = await self._rows_between_gaps(only, position, limit, headers)
            else:
                found = await self._rows(only, position, backwards, limit, PAGE_WEIGHT, headers)
            rows = found[: bisect(found, False, key=lambda row: not row["fits"])]
            has_more = len(rows) < len(found)
            start = self.context.space.seq if position is None else position  # nothing lies between
            position = _beyond(rows, start, backwards)
            self._last = rows[-1] if rows else None
            hidden = await self.hidden(map(_TYPE_AND_ID, rows))
            rows = [row for row in rows if row["id"] not in hidden] if hidden else rows
            if rows or not has_more:
                break
            if has_gaps and not skips:
                skips = True
            else:
                position = await self._past_hidden(only, position, backwards)
        if not (has_more or backwards) and self.narrowing != _UNNARROWED:
            # So that the next call does not pass over the same items again.
            position = self.context.space.seq
        if only == "all" and not backwards:
            await self._check_horizon(position or 0)
        return rows, position or 0, has_more

    async def _check_horizon(self, reached: int) -> None:
        """After the page was read, since a sweep may run meanwhile."""
        start = self._given[1] if self._given else reached
        if start < self.context.space.retained_from:
            self._horizon = await self.context.fetch_value(SQL.horizon, self.consumer.id) or 0
            if self._given and self._horizon > max(start, self._known_horizon):
                raise history.dropped()

    async def _rows(
        self,
        only: str,
        position: int | None,
        backwards: bool,
        limit: int,
        weight: int,
        headers: bool,
        among: list[int] | None = None,
    ) -> list[Row]:
        context, space = self.context, self.context.space
        # Nothing past the point at which the caller was authorized.
        span = (0, position) if backwards else (position, space.seq)
        mark, seq = self._given or (0, 0)
        marked = history.split_mark(mark, seq) if isinstance(mark, str) else (0, 0)
        rows = await context.select(
            _PAGES[only, backwards, self.narrowing[2] is not None]
            if among is None
            else _PAGES_AMONG[only],
            *(self.consumer.id, *span, limit, weight, *self.narrowing, headers),
            *(self.scope, *marked, *([context.now] if only == "unclaimed" else [])),
            *([] if among is None else [among]),
        )
        if rows and rows[0 if backwards else -1]["seq"] is None:
            raise history.dropped() if marked[0] < space.retained_from else history.lost()
        return rows

    async def _rows_between_gaps(
        self, only: str, position: int, limit: int, headers: bool
    ) -> list[Row]:
        among: list[int] = []
        async for run in self.gaps.between(position):
            among += run
            if len(among) > limit:
                rows = await self._rows(only, position, False, limit, PAGE_WEIGHT, headers, among)
                if rows and not rows[-1]["fits"]:
                    return rows
                among = [row["seq"] for row in rows]
        if not among and not self._given:  # a cursor's mark is checked along with the rows
            return []
        return await self._rows(only, position, False, limit, PAGE_WEIGHT, headers, among)

    async def _past_hidden(self, only: str, position: int, backwards: bool) -> int:
        """A long step towards the next readable item, however small the page is."""
        rows = await self._rows(only, position, backwards, _HIDDEN_STEP, weight=0, headers=True)
        hidden = await self.hidden(map(_TYPE_AND_ID, rows))
        return _beyond(list(takewhile(lambda row: row["id"] in hidden, rows)), position, backwards)

    def tag(self, pending: bool, backwards: bool = False) -> str:
        """Names a read that skips items. It is empty for one that skips none."""
        narrowed = self.narrowing != _UNNARROWED
        chosen = b64(hashlib.sha256(dump_json(self.narrowing)).digest()[:6]) if narrowed else ""
        return "p" * pending + "b" * backwards + chosen

    def cursor(self, seq: int, tag: str) -> str:
        """Marked by the item at the position where that is at hand, so that it lasts as long.

        Under retention that item may soon go, which a read that skips items must outlast.
        """
        last, given = self._last, self._given
        if tag and self.context.space.retained_from:
            last = given = None
        if last and last["seq"] >= seq:
            mark = history.mark(last["seq"], last["created_at"], seq)
        elif given and given[1] == seq and isinstance(given[0], str):
            mark = given[0]
        else:
            mark = history.head_mark(self.context, seq) if seq else history.mark(0, None, 0)
        known = [self._horizon] if seq < self._horizon else []
        return self.context.cursor(("inbox", self.consumer.id), mark, seq, self.scope, tag, *known)

    def position(self, cursor: str, tags: Collection[str], field: str = "cursor") -> int:
        """Where a cursor stands, if its read had one of the tags. `page` checks its mark."""
        context = self.context
        listing = ("inbox", self.consumer.id)
        mark, seq, scope, tag, *known = context.position(listing, cursor, field=field)
        if scope != self.scope:
            raise errors.CURSOR_SCOPE_CHANGED(field=field)
        if tag not in tags:
            raise errors.INVALID_CURSOR(
                "This cursor is from a read with other options. One from a pending, narrowed or "
                "newest-first read continues only that read, and cannot be a checkpoint.",
                field=field,
            )
        self._given, self._known_horizon = (mark, seq), max(known, default=0)
        return int(seq)

    async def checked_position(self, cursor: str, tags: Collection[str], field: str) -> int:
        """The same, where no page is read."""
        seq = self.position(cursor, tags, field)
        assert self._given
        mark, context = self._given[0], self.context
        number, stamp = history.split_mark(mark, seq) if isinstance(mark, str) else (seq, None)
        if number >= context.space.retained_from:
            await history.check_mark(context, *self._given, field)
        elif number and stamp != await self._old_stamp(number):
            raise history.dropped(field)
        return seq

    async def _old_stamp(self, seq: int) -> int:
        """Of an item that retention has passed over, or took last. Otherwise one that none has."""
        times = dict(map(tuple, await self.context.fetch(SQL.horizon, self.consumer.id)))
        time = times.get(seq) or (await self.context.look_up(history.item_times, (seq,))).get(seq)
        return history.stamp(time) if time else -1
