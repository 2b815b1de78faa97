"""Row types. Each lists its table's columns in order; the migrations say what they mean."""

from datetime import datetime
from typing import Any, NamedTuple


class SpaceRow(NamedTuple):
    id: int
    name: str
    root: str
    registration: str
    seq: int
    authority: int
    retained_from: int
    last_fence: int
    head_at: datetime | None = None  # not a column: the time of feed item `seq`, set for reads

    def keeps_authority_of(self, earlier: "SpaceRow") -> bool:
        """Whether nothing but new credentials has changed who may do what."""
        return self.authority >= earlier.authority and self.authority >> 8 == earlier.authority >> 8


class ConsumerRow(NamedTuple):
    space: int
    id: int
    subject: str
    name: str
    filter: dict[str, Any]
    disabled: bool


class GroupRow(NamedTuple):
    id: str
    name: str
    maker: str | None  # None for the built-in group, which has no row
    members: list[str]  # the active ones, by handle
    modified_at: datetime | None


class ResourceRow(NamedTuple):
    id: str
    space: int
    type: str
    parent: str | None
    name: str
    owner: str | None
    seq: int
    created_at: datetime
    modified_at: datetime
    revision: str | None = None
    revision_seq: int | None = None
    thread: str | None = None
    reply_to: str | None = None
    readers: list[str] | None = None
    visibility: str | None = None
    generation: int = 1
    state: str = "active"
    tags: list[str] | None = None
    team: list[str] | None = None


class RevisionRow(NamedTuple):
    space: int
    seq: int
    id: str
    resource: str
    author: str
    created_at: datetime
    media_type: str
    size: int
    digest: str
    weight: int
    body: str | None = None
    title: str | None = None
    kind: str | None = None
    metadata: str | None = None
    recipients: list[str] | None = None
    reply_to: str | None = None
    content: str | None = None
    attachments: list[str] | None = None
    has_terms: bool | None = None


class ExtentRow(NamedTuple):
    content: str
    start: int
    size: int
    digest: str
    key: str
    space: int


class TransferRow(NamedTuple):
    id: str
    space: int
    subject: str
    direction: str
    state: str
    target: str
    name: str | None
    media_type: str
    size: int | None
    digest: str | None
    received: list[Any]  # of asyncpg.Range
    generation: int
    latest_stream: str | None
    output: str | None
    expires_at: datetime
    sweep_at: datetime | None


class Details(NamedTuple):
    """The last columns of a feed item, of which each type fills its own."""

    stage: int | None = None  # of a receipt
    consumer: str | None = None  # of a receipt
    revision: int | None = None  # of a collection
    target: str | None = None  # of a mark


class FeedRow(NamedTuple):
    space: int
    seq: int
    type: str
    event: str
    resource: str
    actor: str
    created_at: datetime
    stage: int | None = None
    consumer: str | None = None
    revision: int | None = None
    target: str | None = None


class DeliveryRow(NamedTuple):
    space: int
    consumer: int
    seq: int
    stage: int
    counts: bool
    weight: int
    type: str
    resource: str
    actor: str
    created_at: datetime
    kind: str | None
    thread: str | None


class RequestRow(NamedTuple):
    space: int
    subject: str
    request_id: str
    operation: str
    fingerprint: bytes
    needs: list[str]
    result: bytes
    about: list[str] | None = None


class StageChange(NamedTuple):
    consumer: int
    stage: int
    seqs: list[int]


class CheckpointRow(NamedTuple):
    space: int
    consumer: int
    scope: str
    seq: int


class ClaimRow(NamedTuple):
    space: int
    consumer: int
    seq: int
    attempt: int
    until: datetime
    nonce: int


class TaskRow(NamedTuple):
    space: int
    id: str
    seq: int
    maker: str
    created_at: datetime
    text_seq: int
    takers: list[str]
    team: list[str]
    priority: int
    start_at: datetime | None
    due_at: datetime | None
    after: list[str]
    blocked_by: list[str]
    blocks: list[str]
    state: str
    queued_seq: int
    changed_seq: int
    modified_at: datetime
    assignee: str | None = None
    attempt: int = 0
    nonce: int = 0
    until: datetime | None = None
    seconds: int = 0
    lapses: int = 0
    overdue: bool = False
    note_seq: int | None = None
    announced_seq: int | None = None
    wake_at: datetime | None = None


class OutdatedItem(NamedTuple):
    """An inbox item about a task that is no longer ready, which stops being pending."""

    consumer: int
    seq: int


# What the engine stores for all the writes of a transaction with one statement.
BUFFERED = (ResourceRow, RevisionRow, FeedRow, DeliveryRow, RequestRow)
# One of those, or of a type that a feature has registered with `@flushes`.
BufferedRow = tuple[Any, ...]
