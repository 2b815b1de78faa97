"""Stops the new writes of a subject that is paused or has spent its budget for the day."""

from datetime import UTC, date, datetime, time, timedelta

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import format_time
from restante.schema.core.errors import BUDGET_SPENT, SUBJECT_PAUSED
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/brakes")


def budget_day(now: datetime) -> date:
    return now.astimezone(UTC).date()


async def check_brakes(context: Context) -> None:
    caller, day = context.caller, budget_day(context.now)
    if caller.paused:
        raise SUBJECT_PAUSED()
    budget = caller.daily_writes
    if budget and (await context.fetch_value(SQL.writes, caller.subject, day) or 0) >= budget:
        resets_at = format_time(datetime.combine(day + timedelta(days=1), time(), UTC))
        raise BUDGET_SPENT(
            f"You have made the {budget} writes that an owner allows you a day. "
            f"Stop until {resets_at}. Your mail is kept.",
            data={"daily_writes": budget, "resets_at": resets_at},
        )


async def count_write(unit: Unit) -> None:
    await unit.fetch(SQL.count_write, unit.caller.subject, budget_day(unit.now))
