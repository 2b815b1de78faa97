"""Tasks and their notices as callers see them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import cast

from restante.resolvers.engine.context import Context
from restante.resolvers.files.records import file_records
from restante.resolvers.mail.inbox_items import builds
from restante.resolvers.mail.inbox_view import details_of
from restante.resolvers.mail.writing import thread_of
from restante.resolvers.tasks.lookups import TaskText, taker_names, task_rows, text_seqs, texts
from restante.resolvers.tasks.states import HELD, as_of, claim_of
from restante.schema.codec import format_time
from restante.schema.operations.tasks.notice import TaskNotice, TaskState
from restante.schema.operations.tasks.task import Task
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import TaskRow


def _time(moment: datetime | None) -> str | None:
    return format_time(moment) if moment else None


def _text(
    context: Context, found: Mapping[int, TaskText], task: TaskRow, field: str, seq: int
) -> str:
    """Notes where the text is from, so that a stored result need not hold it."""
    text = (found[seq].title if field == "title" else found[seq].body) or ""
    context.text_sources[task.id, field, text] = seq
    return text


async def task_records(context: Context, rows: Sequence[TaskRow]) -> list[Task]:
    """Not authorized."""
    rows = [as_of(row, context.now) for row in rows]
    text = await context.look_up(texts, text_seqs(rows))
    names = await taker_names(context, {taker for row in rows for taker in row.takers})
    members = await context.members({id for r in rows for id in (r.maker, r.assignee) if id})
    attached = [id for row in rows for id in text[row.text_seq].attachments or ()]
    files = await file_records(context, attached) if attached else {}
    return [
        Task(
            row.id,
            _text(context, text, row, "title", row.text_seq),
            cast(TaskState, row.state),
            members[row.maker].subject,
            sorted(names[taker] for taker in row.takers),
            members[row.assignee].subject if row.assignee else None,
            row.attempt,
            claim_of(row).id(row.id) if row.state in HELD else None,
            _time(row.until),
            row.after,
            row.blocked_by,
            row.priority,
            _time(row.start_at),
            _time(row.due_at),
            row.overdue,
            _text(context, text, row, "body", row.text_seq),
            [files[id] for id in text[row.text_seq].attachments or () if id in files],
            _text(context, text, row, "note", row.note_seq) if row.note_seq else None,
            thread_of(row.id),
            format_time(row.created_at),
            format_time(row.modified_at),
        )
        for row in rows
    ]


@builds("task")
async def build_notices(context: Context, rows: Sequence[Row]) -> list[TaskNotice]:
    tasks = await context.look_up(task_rows, {row["id"] for row in rows})
    notes = [details["revision"] for details in await details_of(context, rows)]
    seqs = {tasks[row["id"]].text_seq for row in rows}.union(filter(None, notes))
    text = await context.look_up(texts, seqs)
    members = await context.members({row["actor"] for row in rows})
    return [
        TaskNotice(
            task_id=task.id,
            event=row["kind"],
            title=_text(context, text, task, "title", task.text_seq),
            state=cast(TaskState, as_of(task, context.now).state),
            by=members[row["actor"]].subject,
            note=_text(context, text, task, "note", note) if note else None,
            thread=row["thread"],
            created_at=format_time(row["created_at"]),
        )
        for row, note in zip(rows, notes, strict=True)
        for task in [tasks[row["id"]]]
    ]
