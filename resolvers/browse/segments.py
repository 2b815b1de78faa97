"""ReadCursor: one revision's text in parts."""

import codecs
import re

from restante.resolvers.browse import continuations
from restante.resolvers.browse.discovery import open_resource
from restante.resolvers.browse.documents import DOCUMENTS
from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.projection import revisions_of
from restante.resolvers.files import contents
from restante.schema.core import errors
from restante.schema.operations.browse.discovery import (
    NOT_TEXT,
    READ_SEGMENT,
    SegmentArguments,
    TextSegment,
)
from restante.storage.postgres.database import Sql

_FIRST_BYTES = 8192
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")
_FENCE = re.compile(r"\ufeff? {0,3}(`{3,}(?=[^`]*$)|~{3,})")
_LONGEST_FENCE = 32  # a cursor carries it


def _cut_at_block(text: str, fence: str) -> tuple[int, str]:
    """Where to end a segment of `text`, which starts inside the code fence `fence`, if any.

    After the last whole block, or else line. Also gives the fence that is open there.
    """
    block_end, line_end, position = 0, 0, 0
    while line := _LINE.match(text, position):
        position = line_end = line.end()
        marks = opening[1][:_LONGEST_FENCE] if (opening := _FENCE.match(line[0])) else ""
        if not fence:
            fence = marks
            block_end = block_end if line[0].strip() else line_end
        elif marks.startswith(fence) and not line[0].strip().strip(fence[0]):
            fence, block_end = "", line_end
    return (block_end, "") if block_end else (line_end or len(text), fence)


async def _locate(sql: Sql, arguments: SegmentArguments) -> int | None:
    return await continuations.locate(sql, arguments.id, arguments.cursor)


async def _window(
    context: Context, name: str, revision: str | None, offset: int, length: int
) -> tuple[str, str, int, bytes]:
    """The resource's id, its revision, its size and these of its bytes."""
    if name in DOCUMENTS:
        raise errors.INVALID_ARGUMENT(f"{name} is short. Read it with discovery.get.", field="id")
    resource = await open_resource(context, name, revision)
    [row] = await revisions_of(context, [resource])
    if row is None or resource.row.revision is None:
        raise NOT_TEXT(f"A {resource.row.type} has no text of its own. List it.", field="id")
    if row["content"]:
        stored = contents.Content(context.space.id, row["content"], row["size"], row["digest"])
        data = await contents.read(context.services, stored, offset, length)
    else:
        data = row["body"].encode()[offset : offset + length]
    return resource.id, resource.row.revision, row["size"], data


@reads(READ_SEGMENT, locate=_locate)
async def read_segment(context: Context, arguments: SegmentArguments) -> TextSegment:
    name, revision, unit, length = arguments.id, arguments.revision, "blocks", _FIRST_BYTES
    offset, fence, target = 0, "", None
    if arguments.cursor:
        state = continuations.resume(context, READ_SEGMENT, arguments.cursor)
        target, revision, unit, length, offset, fence = state
        named = (await open_resource(context, name, None)).id if name else target
        if named != target or arguments.revision not in (None, revision):
            raise errors.INVALID_CURSOR(
                "The cursor reads on in another resource or revision.", field="cursor"
            )
        name = target
        context.refs.clear()
    if name is None:
        raise errors.INVALID_ARGUMENT("Give 'id', or a 'cursor' to read on.", field="id")
    unit, length = arguments.unit or unit, arguments.max_bytes or length
    id, revision, size, data = await _window(context, name, revision, offset, length)
    is_last = offset + len(data) == size
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(data, final=is_last)
    except UnicodeDecodeError:
        raise NOT_TEXT(field="id") from None
    cursor = None
    if not is_last:
        if unit == "blocks":
            # A carriage return at the end may be half of a line break.
            end, fence = _cut_at_block(text.removesuffix("\r") or text, fence)
            text = text[:end]
        position = (offset + len(text.encode()), fence)
        cursor = continuations.issue(context, READ_SEGMENT, id, revision, unit, length, *position)
    return TextSegment(
        resource=id,
        revision=revision,
        offset=offset,
        size=size,
        text=text,
        cursor=cursor,
        has_more=cursor is not None,
        next=continuations.path_of(cursor),
    )
