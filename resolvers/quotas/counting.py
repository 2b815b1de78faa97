"""Sets quotas, and corrects their counters after removals."""

import time
from datetime import timedelta
from secrets import randbits

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.unit import Unit
from restante.resolvers.quotas.usage import COUNTERS as SQL
from restante.resolvers.quotas.usage import Count, count_stored
from restante.schema.operations.identity.whoami import Quota
from restante.schema.operations.quotas.usage import SET_MEMBER_QUOTA, MemberQuotaArguments
from restante.schema.operations.sharing.grant import WHOLE_SPACE

_BETWEEN_RECOUNTS = timedelta(days=1)  # where nothing is removed
_REST_FOR_EACH_SECOND = timedelta(seconds=20)


async def set_quota(unit: Unit, holder: str, size: int, used: int = 0) -> Quota:
    if not size:
        await unit.change_authority(SQL.unset, holder)
        return Quota(bytes=None, used=None)
    # At random, so that a recount of an earlier counter cannot be taken for one of this.
    [(used,)] = await unit.change_authority(SQL.set, holder, size, used, randbits(48), unit.now)
    return Quota(bytes=size, used=used + unit.transaction.charges[holder])


async def change_quota(unit: Unit, subject: str | None, size: int, count: Count | None) -> Quota:
    holder = WHOLE_SPACE
    if subject:
        holder = (await unit.named_members([subject], "subject"))[0].id
    await unit.record("quota_set", holder, size)
    return await set_quota(unit, holder, size, count.of(holder).bytes if count else 0)


async def count_first(context: Context, _: object) -> Count:
    await context.require_space()
    return await count_stored(context)


@writes_after(count_first, SET_MEMBER_QUOTA, when=lambda _: False, also_when=lambda a: a.bytes)
async def set_member_quota(
    unit: Unit, arguments: MemberQuotaArguments, count: Count | None
) -> Quota:
    await unit.require_space()
    return await change_quota(unit, arguments.subject, arguments.bytes, count)


async def _recount(executor: Executor, space: int) -> None:
    """Writes go on meanwhile. They change count and counter alike, so the difference holds."""
    context, started = await executor.context(space), time.monotonic()
    before, count = await context.fetch(SQL.all), await count_stored(context)
    rest = _REST_FOR_EACH_SECOND * int(time.monotonic() - started)
    corrections = [
        (holder, count.of(holder).bytes - count.counters[holder], removals, recounts)
        for holder, _, removals, recounts in before
        if holder in count.counters
    ]

    async def correct(unit: Unit) -> None:
        times = unit.now + rest, unit.now + _BETWEEN_RECOUNTS
        await unit.fetch(SQL.correct, *zip(*corrections, strict=True), *times)

    if corrections:
        await executor.transact(space, correct)


@periodic(every=1)
async def recount(executor: Executor) -> bool:
    for (space,) in await executor.services.database.fetch(
        SQL.spaces_due, executor.services.clock()
    ):
        try:
            await _recount(executor, space)
        except Exception as error:
            as_refusal(error)  # logs it; the other spaces go on
    return False
