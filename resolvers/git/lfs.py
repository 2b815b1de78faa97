"""LFS objects. Each belongs to one repository, so knowing a digest opens nothing."""

from collections.abc import Collection

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.contents import Content
from restante.resolvers.files.uploads import check_digest
from restante.resolvers.git.repositories import SQL, open_for_push
from restante.schema.core.models import Ref
from restante.schema.core.registry import Operation
from restante.schema.operations.git import repositories as git
from restante.storage.postgres.rows import ExtentRow

# It is in no catalogue, but ceilings apply by name.
LFS_UPLOAD = Operation(git.PUSH.name, git.LfsUploadArguments, Ref, "transaction", "An LFS object.")


async def lfs_objects(
    context: Context, repository: Resource, oids: Collection[str]
) -> dict[str, Content]:
    rows = await context.fetch(SQL.lfs_objects, repository.id, list(oids))
    return {
        oid: Content(context.space.id, content, size, f"sha256:{oid}")
        for oid, size, content in rows
    }


async def _store(staging: Staging, arguments: git.LfsUploadArguments) -> ExtentRow:
    await open_for_push(staging, arguments.id)
    [extent] = await staging.store([staging.body or b""])
    check_digest(extent.digest, [f"sha256:{arguments.oid}"], "oid")
    return extent


@writes_after(_store, LFS_UPLOAD)
async def upload(unit: Unit, arguments: git.LfsUploadArguments, extent: ExtentRow) -> Ref:
    repository = await open_for_push(unit, arguments.id)
    if not await lfs_objects(unit, repository, [arguments.oid]):
        [content] = await contents.keep(unit, [extent])
        await unit.fetch(SQL.add_lfs_object, repository.id, arguments.oid, content.size, content.id)
        unit.charge(content.size, repository.row.owner)
    return Ref(id=repository.id)
