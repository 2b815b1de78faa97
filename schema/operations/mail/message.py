"""Messages, their threads and their receipts."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.limits import RECIPIENTS
from restante.schema.core.models import (
    Arguments,
    ConsumerName,
    Id,
    Json,
    Long,
    Metadata,
    Named,
    NoArguments,
    PageArguments,
    ResourceName,
    Subject,
    SubjectName,
    Text,
    Timestamp,
    Wait,
    as_set,
    doc,
    record,
    row_record,
)
from restante.schema.core.registry import AgentTool, Link, Operation
from restante.schema.core.times import Moment
from restante.schema.operations.files.file import ATTACHMENTS, File, FileRef
from restante.schema.operations.mail.terms import Answer, MessageState, Option, Options

Kind = Annotated[str, Field(min_length=1, max_length=64)]
Title = Annotated[str, Field(max_length=1000)]
Stage = Annotated[
    Literal["none", "received", "processed"],
    Named("Stage", "How far a consumer has got with an item. It only advances."),
]


class SendArguments(Arguments):
    to: Annotated[
        list[SubjectName],
        Field(min_length=1, max_length=RECIPIENTS.default),
        AfterValidator(as_set),
    ] = Field(description="Handles, groups or ids.")
    body: Text = Field(description="The text, usually Markdown.")
    title: Title | None = Field(None, description="A subject line.")
    kind: Kind | None = Field(None, description="A label to filter on, such as `task`.")
    reply_to: ResourceName | None = Field(None, description="The message that this answers.")
    attachments: Annotated[list[FileRef], Field(max_length=ATTACHMENTS.default)] = Field(
        default_factory=list, description="Files, by id or path."
    )
    metadata: Metadata | None = Field(None, description="Any JSON object, returned as sent.")
    done: bool = Field(
        False, description="Also mark reply_to as processed; refused if it already was."
    )
    consumer: ConsumerName | None = Field(None, description="With done: not the default one.")
    claim: Annotated[str, Field(min_length=1, max_length=160)] | None = Field(
        None, description="With done: the item_id from your claim, if you claimed it."
    )
    options: Options = Field(default_factory=list, description="Makes it a question.")
    choice: Option | None = Field(None, description="One of reply_to's options.")
    deliver_at: Moment | None = Field(None, description="A later time, or a span such as 10m.")
    expires_at: Moment | None = Field(None, description="When it no longer needs an answer.")


@record
class SentMessage:
    """A message that is stored. That does not mean it was read."""

    id: Id = doc("The message.")
    thread: Id = doc("Its thread.")
    seq: Long = doc("Its place in the space's feed.")


@row_record
class Message:
    """A text with recipients. Its sender can withdraw it, but not change it."""

    id: Id = doc("Stable, and unique on this server.")
    seq: Long = doc("Its place in the space's feed.")
    path: str = doc("Its place in the resource tree.")
    revision: str = doc("Its only revision.")
    sender: Subject = doc("Who sent it, as proven by a credential.")
    to: list[Subject] = doc("Its recipients.")
    title: str | None = doc("Its subject line.")
    body: str = doc("Its text, exactly as sent.")
    kind: str | None = doc("The sender's label.")
    thread: Id = doc("Its thread.")
    reply_to: Id | None = doc("The message that it answers.")
    attachments: list[File] = doc("Its files, which its sender and recipients may read.")
    metadata: Json | None = doc("The sender's JSON object.")
    created_at: Timestamp = doc("When it was delivered or, until then, stored.")
    state: MessageState = doc("Only its sender sees it before delivery.", default="delivered")
    deliver_at: Timestamp | None = doc("The time that it was scheduled for.", default=None)
    expires_at: Timestamp | None = doc("When it stops being pending.", default=None)
    options: list[str] | None = doc("What a recipient may choose from.", default=None)
    answer: Answer | None = doc("The first choice among its options.", default=None)
    choice: str | None = doc("Its choice among the options of `reply_to`.", default=None)


@record
class Withdrawal:
    """A message that was taken back."""

    id: Id = doc("The message.")
    state: MessageState = doc("Always `withdrawn`.")
    received_by: list[Subject] = doc("Who had acked or claimed it. Reading alone leaves no trace.")


@record
class MessagePage:
    """Messages, oldest first unless asked otherwise."""

    items: list[Message] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class Thread:
    """A message and the replies that followed it."""

    id: Id = doc("Stable, and unique on this server.")


@record
class RecipientStage:
    """How far one recipient has got with a message."""

    recipient: Subject = doc("The recipient.")
    stage: Stage = doc("The furthest stage among its consumers.")
    parked: bool = doc("Its workers gave up on the message, and none has processed it.")


@record
class MessageReceipts:
    """A sender or an observer sees every recipient's stage, and a recipient only its own."""

    items: list[RecipientStage] = doc("One for each recipient.")


class MessageArguments(Arguments):
    id: ResourceName = Field(description="The message's id or path.")


class GetMessageArguments(MessageArguments):
    wait: Wait = Field(0, description="Seconds to wait for a question's answer.")


class ThreadArguments(PageArguments):
    id: ResourceName = Field(description="The thread, or any message in it.")
    newest_first: bool = Field(False, description="Page from the newest message back.")


SEND = Operation(
    "message.send",
    SendArguments,
    SentMessage,
    "transaction",
    "Send a message to members of the caller's space, whether or not they are online.",
    agent_tool=AgentTool(
        "send",
        "Send a message; others get it when they next look. "
        "To answer one, set reply_to (`to` defaults to its sender), and done if that settles it. "
        "Success means stored, not read.",
        omit=("expires_at", "kind", "metadata", "consumer", "claim"),
    ),
)
GET = Operation(
    "message.get",
    GetMessageArguments,
    Message,
    "read",
    "Read a message that the caller sent, was sent or observes. Reading acknowledges nothing.",
    agent_tool=AgentTool(
        "read",
        "Read a message, post or file by id or path, or read on in one cut short.",
        otherwise="discovery.get",
    ),
)
WITHDRAW = Operation(
    "message.withdraw",
    MessageArguments,
    Withdrawal,
    "transaction",
    "Take back a message of the caller's. Its text and attachments go, and where it was delivered "
    "a stub stays that is not pending.",
)
SCHEDULED = Operation(
    "message.scheduled",
    PageArguments,
    MessagePage,
    "read",
    "List the caller's messages that wait for their time, the next one first.",
)
THREAD = Operation(
    "message.thread",
    ThreadArguments,
    MessagePage,
    "read",
    "List the messages of a thread that the caller sent, was sent or observes.",
)
RECEIPTS = Operation(
    "message.receipts",
    MessageArguments,
    MessageReceipts,
    "read",
    "Tell how far the recipients of a message have got with it.",
)

MESSAGE_THREAD = Link(Message, "thread", NoArguments, Thread, GET, "Its thread.")
MESSAGE_RECEIPTS = Link(
    Message, "receipts", NoArguments, MessageReceipts, RECEIPTS, "Its recipients' stages."
)
ANSWER_REPLY = Link(Answer, "reply", NoArguments, Message, GET, "The reply that made the choice.")
THREAD_MESSAGES = Link(
    Thread, "messages", PageArguments, MessagePage, THREAD, "Those that the caller may read."
)
