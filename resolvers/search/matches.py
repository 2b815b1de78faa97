"""Gathers the best matches of an exact search from the index, in a time that has a bound."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting
from restante.resolvers.search import labels
from restante.resolvers.search.documents import Document, load_documents
from restante.resolvers.search.plan import Plan
from restante.resolvers.search.visibility import narrowed
from restante.schema.core.limits import MIB
from restante.schema.operations.search.lexical import COUNTED_MATCHES
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("search/matches")

_BLOCKS_AT_ONCE = 16
_FEW_MATCHES = 10_000  # ranked by one statement, however far apart they are
_LONG_TEXT = 16_000

Rank = tuple[str, int, int, int]  # sorts first what comes first


def rank_of(row: Row) -> Rank:
    return row["label"], -row["merit"], -row["seq"], -row["number"]


@dataclass(frozen=True)
class Window:
    """The first matches among the feed items from `bottom` up to some top."""

    rows: list[Row]
    bottom: int  # 0 if nothing older matches
    has_more: bool  # among those feed items


async def _stretches(
    context: Context, plan: Plan, top: int, bottom: int
) -> list[tuple[list[str], int]]:
    """The search in parts, newest first: the tsqueries of each, and its lowest feed number."""
    size, space = labels.BLOCK_SIZE, context.space.id
    if top - bottom <= size * _BLOCKS_AT_ONCE:
        return [(plan.queries, bottom)]
    starts = [s for (s,) in await context.fetch(SQL.blocks, bottom - size, top, *plan.times[:4])]
    if starts and await context.fetch_value(SQL.few, plan.queries, _FEW_MATCHES):
        return [(plan.queries, bottom)]
    stretches = []
    while starts:
        taken, starts = starts[:_BLOCKS_AT_ONCE], starts[_BLOCKS_AT_ONCE:]
        blocks = f"({'|'.join(labels.block(space, start) for start in taken)})"
        stretches.append((narrowed(plan.queries, blocks), taken[-1] if starts else bottom))
    return stretches


async def gather(
    context: Context, plan: Plan, top: int, bottom: int, after: Rank | None, deadline: float
) -> Window:
    """All matches are ranked together, unless the deadline comes first."""
    rows: list[Row] = []
    most, reached = COUNTED_MATCHES.default, bottom
    for queries, reached in await _stretches(context, plan, top, bottom):
        bounds = (reached, top, most + 1, *(after or [None] * 4), *plan.times)
        rows += await context.fetch(SQL.matches, queries, plan.ranking, plan.order, *bounds)
        rows = sorted(rows, key=rank_of)[: most + 1]
        if time.monotonic() > deadline or (plan.order == "updated" and len(rows) > most):
            break
    return Window(rows[:most], reached, len(rows) > most)


async def give_way(row: Row) -> None:
    """After work on a long text, other requests go on."""
    if row["weight"] > _LONG_TEXT:
        await asyncio.sleep(0)


async def _with_file_texts(
    context: Context, found: list[tuple[Row, Document]]
) -> list[tuple[Row, Document]]:
    numbers = [row["number"] for row, document in found if document.file]
    texts = dict(map(tuple, await context.fetch(SQL.file_texts, numbers))) if numbers else {}
    return [
        (row, replace(document, texts=document.texts | {"body": text}))
        if (text := texts.get(row["number"]))
        else (row, document)
        for row, document in found
    ]


async def current(
    context: Context, rows: Sequence[Row], *, texts: bool
) -> list[tuple[Row, Document]]:
    """The entries whose documents stand as they were indexed, and that the caller may read now."""
    keys = {(row["resource"], row["item"]) for row in rows}
    documents = await load_documents(context, keys, texts=texts)
    readable = {r.id for r in await context.only_readable(d.resource for d in documents.values())}
    found = [
        (row, document)
        for row in rows
        if (document := documents.get((row["resource"], row["item"])))
        and document.version == row["version"]
        and document.resource.id in readable
    ]
    return await _with_file_texts(context, found) if texts else found


async def checked(
    context: Context, plan: Plan, rows: Sequence[Row], step: int
) -> AsyncGenerator[tuple[Row, list[tuple[Row, Document]]]]:
    """Step by step: the last row looked at, and the current matches that the plan accepts."""
    while rows:
        taken, matches = fitting(rows, step, MIB), []
        for row, document in await current(context, taken, texts=True):
            if plan.accepts(document):
                matches.append((row, document))
            await give_way(row)
        yield taken[-1], matches
        rows, step = rows[len(taken) :], 2 * step
