"""Keeps the search index up with the feed, in the time that writes leave free."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.search.documents import SQL
from restante.resolvers.search.index import index_chunk
from restante.resolvers.search.lanes import Lane
from restante.resolvers.search.models.base import ModelError
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.state import SearchState
from restante.resolvers.search.unread import read_files
from restante.resolvers.search.vectors import embed_chunk, spaces_to_embed

# Indexing that many messages takes a fifth of the event loop's time.
_BURST_ITEMS_PER_SECOND = 150
_PROBE_SECONDS = 0.025
# Commits come in groups, so a burst is over only when so long has passed without a sign of it.
_CALM_SECONDS = 1.5
_PAUSE_SECONDS = 0.5
# A burst that lasts longer is the server's ordinary load, and the index gets half of the time.
_PATIENCE = timedelta(seconds=30)
_NOTES_IN_A_BURST = 100  # between two pauses
_ROUND_SECONDS = 0.2


async def _in_a_burst(executor: Executor) -> bool:
    """By the feeds' growth, which shows other servers' writes too."""
    database, started = executor.services.database, time.monotonic()
    [(before,)] = await database.fetch(SQL.written)
    await asyncio.sleep(_PROBE_SECONDS)
    [(after,)] = await database.fetch(SQL.written)
    state, now = executor.services.part(SearchState), time.monotonic()
    if after - before > _BURST_ITEMS_PER_SECOND * (now - started):
        state.burst_until = now + _CALM_SECONDS
    return now < state.burst_until


async def _round(
    executor: Executor, spaces: Sequence[int], step: Callable[[Context], Awaitable[bool]]
) -> bool:
    """One step in each space, for as long as a round lasts. Tells whether more is waiting."""
    deadline, more = time.monotonic() + _ROUND_SECONDS, False
    for space in spaces:
        if time.monotonic() > deadline:
            return True
        more |= await step(await executor.context(space))
    return more


async def index_words(executor: Executor, lane: Lane) -> bool:
    services = executor.services
    waiting = await services.database.fetch(SQL.spaces_behind, lane)
    if not waiting:
        return False
    burst = await _in_a_burst(executor)
    patient = burst and services.clock() - waiting[0]["since"] < _PATIENCE
    if patient and lane is Lane.MAIL:
        await asyncio.sleep(_PAUSE_SECONDS)
        return True

    async def step(context: Context) -> bool:
        reached = await index_chunk(context, lane, _NOTES_IN_A_BURST if patient else None)
        return reached is not None and reached < context.space.seq

    started = time.monotonic()
    more = await _round(executor, [row["id"] for row in waiting], step)
    if burst and more:
        await asyncio.sleep(_PAUSE_SECONDS if patient else time.monotonic() - started)
    return more


async def _embed(executor: Executor, lane: Lane) -> bool:
    """Only notes do not wait for the end of a burst."""
    embedder = executor.services.part(Models).embedder
    if not embedder or not (spaces := await spaces_to_embed(executor.services, embedder, lane)):
        return False
    if lane is not Lane.NOTES and await _in_a_burst(executor):
        return False
    try:
        random.shuffle(spaces)  # or a long backlog would keep later spaces waiting
        return await _round(executor, spaces, lambda context: embed_chunk(context, embedder, lane))
    except ModelError:  # searches and `msg doctor` tell of it; the next round tries again
        return False


@periodic(every=5, after_commit=0.25)
async def index_notes(executor: Executor) -> bool:
    return await index_words(executor, Lane.NOTES) | await _embed(executor, Lane.NOTES)


@periodic(every=10, after_commit=0.5)
async def index_mail(executor: Executor) -> bool:
    return await index_words(executor, Lane.MAIL)


@periodic(every=5, after_commit=0.75)
async def index_files(executor: Executor) -> bool:
    async def step(context: Context) -> bool:
        await read_files(context)
        return True

    spaces = [id for (id,) in await executor.services.database.fetch(SQL.spaces_with_unread)]
    random.shuffle(spaces)
    return await _round(executor, spaces, step)


@periodic(every=5, after_commit=1)
async def embed_the_rest(executor: Executor) -> bool:
    """With the processor time that is left: files, and then mail."""
    return await _embed(executor, Lane.FILES) or await _embed(executor, Lane.MAIL)


async def index_the_feed(executor: Executor) -> bool:
    """A step of all the work on words, for callers that wait for it. Tells if more is left."""
    more = [await index_words(executor, lane) for lane in (Lane.NOTES, Lane.MAIL)]
    return await index_files(executor) or any(more)
