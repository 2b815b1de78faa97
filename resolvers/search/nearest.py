"""Finds the vectors that are nearest to a question's.

Signs are compared first, which is cheap, and then the whole vectors of those that agree most.
PostgreSQL compares the signs of all that the caller may read. If they are many, a copy in memory
gives the same answer sooner.
"""

import asyncio
import time
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.search.models.base import Embedder
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.signs import Signs
from restante.resolvers.search.state import SearchState
from restante.resolvers.search.vectors import SQL, cosines, model_label, signs_of
from restante.resolvers.search.visibility import narrowed
from restante.storage.postgres.database import Row

SCANNED = 25_000
_COMPARED = 2000
_LOOKUP_COST = 8  # of fetching one vector by its number, where scanning one costs 1
_COPY_SECONDS = 300
_COPIED_AT_ONCE = 20_000
_MOST_COPIED = 4_000_000  # of one space


async def _by_copy(
    context: Context, model: str, vector: NDArray[Any], total: int, arguments: tuple[Any, ...]
) -> list[Row] | None:
    """None if there is no copy yet, or the caller may read too few of the nearest."""
    state, key = context.services.part(SearchState), (context.space.id, model)
    state.wanted_signs.add(key)
    if not (signs := state.signs.get(key)):
        return None
    count = 3 * _COMPARED * max(len(signs), total) // (2 * total)
    while count * _LOOKUP_COST < total:
        near = await asyncio.to_thread(signs.nearest, vector, count)
        rows = await context.fetch(SQL.among, *arguments, list(near), signs.lacking)
        if any(near.get(row["number"]) not in (None, row["distance"]) for row in rows):
            state.signs.pop(key, None)  # the index was built again, with other numbers
            return None
        # Otherwise one that was not proposed could be nearer than the last.
        if len(rows) == _COMPARED and rows[-1]["distance"] <= max(near.values()):
            return rows
        count *= 3
    return None


async def nearest(
    context: Context,
    queries: list[str],
    after: datetime | None,
    before: datetime | None,
    embedder: Embedder,
    vector: NDArray[Any],
    total: int,
    count: int,
) -> list[int]:
    """The numbers of `count` passages, out of about `total` that meet any of the tsqueries."""
    embedded = narrowed(queries, model_label(embedder))
    arguments = (embedded, after, before, signs_of(vector), _COMPARED)
    rows = total > SCANNED and await _by_copy(context, embedder.id, vector, total, arguments)
    rows = rows or await context.fetch(SQL.scan, *arguments)
    similarities = cosines([row["vector"] for row in rows], vector)
    ranked = sorted(zip(similarities, (row["number"] for row in rows), strict=True), reverse=True)
    return [number for _, number in ranked[:count]]


async def _copy(context: Context, embedder: Embedder) -> Signs:
    signs = Signs(embedder.dimensions, await context.fetch_value(SQL.lacking, embedder.id))
    last = 0
    while last is not None:
        [(last, packed)] = await context.fetch(
            SQL.signs, last, _COPIED_AT_ONCE, model_label(embedder)
        )
        signs.add(packed or b"")
        if len(signs) > _MOST_COPIED:
            return Signs(embedder.dimensions, [])
    return signs


@periodic(every=10)
async def copy_signs(executor: Executor) -> bool:
    """Of the spaces in which questions have wanted them. An old copy is made anew, or dropped."""
    state, embedder = executor.services.part(SearchState), executor.services.part(Models).embedder
    wanted, state.wanted_signs = state.wanted_signs, set()
    old = {
        key for key, one in state.signs.items() if time.monotonic() - one.made_at > _COPY_SECONDS
    }
    for key in old:
        del state.signs[key]
    for space, model in wanted - state.signs.keys():
        if embedder and embedder.id == model:
            state.signs[space, model] = await _copy(await executor.context(space), embedder)
    return False
