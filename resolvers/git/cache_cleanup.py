"""Drops this machine's copies of packs that were purged or merged, perhaps by another machine."""

import asyncio

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.executor import Executor
from restante.resolvers.git.runner import GitRunner
from restante.storage.postgres.sql import Queries

SQL = Queries("git/repositories")


@periodic(every=300)
async def evict_unused_packs(executor: Executor) -> bool:
    cache = executor.services.part(GitRunner).cache
    if digests := await asyncio.to_thread(cache.digests):
        used = await executor.services.database.fetch(SQL.packs_in_use, digests)
        await asyncio.to_thread(cache.evict, set(digests) - {digest for (digest,) in used})
    return False
