"""Takes the pages of an exact search."""

import math
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import check_mark, head_mark, lost
from restante.resolvers.search.documents import Document
from restante.resolvers.search.matches import Rank, checked, gather, give_way, rank_of
from restante.resolvers.search.plan import Plan
from restante.schema.operations.search.lexical import SEARCH_MILLISECONDS
from restante.storage.postgres.database import Row


@dataclass
class Walk:
    """Goes through a window of feed items at a time. Only a deadline makes more than one."""

    top: int
    bottom: int | None = None  # of the window that is under way
    after: Rank | None = None  # of the last match taken from it
    cut_short: bool = False

    @classmethod
    async def resume(cls, context: Context, listing: object, cursor: str | None) -> "Walk":
        if cursor is None:
            return cls(context.space.seq)
        mark, position, *earlier_format = context.position(listing, cursor)
        if earlier_format:  # its order was that of an index which is gone
            raise lost()
        await check_mark(context, mark, 0)
        top, bottom, after = position
        return cls(top, bottom, after and tuple(after))

    def cursor(self, context: Context, listing: object) -> str:
        return context.cursor(listing, head_mark(context), [self.top, self.bottom, self.after])

    async def page(
        self,
        context: Context,
        plan: Plan,
        limit: int,
        take: Callable[[Row, Document], None],
        count: Callable[[Document], None] | None = None,
    ) -> bool:
        """`take` each hit, and `count` the matches beyond too. Tells whether more may follow."""
        deadline = time.monotonic() + SEARCH_MILLISECONDS.default / 1000
        while self.top > 0:
            # A window that is under way must come out as before, or matches would be skipped.
            until = deadline if self.bottom is None else math.inf
            window = await gather(context, plan, self.top, self.bottom or 0, self.after, until)
            self.bottom, full = window.bottom, False
            self.cut_short |= window.bottom > 0 and plan.order != "updated"
            self.cut_short |= count is not None and (window.has_more or window.bottom > 0)
            async with aclosing(checked(context, plan, window.rows, limit + 1)) as steps:
                async for last, matches in steps:
                    for row, document in matches:
                        if count:
                            count(document)
                        if not (full := limit == 0):
                            take(row, document)
                            self.after, limit = rank_of(row), limit - 1
                            await give_way(row)
                    if full and not count:
                        break
                    self.after = self.after if full else rank_of(last)
                    if last is not window.rows[-1] and time.monotonic() > deadline:
                        self.cut_short = True
                        return True
            if full:
                return True
            if not window.has_more:
                self.top, self.bottom, self.after = window.bottom - 1, None, None
            if self.top > 0 and time.monotonic() > deadline:
                self.cut_short = True
                return True
        return False
