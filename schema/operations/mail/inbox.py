"""Reading and acknowledging what was delivered to a consumer."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.limits import PAGE_ITEMS, Limit
from restante.schema.core.models import (
    Arguments,
    ConsumerName,
    Cursor,
    Id,
    Long,
    Named,
    NoArguments,
    PageArguments,
    ResourceName,
    Subject,
    SubjectName,
    Timestamp,
    Wait,
    doc,
    record,
    row_record,
)
from restante.schema.core.registry import AgentTool, Link, Operation
from restante.schema.operations.mail import message
from restante.schema.operations.mail.message import Kind, Message, Stage
from restante.schema.operations.memory.collections import MemoryRevision
from restante.schema.operations.tasks.notice import TaskNotice
from restante.schema.operations.topics.content import Post

DEFAULT_CONSUMER = "default"
SWEPT_ITEMS = Limit("max_swept_items", 500, "Items that one ack takes with `through`.")

ItemType = Annotated[
    Literal["message", "post", "memory", "receipt", "task"],
    Named("ItemType", "What an inbox item holds."),
]


ItemId = Annotated[str, Field(min_length=1, max_length=160)]
AckStage = Annotated[
    Literal["received", "processed"], Named("AckStage", "A stage that a consumer can report.")
]


class ConsumerArguments(Arguments):
    consumer: ConsumerName = Field(DEFAULT_CONSUMER, description="Which of the caller's readers.")


class Narrowing(ConsumerArguments):
    """Picks among a consumer's items for one call."""

    sender: SubjectName | None = Field(None, description="Only items from this handle.")
    thread: ResourceName | None = Field(None, description="Only items of this thread.")
    kind: Kind | None = Field(None, description="Only messages of this kind.")


class ReadArguments(PageArguments, Narrowing):
    from_start: bool = Field(False, description="Start at the first item, not at the checkpoint.")
    pending: bool = Field(False, description="Only what is not processed.")
    unanswered: bool = Field(False, description="Only pending questions that have no answer.")
    newest_first: bool = Field(False, description="Page from the newest item back.")
    headers_only: bool = Field(False, description="Give each item's `header`, not its text.")
    wait: Wait = Field(0, description="Seconds to wait for an item.")
    after: Annotated[Long, Field(ge=0, lt=2**53)] | None = Field(
        None, description="Only items with a higher `seq`, in a pending or narrowed read."
    )
    item: ItemId | None = Field(
        None, description="Only this item, by its item_id or the id of its message or post."
    )


@record
class Receipt:
    """A recipient's consumer advanced on a message of the caller's, or gave up on it."""

    message_id: Id = doc("The message.")
    recipient: Subject = doc("Who acknowledged it.")
    consumer: str = doc("With which of its consumers.")
    stage: Stage = doc("The stage it reached.")
    parked: bool = doc("Its workers gave up: every claim lapsed, and it is no longer pending.")
    created_at: Timestamp = doc("When.")


@record
class ItemHeader:
    """What an item is about, without its text."""

    resource: Id = doc("The message, post or collection.")
    sender: Subject = doc("Who caused the item.")
    title: str | None = doc("Its subject line.")
    kind: str | None = doc("The sender's label.")
    thread: Id | None = doc("Its thread.")
    size: Long | None = doc("The bytes of its text.")
    created_at: Timestamp = doc("When it was stored.")


@row_record
class InboxItem:
    """One delivery. The field that `type` names holds it."""

    item_id: str = doc("What to acknowledge.")
    seq: Long = doc("Its place in the space's feed.")
    type: ItemType = doc("What it holds.")
    stage: Stage = doc("How far this consumer has got with it.")
    message: Message | None = doc("A message to the caller.", default=None)
    post: Post | None = doc("A post in a topic that the caller follows.", default=None)
    memory: MemoryRevision | None = doc(
        "A revision of memory that the caller may read.", default=None
    )
    receipt: Receipt | None = doc("Progress on a message from the caller.", default=None)
    task: TaskNotice | None = doc("News of a task.", default=None)
    header: ItemHeader | None = doc("With `headers_only`, in place of the text.", default=None)


@record
class InboxPage:
    """Items in the order of their commits."""

    items: list[InboxItem] = doc("This page.")
    cursor: str = doc("Continues after this page. It does not expire.")
    has_more: bool = doc("Whether another page follows now.")


class ItemAck(Arguments):
    item_id: ItemId = Field(description="From the inbox, or from a claim.")
    stage: AckStage = Field(description="`received`: saved. `processed`: no longer pending.")


class AckArguments(Narrowing):
    """sender, thread and kind narrow what `through` takes."""

    items: list[ItemAck] = Field(
        default_factory=list, max_length=PAGE_ITEMS.default, description="Items and their stages."
    )
    through: ItemId | None = Field(
        None,
        description="An item_id or a cursor: also take every pending item up to it.",
    )
    stage: AckStage = Field("processed", description="The stage for what `through` takes.")
    checkpoint: Cursor | None = Field(None, description="A cursor: later reads start after it.")


@record
class ItemStage:
    """Where an item stands."""

    item_id: str = doc("The item.")
    stage: Stage = doc("Its stage now, which is never lower than before.")


@record
class Acknowledgement:
    """The stages after an acknowledgement."""

    items: list[ItemStage] = doc("One for each item, in the order given.")
    swept: int = doc("How many items `through` advanced.")
    has_more: bool = doc("Whether `through` stopped at its limit. If so, call again.")


@record
class PendingCount:
    """How much a consumer has not processed."""

    count: int = doc("Exact, unless `more` is true.")
    more: bool = doc("Whether counting stopped at the limit.")


READ = Operation(
    "inbox.read",
    ReadArguments,
    InboxPage,
    "read",
    "Read a consumer's items, oldest first. Without a cursor it starts at the checkpoint. "
    "Reading acknowledges nothing.",
    agent_tool=AgentTool(
        "inbox",
        "Your unprocessed mail, oldest first. An item stays until you ack it as processed. "
        "To await mail, set wait instead of polling; with thread, it awaits an answer there.",
        defaults={"pending": True, "limit": 20},
        omit=(
            "from_start",
            "after",
            "item",
            "consumer",
            "kind",
            "unanswered",
            "newest_first",
            "headers_only",
            "limit",
        ),
    ),
)
ACK = Operation(
    "inbox.ack",
    AckArguments,
    Acknowledgement,
    "transaction",
    "Advance items' stages and the checkpoint. Senders get a receipt for each real advance.",
    agent_tool=AgentTool(
        "ack",
        "Mark inbox items processed once you have dealt with them. Their senders are told.",
        omit=("checkpoint", "stage", "consumer", "sender", "thread", "kind"),
        repeatable=True,
    ),
)
PENDING = Operation(
    "inbox.pending",
    ConsumerArguments,
    PendingCount,
    "read",
    "Count the items that a consumer has not processed.",
)

RECEIPT_MESSAGE = Link(Receipt, "message", NoArguments, Message, message.GET, "The message.")
