"""Scans a file's bytes, in bounded memory."""

import asyncio
import codecs
from collections.abc import AsyncIterable

from restante.resolvers.scanning.policy import Policy, place_of
from restante.schema.core.limits import KIB, MIB
from restante.schema.operations.admin.secrets import SecretFinding

START_BYTES = 8000  # by which Git, too, tells text from binary data
_WINDOW = MIB
_OVERLAP = 16 * KIB  # longer than any key


def encoding_of(start: bytes) -> str | None:
    """None for binary data. Other encodings that extend ASCII are scanned as if UTF-8."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return None if b"\0" in start[:START_BYTES] else "utf-8"


async def first_finding(
    policy: Policy, blocks: AsyncIterable[bytes], encoding: str, field: str
) -> SecretFinding | None:
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    window, lines, columns = b"", 0, 0  # the last two count what lies before the window

    def place(offset: int) -> tuple[int, int]:
        line, column = place_of(window, offset)
        return lines + line, column + columns * (line == 1)

    async def find(end: int) -> SecretFinding | None:
        """A match that starts after `end` may be cut short, and is left to the next window."""
        for match in await asyncio.to_thread(policy.find, window[: end + _OVERLAP]):
            if match.start < end:
                line, column = place(match.start)
                return SecretFinding(
                    rule=match.rule, field=field, path=None, line=line, column=column
                )
        return None

    async for block in blocks:
        window += decoder.decode(block).encode()
        while len(window) >= _WINDOW + _OVERLAP:
            end = window.rfind(b"\n", _WINDOW - _OVERLAP, _WINDOW) + 1 or _WINDOW
            if found := await find(end):
                return found
            line, column = place(end)
            window, lines, columns = window[end:], line - 1, column - 1
    return await find(len(window))
