from typing import cast

from restante.resolvers.access.authenticator import SQL, secret_hash
from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.access.caller import Principal
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import file_records, usable_file
from restante.resolvers.members.subjects import derived, mint
from restante.resolvers.memory import read as memory_read
from restante.schema.codec import b64, format_time, pasted_secret
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.identity.whoami import Ceiling
from restante.schema.operations.memory import collections as memory
from restante.schema.operations.memory.item_paths import check_path
from restante.schema.operations.sharing import share
from restante.schema.operations.sharing.share import (
    INVALID_SHARE,
    SHARE_PART_BYTES,
    ReadShareArguments,
    SharedContent,
    SharedItem,
    SharedType,
)
from restante.storage.postgres.credentials import CredentialRow
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import RevisionRow

# The operation that a link stands in for, which its maker's ceiling must allow.
_READ_BY = {
    "message": "message.get",
    "post": "content.post_get",
    "collection": "memory.read",
    "file": "file.read",
}


async def _shown(context: Context, name: str) -> Resource:
    resource = await context.resource(name, types=_READ_BY)
    await context.require_passable(resource, "id")
    context.caller.check_operation(REGISTRY.find(_READ_BY[resource.row.type]))
    if resource.row.state != "active":
        raise errors.INVALID_ARGUMENT("It is archived. Restore it first.", field="id")
    return resource


@writes(share.CREATE)
async def create(unit: Unit, arguments: share.ShareArguments) -> share.ShareLink:
    resource = await _shown(unit, arguments.id)
    ceiling = Ceiling(operations=[], resources=[resource.id])
    row = derived(unit, unit.caller.subject, arguments.ttl_seconds, ceiling, arguments.label)
    row, token = await mint(unit, row._replace(purpose="share"))
    assert row.expires_at
    return share.ShareLink(
        credential_id=row.id,
        token=token,
        resource=resource.id,
        expires_at=format_time(row.expires_at),
    )


async def _link(sql: Sql | Context, token: str) -> CredentialRow:
    for row in await sql.fetch(SQL.credential_by_hash, secret_hash("share", pasted_secret(token))):
        return CredentialRow(*row)
    raise INVALID_SHARE(field="token")


async def _space_of_link(sql: Sql, arguments: ReadShareArguments) -> int:
    return (await _link(sql, arguments.token)).space


def _no_item() -> RestanteError:
    return errors.NOT_FOUND("The link shows no such item. Read it without `item`.", field="item")


async def _file(context: Context, type: SharedType, id: str, offset: int) -> SharedContent:
    context.caller.check_operation(REGISTRY.find(_READ_BY["file"]))
    file = await usable_file(context, id, "item")
    data = await contents.read(context.services, file.content, offset, SHARE_PART_BYTES.default)
    size, digest = file.content.size, file.content.digest
    return SharedContent(
        type=type, name=file.name, data=b64(data), size=size, digest=digest, items=[]
    )


async def _text(
    context: Context, resource: Resource, arguments: ReadShareArguments
) -> SharedContent:
    row, type = resource.row, cast(SharedType, resource.row.type)
    [found] = await context.fetch(TREE.revision, row.revision_seq)
    revision = RevisionRow(*found)
    attached = revision.attachments or []
    if arguments.item in attached:
        return await _file(context, type, arguments.item or "", arguments.offset)
    if arguments.item:
        raise _no_item()
    files = await file_records(context, attached)
    return SharedContent(
        type=type,
        name=revision.title if type == "message" else row.name,
        text=revision.body,
        size=revision.size,
        digest=revision.digest,
        items=[SharedItem(item=id, name=files[id].name, size=files[id].size) for id in attached],
    )


async def _collection(context: Context, id: str, arguments: ReadShareArguments) -> SharedContent:
    if arguments.item is None:
        listing = memory.ReadArguments(
            collection=id, names_only=True, limit=arguments.limit, cursor=arguments.cursor
        )
        page = await memory_read.read(context, listing)
        items = [SharedItem(item=i.path, name=i.path, size=i.size) for i in page.items]
        return SharedContent(
            type="collection", items=items, cursor=page.cursor, has_more=page.has_more
        )
    try:
        one = memory.ReadArguments(collection=id, paths=[check_path(arguments.item)])
    except ValueError:
        raise _no_item() from None
    for item in (await memory_read.read(context, one)).items:
        if item.file:
            return await _file(context, "collection", item.file, arguments.offset)
        return SharedContent(
            type="collection",
            name=item.path,
            text=item.text,
            size=item.size,
            digest=item.digest,
            items=[],
        )
    raise _no_item()


@reads(share.READ, locate=_space_of_link)
async def read(context: Context, arguments: ReadShareArguments) -> SharedContent:
    link = await _link(context, arguments.token)
    if link.space != context.space.id or not link.alive(context.now):
        raise INVALID_SHARE(field="token")
    # The maker reads, in a context of its own, so nothing of it reaches the envelope.
    services = context.services
    maker = Context(services, services.database, context.space, context.cache, context.now)
    try:
        await maker.admit(Principal(link.parent, link.space, link.subject), share.CREATE)
        resource = await _shown(maker, link.ceiling["resources"][0])
    except RestanteError as refusal:
        raise refusal if refusal.retryable else INVALID_SHARE(field="token") from None
    if resource.row.type == "collection":
        return await _collection(maker, resource.id, arguments)
    if resource.row.type != "file":
        return await _text(maker, resource, arguments)
    if arguments.item:
        raise _no_item()
    return await _file(maker, "file", resource.id, arguments.offset)
