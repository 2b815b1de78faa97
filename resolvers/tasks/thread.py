"""A task's text and its notes, which are messages in its thread."""

from collections.abc import Sequence

from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import StoredFile
from restante.resolvers.mail.writing import thread_of, write_message
from restante.resolvers.tasks.lookups import SQL, TaskText, texts
from restante.storage.postgres.rows import TaskRow


async def write_text(
    unit: Unit,
    id: str,
    team: list[str],
    title: str | None,
    body: str,
    files: Sequence[StoredFile],
    *,
    first: bool = False,
) -> int:
    """Add the task's text or, without a title, a note. Gives its feed number."""
    written = await write_message(
        unit,
        (),
        body,
        id=id if first else None,
        title=title,
        kind="task" if title else "note",
        thread=thread_of(id),
        reply_to=None if first else id,
        files=files,
        team=team,
    )
    unit.remember(texts, {written.seq: TaskText(title, body, written.attachments)})
    return written.seq


async def set_team(unit: Unit, task: TaskRow, team: set[str]) -> TaskRow:
    """Change who reads a task's thread. The task's row is still to be stored."""
    if team != set(task.team):
        await unit.fetch(SQL.set_team, thread_of(task.id), sorted(team))
        # The search index holds readers too.
        unit.publish("task", "updated", task.id, None)
    return task._replace(team=sorted(team))
