"""What became of a call to a tool."""

from typing import Annotated, Any, Literal

from pydantic import Field

from restante.schema.core.limits import KIB, Limit
from restante.schema.core.models import Arguments, Id, Named, PageArguments, Timestamp, doc, record
from restante.schema.core.registry import Operation

OPEN_JOBS = Limit("max_open_jobs", 1000, "Jobs of one subject that have not ended.")
ATTEMPTS = Limit("max_job_attempts", 8, "Attempts at one job, where a repeat is safe.")
RESULT_BYTES = Limit("max_job_result_bytes", 256 * KIB, "A tool's answer.")

JobState = Annotated[
    Literal["pending", "running", "succeeded", "failed", "uncertain"],
    Named("JobState", "Where a job stands. `uncertain` is final: the tool may have acted, or not."),
]


class JobArguments(Arguments):
    id: str = Field(min_length=1, max_length=160, description="The `job_id` from `tool.run`.")


@record
class JobSummary:
    """A call to a tool, without its result."""

    id: Id = doc("The job.")
    tool_id: Id = doc("The tool.")
    tool: str = doc("Its name.")
    state: JobState = doc("Where it stands.")
    attempts: int = doc("How many calls were begun.")
    status: int | None = doc("The HTTP status of the tool's last answer.")
    error: str | None = doc("What went wrong last.")
    created_at: Timestamp = doc("When it was accepted.")
    finished_at: Timestamp | None = doc("When it ended.")


@record
class Job(JobSummary):
    """A call to a tool."""

    event_id: str = doc("What the tool is sent as `Idempotency-Key` and `webhook-id`.")
    result: Any = doc("The JSON that the tool answered with.")


@record
class JobPage:
    """Jobs, newest first."""

    items: list[JobSummary] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


GET = Operation("job.get", JobArguments, Job, "read", "Read the state and result of a tool job.")
LIST = Operation("job.list", PageArguments, JobPage, "read", "List the caller's tool jobs.")
