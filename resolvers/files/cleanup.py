"""Clean-up of what was staged and never published.

First a reservation or transfer ends under its space's lock, after which it cannot publish. Only
then are its blobs deleted.
"""

from datetime import timedelta
from functools import partial

from restante.resolvers.engine import staging
from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import sessions
from restante.schema.operations.files.transfer import TRANSFER_SECONDS
from restante.storage.blobs.heartbeat import RENEW_SECONDS

_AT_ONCE = 32
_PARTS_AT_ONCE = 1000


async def _end_reservation(unit: Unit, subject: str, request_id: str) -> None:
    for resource, expires_at in await unit.fetch(staging.SQL.reservation, subject, request_id):
        if expires_at <= unit.now:  # unless a retry has renewed it
            await unit.fetch(
                staging.SQL.end_reservation, subject, request_id, resource, [], unit.now
            )


async def _sweep(unit: Unit, id: str) -> None:
    await unit.fetch(sessions.SQL.sweep, id, unit.now, _PARTS_AT_ONCE)
    await recount_soon(unit)


@periodic(every=60)
async def clean_up(executor: Executor) -> bool:
    services = executor.services
    database, now = services.database, services.clock()
    reservations = await database.fetch(staging.SQL.expired_reservations, now, _AT_ONCE)
    for space, subject, request_id in reservations:
        end = partial(_end_reservation, subject=subject, request_id=request_id)
        await executor.transact(space, end)
    ended = await database.fetch(sessions.SQL.to_sweep, now, _AT_ONCE)
    for space, id in ended:
        await executor.transact(space, partial(_sweep, id=id))

    now = services.clock()
    if due := await database.fetch(staging.SQL.due_blobs, now, _AT_ONCE):
        await services.hooks.reach("before_cleanup")
        if not await services.blobs.delete_if_allowed([key for _, key, kept in due if not kept]):
            return bool(reservations or ended)
        for space in {row["space"] for row in due}:
            keys = [row["key"] for row in due]
            await database.in_space(space).fetch(staging.SQL.forget_blobs, keys, now)
    return bool(reservations or ended or due)


@periodic(every=RENEW_SECONDS)
async def renew_blob_heartbeat(executor: Executor) -> bool:
    await executor.services.blobs.renew_heartbeat()
    return False


@periodic(every=3600)
async def discard_unfinished(executor: Executor) -> bool:
    """Free what a killed server was writing. No put that can still publish is this old."""
    services = executor.services
    await services.blobs.discard_unfinished(
        services.clock() - timedelta(seconds=TRANSFER_SECONDS.default)
    )
    return False
