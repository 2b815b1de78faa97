"""Gathers a search's matches from the index, newest first, in a time that has a bound."""

import asyncio
import time
from bisect import bisect_left, bisect_right
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.search import labels
from restante.resolvers.search.documents import SQL, Document, load_documents
from restante.resolvers.search.labels import BLOCK_SIZES
from restante.resolvers.search.plan import Plan
from restante.schema.core.limits import MIB
from restante.schema.operations.search.lexical import RANKED_MATCHES
from restante.storage.postgres.database import Row

_BLOCK_SECONDS = 0.25
_MOST_PARTS = 16
_LONG_TEXT = 16_000
_WIDEST = len(BLOCK_SIZES) - 1


@dataclass(frozen=True)
class Window:
    """The matches numbered from `bottom` up to some top. They are ranked among themselves."""

    rows: list[Row]
    bottom: int  # 0 if nothing older matches


def _blocks(space: int, level: int, top: int, timely: list[int] | None) -> str | None:
    """The block around `top` or, with dates, the parts of it that can hold any: as a tsquery."""
    if timely is None:
        return labels.block(space, level, top)
    inside = timely[bisect_left(timely, top - top % BLOCK_SIZES[level]) : bisect_right(timely, top)]
    parts = ({labels.block(space, size, start) for start in inside} for size in range(level + 1))
    return f"({'|'.join(next(p for p in parts if len(p) <= _MOST_PARTS))})" if inside else None


async def _in_block(
    context: Context, plan: Plan, block: str, level: int, bottom: int, top: int, most: int
) -> list[Row] | None:
    """The block's newest matches. None if it takes a smaller block to tell which those are."""
    tsquery = "&".join([block, *plan.filters, *plan.wording])
    limits = (most if level else None, most)
    arguments = (tsquery, plan.ranking, bottom, top, *limits, *plan.times, *plan.wide_choices)
    try:
        async with asyncio.timeout(_BLOCK_SECONDS if level else None):
            rows = await context.fetch(SQL.matches, *arguments)
    except TimeoutError:
        if not level:
            raise
        return None
    return None if level and len(rows) == most else rows


async def gather(context: Context, plan: Plan, top: int, bottom: int, deadline: float) -> Window:
    """A rare word takes two statements. A common one fills the window from the newest blocks."""
    rows: list[Row] = []
    space, level, first, timely = context.space.id, 0, True, None
    if any(plan.times):
        timely = [start for (start,) in await context.fetch(SQL.blocks_in_time, *plan.times)]
    while top >= max(bottom, 1):
        room = RANKED_MATCHES.default - len(rows)
        block = _blocks(space, level, top, timely)
        found = await _in_block(context, plan, block, level, bottom, top, room + 1) if block else []
        if found is None:
            level -= 1
            continue
        rows += found[:room]
        if len(found) > room:
            return Window(rows, rows[-1]["number"])
        start = top - top % BLOCK_SIZES[level]
        if start > 1 and time.monotonic() > deadline:
            return Window(rows, start)
        aligned = max(n for n, size in enumerate(BLOCK_SIZES) if start % size == 0)
        top, level, first = start - 1, _WIDEST if first else aligned, False
    return Window(rows, bottom)


async def give_way(row: Row) -> None:
    """After work on a long text, other requests go on."""
    if row["weight"] > _LONG_TEXT:
        await asyncio.sleep(0)


async def checked(
    context: Context, plan: Plan, rows: Sequence[Row], step: int
) -> AsyncGenerator[tuple[Row, list[tuple[Row, Document]]]]:
    """Step by step: the last row looked at, and the matches that still stand as they were
    indexed and that the caller may read now."""
    while rows:
        taken = fitting(rows, step, MIB)
        documents = await load_documents(context, [(r["resource"], r["item"]) for r in taken])
        readable = {
            r.id for r in await context.only_readable(d.resource for d in documents.values())
        }
        matches = []
        for row in taken:
            if (
                (document := documents.get((row["resource"], row["item"])))
                and document.version == row["version"]
                and document.resource.id in readable
                and plan.accepts(document)
            ):
                matches.append((row, document))
            await give_way(row)
        yield taken[-1], matches
        rows, step = rows[len(taken) :], 2 * step
