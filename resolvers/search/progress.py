"""How far the index is behind, and what a search does about that before it answers."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.search.documents import SQL
from restante.resolvers.search.index import index_chunk
from restante.resolvers.search.lanes import LANE_NUMBERS, Lane, is_mail
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.state import SearchState
from restante.resolvers.search.topics import WIDEST_CHOICE, Topics
from restante.resolvers.search.unread import FILES_AT_ONCE, read_files
from restante.schema.core.limits import MIB
from restante.schema.operations.search.lexical import CATCH_UP_ITEMS
from restante.storage.blobs import BlobStoreUnavailable

Page = TypeVar("Page")

_CATCH_UP_SECONDS = 2.0
_COUNTED_ITEMS = 10_000


class Progress(NamedTuple):
    behind: int  # feed items whose words are missing
    unread: int  # files whose text is missing
    topics: Topics
    unembedded: list[Any]  # ranges of the numbers of entries that may still lack a vector


def _may_hold_mail(context: Context, scope: Resource, type: str | None) -> bool:
    if type in ("memory", "post") or not context.caller.is_member:
        return False
    row = scope.row
    is_sent_folder = row.type == "folder" and row.name == "sent"
    return scope.parent is None or row.type == "user" or is_sent_folder or is_mail(scope)


async def _catch_up(context: Context, scope: Resource, type: str | None) -> Progress:
    """Index the words of the scope up to the context's head, if that is near."""
    lanes = [Lane.NOTES, Lane.MAIL] if _may_hold_mail(context, scope, type) else [Lane.NOTES]
    embedder, deadline = (
        context.services.part(Models).embedder,
        time.monotonic() + _CATCH_UP_SECONDS,
    )
    below = lanes[-1].first_number + LANE_NUMBERS
    arguments = (lanes, context.space.seq, _COUNTED_ITEMS, embedder and embedder.id, below)
    may_read, known = True, context.services.part(SearchState).topics
    while True:
        topics = known.get(context.cache)
        [row] = await context.fetch(SQL.progress, *arguments, topics and topics.version)
        counts, unembedded, unread, version, ids = row
        if topics is None or ids is not None:
            topics = Topics(context.space.id, version, ids, by_exception=len(ids) > WIDEST_CHOICE)
            known[context.cache] = topics
        near = [x for x, n in zip(lanes, counts, strict=True) if 0 < n <= CATCH_UP_ITEMS.default]
        few_files = may_read and 0 < len(unread) <= FILES_AT_ONCE and sum(unread) <= MIB
        if not (near or few_files) or (left := deadline - time.monotonic()) < 0:
            return Progress(sum(counts), len(unread), topics, unembedded)
        if not near:
            may_read = False
            with suppress(TimeoutError, BlobStoreUnavailable):  # the rest can be searched without
                await asyncio.wait_for(read_files(context, below), left)
        elif await index_chunk(context, near[0], most_bytes=MIB) is None:
            await asyncio.sleep(0.005)


async def when_caught_up(
    context: Context,
    scope: Resource,
    type: str | None,
    search: Callable[[Progress], Awaitable[Page]],
) -> Page:
    """If a topic got its first entries meanwhile, the search may have counted them although they
    are hidden. It is then made again, naming each topic."""
    progress = await _catch_up(context, scope, type)
    page, topics = await search(progress), progress.topics
    if topics.by_exception and await context.fetch_value(SQL.topics_version) != topics.version:
        named = Topics(topics.space, topics.version, topics.ids, by_exception=False)
        return await search(progress._replace(topics=named))
    return page
