"""Applying edits before the lock is taken: those of notes that are files, and any that take long.

The outcome for a path counts only if the write then finds there what it started from.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.staging import Staging
from restante.resolvers.files import contents
from restante.resolvers.files.records import stored_files
from restante.resolvers.memory.appends import Body, body_of, store_long_notes
from restante.resolvers.memory.edits import apply_edits, edited_in_part
from restante.resolvers.memory.heads import SQL, Head, open_collection
from restante.resolvers.memory.spellings import paths_to_write
from restante.resolvers.memory.versions import TOMBSTONE, Version, versions_at
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import TEXT_BYTES
from restante.schema.operations.memory.revisions import EDITED_BYTES, WriteArguments
from restante.storage.postgres.rows import ExtentRow

_NOTES_AT_ONCE = 16


class Outcome(NamedTuple):
    """What a write's edits make of one item."""

    old: Version
    new: Version
    body: Body
    extents: Sequence[ExtentRow] = ()  # if it is a long note

    def follows(self, now: Version) -> bool:
        old = self.old
        return (old.identity, old.file, old.appends) == (now.identity, now.file, now.appends)


Staged = Mapping[str, Outcome | None]  # for each path of a write


async def respelt(context: Context, head: Head | None, arguments: WriteArguments) -> WriteArguments:
    """The edits with their paths as the collection spells them."""
    given = [edit.path for edit in arguments.items]
    if all(map(str.isascii, given)):
        return arguments
    paths = await paths_to_write(context, head.id if head else "", given)
    edits = [edit.model_copy(update={"path": paths[edit.path]}) for edit in arguments.items]
    return arguments.model_copy(update={"items": edits})


def is_long(version: Version) -> bool:
    return not version.file and version.size > TEXT_BYTES.default


async def with_texts(
    context: Context, head: Head | None, old: dict[str, Version], wanted: Collection[str]
) -> dict[str, Version]:
    paths = [path for path in old if path in wanted and old[path].digest and old[path].text is None]
    if not (head and paths):
        return old
    sources = [old[path].source for path in paths]
    rows = await context.select(SQL.contents, [head.id] * len(paths), paths, sources)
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
    wanted = {path: index for path, index in edited_in_part(arguments).items() if old[path].file}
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


async def _head_if_any(context: Context, collection: str) -> Head | None:
    try:
        return await open_collection(context, collection, Need.WRITE)
    except RestanteError as error:
        if error.code != errors.NOT_FOUND.name:  # the write creates it, or refuses
            raise
        return None


async def _versions(context: Context, head: Head | None, paths: set[str]) -> dict[str, Version]:
    if head is None:
        return dict.fromkeys(paths, TOMBSTONE)
    return await versions_at(context, head.revision, paths)


def _outcome(old: Version, new: Version, extents: Sequence[ExtentRow] = ()) -> Outcome:
    body = Body(None) if extents else body_of(old, new)
    return Outcome(old._replace(text=None), new._replace(text=None), body, extents)


async def stage(staging: Staging, arguments: WriteArguments) -> Staged:
    head = await _head_if_any(staging, arguments.collection)
    arguments = await respelt(staging, head, arguments)
    old = await _versions(staging, head, {edit.path for edit in arguments.items})
    old = await with_texts(staging, head, old, edited_in_part(arguments))
    old = await _with_file_texts(staging, arguments, old)
    new = await asyncio.to_thread(apply_edits, arguments, old)
    long = {path: version for path, version in new.items() if is_long(version)}
    _check_size(list(long.values()))
    extents = await store_long_notes(staging, old, long)
    return await asyncio.to_thread(
        lambda: {path: _outcome(old[path], new[path], extents.get(path, ())) for path in new}
    )


class _Write(NamedTuple):
    arguments: WriteArguments
    staged: dict[str, Outcome | None]


def _follow_through(writes: list[_Write], items: dict[str, Version]) -> None:
    """Each item up to the write that fails or needs the blob store, which ends the batch."""
    for path, old in items.items():
        with suppress(RestanteError):
            for arguments, staged in (write for write in writes if path in write.staged):
                new = apply_edits(arguments, {path: old})[path]
                if old.file or is_long(new):
                    break
                outcome = staged[path] = _outcome(old, new)
                if new.identity != old.identity:
                    old = new._replace(appends=outcome.body.appends)


async def _apply_ahead(context: Context, head: Head | None, writes: list[_Write]) -> None:
    old = await _versions(context, head, {path for write in writes for path in write.staged})
    paths = list(old)
    for first in range(0, len(paths), _NOTES_AT_ONCE):
        some = {path: old[path] for path in paths[first : first + _NOTES_AT_ONCE]}
        await asyncio.to_thread(
            _follow_through, writes, await with_texts(context, head, some, some)
        )


async def apply_ahead(context: Context, batch: Sequence[WriteArguments]) -> Sequence[Staged]:
    """Each write starts from what those before it make. A refusal is left to the write itself."""
    staged: list[dict[str, Outcome | None]] = [{} for _ in batch]
    heads: dict[str, Head | None] = {}  # by id, or by name if it is yet to be made
    writes: defaultdict[str, list[_Write]] = defaultdict(list)
    opened: dict[str, Head | None] = {}
    with suppress(RestanteError):
        for given, its_own in zip(batch, staged, strict=True):
            if (name := given.collection) not in opened:
                opened[name] = await _head_if_any(context, name)
            arguments = await respelt(context, head := opened[name], given)
            its_own.update(dict.fromkeys(edit.path for edit in arguments.items))
            heads[key := head.id if head else name] = head
            writes[key].append(_Write(arguments, its_own))
    with suppress(ValueError):  # a sweep has taken a version between two statements
        for key, head in heads.items():
            await _apply_ahead(context, head, writes[key])
    return staged
