"""A space's retention times."""

from datetime import datetime, timedelta
from typing import NamedTuple

from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.schema.core.models import NoArguments
from restante.schema.operations.retention import retention
from restante.schema.operations.retention.retention import Retention, RetentionArguments
from restante.storage.postgres.sql import Queries

SQL = Queries("retention/policy")


class Cutoffs(NamedTuple):
    """What is older than these may go. None keeps all."""

    mail: datetime | None
    history: datetime | None


async def _times(context: Context) -> tuple[int | None, int | None]:
    for mail, history in await context.fetch(SQL.get):
        return mail, history
    return None, None


async def cutoffs(context: Context) -> Cutoffs:
    """Each turn of a sweep asks anew, so that a longer time holds as soon as it is set."""
    times = await _times(context)
    return Cutoffs(*(context.now - timedelta(seconds=each) if each else None for each in times))


@reads(retention.GET)
async def get(context: Context, _: NoArguments) -> Retention:
    mail, history = await _times(context)
    return Retention(mail_seconds=mail, history_seconds=history)


@writes(retention.SET, answers_ids_only=True)
async def set_times(unit: Unit, arguments: RetentionArguments) -> Retention:
    await unit.resource(unit.space.root, field=None)
    times = arguments.mail_seconds, arguments.history_seconds
    if times != await _times(unit):
        await unit.fetch(SQL.set, *times, unit.now)
        await unit.record("retention_set", *times)  # older data must not bring a shorter time back
    return Retention(mail_seconds=times[0], history_seconds=times[1])
