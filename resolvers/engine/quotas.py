"""Refuses the writes that would pass a quota of bytes.

A write tells what it stores with `Unit.charge`, and the commit adds that to the counters. Nothing
is ever subtracted: after a removal, `quotas/counting.py` counts again.
"""

from collections.abc import Iterable, Mapping

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.transaction import QUOTAS as SQL
from restante.resolvers.engine.unit import Unit
from restante.schema.operations.identity.whoami import Quota
from restante.schema.operations.quotas.usage import QUOTA_EXCEEDED
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.postgres.database import Row


async def _refuse_excess(
    context: Context, quotas: Iterable[Row], needed: Mapping[str, int], earlier: Mapping[str, int]
) -> None:
    """`earlier` is what other writes of the transaction have stored."""
    for holder, quota, counted in quotas:
        used = counted + earlier.get(holder, 0)
        if needed.get(holder) and used + needed[holder] > quota:
            if holder == WHOLE_SPACE:
                name, who = f"/{context.space.name}", "the server's operator"
            else:
                name = f"@{(await context.members([holder]))[holder].subject.handle}"
                who = "an owner"
            raise QUOTA_EXCEEDED(
                f"{name} stores {used:,} of its {quota:,} bytes, and this needs "
                f"{needed[holder]:,} more. Withdraw mail, delete something and remove it from the "
                f"trash, or ask {who} for a larger quota.",
                data={"holder": name, "quota": quota, "used": used, "needed": needed[holder]},
            )


async def check_charges(unit: Unit) -> None:
    """After a write's resolver. A write that stores nothing always passes."""
    transaction = unit.transaction
    quotas = await transaction.quotas_of(unit.charges)
    await _refuse_excess(unit, quotas, unit.charges, transaction.charges - unit.charges)


async def check_room(context: Context, size: int | None) -> None:
    """Refuse an upload before its bytes travel. They are charged when they have arrived."""
    if size and context.caller.metered:
        needed = dict.fromkeys((context.caller.subject, WHOLE_SPACE), size)
        await _refuse_excess(context, await context.fetch(SQL.standing, list(needed)), needed, {})


async def charge_revision(unit: Unit, collection: str, number: int) -> None:
    """For a memory revision that is stored. An append takes less room than its text."""
    if unit.caller.metered:
        unit.charge(await unit.fetch_value(SQL.of_revision, collection, number))


async def recount_soon(unit: Unit) -> None:
    """For a write that has removed or shortened anything that counts."""
    await unit.fetch(SQL.recount_soon, unit.now)


async def tightest_quota(context: Context) -> Quota | None:
    caller = context.caller
    rows = (
        await context.fetch(SQL.standing, [caller.subject, WHOLE_SPACE]) if caller.metered else []
    )
    tightest = min(rows, key=lambda row: row["quota"] - row["used"], default=None)
    return Quota(bytes=tightest["quota"], used=tightest["used"]) if tightest else None
