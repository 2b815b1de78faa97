"""Keeping a copy up to date with what the caller may read."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import Arguments, Cursor, Long, Named, Ref, Timestamp, doc, record
from restante.schema.core.registry import Operation

CURSOR_REFERENCES = Limit("max_sync_references", 64, "Resources that a sync cursor remembers.")
CURSOR_SECONDS = Limit("max_sync_cursor_seconds", 900, "How long a sync cursor lasts.")
CHECKPOINT_REFERENCES = Limit(
    "max_checkpoint_references",
    10_000,
    "Resources that a sync checkpoint can report as revoked. Past them, a loss asks for a resync.",
)
CHECKPOINT_SECONDS = Limit(
    "max_checkpoint_seconds", 30 * 86400, "How long a sync checkpoint lasts after its last ack."
)
CHECKPOINTS = Limit(
    "max_checkpoints",
    64,
    "Sync checkpoints of one subject and ceiling. One more ends the longest unused.",
)

CHECKPOINT_CONFLICT = ErrorCode(
    "checkpoint_conflict",
    400,
    "The checkpoint has moved on since. Use the cursor that its last ack returned.",
)
CHECKPOINT_STALE = ErrorCode(
    "checkpoint_stale", 400, "The page has changed since it was read. Read it again, then ack."
)

SyncKind = Annotated[
    Literal["created", "modified", "archived", "revoked"],
    Named("SyncKind", "What happened to a resource. `revoked`: the caller may no longer read it."),
]


class SyncArguments(Arguments):
    cursor: Cursor | None = Field(None, description="A `sync_cursor`. Default: the beginning.")
    limit: Annotated[int, Field(ge=1, le=100)] = Field(50, description="The most items to return.")


class OpenCheckpointArguments(Arguments):
    cursor: Cursor = Field(description="A `sync_cursor` that is not a checkpoint's.")


class AckCheckpointArguments(Arguments):
    ack: Cursor = Field(description="The `checkpoint_ack` of the page that was applied.")


@record
class SyncItem:
    """One change."""

    kind: SyncKind = doc("What happened.")
    ref: Ref = doc("The resource, at its newest revision unless it is revoked.")
    seq: Long | None = doc("Its place in the space's feed.", default=None)
    event_type: str | None = doc("In more detail, as in `post.moved`.", default=None)


@record
class SyncPage:
    """Revoked resources, then changes in the order of their commits."""

    items: list[SyncItem] = doc("This page.")
    sync_cursor: str = doc("Continues after this page. A checkpoint's moves only with an ack.")
    has_more: bool = doc("Whether another page follows now.")
    next: str = doc("The URL of `sync_cursor`.")
    next_requires_auth: bool = doc("That URL needs the caller's proof.")
    checkpoint_ack: str | None = doc("For a checkpoint: what to send once the page is applied.")
    resync_required: bool = doc("Whether to start again from the beginning after this page.")


@record
class SyncCheckpoint:
    """A sync position that the server keeps."""

    sync_cursor: str = doc("Reads what follows the position.")
    next: str = doc("The URL of `sync_cursor`.")
    next_requires_auth: bool = doc("That URL needs the caller's proof.")
    expires_at: Timestamp = doc("When it ends, unless it is acknowledged before.")
    resync_required: bool = doc("Whether to start again from the beginning.")


SYNC = Operation(
    "communication.sync",
    SyncArguments,
    SyncPage,
    "read",
    "List what changed among the resources that the caller may read, and which it has lost.",
)
OPEN_CHECKPOINT = Operation(
    "communication.sync_checkpoint_open",
    OpenCheckpointArguments,
    SyncCheckpoint,
    "transaction",
    "Have the server keep a sync position, which then lasts longer and remembers more.",
)
ACK_CHECKPOINT = Operation(
    "communication.sync_checkpoint_ack",
    AckCheckpointArguments,
    SyncCheckpoint,
    "transaction",
    "Move a sync checkpoint past a page. It acknowledges no content.",
)
