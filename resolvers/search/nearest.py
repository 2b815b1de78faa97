"""Finds the vectors that are nearest to a question's.

Signs are compared first, which is cheap, and then the whole vectors of those that agree most. Up
to a size, the signs of all that the caller may read are compared. Beyond it pgvector's HNSW index
finds them, if the server could build one.
"""

import logging
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.search.state import SearchState
from restante.resolvers.search.vectors import SQL, cosines, signs_of
from restante.storage.postgres.connection import connect
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import InSpace, Queries

log = logging.getLogger(__name__)

GRAPH = Queries("search/graph")

SCANNED = 200_000
_COMPARED = 1000


async def _by_graph(context: Context, dimensions: int, *arguments: Any) -> list[Row]:
    database = context.services.database
    if not await context.fetch_value(GRAPH.is_built.format(dimensions=dimensions)):
        context.services.part(SearchState).wanted_graph = dimensions
        return []
    async with database.transaction() as connection:
        await connection.execute(GRAPH.configure_search)
        statement = GRAPH.nearest.format(dimensions=dimensions)
        return await InSpace(connection, context.space.id).fetch(statement, *arguments)


async def nearest(
    context: Context,
    queries: list[str],
    after: datetime | None,
    before: datetime | None,
    vector: NDArray[Any],
    total: int,
    count: int,
) -> list[int]:
    """The numbers of `count` passages, out of about `total` that meet any of the tsqueries."""
    arguments = (queries, after, before, signs_of(vector), _COMPARED)
    rows = await _by_graph(context, len(vector), *arguments) if total > SCANNED else []
    if len(rows) < _COMPARED:
        rows = await context.fetch(SQL.scan, *arguments)
    similarities = cosines([row["vector"] for row in rows], vector)
    ranked = sorted(zip(similarities, (row["number"] for row in rows), strict=True), reverse=True)
    return [number for _, number in ranked[:count]]


async def build_graph(url: str, dimensions: int) -> None:
    """It takes minutes, and holds up no write. An interrupted one starts again."""
    connection = await connect(url)
    try:
        if not await connection.fetchval(GRAPH.has_pgvector):
            log.info(
                "Questions over more than %d passages would be quicker with pgvector 0.8 on a "
                "PostgreSQL of your own. See the manual's page on search.",
                SCANNED,
            )
        elif await connection.fetchval(GRAPH.take_building) and not await connection.fetchval(
            GRAPH.is_built.format(dimensions=dimensions)
        ):
            log.info("Building an index of the search vectors")
            for statement in (GRAPH.configure_building, GRAPH.drop, GRAPH.build):
                await connection.execute(statement.format(dimensions=dimensions))
            log.info("Built the index of the search vectors")
    finally:
        connection.terminate()


@periodic(every=300)
async def build_wanted_graph(executor: Executor) -> bool:
    database, state = executor.services.database, executor.services.part(SearchState)
    dimensions, state.wanted_graph = state.wanted_graph, None
    # Building needs a session of its own, which a pooler does not give.
    if dimensions and database.listen_url:
        await build_graph(database.listen_url, dimensions)
    return False
