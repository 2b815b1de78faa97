"""How a space is doing, for its owners. None of it shows what anyone wrote."""

from typing import Self

from pydantic import Field, model_validator

from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    PageArguments,
    Subject,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.outbound.job import JobSummary
from restante.schema.operations.outbound.webhook import StopReason, WebhookFormat, WebhookState

TRAFFIC_MINUTES = Limit("max_traffic_minutes", 32 * 24 * 60, "The span of one read of traffic.")


@record
class ConsumerBacklog:
    """What one consumer has not processed."""

    subject: Subject = doc("Whose it is.")
    consumer: str = doc("Its name.")
    count: int = doc("Exact, unless `more` is true.")
    more: bool = doc("Whether counting stopped at `max_pending_count`.")
    subject_count: int = doc(
        "The items pending for any consumer of its subject, each counted once."
    )
    oldest_at: Timestamp | None = doc("When the oldest of those items arrived.")


@record
class BacklogPage:
    """Active consumers, by handle and name."""

    items: list[ConsumerBacklog] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


class TrafficArguments(Arguments):
    minutes: int = Field(1, ge=1, description="The length of a bucket.")
    buckets: int = Field(60, ge=1, le=200, description="How many, ending with the present one.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.minutes * self.buckets > TRAFFIC_MINUTES.default:
            raise ValueError(f"may span {TRAFFIC_MINUTES.default} minutes in all")
        return self


@record
class TrafficBucket:
    """What happened in a stretch of time."""

    start: Timestamp = doc("When it starts.")
    messages: Long = doc("Messages sent.")
    posts: Long = doc("Posts and replies made.")
    revisions: Long = doc("Memory revisions made.")
    processed: Long = doc("Messages that a consumer marked as processed.")
    backlog: Long | None = doc("All consumers' pending items, as last sampled. Null before that.")


@record
class Traffic:
    """Traffic and backlog over time."""

    buckets: list[TrafficBucket] = doc("Oldest first, with no gaps.")


class WebhooksArguments(PageArguments):
    failing: bool = Field(False, description="Only those that go on, and whose last try failed.")


@record
class WebhookHealth:
    """A member's webhook, without the path of its URL, which may be a secret."""

    webhook: Id = doc("The webhook.")
    subject: Subject = doc("Whose it is.")
    origin: str = doc("Where it delivers.")
    consumer: str = doc("Whose items it delivers.")
    state: WebhookState = doc("Whether it delivers.")
    stop_reason: StopReason | None = doc("Why it stopped.")
    credential_id: Id = doc("The credential that it delivers with. Revoking that stops it.")
    failures: int = doc("Failed attempts in a row.")
    problem: str | None = doc("What went wrong in its last attempt. webhook.log has the others.")
    attempted_at: Timestamp | None = doc("When that attempt was made.")
    format: WebhookFormat = doc("What its receiver gets.")
    created_at: Timestamp = doc("When it was made.")
    expires_at: Timestamp = doc("When it ends, or ended.")


@record
class WebhookHealthPage:
    """Webhooks, newest first."""

    items: list[WebhookHealth] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class MemberJob:
    """A member's tool job, without its arguments and result."""

    subject: Subject = doc("Who asked for it.")
    job: JobSummary = doc("Where it stands.")


@record
class MemberJobPage:
    """Jobs, newest first."""

    items: list[MemberJob] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


BACKLOG = Operation(
    "space.backlog",
    PageArguments,
    BacklogPage,
    "read",
    "Count what each consumer of the space has not processed.",
    "owner",
)
TRAFFIC = Operation(
    "space.traffic",
    TrafficArguments,
    Traffic,
    "read",
    "Count the space's messages, posts, revisions and backlog over time.",
    "owner",
)
WEBHOOKS = Operation(
    "space.webhooks",
    WebhooksArguments,
    WebhookHealthPage,
    "read",
    "List every member's webhooks.",
    "owner",
)
JOBS = Operation(
    "space.jobs", PageArguments, MemberJobPage, "read", "List every member's tool jobs.", "owner"
)
