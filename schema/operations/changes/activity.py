"""What happens in a space, as far as the caller may read it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Id,
    Long,
    Named,
    PageArguments,
    Subject,
    SubjectName,
    Timestamp,
    Wait,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.mail.message import Stage
from restante.schema.operations.search.lexical import TimeBound

SCANNED_ITEMS = Limit("max_activity_scan", 5000, "Feed items that one page of activity looks at.")
COUNTED_MESSAGES = Limit("max_thread_count", 100, "Messages that a thread's summary counts.")

ActivityType = Annotated[
    Literal[
        "message", "receipt", "post", "topic", "memory", "collection", "repository", "lease",
        "user", "observer", "task",
    ],
    Named("ActivityType", "What an event is about."),
]  # fmt: skip
_MORE = "Whether another page may follow. It can be true after a short or empty page."


class ActivityArguments(PageArguments):
    types: Annotated[list[ActivityType], Field(max_length=20), AfterValidator(as_set)] | None = (
        Field(None, description="Only these types.")
    )
    actor: SubjectName | None = Field(None, description="Only what this handle or id did.")


class RecentActivityArguments(ActivityArguments):
    after: TimeBound | None = Field(None, description="Only from this date or time on.")
    before: TimeBound | None = Field(None, description="Only before this date or time.")
    pending_for: SubjectName | None = Field(
        None,
        description="Only what a consumer of this subject has not processed. An owner may name "
        "another: it gets what it sent itself or, if it observes mail, all that it may read.",
    )


class FollowActivityArguments(ActivityArguments):
    wait: Wait = Field(0, description="Seconds to wait if there is nothing yet.")


@record
class Activity:
    """One event. It holds the start of a text, and its `resource` gives the rest."""

    seq: Long = doc("Its place in the space's feed.")
    type: ActivityType = doc("What it is about.")
    event: str = doc("What happened, such as `created`; for an observer, its new reach.")
    actor: Subject | None = doc("Who did it. Null for Root and for a newcomer.")
    created_at: Timestamp = doc("When.")
    resource: Id = doc("The message, post, topic, collection, repository, lease or subject.")
    path: str | None = doc("Where that is now. A lease has no path.")
    thread: Id | None = doc("The thread of a message, a receipt or a post.")
    to: list[Subject] = doc("A message's first five recipients.")
    recipient_count: int = doc("How many it has in all.")
    title: str | None = doc("The start of a title, a revision's note or a lease's reason.")
    excerpt: str | None = doc("The start of a text, a live lease's patterns or a push's refs.")
    kind: str | None = doc("The sender's label.")
    stage: Stage | None = doc("The stage that a receipt reports.")
    revision: Long | None = doc("The number of a memory revision.")


@record
class ActivityPage:
    """Events in the order of their commits."""

    items: list[Activity] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc(_MORE)


@record
class RecentActivity(ActivityPage):
    """Events, newest first."""

    onward: str = doc("A cursor for activity.read: all that is newer than this page.")


@record
class ThreadSummary:
    """A thread, judged by those of its messages that the caller may read."""

    thread: Id = doc("What message.thread takes.")
    title: str = doc("The start of its first message's title, or else of that message's text.")
    kind: str | None = doc("Its first message's label.")
    messages: int = doc("How many it has, counted up to `max_thread_count`.")
    message: Id = doc("Its newest message.")
    seq: Long = doc("That message's place in the feed.")
    sender: Subject = doc("Who sent that.")
    to: list[Subject] = doc("Its first five recipients.")
    recipient_count: int = doc("How many it has in all.")
    excerpt: str = doc("The start of its text.")
    created_at: Timestamp = doc("When it was stored.")


@record
class ThreadSummaryPage:
    """Threads by their newest message, as they stood at the first page."""

    items: list[ThreadSummary] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc(_MORE)


LIST = Operation(
    "activity.list",
    RecentActivityArguments,
    RecentActivity,
    "read",
    "List what has happened in the space that the caller may read, newest first.",
)
READ = Operation(
    "activity.read",
    FollowActivityArguments,
    ActivityPage,
    "read",
    "Follow what happens in the space that the caller may read, oldest first. Start from "
    "activity.list's `onward`, or without a cursor from the beginning. It acknowledges nothing.",
)
THREADS = Operation(
    "activity.threads",
    PageArguments,
    ThreadSummaryPage,
    "read",
    "List the threads that the caller may read, the most recently active first.",
)
