"""What no space needs, whatever its retention."""

from datetime import timedelta

from restante.resolvers.engine.sweeping import GRACE, ROWS_IN_A_TURN, Sweep, sweeps
from restante.resolvers.engine.unit import Unit
from restante.schema.operations.admin.space import TRAFFIC_MINUTES
from restante.storage.postgres.sql import Queries

SQL = Queries("retention/leftovers")

_DRAFT_LIFE = timedelta(hours=1)  # of a consumer whose creation broke off (mail/drafts.py)


@sweeps
async def empty_disabled_consumers(sweep: Sweep) -> None:
    idle_since = (sweep.now - _DRAFT_LIFE).timestamp()
    await sweep.turn(lambda unit: unit.fetch(SQL.abandon_drafts, idle_since))
    for id, subject in await sweep.fetch(SQL.disabled):

        async def empty(unit: Unit, id: int = id, subject: str = subject) -> int:
            last = await unit.fetch_value(SQL.last_of_first, id, ROWS_IN_A_TURN)
            await unit.fetch(SQL.keep_stages, id, last, subject)
            if not (count := len(await unit.fetch(SQL.empty_consumer, id, last))):
                await unit.fetch(SQL.remove_draft, id)
            return count

        while count := await sweep.turn(empty):
            sweep.removed["items of disabled consumers"] += count
    if sweep.context.space.retained_from:
        await sweep.drain(SQL.remove_past_stages)


@sweeps
async def remove_expired_tokens(sweep: Sweep) -> None:
    async def remove(unit: Unit) -> int:
        ids = [id for (id,) in await unit.fetch(SQL.expired, sweep.now - GRACE, ROWS_IN_A_TURN)]
        if ids:
            await unit.change_authority(SQL.remove_credentials, ids)
        return len(ids)

    while count := await sweep.turn(remove):
        sweep.removed["expired tokens"] += count


@sweeps
async def remove_ended(sweep: Sweep) -> None:
    await sweep.drain(SQL.remove_claims, sweep.now - GRACE)
    await sweep.drain(SQL.remove_ledger_entries, sweep.now - GRACE)
    await sweep.drain(SQL.remove_traffic, sweep.now - timedelta(minutes=TRAFFIC_MINUTES.default))
