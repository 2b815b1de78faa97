"""Stretches of an inbox in which nothing that is pending is for one reader, which it steps over.

They hold posts in topics that are closed to it, or mail of other senders and threads than it asks
for. Nothing about the items changes. The gaps are kept with the authority cache, so they go at
whatever could bring an item back: a change of topics, grants or roles, a move, or an unparking.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from asyncpg import Range

from restante.resolvers.engine import history
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.preparing import read_first
from restante.resolvers.engine.unit import Unit
from restante.schema.operations.mail.inbox import SWEPT_ITEMS
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/gaps")

Wanted = tuple[str | None, str | None, str | None]  # sender id, thread, kind
_Span = tuple[int, int]  # from, and up to but without

_MANY_PASSED = 128  # pending items. Fewer are not worth remembering, or leaving the lock for.
_FIRST_STEP = 256
_LONGEST_STEP = 16_384
_NARROWEST_GAP = 16  # feed numbers
_GAPS_OF_A_READER = 256
_READERS_OF_A_SPACE = 256


class _Known(NamedTuple):
    spans: list[_Span]
    # The feed's head when they were found. They hold only in a history that has this item.
    seq: int
    time: datetime | None


def _merged(spans: list[_Span]) -> list[_Span]:
    merged: list[_Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    wide = [(start, end) for start, end in merged if end - start >= _NARROWEST_GAP]
    return sorted(wide, key=lambda span: span[0] - span[1])[:_GAPS_OF_A_READER]


@dataclass(frozen=True, slots=True)
class Gaps:
    context: Context
    consumer: int
    narrowing: Wanted

    @property
    def _key(self) -> object:
        return self.context.caller.credential, self.consumer, self.narrowing

    @property
    def expected(self) -> bool:
        """Whether a plain scan of the pending items may pass over many."""
        sender, thread, _ = self.narrowing
        return bool(sender or thread) or self._key in self.context.cache.gaps

    async def _known(self) -> list[_Span]:
        known: _Known | None = self.context.cache.gaps.get(self._key)
        if known is None:
            return []
        times = await self.context.look_up(history.item_times, (known.seq,))
        return known.spans if known.time and times.get(known.seq) == known.time else []

    def _keep(self, spans: list[_Span]) -> None:
        space, gaps = self.context.space, self.context.cache.gaps
        gaps.pop(self._key, None)
        marked = [span for span in spans if span[1] <= space.seq + 1]
        gaps[self._key] = _Known(marked, space.seq, space.head_at)
        if len(gaps) > _READERS_OF_A_SPACE:
            del gaps[next(iter(gaps))]

    async def between(self, after: int) -> AsyncIterator[list[int]]:
        """The numbers of the pending items after a position that may be for the reader, in runs.

        Only a read keeps what it learns, since what a write sees may yet be rolled back.
        """
        context, caller = self.context, self.context.caller
        named = [*await context.grants(), *(caller.ceiling.resources or ())]
        known, step, passed = await self._known(), _FIRST_STEP, 0
        while True:
            ranges = [Range(*span) for span in known]
            bounds = (self.consumer, after, context.space.seq, ranges, step, *self.narrowing)
            rows = await context.select(SQL.survey, *bounds, caller.subject, named)
            readable = await context.readable_ids([row["topic"] for row in rows if row["topic"]])
            kept = sorted(
                seq
                for _, _, topic, seqs in rows
                if topic is None or topic in readable
                for seq in seqs or ()
            )
            count, last, *_ = rows[0]
            passed += count - len(kept)
            if passed >= _MANY_PASSED and not isinstance(context, Unit):
                edges = pairwise([after, *kept, last + 1] if last else [])
                known = _merged([*known, *((low + 1, high) for low, high in edges)])
                self._keep(known)
            if kept:
                yield kept
            if count < step:
                return
            if passed >= _MANY_PASSED:
                self._leave_to_a_read(last)
                step = min(4 * step, _LONGEST_STEP)
            after = last

    def _leave_to_a_read(self, reached: int) -> None:
        async def find(context: Context) -> None:
            beyond = 0
            async for run in Gaps(context, self.consumer, self.narrowing).between(0):
                beyond += sum(seq > reached for seq in run)
                if beyond > SWEPT_ITEMS.default:  # the most that any write takes
                    return

        if isinstance(self.context, Unit):
            read_first(self.context, self._key, find)
