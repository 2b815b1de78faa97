"""Drafting the next revision of a collection, which needs no lock."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from restante.resolvers.engine.context import Context
from restante.resolvers.files.records import StoredFile
from restante.resolvers.memory import newest
from restante.resolvers.memory.appends import Body, body_of
from restante.resolvers.memory.heads import Head
from restante.resolvers.memory.rows import Change, PathRow, VersionRow
from restante.resolvers.memory.versions import TOMBSTONE, Version, change_kind, computed
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.operations.memory.collections import ChangeKind
from restante.schema.operations.memory.item_paths import collision_fault, collisions, fold
from restante.schema.operations.memory.revisions import (
    COLLECTION_ITEMS,
    PATH_COLLISION,
)
from restante.storage.postgres.rows import ResourceRow


@dataclass(slots=True)
class Draft:
    """The changes that follow `head`. The paths that come or go map to their folded forms."""

    head: Head
    paths: dict[ChangeKind, dict[str, str | None]]
    changes: list[Change] = field(default_factory=list)
    texts: list[str | None] = field(default_factory=list)  # the whole one of each change
    files: dict[int, StoredFile] = field(default_factory=dict)  # by the index of their change
    file_groups: list[list[ResourceRow]] = field(default_factory=list)  # only if it is staged
    growth: int = 0  # of the items, in bytes
    stored_bytes: int = 0  # in the changes' own bodies and metadata
    copies: bool = False  # whether any change has a source

    @property
    def item_count(self) -> int:
        return self.head.revision.item_count + len(self.paths["added"]) - len(self.paths["deleted"])

    def follows(self, head: Head) -> bool:
        """A purge changes versions without a new revision, but not without a new generation."""
        drafted = self.head.revision, self.head.resource.row.generation
        return drafted == (head.revision, head.resource.row.generation)


def _compare(
    head: Head, old: Mapping[str, Version], new: Mapping[str, Version], bodies: Mapping[str, Body]
) -> Draft:
    draft = Draft(head, {"added": {}, "modified": {}, "deleted": {}})
    collection, number = (head.resource.row.space, head.id), head.revision.number + 1
    for path in sorted(new):  # the order of the indexes
        before, after = old.get(path, TOMBSTONE), new[path]
        if before.identity == after.identity:
            continue
        kind = change_kind(before.digest, after.digest)
        folded = draft.paths[kind][path] = None if kind == "modified" else fold(path)
        if isinstance(file := after.file, StoredFile):
            draft.files[len(draft.changes)], file = file, file.id
        body = bodies.get(path) or body_of(before, after)
        metadata_bytes = len((after.metadata or "").encode())
        row = VersionRow(
            *collection, path, number, after.digest, after.size, file, after.metadata_digest,
            body.weight + metadata_bytes, body.text, after.metadata,
            body.appends and (before.base or before.source), body.appends,
        )  # fmt: skip
        path_row = None if folded is None else PathRow(*collection, path, kind == "added", folded)
        draft.changes.append(Change(row, after.source, path_row))
        draft.texts.append(after.text)
        draft.growth += after.size - before.size
        draft.stored_bytes += len((body.text or "").encode()) + metadata_bytes
        draft.copies |= after.source is not None
    return draft


async def _refuse_collisions(context: Context, draft: Draft, near: Collection[str] | None) -> None:
    """The paths that stay agree among themselves, so any collision shows between neighbours.

    An added path's nearest that stays is next to it, or next to a deleted path.
    """
    added, deleted = draft.paths["added"], draft.paths["deleted"]
    if not added:
        return
    if draft.item_count == len(added):
        near = []
    elif near is None or deleted:
        near = await newest.neighbours(context, draft.head, [*added.values(), *deleted.values()])
    found = await computed(
        len(added) + len(near),
        lambda: collisions({*added, *(path for path in near if path not in deleted)}),
    )
    if found and (path := next((path for path in added if path in found), None)):
        raise PATH_COLLISION(
            f"{quoted(path)} {collision_fault(found[path])}.",
            field="items",
            data={"path": path, "other": found[path]},
        )


async def draft_revision(
    context: Context,
    head: Head,
    old: Mapping[str, Version],
    new: Mapping[str, Version],
    bodies: Mapping[str, Body] | None = None,
    near: Collection[str] | None = None,
) -> Draft:
    """`old` has all that `new` replaces.

    A caller that has some of the `bodies`, or the live paths `near` those it adds, saves that work.
    """
    draft = await computed(len(new), lambda: _compare(head, old, new, bodies or {}))
    if draft.item_count > COLLECTION_ITEMS.default:
        raise errors.LIMIT_EXCEEDED(
            f"The collection would hold {draft.item_count} items, and the limit is "
            f"{COLLECTION_ITEMS.default}. Split it.",
            field="items",
        )
    await _refuse_collisions(context, draft, near)
    return draft
