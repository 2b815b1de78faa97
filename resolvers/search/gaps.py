"""What a search could not look at, so that a caller does not take silence for absence."""

from typing import NamedTuple

from restante.resolvers.engine.context import Context
from restante.resolvers.search import labels
from restante.resolvers.search.matches import current
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.progress import Progress
from restante.resolvers.search.retrieval import SQL
from restante.resolvers.search.visibility import narrowed
from restante.schema.operations.search.query import NOT_INDEXED_SHOWN, NotIndexed

_COUNTED = 1000


class Gaps(NamedTuple):
    behind: int
    omitted: list[NotIndexed]


async def find_gaps(
    context: Context, queries: list[str], progress: Progress, *, meanings: bool
) -> Gaps:
    """Among the entries that meet any of the tsqueries."""
    # Whose the missing feed items are is not known yet, so their number is not told.
    behind = min(progress.behind, 1)
    if meanings and progress.unembedded and context.services.part(Models).coming:
        passages = narrowed(queries, labels.PASSAGE)
        behind += await context.fetch_value(SQL.unembedded, passages, progress.unembedded, _COUNTED)
    incomplete = narrowed(queries, labels.INCOMPLETE)
    rows = await context.fetch(SQL.incomplete, incomplete, NOT_INDEXED_SHOWN)
    lasting = [row for row in rows if row["omission"] != "unread"]
    omitted = [
        NotIndexed(path=document.path, reason=row["omission"])
        for row, document in await current(context, lasting, texts=False)
    ]
    return Gaps(behind + (rows[0]["unread"] if rows else 0), omitted)
