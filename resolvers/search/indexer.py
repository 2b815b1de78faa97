"""Keeps the search index up with the feed, in the time that writes leave free."""

import asyncio
import time
from datetime import timedelta

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.executor import Executor
from restante.resolvers.search.documents import SQL
from restante.resolvers.search.index import index_chunk

_BURST_ITEMS_PER_SECOND = 400
_PROBE_SECONDS = 0.025
_PAUSE_SECONDS = 0.5
# A burst that lasts longer is the server's ordinary load, and the index gets half of the time.
_PATIENCE = timedelta(seconds=30)
_ROUND_SECONDS = 0.2


async def _in_a_burst(executor: Executor) -> bool:
    """By the feeds' growth, which shows other servers' writes too."""
    database, started = executor.services.database, time.monotonic()
    [(before,)] = await database.fetch(SQL.written)
    await asyncio.sleep(_PROBE_SECONDS)
    [(after,)] = await database.fetch(SQL.written)
    return bool(after - before > _BURST_ITEMS_PER_SECOND * (time.monotonic() - started))


@periodic(every=10, after_commit=0.5)
async def index_the_feed(executor: Executor) -> bool:
    services = executor.services
    waiting = await services.database.fetch(SQL.spaces_behind)
    if not waiting:
        return False
    burst = await _in_a_burst(executor)
    if burst and services.clock() - waiting[0]["since"] < _PATIENCE:
        await asyncio.sleep(_PAUSE_SECONDS)
        return True
    started, more = time.monotonic(), False
    for space, _ in waiting:
        context = await executor.context(space)
        reached = await index_chunk(context)
        more |= reached is not None and reached < context.space.seq
        if time.monotonic() - started > _ROUND_SECONDS and space != waiting[-1]["id"]:
            more |= reached is not None
            break
    if burst:
        await asyncio.sleep(time.monotonic() - started)
    return more
