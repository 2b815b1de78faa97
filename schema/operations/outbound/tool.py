"""Services outside that the operator has registered, and that the server calls for a subject."""

from pydantic import Field

from restante.schema.core.models import Arguments, Id, Json, PageArguments, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.outbound.job import JobState


class ToolArguments(Arguments):
    id: str = Field(min_length=1, max_length=160, description="The tool's name, path or id.")


class RunArguments(ToolArguments):
    arguments: Json = Field(description="They must fit the tool's `input_schema`.")
    revision: str | None = Field(
        None, max_length=160, description="Run only if the tool is still at this revision."
    )


@record
class Tool:
    """Something that `tool.run` can call."""

    id: Id = doc("The tool.")
    name: str = doc("Unique on this server.")
    path: str = doc("Where a GET describes it.")
    revision: str = doc("Changes when the operator replaces it.")
    description: str = doc("What it does.")
    input_schema: Json = doc("The JSON Schema of its arguments.")
    idempotent: bool = doc("Whether it honours `Idempotency-Key`, so that a repeat is safe.")
    timeout_seconds: int = doc("How long it has to answer.")


@record
class ToolPage:
    """Tools, by name."""

    items: list[Tool] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class AcceptedJob:
    """A call that is durably queued, and not yet made."""

    job_id: Id = doc("For `job.get`.")
    state: JobState = doc("`pending`.")
    tool_id: Id = doc("The tool.")
    input_digest: str = doc("The digest of the arguments as canonical JSON.")
    target_digest: str = doc("The digest of the tool's id and revision.")


LIST = Operation(
    "tool.list", PageArguments, ToolPage, "read", "List the tools that the caller may run."
)
GET = Operation("tool.get", ToolArguments, Tool, "read", "Describe a tool that the caller may run.")
RUN = Operation(
    "tool.run",
    RunArguments,
    AcceptedJob,
    "external",
    "Queue a call to a tool. `job.get` tells how it ended.",
)
