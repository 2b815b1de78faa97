"""Being told over HTTP that a consumer has new items."""

from typing import Annotated, Any, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import Arguments, Id, Named, PageArguments, Timestamp, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.mail.inbox import ConsumerArguments

DAY = 86_400

WEBHOOKS = Limit("max_webhooks", 16, "Webhooks of one subject that are not stopped.")
LIFETIME = Limit("max_webhook_seconds", 30 * DAY, "How long a webhook lasts without renewal.")
LOGGED_ATTEMPTS = Limit("max_webhook_log", 100, "Attempts that a webhook's log keeps.")
ANSWER_SECONDS = Limit("max_webhook_answer_seconds", 20, "How long a receiver has to answer.")
DEFAULT_SECONDS = 7 * DAY

FORBIDDEN_TARGET = ErrorCode(
    "forbidden_target", 403, "The server calls only HTTPS at public addresses, or allowed origins."
)
STOPPED = ErrorCode("webhook_stopped", 409, "The webhook is stopped for good. Subscribe again.")

TargetUrl = Annotated[str, Field(min_length=1, max_length=2048)]
WebhookState = Annotated[
    Literal["pending", "active", "expired", "stopped"],
    Named("WebhookState", "Where a webhook stands. `pending` awaits the answer to a challenge."),
]
WebhookFormat = Annotated[
    Literal["events", "text", "slack"],
    Named(
        "WebhookFormat", "Signed CloudEvents, or lines for a person: as text, or as Slack's JSON."
    ),
]
StopReason = Annotated[
    Literal["requested", "by_owner", "gone", "unverified", "unauthorized"],
    Named("WebhookStopReason", "Why a webhook stopped."),
]


class LifetimeArguments(Arguments):
    ttl_seconds: int | None = Field(
        None,
        ge=1,
        le=LIFETIME.default,
        description="How long it lasts from now, but never beyond the caller's credential. "
        "By default 7 days for events, and without end for the other formats.",
    )

    def content(self) -> Any:
        """Stored fingerprints leave out a lifetime of 7 days."""
        given = super().content().items()
        return dict(each for each in given if each != ("ttl_seconds", DEFAULT_SECONDS))


class WebhookArguments(Arguments):
    id: str = Field(min_length=1, max_length=160, description="The webhook.")


class SubscribeArguments(LifetimeArguments, ConsumerArguments):
    url: TargetUrl = Field(description="The receiver: HTTPS, at a public address.")
    from_start: bool = Field(False, description="Also announce the consumer's earlier items.")
    format: WebhookFormat = Field(
        "events",
        description="`text` and `slack` announce only pending items and need no challenge, "
        "but the operator must have allowed the URL's origin.",
    )
    include_text: bool = Field(
        False, description="With `text` or `slack`: add the title, options and start of the text."
    )


class RenewArguments(LifetimeArguments, WebhookArguments):
    pass


class RotateArguments(WebhookArguments):
    overlap_seconds: int = Field(
        DAY, ge=0, le=7 * DAY, description="How long the old secret still signs beside the new."
    )


class LogArguments(PageArguments, WebhookArguments):
    pass


@record
class Webhook:
    """A receiver that is told of one consumer's items."""

    id: Id = doc("The webhook.")
    url: str = doc("The receiver. An owner who stops a member's webhook gets only its origin.")
    consumer: str = doc("Whose items it announces.")
    state: WebhookState = doc("Where it stands.")
    stop_reason: StopReason | None = doc("Why it stopped.")
    credential_id: Id = doc("The credential whose authority each attempt uses.")
    failures: int = doc("Failed attempts in a row.")
    created_at: Timestamp = doc("When it was made.")
    expires_at: Timestamp = doc("When it ends, or ended.")
    format: WebhookFormat = doc("What its receiver gets.", default="events")
    include_text: bool = doc("Whether that has what senders wrote.", default=False)


@record
class WebhookWithSecret(Webhook):
    """A webhook, and the secret that is shown only this once."""

    secret: str = doc("Verifies deliveries, with any Standard Webhooks library.")


@record
class WebhookPage:
    """Webhooks, oldest first."""

    items: list[Webhook] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class WebhookAttempt:
    """One request to a receiver."""

    event_id: str = doc("The event's `id`, which is the same on each retry.")
    started_at: Timestamp = doc("When it was made.")
    milliseconds: int = doc("How long it took.")
    status: int | None = doc("The HTTP status, if there was an answer.")
    problem: str | None = doc("What went wrong. Null for a success.")


@record
class WebhookAttemptPage:
    """A webhook's latest attempts, newest first."""

    items: list[WebhookAttempt] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


SUBSCRIBE = Operation(
    "webhook.subscribe",
    SubscribeArguments,
    WebhookWithSecret,
    "transaction",
    "Have a consumer's new items announced to a URL, once it has answered a challenge.",
    secret_results=("secret",),
)
LIST = Operation("webhook.list", PageArguments, WebhookPage, "read", "List the caller's webhooks.")
RENEW = Operation(
    "webhook.renew",
    RenewArguments,
    Webhook,
    "transaction",
    "Extend a webhook, move it to the calling credential, and retry at once what is waiting.",
)
ROTATE = Operation(
    "webhook.rotate",
    RotateArguments,
    WebhookWithSecret,
    "transaction",
    "Give a webhook a new secret. For a while, deliveries are signed with both.",
    secret_results=("secret",),
)
STOP = Operation(
    "webhook.stop",
    WebhookArguments,
    Webhook,
    "transaction",
    "End a webhook for good. An owner may end any member's, and that member is told.",
)
LOG = Operation(
    "webhook.log",
    LogArguments,
    WebhookAttemptPage,
    "read",
    "Read a webhook's latest attempts. An owner may read any member's.",
)
