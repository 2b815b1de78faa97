import os
from collections import Counter
from itertools import groupby

from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.access.caller import Caller
from restante.resolvers.admin.item_paths import replace_paths
from restante.resolvers.admin.purge.results import NO_BYTES, Traces, rewrite_results
from restante.resolvers.admin.purge.targets import (
    SQL,
    ItemVersion,
    Targets,
    find_targets,
    item_hash,
    item_with_hash,
)
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.locate import space_of
from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.unit import Unit
from restante.resolvers.memory.appends import release
from restante.resolvers.memory.heads import readable_heads
from restante.resolvers.memory.storing import revise
from restante.resolvers.memory.versions import TOMBSTONE, versions_at
from restante.resolvers.search.unindex import unindex, unindex_versions
from restante.schema.core import errors
from restante.schema.operations.admin import purge as root_purge
from restante.schema.operations.admin.purge import (
    PURGED,
    Purge,
    PurgeArguments,
    PurgePlan,
    PurgeTarget,
)
from restante.storage.postgres.database import Sql


def _is_job(id: str) -> bool:
    return id.startswith("job_")


async def _its_space(sql: Sql, arguments: PurgeArguments) -> int:
    if space := await space_of(sql, arguments.id):
        return space
    holding = SQL.space_of_job if _is_job(arguments.id) else TREE.space_holding
    for (space,) in await sql.fetch(holding, arguments.id):
        return int(space)
    raise errors.NOT_FOUND(
        f"There is no resource {errors.quoted(arguments.id)}. Give its id, or its path from the "
        "space on, such as /main/@alice/memory/notes.",
        field="id",
    )


@reads(root_purge.PLAN, locate=_its_space)
async def plan(context: Context, arguments: PurgeArguments) -> PurgePlan:
    if _is_job(id := arguments.id):
        return PurgePlan(items=[PurgeTarget(id=id, type="job", path=id, versions=1)])
    targets = await find_targets(context, arguments)
    rows = await context.fetch(SQL.revision_counts, [each.id for each in targets.resources])
    counts = {row["resource"]: row["count"] for row in rows}
    items = [
        PurgeTarget(id=each.id, type=each.row.type, path=each.path, versions=counts.get(each.id, 1))
        for each in targets.resources
    ]
    collections = await context.readable_ids({version.collection for version in targets.versions})
    items += [
        PurgeTarget(id=id, type="item", path=f"{collections[id].path}/{path}", versions=count)
        for (id, path), count in Counter((v.collection, v.path) for v in targets.versions).items()
    ]
    return PurgePlan(items=sorted(items, key=lambda item: item.id != targets.named.id))


async def _empty_resources(unit: Unit, resources: list[Resource], traces: Traces) -> int:
    """Gives the number of blobs."""
    ids = [resource.id for resource in resources]
    revisions = await unit.fetch(SQL.empty_revisions, ids, PURGED, NO_BYTES)
    contents = [row["content"] for row in revisions if row["content"]]
    for resource in resources:
        if resource.row.type == "repository":
            contents += [id for (id,) in await unit.fetch(SQL.empty_repository, resource.id)]
    blobs = await unit.fetch(SQL.discard_contents, contents, unit.now)
    await unit.fetch(SQL.hasten_discarded, unit.now)
    files = [resource.id for resource in resources if resource.row.type == "file"]
    transfers = await unit.fetch(SQL.empty_transfers, files, PURGED, NO_BYTES)
    await unit.fetch(SQL.empty_resources, ids, unit.now)
    traces.choices.update(id for (id,) in await unit.fetch(SQL.empty_terms, ids, PURGED))
    await unindex(unit, ids)
    traces.ids.update(ids, (id for (id,) in transfers))
    traces.post_ids.update(resource.id for resource in resources if resource.row.type == "post")
    traces.digests.update(row["digest"] for row in [*revisions, *blobs])
    for resource in resources:  # so that whoever keeps a copy by sync reads it again
        unit.publish(resource.row.type, "purged", resource.id, resource.parent)
    return len(blobs)


async def _delete_items(unit: Unit, collection: str, versions: list[ItemVersion]) -> None:
    """A new revision deletes those that are current, so that synced folders drop their copies."""
    [head] = await readable_heads(unit, [collection])
    targets = {(version.path, version.revision) for version in versions}
    now = await versions_at(unit, head.revision, {version.path for version in versions})
    old = {path: version for path, version in now.items() if (path, version.source) in targets}
    # A revision's author is a subject, and Root is none.
    root, unit.caller = unit.caller, Caller(str(head.resource.row.owner), "root")
    await revise(unit, head, old, dict.fromkeys(old, TOMBSTONE), "Purged by the server's operator")
    unit.caller = root


async def _empty_items(unit: Unit, versions: list[ItemVersion], traces: Traces) -> None:
    for collection, its_versions in groupby(versions, key=lambda version: version.collection):
        await _delete_items(unit, collection, list(its_versions))
    collections, paths, numbers, _ = zip(*versions, strict=True)
    keys = list(zip(collections, paths, numbers, strict=True))
    await release(unit, keys)
    emptied = await unit.fetch(SQL.empty_versions, collections, paths, numbers, NO_BYTES)
    await unindex_versions(unit, keys)
    traces.digests.update(digest for (digest,) in emptied)
    traces.collections.update(collections)
    traces.revisions.update(zip(collections, numbers, strict=True))


@writes(root_purge.PURGE, locate=_its_space)
async def purge(unit: Unit, arguments: PurgeArguments) -> Purge:
    if _is_job(arguments.id):
        if not await unit.fetch(SQL.empty_job, arguments.id, PURGED):
            raise errors.CONSTRAINT_CONFLICT("The job has not ended. Wait for that.", field="id")
        await unit.record("purge", arguments.id, None, False, [])
        return Purge(type="job", resources=1, blobs=0, results=0)
    targets = await find_targets(unit, arguments)
    files = [each.id for each in targets.resources if each.row.type == "file"]
    hash = arguments.item and item_hash(targets.named.id, arguments.item)
    await unit.record("purge", targets.named.id, hash, arguments.keep_attachments, files)
    return await _purge(unit, targets, arguments.item)


async def purge_again(
    unit: Unit, id: str, hash: str | None, keep_attachments: bool, files: list[str]
) -> None:
    """In an older copy. It may lack what was named, and still have files with the same bytes."""
    if _is_job(id):
        await unit.fetch(SQL.empty_job, id, PURGED)
        return
    done: set[str] = set()
    purges = [PurgeArguments(id=file) for file in files]
    if (item := hash and await item_with_hash(unit, id, hash)) or not hash:
        purges.insert(0, PurgeArguments(id=id, item=item, keep_attachments=keep_attachments))
    for arguments in purges:
        if arguments.id in done:
            continue
        try:
            targets = await find_targets(unit, arguments)
        except errors.RestanteError as refusal:
            if refusal.code != errors.NOT_FOUND.name:
                raise
        else:
            await _purge(unit, targets, arguments.item)
            done.update(each.id for each in targets.resources)


async def _purge(unit: Unit, targets: Targets, item: str | None) -> Purge:
    traces = Traces()
    blobs = await _empty_resources(unit, targets.resources, traces)
    if targets.named.row.type == "collection" and not item:
        await unit.fetch(SQL.empty_collection, targets.named.id)
        traces.ids.add(targets.named.id)
    if targets.versions:
        await _empty_items(unit, targets.versions, traces)
    if new := {path: f"purged-{os.urandom(8).hex()}" for path in targets.paths}:
        await replace_paths(unit, targets.named.id, new)
        traces.paths[targets.named.id] = new
    items = {(version.collection, version.path) for version in targets.versions}
    results = await rewrite_results(unit, traces)
    await recount_soon(unit)
    count = len(targets.resources) + len(items)
    return Purge(type=targets.named.row.type, resources=count, blobs=blobs, results=results)
