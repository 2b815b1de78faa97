"""Things to delete, and waiting for what follows."""

import asyncio

from restante.resolvers.engine.timer import run_due
from restante.resolvers.quotas.counting import recount
from restante.resolvers.quotas.usage import COUNTERS
from restante.resolvers.trash.removal import SQL
from tests.support.git import history_of, pack_of


async def settle_trash(server):
    """Remove what is due, and have the quotas' counters follow."""
    services = server.executor.services
    for due, step in ((SQL.spaces_due, run_due), (COUNTERS.spaces_due, recount)):
        while await services.database.fetch(due, services.clock()):
            await step(server.executor)
            await asyncio.sleep(0.01)  # a removal waits for an indexer that is at work


async def remove(agent, id):
    await agent.call("content.delete", id=id)
    await agent.call("content.delete", id=id, forever=True)
    await settle_trash(agent.server)


async def push(repository):
    commit, objects = history_of(b"a.txt")
    return await repository.push_raw(pack_of(*objects), commit)
