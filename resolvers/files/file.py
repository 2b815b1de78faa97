from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import reads, writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.quotas import check_room
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import add_file, check_offset, stored_files, usable_file
from restante.resolvers.files.screening import screen_bytes
from restante.resolvers.files.uploads import (
    check_digest,
    decode_data,
    file_folder,
    media_type_of,
)
from restante.schema.codec import b64, digest
from restante.schema.operations.files import file
from restante.schema.operations.files.file import (
    BINARY,
    File,
    FileExcerpt,
    FilePage,
    UploadArguments,
)
from restante.storage.postgres.rows import ExtentRow, ResourceRow


async def _store(staging: Staging, arguments: UploadArguments) -> tuple[str, ExtentRow]:
    await file_folder(staging, arguments.folder, Need.WRITE, "folder")
    data = decode_data(arguments.data) if arguments.data else (arguments.text or "").encode()
    if arguments.digest:
        check_digest(digest(data), [arguments.digest], "digest")
    await check_room(staging, len(data))
    await screen_bytes(staging, data, "data" if arguments.data else "text")
    [extent] = await staging.store([data])
    return staging.resource_id, extent


@writes_after(_store, file.UPLOAD)
async def upload(unit: Unit, arguments: UploadArguments, stored: tuple[str, ExtentRow]) -> File:
    id, extent = stored
    folder = await file_folder(unit, arguments.folder, Need.WRITE, "folder")
    [content] = await contents.keep(unit, [extent])
    unit.charge(content.size)
    media_type = arguments.media_type or media_type_of(
        arguments.name, BINARY if arguments.text is None else "text/plain"
    )
    owner = unit.caller.subject
    added = add_file(unit, folder, content, arguments.name, media_type, id=id, owner=owner)
    unit.output = added.ref
    unit.refs.append(added.ref)
    return added.record()


@reads(file.GET)
async def get(context: Context, arguments: file.FileArguments) -> File:
    found = await usable_file(context, arguments.id)
    context.refs.append(found.ref)
    return found.record()


@reads(file.READ)
async def read(context: Context, arguments: file.FileReadArguments) -> FileExcerpt:
    found, offset = await usable_file(context, arguments.id), arguments.offset
    check_offset(found, offset)
    size = found.content.size
    data = await contents.read(context.services, found.content, offset, arguments.length)
    text = contents.as_text(data, last=offset + len(data) == size)
    end = offset + len(data if text is None else text.encode())
    return FileExcerpt(
        file=found.record(),
        text=text,
        data=b64(data) if text is None else None,
        next_offset=end if end < size else None,
    )


@reads(file.LIST)
async def list_files(context: Context, arguments: file.FileListArguments) -> FilePage:
    folder = await file_folder(context, arguments.folder, Need.READ, "folder")
    listing = ["files", folder.id]
    [after] = await feed_position(context, listing, arguments.cursor, 0)
    found = await context.fetch(contents.SQL.in_folder, folder.id, after, arguments.limit + 1)
    rows = [ResourceRow(*row) for row in found[: arguments.limit]]
    files = await stored_files(context, await context.readable(rows))
    return FilePage(
        items=[each.record() for each in files],
        cursor=feed_cursor(context, listing, rows[-1].seq if rows else after),
        has_more=len(rows) < len(found),
    )
