"""The one way to make a revision: draft it, which needs no lock, and then store the draft."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import starmap
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.quotas import charge_revision
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import StoredFile, share_file
from restante.resolvers.mail.broadcasts import announce_revision
from restante.resolvers.members.audience import audience
from restante.resolvers.memory.appends import addition
from restante.resolvers.memory.heads import SQL, Head, Revision, refer_to
from restante.resolvers.memory.versions import TOMBSTONE, Version, change_kind, computed
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.names import composed
from restante.schema.operations.memory.collections import ChangeKind
from restante.schema.operations.memory.item_paths import collision_fault, collisions, fold
from restante.schema.operations.memory.revisions import (
    COLLECTION_ITEMS,
    PATH_COLLISION,
    Publication,
)

_FILE_COLUMN = 1 + Version._fields.index("file")


@dataclass(frozen=True, slots=True)
class Draft:
    """The changes that follow `head`. The paths that come or go map to their folded forms."""

    head: Head
    paths: dict[ChangeKind, dict[str, str | None]]
    growth: int  # in bytes
    columns: list[tuple[Any, ...]]  # the arrays of `put_versions`
    path_columns: list[tuple[Any, ...]]  # and those of `put_paths`

    @property
    def item_count(self) -> int:
        return self.head.revision.item_count + len(self.paths["added"]) - len(self.paths["deleted"])

    def follows(self, head: Head) -> bool:
        """A purge changes versions without a new revision, but not without a new generation."""
        drafted = self.head.revision, self.head.resource.row.generation
        return drafted == (head.revision, head.resource.row.generation)


def _compare(head: Head, old: Mapping[str, Version], new: Mapping[str, Version]) -> Draft:
    paths: dict[ChangeKind, dict[str, str | None]] = {"added": {}, "modified": {}, "deleted": {}}
    rows, path_rows, growth = [], [], 0
    for path in sorted(new):  # the order of the indexes
        before, after = old.get(path, TOMBSTONE), new[path]
        if before.identity != after.identity:
            kind = change_kind(before.digest, after.digest)
            folded = paths[kind][path] = None if kind == "modified" else fold(path)
            if folded is not None:
                path_rows.append((path, kind == "added", folded))
            growth += after.size - before.size
            rows.append((path, *after, addition(before, after)))
    columns = (list(zip(*each, strict=True)) for each in (rows, path_rows))
    return Draft(head, paths, growth, *columns)


async def _refuse_collisions(context: Context, draft: Draft) -> None:
    """The paths that stay agree among themselves, so any collision shows between neighbours.

    An added path's nearest that stays is next to it, or next to a deleted path.
    """
    added, deleted = draft.paths["added"], draft.paths["deleted"]
    if not added:
        return
    near = []
    if draft.item_count > len(added):
        near = await context.fetch(
            SQL.neighbours, draft.head.id, [*added.values(), *deleted.values()]
        )
    found = await computed(
        len(added) + len(near),
        lambda: collisions({*added, *(path for (path,) in near if path not in deleted)}),
    )
    if found and (path := next((path for path in added if path in found), None)):
        raise PATH_COLLISION(
            f"{quoted(path)} {collision_fault(found[path])}.",
            field="items",
            data={"path": path, "other": found[path]},
        )


async def draft_revision(
    context: Context, head: Head, old: Mapping[str, Version], new: Mapping[str, Version]
) -> Draft:
    """`old` has all that `new` replaces."""
    draft = await computed(len(new), lambda: _compare(head, old, new))
    if draft.item_count > COLLECTION_ITEMS.default:
        raise errors.LIMIT_EXCEEDED(
            f"The collection would hold {draft.item_count} items, and the limit is "
            f"{COLLECTION_ITEMS.default}. Split it.",
            field="items",
        )
    await _refuse_collisions(context, draft)
    return draft


async def _own_files(
    unit: Unit, head: Head, files: Iterable[tuple[str, str | StoredFile | None]]
) -> tuple[str | None, ...]:
    """An item's file lies below its collection and has no owner, so just its readers gain it."""
    uploads: set[str] = set()

    def own(path: str, file: str | StoredFile | None) -> str | None:
        if not isinstance(file, StoredFile):
            return file
        row, name = file.resource.row, path.rpartition("/")[2]
        if (row.parent, composed(file.name)) != (head.id, composed(name)):
            return share_file(unit, file, head.resource, name=name).id
        if row.owner and row.id not in uploads:
            uploads.add(row.id)
            unit.publish("file", "created", row.id, head.resource)  # for all but its uploader
        return row.id

    ids = tuple(starmap(own, files))
    if uploads:
        await unit.fetch(SQL.adopt_files, list(uploads))
    return ids


async def announce(unit: Unit, collection: Resource, revision: Revision) -> None:
    readers, weight = await audience(unit, collection), weigh(revision.note, collection.path)
    await announce_revision(unit, collection, revision.number, readers, weight)


async def store_draft(unit: Unit, head: Head, draft: Draft, note: str | None) -> Publication:
    """Make the next revision, unless the draft changes nothing."""
    assert draft.follows(head)
    revision = last = head.revision
    if columns := list(draft.columns):
        counts = {kind: len(paths) for kind, paths in draft.paths.items()}
        revision = Revision(
            head.id, last.number + 1, new_id("v"), unit.caller.subject, unit.now, note,
            **counts, item_count=draft.item_count, size=last.size + draft.growth,
        )  # fmt: skip
        files = zip(columns[0], columns[_FILE_COLUMN], strict=True)
        columns[_FILE_COLUMN] = await _own_files(unit, head, files)
        if draft.path_columns:
            await unit.fetch(SQL.put_paths, head.id, *draft.path_columns)
        await unit.fetch(SQL.put_versions, head.id, revision.number, *columns)
        await unit.fetch(SQL.advance, *revision)
        await charge_revision(unit, head.id, revision.number)
        await announce(unit, head.resource, revision)
    refer_to(unit, revision)
    return Publication(
        collection=head.id, revision=revision.number, revision_id=revision.id, changed=bool(columns)
    )


async def revise(
    unit: Unit,
    head: Head,
    old: Mapping[str, Version],
    new: Mapping[str, Version],
    note: str | None,
) -> Publication:
    return await store_draft(unit, head, await draft_revision(unit, head, old, new), note)
