import json

from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.outbound.calls import SQL
from restante.resolvers.outbound.tool_access import require_unconfined
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.models import PageArguments
from restante.schema.operations.outbound import job
from restante.storage.postgres.database import Row


def job_summary(row: Row) -> job.JobSummary:
    return job.JobSummary(
        id=row["id"],
        tool_id=row["tool"],
        tool=row["tool_name"],
        state=row["state"],
        attempts=row["attempts"],
        status=row["status"],
        error=row["error"],
        created_at=format_time(row["created_at"]),
        finished_at=row["finished_at"] and format_time(row["finished_at"]),
    )


@reads(job.GET)
async def get(context: Context, arguments: job.JobArguments) -> job.Job:
    require_unconfined(context)
    for row in await context.fetch(SQL.get, arguments.id):
        if row["subject"] == context.caller.subject:
            result = json.loads(row["result"] or "null")
            return job.Job(**vars(job_summary(row)), event_id=row["id"], result=result)
    raise errors.NOT_FOUND(
        f"You have no job {errors.quoted(arguments.id)}. job.list shows yours.", field="id"
    )


@reads(job.LIST)
async def list_jobs(context: Context, arguments: PageArguments) -> job.JobPage:
    require_unconfined(context)
    [before] = context.position("jobs", arguments.cursor, "~")
    rows = await context.fetch(SQL.page, context.caller.subject, before, arguments.limit + 1)
    items = [job_summary(row) for row in rows[: arguments.limit]]
    cursor = context.cursor("jobs", items[-1].id if items else before)
    return job.JobPage(items=items, cursor=cursor, has_more=len(rows) > len(items))
