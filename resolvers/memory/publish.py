"""Publishing and restoring. What may be large is drafted before the lock is taken."""

import asyncio
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.screening import policy_of
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import StoredFile, record_source, usable_file
from restante.resolvers.memory.drafts import Draft, draft_revision
from restante.resolvers.memory.heads import SQL, Head, numbered, open_collection
from restante.resolvers.memory.item_files import named_files
from restante.resolvers.memory.spellings import all_spellings, paths_to_write
from restante.resolvers.memory.storing import plan_storing, store_draft, store_staged
from restante.resolvers.memory.versions import FEW_ITEMS, TOMBSTONE, Version, computed, versions_at
from restante.resolvers.scanning.arguments import refusal, scan, texts_of
from restante.schema.codec import canonical_json, digest, dump_json, parse_json
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.names import composed
from restante.schema.core.registry import validate_arguments
from restante.schema.operations.memory.revisions import (
    MANIFEST_BYTES,
    PUBLISH,
    RESTORE,
    Manifest,
    NewItem,
    Publication,
    PublishArguments,
    RestoreArguments,
    RevisionArguments,
)

_NO_LIMIT = 2**31


async def _expected_head(context: Context, arguments: RevisionArguments) -> Head:
    head = await open_collection(context, arguments.collection, Need.WRITE)
    number, id = head.revision.number, head.revision.id
    if arguments.expected_revision != number or arguments.expected_revision_id not in (None, id):
        raise errors.REVISION_CONFLICT(
            f"The newest revision is {number} ({id}), which is not the one expected. "
            "Read it and merge before you retry.",
            field="expected_revision",
            data={"collection": head.id, "revision": number, "revision_id": id},
        )
    return head


def _parse_manifest(data: bytes) -> Manifest:
    try:
        if not isinstance(value := parse_json(data), dict):
            raise errors.INVALID_ARGUMENT("It must be a JSON object with `items` and `delete`.")
        return validate_arguments(Manifest, value)
    except RestanteError as error:
        field = ".".join(filter(None, ["manifest", error.field_path]))
        raise errors.INVALID_ARGUMENT(f"In the manifest: {error.message}", field=field) from None


async def _read_manifest(staging: Staging, arguments: PublishArguments) -> Manifest:
    file = await usable_file(staging, str(arguments.manifest), "manifest", passing_on=True)
    if file.content.size > MANIFEST_BYTES.default:
        raise errors.LIMIT_EXCEEDED(
            f"A manifest may have {MANIFEST_BYTES.default} bytes. Publish it as several deltas.",
            field="manifest",
        )
    data = await contents.read(staging.services, file.content)
    manifest = await asyncio.to_thread(_parse_manifest, data)
    _check_mode(arguments.mode, manifest)
    if (policy := await policy_of(staging)).mode != "off":
        found = await asyncio.to_thread(lambda: scan(policy, texts_of(manifest, "manifest.")))
        if found.findings:
            raise refusal(found.findings)
    return manifest


def _check_mode(mode: str, manifest: Manifest) -> None:
    if mode == "snapshot" and manifest.items is None:
        raise errors.INVALID_ARGUMENT(
            "A snapshot needs `items`. To delete everything, give an empty list.", field="items"
        )
    if mode == "snapshot" and manifest.delete:
        raise errors.INVALID_ARGUMENT(
            "A snapshot deletes what it leaves out. Leave `delete` out.", field="delete"
        )
    if both := {item.path for item in manifest.items or ()}.intersection(manifest.delete):
        raise errors.INVALID_ARGUMENT(
            f"{quoted(min(both))} is in both `items` and `delete`. Keep one.", field="delete"
        )


def _version_of(item: NewItem, files: Mapping[str, StoredFile]) -> Version:
    if item.file:
        file = files[item.file]
        version = Version(file.content.digest, file.content.size, file)
    else:
        version = Version.of_text(item.text or "")
    if item.metadata is None:
        return version
    return version._replace(
        metadata=dump_json(item.metadata).decode(),
        metadata_digest=digest(canonical_json(item.metadata)),
    )


async def _draft_publication(
    context: Context, head: Head, arguments: PublishArguments, manifest: Manifest
) -> Draft:
    items = manifest.items or []
    files = await named_files(context, (item.file for item in items if item.file))
    given = [*(item.path for item in items), *manifest.delete]
    paths = await paths_to_write(context, head.id, given)
    named = None if arguments.mode == "snapshot" else {*paths.values()}
    old = await versions_at(context, head.revision, named)

    def versions() -> dict[str, Version]:
        # Deleting one spelling and adding another, as a rename does, replaces the item.
        new: dict[str, Version] = {}
        for item in items:
            if paths[item.path] in new:
                raise errors.INVALID_ARGUMENT(
                    f"{quoted(item.path)} is there twice, in two Unicode forms. Give it once.",
                    field="items",
                )
            new[paths[item.path]] = _version_of(item, files)
        if arguments.keep_metadata:
            new = {path: new[path].with_metadata_of(old.get(path, TOMBSTONE)) for path in new}
        return dict.fromkeys(old, TOMBSTONE) | new

    new = await computed(len(items), versions)
    return await draft_revision(context, head, old, new)


@asynccontextmanager
async def _ahead(staging: Staging, arguments: RevisionArguments) -> AsyncIterator[Head]:
    """Drafting without the lock, where a fault may only be what another writer has just done."""
    head = await _expected_head(staging, arguments)
    try:
        yield head
    except RestanteError:
        await _expected_head(staging, arguments)
        raise


async def _prepare_publication(staging: Staging, arguments: PublishArguments) -> Draft:
    if not arguments.manifest:
        _check_mode(arguments.mode, arguments)
    elif arguments.items is not None or arguments.delete:
        raise errors.INVALID_ARGUMENT(
            "Give either `manifest`, or `items` and `delete`.", field="manifest"
        )
    async with _ahead(staging, arguments) as head:  # first, so a sure refusal costs no download
        manifest = await _read_manifest(staging, arguments) if arguments.manifest else arguments
        noted = len(staging.needs)
        draft = await _draft_publication(staging, head, arguments, manifest)
    del staging.needs[noted:]  # one for each file; `store_staged` checks them by the group
    return await plan_storing(staging, draft)


def _may_change_many(arguments: PublishArguments) -> bool:
    named = len(arguments.items or ()) + len(arguments.delete)
    return arguments.mode == "snapshot" or named > FEW_ITEMS


@writes_after(
    _prepare_publication,
    PUBLISH,
    when=lambda arguments: arguments.manifest,
    also_when=_may_change_many,
)
async def publish(unit: Unit, arguments: PublishArguments, staged: Draft | None) -> Publication:
    if staged is None:
        _check_mode(arguments.mode, arguments)
    head = await _expected_head(unit, arguments)
    if staged:
        publication = await store_staged(unit, head, staged, arguments.note)
    else:
        draft = await _draft_publication(unit, head, arguments, arguments)
        publication = await store_draft(unit, head, draft, arguments.note)
    if arguments.manifest:
        await record_source(unit, head.id, publication.revision, arguments.manifest, "manifest")
    return publication


async def _paths_within(
    context: Context, head: Head, wanted: int, names: Collection[str]
) -> set[str]:
    """The items that are named, or lie in a folder that is, then or now."""
    newest = head.revision.number
    spelt = await all_spellings(context, head.id, names)
    rows = await context.fetch(SQL.paths_within, head.id, spelt, wanted, newest)
    found = {composed(row["name"]) for row in rows}
    if unknown := [name for name in names if composed(name) not in found]:
        raise errors.NOT_FOUND(
            f"Neither revision {wanted} nor the newest has an item or folder "
            f"{quoted(min(unknown))}. Check the path and its letter case.",
            field="paths",
            data={"path": min(unknown)},
        )
    return {row["path"] for row in rows}


async def _draft_restoration(context: Context, head: Head, arguments: RestoreArguments) -> Draft:
    wanted = await numbered(context, head, arguments.revision, "revision")
    if arguments.paths is None:
        numbers = wanted.number, head.revision.number, wanted.number + 1
        changed = await context.fetch(SQL.changes, head.id, *numbers, "", _NO_LIMIT)
        paths = {row["path"] for row in changed}
    else:
        paths = await _paths_within(context, head, wanted.number, arguments.paths)
    old = await versions_at(context, head.revision, paths)
    return await draft_revision(context, head, old, await versions_at(context, wanted, paths))


async def _prepare_restoration(staging: Staging, arguments: RestoreArguments) -> Draft:
    async with _ahead(staging, arguments) as head:
        draft = await _draft_restoration(staging, head, arguments)
    return await plan_storing(staging, draft)


@writes_after(_prepare_restoration, RESTORE, when=lambda _: False, also_when=lambda _: True)
async def restore(unit: Unit, arguments: RestoreArguments, staged: Draft | None) -> Publication:
    head = await _expected_head(unit, arguments)
    await numbered(unit, head, arguments.revision, "revision")  # a sweep may have taken it since
    note = arguments.note or f"Restored from revision {arguments.revision}"
    if staged:
        return await store_staged(unit, head, staged, note)
    return await store_draft(unit, head, await _draft_restoration(unit, head, arguments), note)
