"""Runs tests on a Citus cluster.

MSG_TEST_DATABASE_URL is its coordinator. MSG_TEST_CITUS_WORKERS is `host:port,host:port`.
"""

import os
from contextlib import asynccontextmanager

from yarl import URL

from restante.storage.postgres import citus
from restante.storage.postgres.connection import connect
from restante.storage.postgres.migrate import migrate_on

WORKERS = [
    (host, int(port))
    for node in filter(None, os.environ.get("MSG_TEST_CITUS_WORKERS", "").split(","))
    for host, port in [node.split(":")]
]


async def _run(url, statement, *arguments):
    connection = await connect(str(url))
    await connection.execute(statement, *arguments)
    await connection.close()


@asynccontextmanager
async def distributed(database_url):
    """Spreads an empty database over the workers, and drops it at the end."""
    if not WORKERS:
        yield
        return
    coordinator = URL(database_url)
    workers = [coordinator.with_host(host).with_port(port) for host, port in WORKERS]
    for worker in workers:
        await _run(worker.with_path("/postgres"), f"create database {coordinator.name}")
    for node in (coordinator, *workers):
        await _run(node, "create extension citus")
    place = (coordinator.host, coordinator.port)
    await _run(coordinator, "select citus_set_coordinator_host($1, $2)", *place)
    for place in WORKERS:
        await _run(coordinator, "select citus_add_node($1, $2)", *place)
    connection = await connect(database_url)
    await migrate_on(connection)
    async with connection.transaction():
        await citus.distribute(connection, shards=len(WORKERS))
    await connection.close()
    try:
        yield
    finally:
        for node in (coordinator, *workers):
            await _run(node.with_path("/postgres"), f"drop database {coordinator.name} (force)")
