"""What an inbox item says of a task."""

from typing import Annotated, Literal

from restante.schema.core.models import Id, Named, Subject, Timestamp, doc, record

TaskState = Annotated[
    Literal["waiting", "ready", "working", "needs_input", "done", "failed", "cancelled"],
    Named("TaskState", "Where a task stands. `waiting` is for other tasks, or for its start."),
]
TaskEvent = Annotated[
    Literal[
        "ready", "claimed", "needs_input", "resumed", "returned", "lapsed", "done", "failed",
        "cancelled", "reopened", "overdue", "updated",
    ],
    Named("TaskEvent", "What happened to a task. `returned` is given back or taken back."),
]  # fmt: skip


@record
class TaskNotice:
    """News of a task that the caller made, holds or may take."""

    task_id: Id = doc("The task.")
    event: TaskEvent = doc("What happened.")
    title: str = doc("The task's title.")
    state: TaskState = doc("Where the task stands now.")
    by: Subject = doc("Who caused it. Where time did, the holder or else the maker.")
    note: str | None = doc("The note that came with the change.")
    thread: Id = doc("The task's thread.")
    created_at: Timestamp = doc("When.")
