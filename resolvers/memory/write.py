"""Editing items. A note that is too long for the database is a file, rewritten in staging."""

import asyncio
from collections.abc import Mapping
from itertools import chain
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.staging import NeedsStagingError, Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import add_file, stored_files
from restante.resolvers.files.uploads import media_type_of
from restante.resolvers.memory.appends import store_long_notes
from restante.resolvers.memory.drafts import revise
from restante.resolvers.memory.edits import apply_edits
from restante.resolvers.memory.heads import SQL, Head, open_collection, open_or_create
from restante.resolvers.memory.spellings import paths_to_write
from restante.resolvers.memory.versions import TOMBSTONE, Version, versions_at
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import TEXT_BYTES
from restante.schema.operations.memory.revisions import (
    EDITED_BYTES,
    WRITE,
    EditedItem,
    MemoryEdits,
    WriteArguments,
)
from restante.storage.postgres.rows import ExtentRow


class _Staged(NamedTuple):
    old: Mapping[str, Version]
    new: Mapping[str, Version]
    extents: Mapping[str, list[ExtentRow]]  # of the long notes, by path


def _edited_in_part(arguments: WriteArguments) -> dict[str, int]:
    """The paths whose stored text is needed, each with the index of the edit that needs it."""
    first = {edit.path: index for index, edit in reversed(list(enumerate(arguments.items)))}
    edits = arguments.items
    return {path: i for path, i in first.items() if edits[i].text is None and not edits[i].delete}


async def _respelt(
    context: Context, head: Head | None, arguments: WriteArguments
) -> WriteArguments:
    """The edits with their paths as the collection spells them."""
    given = [edit.path for edit in arguments.items]
    paths = await paths_to_write(context, head.id if head else "", given)
    edits = [edit.model_copy(update={"path": paths[edit.path]}) for edit in arguments.items]
    return arguments.model_copy(update={"items": edits})


def _is_long(version: Version) -> bool:
    return not version.file and version.size > TEXT_BYTES.default


async def _with_texts(
    context: Context, head: Head, arguments: WriteArguments, old: dict[str, Version]
) -> dict[str, Version]:
    paths = [path for path in _edited_in_part(arguments) if old[path].digest]
    if not paths:
        return old
    sources = [old[path].source for path in paths]
    rows = await context.fetch(SQL.contents, [head.id] * len(paths), paths, sources)
    return old | {
        path: old[path]._replace(text=row["body"]) for path, row in zip(paths, rows, strict=True)
    }


def _check_size(versions: list[Version]) -> None:
    if sum(version.size for version in versions) > EDITED_BYTES.default:
        raise errors.LIMIT_EXCEEDED(
            f"One write edits notes of up to {EDITED_BYTES.default} bytes in all. "
            "Go on in another item.",
            field="items",
        )


async def _with_file_texts(
    staging: Staging, arguments: WriteArguments, old: dict[str, Version]
) -> dict[str, Version]:
    wanted = {path: index for path, index in _edited_in_part(arguments).items() if old[path].file}
    _check_size([old[path] for path in wanted])
    found, loaded = await staging.find_ids({str(old[path].file) for path in wanted}), dict(old)
    for path, index in wanted.items():
        [file] = await stored_files(staging, [found[str(old[path].file)]])
        text = contents.as_text(await contents.read(staging.services, file.content), last=True)
        if text is None:
            raise errors.INVALID_ARGUMENT(
                f"{quoted(path)} is not UTF-8 text, so it cannot be edited. Replace it whole.",
                field=f"items.{index}",
            )
        loaded[path] = old[path]._replace(text=text)
    return loaded


async def _stage(staging: Staging, arguments: WriteArguments) -> _Staged:
    head = None
    try:
        head = await open_collection(staging, arguments.collection, Need.WRITE)
    except RestanteError as error:
        if error.code != errors.NOT_FOUND.name:  # the write creates it, or refuses
            raise
    arguments = await _respelt(staging, head, arguments)
    old = dict.fromkeys((edit.path for edit in arguments.items), TOMBSTONE)
    if head:
        old = await versions_at(staging, head.revision, list(old))
        old = await _with_texts(staging, head, arguments, old)
    old = await _with_file_texts(staging, arguments, old)
    new = await asyncio.to_thread(apply_edits, arguments, old)
    long = {path: version for path, version in new.items() if _is_long(version)}
    _check_size(list(long.values()))
    return _Staged(old, new, await store_long_notes(staging, old, long))


async def _with_files(unit: Unit, head: Head, staged: _Staged) -> dict[str, Version]:
    new = dict(staged.new)
    await contents.keep(unit, chain.from_iterable(staged.extents.values()))
    for path, (first, *_) in staged.extents.items():
        content = contents.Content(
            first.space, first.content, new[path].size, str(new[path].digest)
        )
        name = path.rpartition("/")[2]
        unit.charge(content.size)
        file = add_file(unit, head.resource, content, name, media_type_of(name, "text/plain"))
        new[path] = new[path]._replace(file=file, text=None)
    return new


async def _edited(
    unit: Unit,
    head: Head,
    arguments: WriteArguments,
    old: dict[str, Version],
    staged: _Staged | None,
) -> dict[str, Version]:
    if (
        staged
        and old.keys() == staged.old.keys()
        and all(old[path] == staged.old[path]._replace(text=None) for path in old)
    ):
        return await _with_files(unit, head, staged)
    if not any(old[path].file for path in _edited_in_part(arguments)):
        new = apply_edits(arguments, await _with_texts(unit, head, arguments, old))
        if not any(map(_is_long, new.values())):
            return new
    raise NeedsStagingError(head.id, f"A note of over {TEXT_BYTES.default} bytes is a file")


@writes_after(_stage, WRITE, when=lambda _: False)
async def write(unit: Unit, arguments: WriteArguments, staged: _Staged | None) -> MemoryEdits:
    head = await open_or_create(unit, arguments.collection)
    arguments = await _respelt(unit, head, arguments)
    old = await versions_at(unit, head.revision, {edit.path for edit in arguments.items})
    new = await _edited(unit, head, arguments, old, staged)
    published = await revise(unit, head, old, new, arguments.note)
    items = [
        EditedItem(path=path, digest=new[path].digest, size=new[path].size) for path in sorted(new)
    ]
    return MemoryEdits(**vars(published), items=items)
