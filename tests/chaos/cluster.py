"""The faults of a run on the Citus cluster of tests/support/citus.py. It kills no node."""

import asyncio
import time
from functools import partial

import asyncpg
from yarl import URL

from tests.chaos.faults import FAULTS, Fault, freeze_lock_holder, kill_postgres
from tests.chaos.stage import Node, Stage
from tests.support import citus

_MAIN = "select id from spaces where name = 'main'"
# On a worker. A session there is named after the process on the coordinator that it serves.
_LOCK_HOLDER = """
select s.seq, right(a.application_name, 10)::bigint
from spaces_{shard} s join pg_stat_activity a on a.backend_xid = s.xmax where s.name = 'main'
"""
_IS_FROZEN = """
select from pg_stat_activity
where pid = $1::bigint and application_name = $2 and state = 'idle in transaction'
"""
_DOWN_SECONDS = 3


async def _main_space(stage: Stage) -> tuple[str, int]:
    """The database's name and the space's id."""
    [(space,)] = await citus.run(stage.database_url, _MAIN)
    return URL(stage.database_url).name, space


async def _head_if_locked(watcher: asyncpg.Connection, node: Node) -> int | None:
    name = await watcher.fetchval("select current_database()")
    shard, place = await citus.place_of(name, await watcher.fetchval(_MAIN))
    worker = citus.nodes(name)[1 + citus.WORKERS.index(place)]
    for head, process in await citus.run(worker, _LOCK_HOLDER.format(shard=shard)):
        if await watcher.fetch(_IS_FROZEN, process, node.name):
            return int(head)
    return None


async def distribute(stage: Stage, node: Node) -> str:
    started = time.monotonic()
    await citus.distribute(URL(stage.database_url).name)
    return f"it took {time.monotonic() - started:.1f} s"


async def move_shard(stage: Stage, node: Node) -> str:
    started = time.monotonic()
    await citus.move(*await _main_space(stage))
    return f"it took {time.monotonic() - started:.1f} s"


async def lose_worker(stage: Stage, node: Node) -> None:
    name, space = await _main_space(stage)
    _, place = await citus.place_of(name, space)
    async with citus.worker_down(name, place):
        await asyncio.sleep(_DOWN_SECONDS)


DISTRIBUTING = "the database distributed"  # once, before the others
CITUS_FAULTS: dict[str, Fault] = {
    **{
        name: partial(fault, head_if_locked=_head_if_locked)
        if fault is freeze_lock_holder
        else fault
        for name, fault in FAULTS.items()
        if fault is not kill_postgres
    },
    "the space's shard moved": move_shard,
    "the space's worker gone": lose_worker,
}
