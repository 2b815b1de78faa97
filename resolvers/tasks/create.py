"""Making a task, or a whole plan of them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import cast

from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.attachments import passed_files
from restante.resolvers.mail.writing import thread_of
from restante.resolvers.members.groups import addressees
from restante.resolvers.tasks import changes
from restante.resolvers.tasks.dependencies import add_dependents
from restante.resolvers.tasks.lookups import load_together, named_tasks, task_id, task_rows
from restante.resolvers.tasks.thread import write_text
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.times import resolve_moment
from restante.schema.operations.tasks.notice import TaskState
from restante.schema.operations.tasks.task import (
    CREATE,
    DEPENDENCY_CYCLE,
    CreateArguments,
    CreatedTask,
    CreatedTasks,
    TaskFields,
)
from restante.storage.postgres.rows import TaskRow


@dataclass(slots=True)
class _Draft:
    id: str
    key: str | None
    place: str  # what the names of its arguments start with
    fields: TaskFields
    takers: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def _drafts(arguments: CreateArguments) -> list[_Draft]:
    if not arguments.tasks:
        return [_Draft(new_id("r"), None, "", arguments)]
    if arguments.title:
        raise errors.INVALID_ARGUMENT(
            "Give `title` for one task or `tasks` for a plan, not both.", field="title"
        )
    shared = {name: getattr(arguments, name) for name in TaskFields.model_fields}
    drafts = []
    for index, task in enumerate(arguments.tasks):
        defaults = {name: value for name, value in shared.items() if getattr(task, name) is None}
        fields = task.model_copy(update=defaults)
        drafts.append(_Draft(new_id("r"), task.key, f"tasks.{index}.", fields))
    return drafts


def _ids_by_key(drafts: Sequence[_Draft]) -> dict[str, str]:
    ids: dict[str, str] = {}
    for draft in drafts:
        if draft.key and ids.setdefault(draft.key, draft.id) != draft.id:
            raise errors.INVALID_ARGUMENT(
                f"Two tasks have the key {quoted(draft.key)}. Rename one.",
                field=f"{draft.place}key",
            )
    return ids


def _refuse_cycle(drafts: Sequence[_Draft]) -> None:
    try:
        TopologicalSorter({draft.id: draft.after for draft in drafts}).prepare()
    except CycleError as cycle:
        by_id = {draft.id: draft for draft in drafts}
        keys = " after ".join(quoted(str(by_id[id].key)) for id in cycle.args[1][:-11:-1])
        raise DEPENDENCY_CYCLE(
            f"These tasks would wait for each other: {keys}. Take one out of `after`.",
            field=f"{by_id[cycle.args[1][0]].place}after",
        ) from None


async def _resolve_names(unit: Unit, drafts: Sequence[_Draft]) -> dict[str, TaskRow]:
    """Fill in takers and dependencies. Gives the earlier tasks that the drafts come after."""
    planned = _ids_by_key(drafts)
    earlier: dict[str, TaskRow] = {}
    for draft in drafts:
        fields, place = draft.fields, draft.place
        for name in ("title", "to"):
            if getattr(fields, name) is None:
                raise errors.INVALID_ARGUMENT(f"A task needs `{name}`.", field=place + name)
        named = await addressees(unit, fields.to or (), f"{place}to")
        draft.takers = sorted(taker.id for taker in named)
        if names := fields.after:
            others = [name for name in names if name not in planned]
            for name in others if planned else ():
                if not task_id(name).startswith("r_"):
                    raise errors.NOT_FOUND(
                        f"No task of this plan has the key {quoted(name)}. `after` takes keys, "
                        "spelt exactly, and the ids of earlier tasks.",
                        field=f"{place}after",
                    )
            found = {task.id: task for task in await named_tasks(unit, others, f"{place}after")}
            earlier |= found
            draft.after = [*found, *(planned[name] for name in names if name in planned)]
    if planned:
        _refuse_cycle(drafts)
    return earlier


async def _add(
    unit: Unit, draft: _Draft, dependents: Sequence[_Draft], earlier: Mapping[str, TaskRow]
) -> TaskRow:
    fields, maker, now = draft.fields, unit.caller.subject, unit.now
    team = sorted({maker, *(taker for each in (draft, *dependents) for taker in each.takers)})
    files = await passed_files(unit, fields.attachments, draft.place)
    seq = await write_text(unit, draft.id, team, fields.title, fields.body or "", files, first=True)
    row = TaskRow(
        space=unit.space.id,
        id=draft.id,
        seq=seq,
        maker=maker,
        created_at=now,
        text_seq=seq,
        takers=draft.takers,
        team=team,
        priority=fields.priority or 0,
        start_at=resolve_moment(fields.start_at, now) if fields.start_at else None,
        due_at=resolve_moment(fields.due_at, now) if fields.due_at else None,
        after=draft.after,
        blocked_by=[id for id in draft.after if id not in earlier or earlier[id].state != "done"],
        blocks=[dependent.id for dependent in dependents],
        state="waiting",
        queued_seq=seq,
        changed_seq=seq,
        modified_at=now,
    )
    if row.start_at and row.due_at and row.due_at <= row.start_at:
        raise errors.INVALID_ARGUMENT(
            "The task would be overdue before its start. A span counts from now, not from "
            "`start_at`.",
            field=f"{draft.place}due_at",
        )
    return await changes.create(unit, row)


def _preload(_: str, arguments: CreateArguments) -> Preload:
    named = {name for task in (arguments, *(arguments.tasks or ())) for name in task.after or ()}
    keys = {task.key for task in arguments.tasks or ()}
    return [(task_rows, [task_id(name) for name in named - keys])]


@writes(CREATE, preload=_preload, answers_ids_only=True)
async def create(unit: Unit, arguments: CreateArguments) -> CreatedTasks:
    await unit.require_home()
    await load_together(unit)
    drafts = _drafts(arguments)
    earlier = await _resolve_names(unit, drafts)
    dependents = defaultdict(list)
    for draft in drafts:
        for id in draft.after:
            dependents[id].append(draft)
    for id, before in earlier.items():
        takers = {taker for draft in dependents[id] for taker in draft.takers}
        await add_dependents(unit, before, [draft.id for draft in dependents[id]], takers)
    items = []
    for draft in drafts:
        task = await _add(unit, draft, dependents[draft.id], earlier)
        state = cast(TaskState, task.state)
        items.append(CreatedTask(key=draft.key, id=task.id, thread=thread_of(task.id), state=state))
    return CreatedTasks(id=items[0].id, thread=items[0].thread, state=items[0].state, items=items)
