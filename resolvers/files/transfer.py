"""Opening, watching and cancelling a transfer, and reading a download's parts."""

from datetime import timedelta
from typing import cast

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import reads, writes, writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.quotas import check_room, recount_soon
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import check_offset, revision_of, stored_files, usable_file
from restante.resolvers.files.sessions import SQL, own_transfer
from restante.resolvers.files.uploads import check_digest, file_folder, media_type_of
from restante.schema.codec import b64, digest, format_time
from restante.schema.core import errors, limits
from restante.schema.core.models import Ref
from restante.schema.operations.files import transfer
from restante.schema.operations.files.transfer import (
    PART_BYTES,
    CancelledTransfer,
    Chunk,
    ChunkContent,
    Direction,
    FetchedPart,
    OpenArguments,
    OpenedTransfer,
    TransferStatus,
)
from restante.storage.postgres.rows import TransferRow

_ENVELOPE_BYTES = 1280  # a signed packet, or an answer, around a part
_ROUTE_BYTES = 64


def _lower(given: int | None, limit: limits.Limit) -> int:
    return min(given or limit.default, limit.default)


def _part_bytes(arguments: OpenArguments, by_url: bool) -> int:
    if arguments.direction == "download":  # an MCP answer holds the part twice
        rooms = {"max_response_bytes": _lower(arguments.max_response_bytes, limits.RESPONSE_BYTES)}
        rooms["max_response_bytes"] //= 2
    else:
        rooms = {"max_request_bytes": _lower(arguments.max_request_bytes, limits.REQUEST_BYTES)}
        if by_url:  # the packet is in base64 once more
            url = _lower(arguments.max_path_bytes, limits.PATH_BYTES)
            rooms["max_path_bytes"] = (url - _ROUTE_BYTES) * 3 // 4
    tightest = min(rooms, key=rooms.__getitem__)
    fits = (rooms[tightest] - _ENVELOPE_BYTES) * 3 // 4
    if fits < 1:
        raise errors.INVALID_ARGUMENT(
            f"{tightest} leaves no room for a part. Raise it, or leave it out.", field=tightest
        )
    return min(fits, _lower(arguments.requested_part_bytes, PART_BYTES))


async def _may_send_by_url(staging: Staging, _: OpenArguments) -> bool:
    """Some clients state a URL limit on every transport, which would keep their parts tiny."""
    return staging.in_url


@writes_after(_may_send_by_url, transfer.OPEN, when=lambda arguments: arguments.max_path_bytes)
async def open_transfer(
    unit: Unit, arguments: OpenArguments, by_url: bool | None
) -> OpenedTransfer:
    named, name, size, whole = arguments.target, arguments.name, arguments.size, arguments.digest
    if arguments.direction == "upload":
        folder = await file_folder(unit, named.id if named else None, Need.WRITE, "target")
        await check_room(unit, size)
        target, media_type = Ref(id=folder.id), arguments.media_type or media_type_of(name)
    elif named:
        file = await usable_file(unit, named.id, "target", named.revision)
        check_digest(file.content.digest, [whole], "digest")
        if size not in (None, file.content.size):
            raise transfer.SIZE_MISMATCH(
                f"The file has {file.content.size} bytes, not {size}. Leave the size out.",
                field="size",
            )
        target, name, media_type = file.ref, file.name, file.media_type
        size, whole = file.content.size, file.content.digest
    else:
        raise errors.INVALID_ARGUMENT("A download needs a target: the file.", field="target")
    id, part_bytes = new_id("tr"), _part_bytes(arguments, bool(by_url))
    expires_at = unit.now + timedelta(seconds=transfer.TRANSFER_SECONDS.default)
    row = TransferRow(
        id, unit.space.id, unit.caller.subject, arguments.direction, "open", target.id,
        name, media_type, size, whole, [], 1, None, None, expires_at, expires_at,
    )  # fmt: skip
    await unit.fetch(SQL.open, [row])
    return OpenedTransfer(
        transfer_id=id,
        direction=arguments.direction,
        state="open",
        target=target,
        name=name,
        media_type=media_type,
        size=size,
        digest=whole,
        expires_at=format_time(expires_at),
        part_bytes=part_bytes,
        max_request_bytes=_lower(arguments.max_request_bytes, limits.REQUEST_BYTES),
        max_response_bytes=_lower(arguments.max_response_bytes, limits.RESPONSE_BYTES),
        max_path_bytes=_lower(arguments.max_path_bytes, limits.PATH_BYTES),
    )


@reads(transfer.PART_GET)
async def part_get(context: Context, arguments: transfer.PartGetArguments) -> FetchedPart:
    session = await own_transfer(context, arguments.transfer_id, "download")
    session.require_open()
    [file], offset = await stored_files(context, [session.target]), arguments.offset
    check_offset(file, offset)
    if min(arguments.length, file.content.size - offset) > PART_BYTES.default:
        raise transfer.PART_TOO_LARGE(
            f"A part may be {PART_BYTES.default} bytes. Ask for less, or GET /_files/{file.id}.",
            field="length",
        )
    data = await contents.read(context.services, file.content, offset, arguments.length)
    content = ChunkContent(digest=digest(data), size=len(data), media_type=file.media_type)
    return FetchedPart(
        chunk=Chunk(transfer_id=session.row.id, offset=offset, content=content), data=b64(data)
    )


@reads(transfer.STATUS)
async def status(context: Context, arguments: transfer.TransferStatusArguments) -> TransferStatus:
    session = await own_transfer(context, arguments.transfer_id)
    row, after = session.row, int(arguments.cursor or 0)
    spans = []
    if row.direction == "upload" and session.state == "open":
        spans = session.received if row.size is None else session.missing(row.size)
    rest = [[max(start, after), end] for start, end in spans if end > after]
    page = rest[: arguments.limit]
    return TransferStatus(
        transfer_id=row.id,
        state=session.state,
        direction=cast(Direction, row.direction),
        generation=row.generation,
        size=row.size,
        digest=row.digest,
        missing=None if row.size is None else page,
        received=page if row.size is None else None,
        next_cursor=str(page[-1][1]) if len(page) < len(rest) else None,
        output=Ref(id=row.output, revision=revision_of(row.output)) if row.output else None,
    )


@writes(transfer.CANCEL)
async def cancel(unit: Unit, arguments: transfer.TransferArguments) -> CancelledTransfer:
    session = await own_transfer(unit, arguments.transfer_id)
    if session.state == "sealed":
        raise session.closed()
    if session.state != "open":
        return CancelledTransfer(transfer_id=session.row.id, state=session.state)
    await unit.fetch(SQL.cancel, session.row.id, unit.now)
    await recount_soon(unit)
    return CancelledTransfer(transfer_id=session.row.id, state="cancelled")
