"""Editing items. A note that is too long for the database is a file, rewritten in staging."""

from itertools import chain

from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.preparing import Turns, UnpreparedError
from restante.resolvers.engine.staging import NeedsStagingError
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import add_file
from restante.resolvers.files.uploads import media_type_of
from restante.resolvers.memory import newest
from restante.resolvers.memory.drafts import draft_revision
from restante.resolvers.memory.edits import apply_edits, edited_in_part, takes_long
from restante.resolvers.memory.heads import Head
from restante.resolvers.memory.staged_edits import (
    Outcome,
    Staged,
    apply_ahead,
    is_long,
    respelt,
    stage,
    with_texts,
)
from restante.resolvers.memory.storing import store_draft
from restante.resolvers.memory.versions import Version
from restante.schema.core.limits import TEXT_BYTES
from restante.schema.operations.memory.revisions import (
    WRITE,
    EditedItem,
    MemoryEdits,
    WriteArguments,
)

_TRIES_AHEAD = 3  # if others change the items each time, the edits are applied under the lock


def _ready(
    unit: Unit, arguments: WriteArguments, old: dict[str, Version], staged: Staged | None
) -> dict[str, Outcome]:
    """What was worked out before the lock was taken, and still holds."""
    _, ahead = (unit.prepared or {}).get(apply_ahead, (0, {}))
    staged = staged or ahead.get(id(arguments))
    if not staged or staged.keys() != old.keys():
        return {}
    return {path: made for path, made in staged.items() if made and made.follows(old[path])}


def _leave_lock_if_long(unit: Unit, arguments: WriteArguments, old: dict[str, Version]) -> None:
    """The edits are then applied outside it, with those of the batch's other writes."""
    batch = [each for each in unit.batch if isinstance(each, WriteArguments)] or [arguments]
    if unit.prepared is None or not takes_long(arguments.items, old, len(batch)):
        return
    tries, _ = unit.prepared.get(apply_ahead, (0, {}))

    async def prepare(context: Context, _: Turns) -> object:
        return tries + 1, dict(zip(map(id, batch), await apply_ahead(context, batch), strict=True))

    if tries < _TRIES_AHEAD:
        raise UnpreparedError(prepare, apply_ahead)


async def _edited(
    unit: Unit, head: Head, arguments: WriteArguments, old: dict[str, Version]
) -> dict[str, Version]:
    """What the edits make of the items in `old`."""
    in_part = edited_in_part(arguments)
    if not any(old[path].file for path in old if path in in_part):
        _leave_lock_if_long(unit, arguments, old)
        new = apply_edits(arguments, await with_texts(unit, head, old, in_part))
        if not any(map(is_long, new.values())):
            return new
    raise NeedsStagingError(head.id, f"A note of over {TEXT_BYTES.default} bytes is a file")


def _adopted(unit: Unit, head: Head, path: str, outcome: Outcome, old: Version) -> Version:
    """A staged version, with its file if it is a long note."""
    new = outcome.new._replace(source=outcome.new.source and old.source)
    if not outcome.extents:
        return new
    first, name = outcome.extents[0], path.rpartition("/")[2]
    content = contents.Content(first.space, first.content, new.size, str(new.digest))
    unit.charge(content.size)
    return new._replace(
        file=add_file(unit, head.resource, content, name, media_type_of(name, "text/plain"))
    )


def _preload(subject: str, arguments: WriteArguments) -> Preload:
    paths = [edit.path for edit in arguments.items]
    return newest.preload(subject, arguments.collection, paths, edited_in_part(arguments))


@writes_after(stage, WRITE, when=lambda _: False, preload=_preload)
async def write(unit: Unit, arguments: WriteArguments, staged: Staged | None) -> MemoryEdits:
    head = await newest.open_or_create(unit, arguments.collection)
    arguments = await respelt(unit, head, arguments)
    paths = sorted({edit.path for edit in arguments.items})
    old, near = await newest.items_now(unit, head, paths, edited_in_part(arguments))
    ready = _ready(unit, arguments, old, staged)
    others = {path: old[path] for path in paths if path not in ready}
    new = await _edited(unit, head, arguments, others)
    if extents := list(chain.from_iterable(outcome.extents for outcome in ready.values())):
        await contents.keep(unit, extents)
    new |= {path: _adopted(unit, head, path, ready[path], old[path]) for path in ready}
    bodies = {path: outcome.body for path, outcome in ready.items()}
    draft = await draft_revision(unit, head, old, new, bodies, near)
    published = await store_draft(unit, head, draft, arguments.note)
    items = [EditedItem(path=path, digest=new[path].digest, size=new[path].size) for path in paths]
    return MemoryEdits(**vars(published), items=items)
