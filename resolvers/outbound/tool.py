from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import fitting
from restante.resolvers.engine.unit import Unit
from restante.resolvers.outbound import calls
from restante.resolvers.outbound.tool_access import (
    SQL,
    check_arguments,
    describe,
    granted_tool,
    require_unconfined,
)
from restante.resolvers.outbound.work_queue import enqueue
from restante.schema.codec import canonical_json, digest
from restante.schema.core import errors
from restante.schema.core.models import PageArguments
from restante.schema.operations.outbound import tool
from restante.schema.operations.outbound.job import OPEN_JOBS


@reads(tool.LIST)
async def list_tools(context: Context, arguments: PageArguments) -> tool.ToolPage:
    require_unconfined(context)
    [after] = context.position("tools", arguments.cursor, "")
    subject, limit = context.caller.subject, arguments.limit
    rows = await context.fetch(SQL.page, subject, after, limit + 1)
    items = [describe(row) for row in fitting(rows, limit)]
    cursor = context.cursor("tools", items[-1].name if items else after)
    return tool.ToolPage(items=items, cursor=cursor, has_more=len(rows) > len(items))


@reads(tool.GET)
async def get(context: Context, arguments: tool.ToolArguments) -> tool.Tool:
    return describe(await granted_tool(context, arguments.id))


@writes(tool.RUN)
async def run(unit: Unit, arguments: tool.RunArguments) -> tool.AcceptedJob:
    caller, row = unit.caller, await granted_tool(unit, arguments.id)
    if arguments.revision not in (None, row["revision"]):
        raise errors.REVISION_CONFLICT(
            "The tool was replaced. Read it again with tool.get.",
            field="revision",
            data={"revision": row["revision"]},
        )
    check_arguments(row, arguments.arguments)
    if await unit.fetch_value(calls.SQL.count_open, caller.subject) >= OPEN_JOBS.default:
        raise errors.LIMIT_EXCEEDED(
            f"A subject may have {OPEN_JOBS.default} open jobs. Wait for some to end."
        )
    id, body = new_id("job"), canonical_json(arguments.arguments)
    await enqueue(unit, id, calls.KIND, lane=row["id"])
    target = (row["id"], row["name"], row["revision"])
    await unit.fetch(
        calls.SQL.add, id, caller.subject, caller.credential, *target, body.decode(), unit.now
    )
    return tool.AcceptedJob(
        job_id=id,
        state="pending",
        tool_id=row["id"],
        input_digest=digest(body),
        target_digest=digest(canonical_json([row["id"], row["revision"]])),
    )
