"""Makes a job's call. One that may have taken effect is repeated only on an idempotent tool."""

from datetime import timedelta

from yarl import URL

from restante.resolvers.access.caller import Principal
from restante.resolvers.outbound.backoff import retry_at
from restante.resolvers.outbound.sender import NoReply, Reply
from restante.resolvers.outbound.signing import signed_headers
from restante.resolvers.outbound.tool_access import granted_tool
from restante.resolvers.outbound.work_queue import VISIBILITY_TIMEOUT, WorkItem, handles
from restante.schema.codec import dump_json, parse_json
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.operations.outbound.job import ATTEMPTS, RESULT_BYTES, JobState
from restante.schema.operations.outbound.tool import RUN
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("outbound/jobs")
KIND = "job"


async def _finish(
    work_item: WorkItem,
    state: JobState,
    error: str | None,
    status: int | None = None,
    result: str | None = None,
) -> None:
    await work_item.write(
        SQL.finish, work_item.executor.services.clock(), state, status, error, result
    )


async def _authorize(work_item: WorkItem, job: Row) -> Row:
    """The tool, if it is still the one that the job's credential may run."""
    context = await work_item.executor.context(work_item.space)
    await context.admit(Principal(job["credential"], work_item.space, job["subject"]), RUN)
    tool = await granted_tool(context, job["tool"])
    if tool["revision"] != job["revision"]:
        raise errors.REVISION_CONFLICT("The tool was replaced after this job was accepted.")
    return tool


async def _call(work_item: WorkItem, job: Row, tool: Row, in_doubt: bool) -> Reply | NoReply | None:
    """None if a lost history has made this attempt, and a repeat is not safe."""
    services, seconds = work_item.executor.services, tool["timeout_seconds"]
    await work_item.write(
        SQL.start, services.clock() + timedelta(seconds=seconds) + VISIBILITY_TIMEOUT, in_doubt
    )
    if not (tool["idempotent"] or await services.ledger.enter_call(work_item.id, job["attempts"])):
        return None
    body = job["arguments"].encode()
    headers = signed_headers([tool["secret"]], work_item.id, services.clock(), body) | {
        "Content-Type": "application/json",
        "Idempotency-Key": work_item.id,
        "Restante-Subject": job["subject"],
    }
    return await work_item.outbound.request(
        "POST",
        URL(tool["url"], encoded=True),
        body,
        headers,
        trusted=tool["trusted"],
        seconds=seconds,
        reply_bytes=RESULT_BYTES.default,
        fresh=True,
    )


def _result(reply: Reply | NoReply) -> tuple[str | None, str | None]:
    """The answer's JSON, and what went wrong."""
    if isinstance(reply, NoReply) or reply.body == b"":
        return None, reply.problem
    if reply.body is None:
        too_long = f"The answer was cut off, or over {RESULT_BYTES.default} bytes."
        return None, reply.problem or too_long
    try:
        return dump_json(parse_json(reply.body)).decode(), reply.problem
    except RestanteError:
        return None, reply.problem or "The answer was not JSON."


@handles(KIND, slots=16)
async def run_job(work_item: WorkItem) -> None:
    services = work_item.executor.services
    [job] = await work_item.sql.fetch(SQL.get, work_item.id)
    await services.hooks.reach("after_job_read")
    interrupted = job["state"] == "running"
    in_doubt = interrupted or job["in_doubt"]
    try:
        tool = await _authorize(work_item, job)
    except RestanteError as refusal:
        if refusal.retryable:  # as while the ledger is applied: no reason to fail for good
            raise
        [latest] = await work_item.sql.fetch(SQL.get, work_item.id)
        if latest["credential"] != job["credential"]:  # a rotation has just handed it over
            return await run_job(work_item)
        return await _finish(work_item, "uncertain" if in_doubt else "failed", str(refusal))
    if interrupted and not (tool["idempotent"] and job["attempts"] < ATTEMPTS.default):
        return await _finish(work_item, "uncertain", "The server stopped during the call.")

    reply = await _call(work_item, job, tool, in_doubt)
    if reply is None:
        return await _finish(
            work_item, "uncertain", "The call was made in a history that was lost."
        )
    await services.hooks.reach("after_tool_call")
    result, problem = _result(reply)
    if isinstance(reply, NoReply):
        unknown, passing = reply.sent, True
    elif reply.ok:
        return await _finish(work_item, "succeeded", problem, reply.status, result)
    else:
        unknown = reply.status >= 500
        # 409 is how a tool says that an earlier attempt with this key is still at work.
        passing = unknown or reply.status == 429 or (in_doubt and reply.status == 409)
    in_doubt, attempts = in_doubt or unknown, job["attempts"] + 1
    if passing and attempts < ATTEMPTS.default and (tool["idempotent"] or not in_doubt):
        due = retry_at(services.clock(), attempts, reply)
        return await work_item.write(SQL.postpone, due, in_doubt, reply.status, problem)
    return await _finish(
        work_item, "uncertain" if in_doubt else "failed", problem, reply.status, result
    )
