"""An upload's parts and its seal.

A part is written to a key of its own and accepted under the space's lock. An accepted part never
changes, and the sealed file is made of the very same blobs.
"""

import asyncio
import hashlib
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.quotas import check_room
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.contents import Content
from restante.resolvers.files.records import add_file, usable_file
from restante.resolvers.files.running_hashes import HashPoint, RunningHashes
from restante.resolvers.files.screening import screen_content
from restante.resolvers.files.sessions import SQL, Transfer, own_transfer
from restante.resolvers.files.uploads import check_digest, decode_data, file_folder
from restante.schema.codec import digest
from restante.schema.core import errors
from restante.schema.core.limits import MIB
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.secrets import SECRET_FOUND
from restante.schema.operations.browse.urls import RANGE_NOT_SATISFIABLE
from restante.schema.operations.files import transfer
from restante.schema.operations.files.file import FILE_BYTES
from restante.schema.operations.files.transfer import (
    CHUNK_CONFLICT,
    PART_BYTES,
    TRANSFER_RANGES,
    Chunk,
    ChunkContent,
    PartArguments,
    PartPutArguments,
    SealArguments,
    SealedTransfer,
    StoredPart,
    StreamedPartArguments,
)
from restante.storage.blobs import BlobStoreError
from restante.storage.blobs.store import blocks_of
from restante.storage.postgres.rows import ExtentRow

# `transfer.part_put` as the raw PUT calls it. It is in no catalogue, but ceilings apply by name.
PART_STREAM = Operation(
    transfer.PART_PUT.name, StreamedPartArguments, StoredPart, "transaction", "A part, raw."
)


class _Part(NamedTuple):
    extent: ExtentRow
    cut_stream: str | None = None  # the reservation of a stream that ended early


async def _place(
    context: Context, arguments: PartArguments, length: int
) -> tuple[Transfer, ExtentRow | None]:
    """The upload, if a part may go there, and the part that has just that range already."""
    session = await own_transfer(context, arguments.transfer_id, "upload")
    start, end = arguments.offset, arguments.offset + length
    if session.state not in ("open", "sealed"):
        raise session.closed()
    received = session.received
    overlaps = any(start < last and first < end for first, last in received)
    for row in await context.fetch(SQL.part_at, session.row.id, start) if overlaps else ():
        if row["size"] == length:
            return session, ExtentRow(*row)
    session.require_open()
    if overlaps:
        raise CHUNK_CONFLICT(field="offset")
    size = FILE_BYTES.default if session.row.size is None else session.row.size
    if end > size:
        raise RANGE_NOT_SATISFIABLE(
            f"The part ends at byte {end}, and the upload at {size}. Check the offset.",
            field="offset",
        )
    joins = any(start == last or end == first for first, last in received)
    if len(received) >= TRANSFER_RANGES.default and not joins:
        raise errors.LIMIT_EXCEEDED(
            f"An upload may have {TRANSFER_RANGES.default} separate ranges. Fill some gaps first.",
            field="offset",
        )
    return session, None


async def _hashed_so_far(context: Context, id: str, end: int) -> HashPoint:
    """A copy of the furthest running hash up to `end` that stands on accepted parts."""
    best = HashPoint("", 0, hashlib.sha256())
    if points := [
        point for point in context.services.part(RunningHashes).of(id) if point.end <= end
    ]:
        rows = await context.fetch(SQL.accepted_keys, [point.key for point in points])
        accepted = {key for (key,) in rows}
        best = max([best, *(p for p in points if p.key in accepted)], key=lambda point: point.end)
    return best._replace(sha256=best.sha256.copy())


async def _hashing(chunks: AsyncIterable[bytes], sha256: "hashlib._Hash") -> AsyncGenerator[bytes]:
    async for block in blocks_of(MIB, chunks):
        hashed = asyncio.get_running_loop().run_in_executor(None, sha256.update, block)
        yield block
        await hashed


async def _drain(chunks: AsyncIterable[bytes], sha256: "hashlib._Hash") -> int:
    return sum([len(block) async for block in _hashing(chunks, sha256)])


def _spelt(sha256: "hashlib._Hash") -> str:
    return f"sha256:{sha256.hexdigest()}"


async def _write(
    staging: Staging,
    session: Transfer,
    key: str,
    span: range,
    data: bytes | AsyncIterable[bytes],
) -> ExtentRow:
    id, so_far = session.row.id, await _hashed_so_far(staging, session.row.id, span.start)
    # The store hashes each blob, and that is all that an upload in one part needs.
    in_order = so_far.end == span.start and len(span) != session.row.size
    if in_order and isinstance(data, bytes):
        so_far.sha256.update(data)
    elif in_order and not isinstance(data, bytes):
        data = _hashing(data, so_far.sha256)
    extent = (await staging.put(key, data))._replace(content=id, start=span.start)
    if in_order:
        point = HashPoint(key, span.start + extent.size, so_far.sha256)
        staging.services.part(RunningHashes).add(id, point)
    return extent


async def _store_part(staging: Staging, arguments: PartPutArguments) -> _Part:
    data = decode_data(arguments.data)
    if not data:
        raise errors.INVALID_ARGUMENT("A part needs at least one byte.", field="data")
    if len(data) > PART_BYTES.default:
        raise transfer.PART_TOO_LARGE(
            f"A part may be {PART_BYTES.default} bytes. Split it, or use a raw PUT.", field="data"
        )
    check_digest(digest(data), [arguments.digest], "digest")
    session, same_range = await _place(staging, arguments, len(data))
    if same_range:
        return _Part(same_range._replace(digest=arguments.digest))
    [key] = await staging.reserve()
    span = range(arguments.offset, arguments.offset + len(data))
    return _Part(await _write(staging, session, key, span, data))


async def _store_stream(staging: Staging, arguments: StreamedPartArguments) -> _Part:
    """Whatever arrives is kept, even if the stream ends early, so that it can be resumed."""
    assert staging.body is not None
    session, same_range = await _place(staging, arguments, arguments.length)
    if same_range:
        sha256 = hashlib.sha256()
        size = await _drain(staging.body, sha256)
        return _Part(same_range._replace(size=size, digest=_spelt(sha256)))
    await check_room(staging, arguments.length)
    [key] = await staging.reserve(until=session.row.expires_at)
    await staging.fetch(SQL.start_stream, session.row.id, staging.resource_id)
    span = range(arguments.offset, arguments.offset + arguments.length)
    extent = await _write(staging, session, key, span, staging.body)
    return _Part(extent, staging.resource_id if extent.size < len(span) else None)


async def accept_part(unit: Unit, arguments: PartArguments, part: _Part) -> StoredPart:
    extent = part.extent
    if not extent.size:
        raise errors.INVALID_ARGUMENT("No byte of the part arrived. Send it again.")
    session, same_range = await _place(unit, arguments, extent.size)
    if same_range and same_range.digest != extent.digest:
        raise CHUNK_CONFLICT(
            "Other bytes were received for this range. Check the file, or open a new transfer.",
            field="offset",
        )
    # Its sender has given up on it and started again: keeping it would spoil that attempt.
    if part.cut_stream not in (None, session.row.latest_stream):
        raise CHUNK_CONFLICT("A newer PUT has taken the place of this one, which was cut short.")
    if not same_range:
        await unit.fetch(SQL.add_part, *extent)
        unit.charge(extent.size)
    content = ChunkContent(
        digest=extent.digest, size=extent.size, media_type=session.row.media_type
    )
    return StoredPart(chunk=Chunk(transfer_id=extent.content, offset=extent.start, content=content))


writes_after(_store_part, transfer.PART_PUT)(accept_part)
writes_after(_store_stream, PART_STREAM)(accept_part)


async def _complete(context: Context, arguments: SealArguments) -> Transfer:
    """The upload, if it has just the bytes [0, final_size)."""
    session = await own_transfer(context, arguments.transfer_id, "upload")
    if session.state not in ("open", "sealed"):
        raise session.closed()
    size, last = arguments.final_size, max((end for _, end in session.received), default=0)
    if session.row.size not in (None, size) or last > size:
        raise transfer.SIZE_MISMATCH(
            f"The upload has {session.row.size or last} bytes, not {size}. Check the size.",
            field="final_size",
        )
    if gaps := session.missing(size):
        raise transfer.TRANSFER_INCOMPLETE(data={"missing": [list(gap) for gap in gaps[:50]]})
    return session


async def _measure(context: Context, id: str, size: int) -> str:
    for row in await context.fetch(SQL.part_at, id, 0):
        if row["size"] == size:
            return str(row["digest"])
    _, start, sha256 = await _hashed_so_far(context, id, size)
    async with aclosing(
        contents.stream(context.services, Content(context.space.id, id, size, ""), start)
    ) as blocks:
        await _drain(blocks, sha256)
    for row in await context.fetch(contents.SQL.extents, id, size - 1, size, 1):
        # For the retry of a caller who would not wait this long.
        context.services.part(RunningHashes).add(id, HashPoint(row["key"], size, sha256))
    return _spelt(sha256)


async def _screen(staging: Staging, content: Content) -> None:
    try:
        await screen_content(staging, content, "transfer_id")
    except errors.RestanteError as refusal:
        if refusal.code == SECRET_FOUND.name:  # its parts go with the next clean-up
            await staging.fetch(SQL.cancel, content.id, staging.now)
        raise


async def _verify(staging: Staging, arguments: SealArguments) -> None:
    session = await _complete(staging, arguments)
    row = session.row
    if session.state == "sealed":
        check_digest(row.digest, [arguments.final_digest], "final_digest")
        return
    try:
        measured = await _measure(staging, row.id, arguments.final_size)
        check_digest(measured, [arguments.final_digest, row.digest], "final_digest")
        await _screen(staging, Content(row.space, row.id, arguments.final_size, measured))
    except BlobStoreError:
        await _complete(staging, arguments)  # clean-up may have taken the parts meanwhile
        raise
    await staging.services.hooks.reach("before_seal")


@writes_after(_verify, transfer.SEAL)
async def seal(unit: Unit, arguments: SealArguments, _: None) -> SealedTransfer:
    session = await _complete(unit, arguments)
    row = session.row
    content = Content(row.space, row.id, arguments.final_size, arguments.final_digest)
    if row.output:
        file = await usable_file(unit, row.output, "transfer_id")
    else:
        folder = await file_folder(unit, row.target, Need.WRITE, "transfer_id")
        id, owner = new_id("r"), unit.caller.subject
        await unit.fetch(SQL.seal, content.id, content.size, content.digest, id)
        file = add_file(unit, folder, content, row.name, row.media_type, id=id, owner=owner)
    unit.output = file.ref
    unit.refs.append(file.ref)
    return SealedTransfer(
        transfer_id=row.id,
        state="sealed",
        size=content.size,
        digest=content.digest,
        file=file.record(),
    )
