"""The one way to make a revision: draft it, which needs no lock, and then store the draft."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.quotas import charge_revision
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import StoredFile, share_file
from restante.resolvers.mail.broadcasts import announce_revision
from restante.resolvers.members.audience import readers_of
from restante.resolvers.memory import newest
from restante.resolvers.memory.appends import Body, body_of
from restante.resolvers.memory.heads import SQL, Head, Revision, refer_to
from restante.resolvers.memory.rows import Change, NewRevision, PathRow, VersionRow, store_revisions
from restante.resolvers.memory.versions import FEW_ITEMS, TOMBSTONE, Version, change_kind, computed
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


@dataclass(slots=True)
class Draft:
    """The changes that follow `head`. The paths that come or go map to their folded forms."""

    head: Head
    paths: dict[ChangeKind, dict[str, str | None]]
    changes: list[Change] = field(default_factory=list)
    texts: list[str | None] = field(default_factory=list)  # the whole one of each change
    files: dict[int, StoredFile] = field(default_factory=dict)  # by the index of their change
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


async def _with_own_files(unit: Unit, head: Head, draft: Draft) -> list[Change]:
    """An item's file lies below its collection and has no owner, so just its readers gain it."""
    changes, files, adopted = list(draft.changes), list(draft.files.items()), set[str]()
    for first in range(0, len(files), FEW_ITEMS):  # the event loop serves others in between
        uploads = []
        for index, file in files[first : first + FEW_ITEMS]:
            row, version = file.resource.row, changes[index].version
            name = version.path.rpartition("/")[2]
            if (row.parent, composed(file.name)) != (head.id, composed(name)):
                id = share_file(unit, file, head.resource, name=name).id
                changes[index] = changes[index]._replace(version=version._replace(file=id))
            elif row.owner and row.id not in adopted:
                adopted.add(row.id)
                uploads.append(row.id)
                unit.publish("file", "created", row.id, head.resource)  # for all but its uploader
        await unit.fetch(SQL.adopt_files, uploads)
    return changes


async def announce(unit: Unit, collection: Resource, revision: Revision) -> None:
    readers, weight = await readers_of(unit, collection), weigh(revision.note, collection.path)
    await announce_revision(unit, collection, revision.number, readers, weight)


def _advanced(unit: Unit, head: Head, draft: Draft, note: str | None) -> Head:
    last, row = head.revision, head.resource.row
    counts = {kind: len(paths) for kind, paths in draft.paths.items()}
    revision = Revision(
        head.id, last.number + 1, new_id("v"), unit.caller.subject, unit.now, note,
        **counts, item_count=draft.item_count, size=last.size + draft.growth,
    )  # fmt: skip
    row = row._replace(revision=revision.id, modified_at=unit.now, generation=row.generation + 1)
    return Head(Resource(row, head.resource.parent), head.description, revision)


async def _add(unit: Unit, head: Head, draft: Draft) -> None:
    """`head` has the new revision. Its rows are buffered if later writes can do without them."""
    revision = NewRevision(head, await _with_own_files(unit, head, draft))
    if draft.copies or len(draft.changes) > FEW_ITEMS:
        await store_revisions(unit, [revision])
    else:
        unit.add(revision)
        versions = {
            row.path: Version(
                row.digest, row.size, row.file, row.metadata_digest, text,
                source=row.revision, base=row.base, appends=row.appends,
            ) if row.digest else TOMBSTONE
            for (row, _, _), text in zip(revision.changes, draft.texts, strict=True)
        }  # fmt: skip
        await newest.remember_revision(unit, head, versions, draft.paths["added"])
    if draft.copies:
        await charge_revision(unit, head.id, head.revision.number)
    else:
        unit.charge(draft.stored_bytes)


async def store_draft(unit: Unit, head: Head, draft: Draft, note: str | None) -> Publication:
    """Make the next revision, unless the draft changes nothing."""
    assert draft.follows(head)
    if changed := bool(draft.changes):
        head = _advanced(unit, head, draft, note)
        await _add(unit, head, draft)
        await announce(unit, head.resource, head.revision)
    refer_to(unit, revision := head.revision)
    return Publication(
        collection=head.id, revision=revision.number, revision_id=revision.id, changed=changed
    )


async def revise(
    unit: Unit,
    head: Head,
    old: Mapping[str, Version],
    new: Mapping[str, Version],
    note: str | None,
) -> Publication:
    return await store_draft(unit, head, await draft_revision(unit, head, old, new), note)
