"""Advisory, expiring holds on names and path globs."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    Named,
    PageArguments,
    ResourceName,
    Subject,
    SubjectName,
    Timestamp,
    Wait,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import AgentTool, Operation
from restante.schema.operations.leases.globs import normal_pattern

LEASE_SECONDS = Limit("max_lease_seconds", 86_400, "How long a lease lasts without renewal.")
LEASE_PATTERNS = Limit("max_lease_patterns", 32, "Patterns of one lease, or paths of one check.")
HELD_PATTERNS = Limit("max_held_patterns", 256, "Patterns that one subject holds at a time.")
COMPARING_MILLISECONDS = Limit(
    "max_lease_milliseconds", 300, "Processor time to compare one request with the held patterns."
)

LEASE_CONFLICT = ErrorCode(
    "lease_conflict", 409, "Another lease overlaps. `data` names it and its holder."
)
LEASE_ENDED = ErrorCode(
    "lease_ended",
    409,
    "The lease has expired or was released, so others may hold it. Stop, and acquire it again.",
)

LeaseMode = Annotated[
    Literal["exclusive", "shared"], Named("LeaseMode", "Only shared leases may overlap.")
]
Patterns = Annotated[
    list[Annotated[str, Field(max_length=256), AfterValidator(normal_pattern)]],
    Field(min_length=1, max_length=LEASE_PATTERNS.default),
    AfterValidator(as_set),
]
Seconds = Annotated[int, Field(ge=1, le=LEASE_SECONDS.default)]


@record
class Lease:
    """A hold that others can see. The server does not stop those who ignore it."""

    id: Id = doc("What to renew or release.")
    holder: Subject = doc("Who holds it.")
    patterns: list[str] = doc("The names and globs that it covers.")
    mode: LeaseMode = doc("Whether others may share it.")
    reason: str | None = doc("What it is for.")
    fence: Long = doc("Higher for each later lease of the space. A store can refuse lower ones.")
    expires_at: Timestamp = doc("When it ends, unless renewed.")
    task: Id | None = doc("The task with whose claim it ends at the latest.", default=None)


@record
class LeasePage:
    """Leases that have not ended, oldest first."""

    items: list[Lease] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class HeldPath:
    """A path that another subject's lease covers."""

    path: str = doc("The path that was asked about.")
    lease: Lease = doc("The oldest such lease.")


@record
class LeaseCheck:
    """Which of some paths others hold."""

    held: list[HeldPath] = doc("Empty if all are free for the caller.")


class AcquireArguments(Arguments):
    patterns: Patterns = Field(description="Names or globs: `db:main`, `src/api/`, `**/*.sql`.")
    mode: LeaseMode = Field("exclusive", description="Shared leases may overlap each other.")
    seconds: Seconds = Field(900, description="How long it lasts.")
    reason: Annotated[str, Field(max_length=200)] | None = Field(None, description="For others.")
    wait: Wait = Field(0, description="Seconds to wait if a lease is in the way.")
    task: ResourceName | None = Field(None, description="Your task. It ends with that claim.")


class LeaseArguments(Arguments):
    id: Id = Field(min_length=1, max_length=160, description="The lease.")


class RenewLeaseArguments(LeaseArguments):
    seconds: Seconds = Field(900, description="How long from now it lasts.")


class ListLeasesArguments(PageArguments):
    holder: SubjectName | None = Field(None, description="Only this subject's.")


class CheckArguments(Arguments):
    paths: Patterns = Field(description="Names, paths or globs.")


ACQUIRE = Operation(
    "lease.acquire",
    AcquireArguments,
    Lease,
    "transaction",
    "Take a lease on all the patterns, or on none if another lease is in the way.",
    agent_tool=AgentTool(
        "lease",
        "Reserve files or a named thing before you change it; a refusal names the holder. "
        "Call lease.renew or lease.release with its id.",
        omit=("seconds", "wait", "mode", "reason"),
    ),
)
RENEW = Operation(
    "lease.renew",
    RenewLeaseArguments,
    Lease,
    "transaction",
    "Extend a lease that has not ended. It keeps its fence.",
)
RELEASE = Operation(
    "lease.release",
    LeaseArguments,
    Lease,
    "transaction",
    "End one's own lease, one taken for a task that one made or, as an owner, anyone's.",
)
LIST = Operation("lease.list", ListLeasesArguments, LeasePage, "read", "List the space's leases.")
CHECK = Operation(
    "lease.check",
    CheckArguments,
    LeaseCheck,
    "read",
    "Tell which paths lie under another subject's lease of either mode.",
)
