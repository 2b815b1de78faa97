"""The one way to make a revision: by storing its draft."""

from collections.abc import Mapping
from functools import partial

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.bulk import Bulk, adopt_bulk
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.preparing import wait_for_bulk
from restante.resolvers.engine.quotas import charge_revision
from restante.resolvers.engine.staging import NeedsStagingError, Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.broadcasts import announce_revision
from restante.resolvers.members.audience import readers_of
from restante.resolvers.memory import item_files, newest
from restante.resolvers.memory.drafts import Draft, draft_revision
from restante.resolvers.memory.heads import Head, Revision, heads_of, refer_to
from restante.resolvers.memory.rows import NewRevision, store_changes
from restante.resolvers.memory.versions import FEW_ITEMS, TOMBSTONE, Version, computed
from restante.schema.core.limits import MIB
from restante.schema.operations.memory.revisions import Publication

_FEW_BYTES = 2 * MIB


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
    return Head(Resource(row, head.resource.parent), head.description, revision, True)


async def _charge(unit: Unit, draft: Draft) -> None:
    if draft.copies:
        await charge_revision(unit, draft.head.id, draft.head.revision.number + 1)
    else:
        unit.charge(draft.stored_bytes)


async def _add(unit: Unit, head: Head, draft: Draft) -> None:
    """`head` has the new revision. Its rows are buffered if later writes can do without them."""
    changes, uploads = await item_files.with_own_files(unit, head, draft.changes, draft.files)
    await item_files.adopt_uploads(unit, head, uploads)
    if draft.copies or len(changes) > FEW_ITEMS:
        await store_changes(unit, changes, [head])
    else:
        unit.add(NewRevision(head, changes))
        versions = {
            row.path: Version(
                row.digest, row.size, row.file, row.metadata_digest, text,
                source=row.revision, base=row.base, appends=row.appends,
            ) if row.digest else TOMBSTONE
            for (row, _, _), text in zip(changes, draft.texts, strict=True)
        }  # fmt: skip
        await newest.remember_revision(unit, head, versions, draft.paths["added"])
    await _charge(unit, draft)


async def _store_early(draft: Draft, unit: Unit) -> None:
    """All but the revision itself. Files are locked last, so that nobody waits long for one."""
    head = draft.head
    if (await heads_of(unit, [head.resource])).get(head.id) != head:
        raise NeedsStagingError(head.id)
    changes, uploads = await item_files.with_own_files(unit, head, draft.changes, draft.files)
    await store_changes(unit, changes, [])
    await _charge(unit, draft)
    if not await item_files.hold_unchanged(unit, draft.file_groups):
        raise NeedsStagingError(head.id)
    await item_files.adopt_uploads(unit, head, uploads)


async def plan_storing(staging: Staging, draft: Draft) -> Draft:
    """For a draft that is made without the lock, and then given to `store_staged`."""
    files = draft.files.values()
    draft.file_groups = await computed(len(files), lambda: item_files.by_rights(files))
    if len(draft.changes) > FEW_ITEMS or draft.stored_bytes > _FEW_BYTES:
        staging.bulk = Bulk(draft.head.id, staging.caller, partial(_store_early, draft))
    await staging.services.hooks.reach("revision_drafted")
    return draft


async def store_staged(unit: Unit, head: Head, draft: Draft, note: str | None) -> Publication:
    """Has the write drafted again if anything that the draft rests on has changed."""
    if not (
        draft.follows(head)
        and await item_files.still_passable(unit, draft.file_groups)
        and (unit.bulk or await item_files.hold_unchanged(unit, draft.file_groups))
    ):
        raise NeedsStagingError(head.id)
    return await store_draft(unit, head, draft, note)


async def store_draft(unit: Unit, head: Head, draft: Draft, note: str | None) -> Publication:
    """Make the next revision, unless the draft changes nothing."""
    assert draft.follows(head)
    if changed := bool(draft.changes):
        if not head.unreserved:
            await wait_for_bulk(unit, head.id)
        head = _advanced(unit, head, draft, note)
        if not unit.bulk:
            await _add(unit, head, draft)
        elif adopt_bulk(unit):
            unit.add(NewRevision(head, []))
        else:
            raise NeedsStagingError(head.id)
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
