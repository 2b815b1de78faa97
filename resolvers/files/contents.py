"""Bytes in the blob store. Nothing here authorizes: that is for whatever holds the content."""

import asyncio
import codecs
from collections import deque
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from typing import NamedTuple

from restante.resolvers.engine.services import Services
from restante.resolvers.engine.unit import Unit
from restante.schema.core.limits import MIB
from restante.storage.blobs import BlobStoreError
from restante.storage.postgres.rows import ExtentRow
from restante.storage.postgres.sql import Queries

SQL = Queries("files/contents")

_EXTENTS_PER_STATEMENT = 500
_READ_AHEAD = 8  # small extents, each of which costs a round trip to the store


class Content(NamedTuple):
    space: int
    id: str
    size: int
    digest: str


async def keep(unit: Unit, extents: Iterable[ExtentRow]) -> list[Content]:
    """Refer to blobs from `Staging.store`, so that they outlive their reservation."""
    rows = list(extents)
    await unit.fetch(SQL.add_extents, rows)
    return [Content(row.space, row.content, row.size, row.digest) for row in rows]


async def _pieces(
    services: Services, content: Content, start: int, end: int
) -> AsyncGenerator[tuple[str, int, int]]:
    """The key, offset and length of each blob range that [start, end) is made of."""
    while start < end:
        rows = await services.database.in_space(content.space).fetch(
            SQL.extents, content.id, start, end, _EXTENTS_PER_STATEMENT
        )
        if not rows or rows[0]["start"] > start:
            raise BlobStoreError(f"The content {content.id} has no byte {start}.")
        for extent in [ExtentRow(*row) for row in rows]:
            if extent.start > start:
                break
            length = min(end, extent.start + extent.size) - start
            yield extent.key, start - extent.start, length
            start += length


async def _blocks(
    services: Services, content: Content, start: int, end: int
) -> AsyncGenerator[bytes]:
    blobs = services.blobs
    ahead: deque[asyncio.Task[bytes]] = deque()
    try:
        async for key, offset, length in _pieces(services, content, start, end):
            small = length <= MIB
            if small:
                ahead.append(asyncio.create_task(blobs.get_bytes(key, offset, length)))
            while len(ahead) > (_READ_AHEAD if small else 0):
                yield await ahead.popleft()
            if not small:
                async with aclosing(blobs.get(key, offset, length)) as blocks:
                    async for block in blocks:
                        yield block
        while ahead:
            yield await ahead.popleft()
    finally:
        for task in ahead:
            task.cancel()
        await asyncio.gather(*ahead, return_exceptions=True)


async def stream(
    services: Services, content: Content, start: int = 0, length: int | None = None
) -> AsyncGenerator[bytes]:
    """What a slice would give, in bounded memory. Never call it in a unit."""
    end = content.size if length is None else min(content.size, start + length)
    async with aclosing(_blocks(services, content, start, end)) as blocks:
        async for block in blocks:
            start += len(block)
            yield block
    if start < end:
        raise BlobStoreError(f"A blob of the content {content.id} is shorter than was stored.")


async def read(
    services: Services, content: Content, start: int = 0, length: int | None = None
) -> bytes:
    return b"".join([block async for block in stream(services, content, start, length)])


def as_text(data: bytes, last: bool) -> str | None:
    """None unless it is UTF-8 text. Before the last part, a cut character is left out."""
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return codecs.getincrementaldecoder("utf-8")().decode(data, final=last)
    return None
