"""The faults. Each returns only once it has really hit something, and has been mended."""

import asyncio
import signal
import time
from collections.abc import Awaitable, Callable

import asyncpg

from tests.chaos.processes import freeze_postgres, signal_all
from tests.chaos.stage import Node, Stage

# The row version that others see names the transaction that has it locked.
_HOLDS_LOCK = """
select s.seq from spaces s join pg_stat_activity a on a.backend_xid = s.xmax
where s.name = 'main' and a.application_name = $1 and a.state = 'idle in transaction'
"""
_HEAD = "select seq from spaces where name = 'main'"
_STALL_SECONDS = 6  # past the clients' patience, and the servers' with a silent database

# What it returns goes into the report.
Fault = Callable[[Stage, Node], Awaitable[str | None]]
_Probe = Callable[[asyncpg.Connection, Node], Awaitable[int | None]]


async def kill_server(stage: Stage, node: Node) -> None:
    await node.server.end(signal.SIGKILL)
    await node.server.start()


async def terminate_server(stage: Stage, node: Node) -> None:
    if status := await node.server.end(signal.SIGTERM):
        raise RuntimeError(f"Server {node.name} left with status {status} after SIGTERM.")
    await node.server.start()


async def kill_postgres(stage: Stage, node: Node) -> None:
    signal_all(freeze_postgres(stage.data), signal.SIGKILL)  # its holder starts it again
    await stage.recovered()


async def _head_if_locked(watcher: asyncpg.Connection, node: Node) -> int | None:
    head: int | None = await watcher.fetchval(_HOLDS_LOCK, node.name)
    return head


async def freeze_lock_holder(
    stage: Stage, node: Node, head_if_locked: _Probe = _head_if_locked
) -> str:
    """It stays frozen until the other server has committed, which needs that lock."""
    watcher, process = await asyncpg.connect(stage.database_url), node.server.process
    try:
        while True:
            process.send_signal(signal.SIGSTOP)
            frozen_at = time.monotonic()
            await asyncio.sleep(0.2)  # what it had sent runs out
            if (head := await head_if_locked(watcher, node)) is not None:
                break
            process.send_signal(signal.SIGCONT)
            await asyncio.sleep(0.05)
        while await watcher.fetchval(_HEAD) == head:
            await asyncio.sleep(0.05)
        return f"the other committed after {time.monotonic() - frozen_at:.1f} s"
    finally:
        process.send_signal(signal.SIGCONT)
        await watcher.close()


async def cut_clients(stage: Stage, node: Node) -> None:
    await node.clients.lose_answer(b'"committed_at"')
    node.clients.cut()


async def cut_database(stage: Stage, node: Node) -> None:
    while not node.database.cut():
        await asyncio.sleep(0.05)


async def lose_commit_answer(stage: Stage, node: Node) -> None:
    await node.database.lose_answer(b"COMMIT\0")


async def silence_database(stage: Stage, node: Node) -> None:
    with node.database.stalled() as holding:
        await holding.wait()
        await asyncio.sleep(_STALL_SECONDS)


async def stall_s3(stage: Stage, node: Node) -> None:
    with stage.s3.stalled() as holding:
        await holding.wait()
        await asyncio.sleep(_STALL_SECONDS)


async def lose_s3_answer(stage: Stage, node: Node) -> None:
    await stage.s3.lose_answer(b"HTTP/1.1 200")
    stage.s3.cut()


FAULTS: dict[str, Fault] = {
    "kill -9 of a server": kill_server,
    "SIGTERM of a server": terminate_server,
    "kill -9 of all of PostgreSQL": kill_postgres,
    "SIGSTOP of a server that holds the space's lock": freeze_lock_holder,
    "client connections cut after a commit": cut_clients,
    "database connections cut": cut_database,
    "the answer to a COMMIT lost": lose_commit_answer,
    "a database link silent": silence_database,
    "S3 stalled": stall_s3,
    "an answer of S3 lost, and its connections cut": lose_s3_answer,
}
