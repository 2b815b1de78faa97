"""The rules of a task's states. They are pure: each takes a row and gives a row."""

from datetime import UTC, datetime, timedelta

from restante.resolvers.engine.claims import Claim
from restante.schema.operations.mail.claims import CLAIM_ATTEMPTS
from restante.storage.postgres.rows import TaskRow

HELD = ("working", "needs_input")
OFFERED = ("waiting", "ready")
ENDED = ("done", "failed", "cancelled")

# Many takers are told of a ready task only if no waiting worker has claimed it by then.
_ANNOUNCE_AFTER = timedelta(seconds=1)
_NEVER = datetime.max.replace(tzinfo=UTC)

Order = tuple[int, datetime, int]


def claim_of(task: TaskRow) -> Claim:
    return Claim(task.attempt, task.nonce, task.until)


def order(task: TaskRow) -> Order:
    """The best task is the lowest. `task_offers` has the same order."""
    return -task.priority, task.due_at or _NEVER, task.queued_seq


def offered(task: TaskRow, now: datetime) -> TaskRow:
    """Held by nobody, and ready unless something holds it up."""
    waits = task.blocked_by or (task.start_at and task.start_at > now)
    return task._replace(state="waiting" if waits else "ready", assignee=None, until=None)


def by_time(task: TaskRow, now: datetime) -> tuple[TaskRow, str] | None:
    """The next change that time has brought, and its event."""
    if task.wake_at is None or task.wake_at > now or task.state in ENDED:
        return None
    if task.due_at and task.due_at <= now and not task.overdue:
        return task._replace(overdue=True), "overdue"
    if task.state == "working" and not claim_of(task).lasts(now):
        task = task._replace(lapses=task.lapses + 1, until=None)
        if task.lapses >= CLAIM_ATTEMPTS.default:
            return task._replace(state="failed"), "failed"
        return offered(task, now), "lapsed"
    if task.state == "waiting" and (started := offered(task, now)).state == "ready":
        return started, "ready"
    return None


def as_of(task: TaskRow, now: datetime) -> TaskRow:
    """For a reader, who may come before the timer has stored these changes."""
    while change := by_time(task, now):
        task, _ = change
    return task


def wake_time(task: TaskRow, now: datetime) -> datetime | None:
    if task.state in ENDED:
        return None
    times = [task.until, None if task.overdue else task.due_at]
    if task.state == "waiting" and not task.blocked_by:
        times.append(task.start_at)
    elif task.state == "ready" and task.announced_seq is None:
        times.append(now + _ANNOUNCE_AFTER)
    return min(filter(None, times), default=None)
