"""Making, claiming, changing and listing tasks."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import RECIPIENTS, Limit
from restante.schema.core.models import (
    Arguments,
    Id,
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
from restante.schema.operations.leases.lease import Lease
from restante.schema.operations.mail import message
from restante.schema.operations.mail.claims import ClaimSeconds
from restante.schema.operations.mail.message import Thread, Title
from restante.schema.operations.tasks.notice import TaskNotice, TaskState

PLAN_TASKS = Limit(
    "max_plan_tasks", 1000, "Tasks in one plan, and tasks directly before or after one task."
)

DEPENDENCY_CYCLE = ErrorCode(
    "dependency_cycle", 409, "These tasks would wait for each other. Take one out of `after`."
)
INVALID_TRANSITION = ErrorCode(
    "invalid_transition", 409, "The task's state does not allow this change. Read it again."
)

TaskTitle = Annotated[Title, Field(min_length=1)]
Takers = Annotated[
    list[SubjectName], Field(min_length=1, max_length=RECIPIENTS.default), AfterValidator(as_set)
]
Tasks = Annotated[list[ResourceName], Field(max_length=PLAN_TASKS.default), AfterValidator(as_set)]
Priority = Annotated[int, Field(ge=-1_000_000, le=1_000_000)]
Files = Annotated[list[FileRef], Field(max_length=ATTACHMENTS.default)]
NewState = Annotated[
    Literal["done", "failed", "needs_input", "ready", "working", "cancelled"],
    Named("NewTaskState", "A state that can be asked for."),
]


class TaskFields(Arguments):
    title: TaskTitle | None = Field(None, description="What is to be done.")
    to: Takers | None = Field(None, description="Handles or groups.")
    body: Text | None = Field(None, description="The details.")
    after: Tasks | None = Field(None, description="Tasks that must be done first.")
    priority: Priority | None = Field(None, description="Higher goes first. By default 0.")
    start_at: Moment | None = Field(None, description="Not before this time, or span such as 10m.")
    due_at: Moment | None = Field(None, description="When its maker hears that it is overdue.")
    attachments: Files | None = Field(None, description="Files, by id or path.")


class PlannedTask(TaskFields):
    key: Annotated[str, Field(min_length=1, max_length=160)] | None = Field(
        None, description="Names it in others' `after`."
    )


class CreateArguments(TaskFields):
    tasks: Annotated[list[PlannedTask], Field(max_length=PLAN_TASKS.default)] | None = Field(
        None,
        description="A whole plan. Fields beside it are its defaults.",
    )


class ClaimArguments(Arguments):
    id: ResourceName | None = Field(None, description="Only this task.")
    seconds: ClaimSeconds = Field(900, description="How long it is yours after each update.")
    wait: Wait = Field(0, description="Seconds to wait for one.")


class UpdateArguments(TaskFields):
    id: ResourceName = Field(description="The task, or better its `claim`.")
    state: NewState | None = Field(None, description="`ready` gives it back or reopens it.")
    note: Text | None = Field(None, description="Progress, a question or the result.")
    attempt: Annotated[int, Field(ge=0, lt=2**31)] | None = Field(
        None,
        description="From the claim. The update is refused if that claim has ended. A maker gives "
        "the one that it saw, 0 if none, so that its change does not hit a later claim.",
    )
    seconds: ClaimSeconds | None = Field(None, description="How long the claim lasts from now.")


class TaskArguments(Arguments):
    id: ResourceName = Field(description="The task.")


class ListArguments(PageArguments):
    state: TaskState | None = Field(None, description="Only tasks in this state.")
    open: bool = Field(False, description="Only tasks that are neither done nor cancelled.")
    overdue: bool = Field(False, description="Only tasks that were not ended when they were due.")
    assignee: SubjectName | None = Field(None, description="Only those that it holds or ended.")
    maker: SubjectName | None = Field(None, description="Only those that this subject made.")
    newest_first: bool = Field(False, description="Page from the newest task back.")


class ChangesArguments(PageArguments):
    wait: Wait = Field(0, description="Seconds to wait if nothing has changed.")


@record
class CreatedTask:
    """One task of a plan."""

    key: str | None = doc("Its name in the plan.")
    id: Id = doc("The task.")
    thread: Id = doc("Its thread.")
    state: TaskState = doc("`ready`, or `waiting`.")


@record
class CreatedTasks:
    """The new task, or a plan's first, and then all of them."""

    id: Id = doc("The task.")
    thread: Id = doc("Its thread.")
    state: TaskState = doc("`ready`, or `waiting`.")
    items: list[CreatedTask] = doc("Each new task, in the order given.")


@row_record
class Task:
    """Work that is offered to some and held by at most one."""

    id: Id = doc("Also the id of the first message in its thread.")
    title: str = doc("What is to be done.")
    state: TaskState = doc("Where it stands.")
    maker: Subject = doc("Who made it.")
    to: list[str] = doc("The handles and groups that may take it.")
    assignee: Subject | None = doc("Who holds it, or held it when it ended.")
    attempt: int = doc("How often it was claimed. Above 1, its thread may tell of earlier work.")
    claim: str | None = doc("While it is held: an `id` for updates that only this claim may make.")
    expires_at: Timestamp | None = doc("When the claim lapses, unless its holder updates the task.")
    after: list[Id] = doc("The tasks that must be done first.")
    blocked_by: list[Id] = doc("Those of them that are not done.")
    priority: int = doc("Higher goes first.")
    start_at: Timestamp | None = doc("It waits until then.")
    due_at: Timestamp | None = doc("When it should be done.")
    overdue: bool = doc("Whether that time passed before it ended.")
    body: str = doc("The details.")
    attachments: list[File] = doc("Its files.")
    note: str | None = doc("The last note. The thread has them all.")
    thread: Id = doc("Its thread.")
    created_at: Timestamp = doc("When it was made.")
    modified_at: Timestamp = doc("When it last changed.")


@record
class ClaimedTasks:
    """The task that is now the caller's."""

    items: list[Task] = doc("One task, or none if none was ready.")


@record
class TaskPage:
    """Tasks that the caller may read."""

    items: list[Task] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


CREATE = Operation(
    "task.create",
    CreateArguments,
    CreatedTasks,
    "transaction",
    "Offer a task, or a whole plan of them, to subjects and groups. It needs `title` and `to`. "
    "Its maker is told when it is done, fails, needs input or is overdue.",
    agent_tool=AgentTool(
        "task_create",
        "Hand out work for one agent; your inbox tells how it ends. Also takes priority, "
        "start_at, due_at, attachments. For the board, call task.list.",
        omit=("priority", "start_at", "due_at", "attachments"),
    ),
)
CLAIM = Operation(
    "task.claim",
    ClaimArguments,
    ClaimedTasks,
    "transaction",
    "Take the best ready task that is offered to the caller: by priority, then due time, then age. "
    "If the claim lapses, the task goes to the next worker.",
    agent_tool=AgentTool(
        "task_claim",
        "Take the best task offered to you. Above attempt 1, read its thread first.",
        omit=("seconds",),
    ),
)
UPDATE = Operation(
    "task.update",
    UpdateArguments,
    Task,
    "transaction",
    "Add a note to a task or change it. Its holder ends it or gives it back, and renews the claim "
    "with any update. Its maker or an owner edits, cancels, takes back or reopens it. "
    "Beside `note`, attachments are the note's.",
    agent_tool=AgentTool(
        "task_update",
        "Report on a task, which renews your claim, or end it. If blocked, give it back with "
        "after. Its maker answers with state working.",
        omit=("title", "to", "body", "priority", "start_at", "due_at", "attempt", "seconds"),
    ),
)
GET = Operation("task.get", TaskArguments, Task, "read", "Read a task.")
LIST = Operation(
    "task.list",
    ListArguments,
    TaskPage,
    "read",
    "List the board, oldest first: the tasks that the caller made or may take, and those directly "
    "before them. An owner sees all.",
)
CHANGES = Operation(
    "task.changes",
    ChangesArguments,
    TaskPage,
    "read",
    "List the same tasks in the order of their last change. The cursor gives later changes.",
)

TASK_THREAD = Link(Task, "thread", NoArguments, Thread, message.THREAD, "Its text and its notes.")
DEPENDENCIES = Link(
    Task, "dependencies", PageArguments, TaskPage, GET, "The tasks that `after` names."
)
NOTICE_TASK = Link(TaskNotice, "task", NoArguments, Task, GET, "The task as it is now.")
LEASE_TASK = Link(Lease, "task", NoArguments, Task, GET, "The task that it was taken for.")
