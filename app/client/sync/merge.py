"""Three-way merge of a file's bytes: as prose where its name says so, and else strictly."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable
from typing import NamedTuple

from restante.app.client.sync.line_merge import Lines, changed, merge_lines
from restante.app.client.sync.prose import merge_new_prose, merge_prose

_Merge = Callable[[Lines, Lines, Lines], Lines | None]

_PROSE = re.compile(
    r".*\.(md|markdown|mdown|mkd|mdc|txt|text|rst|adoc|org)|readme|notes|todo|changelog|memory"
)
_CODE_NAMED_AS_TEXT = re.compile(
    r"(cmakelists|cmakecache|robots|.*(requirements|constraints).*)\.txt"
)


class _Text(NamedTuple):
    """A file's lines, and how it was saved. The two merge apart from each other."""

    lines: Lines  # each with an end, even the last
    mark: bytes
    ends: frozenset[bytes]
    open_ended: bool

    @classmethod
    def of(cls, data: bytes) -> "_Text":
        body = data.removeprefix(BOM_UTF8)
        lines = body.splitlines(keepends=True)
        ends = [end for line in lines if (end := line[len(line.rstrip(b"\r\n")) :])]
        if open_ended := len(ends) < len(lines):
            lines[-1] += ends[-1] if ends else b"\n"
        return cls(tuple(lines), data[: len(data) - len(body)], frozenset(ends), open_ended)

    def ending_in(self, end: bytes) -> Lines:
        return tuple(line.rstrip(b"\r\n") + end for line in self.lines)


def _merge_texts(base: _Text, ours: _Text, theirs: _Text, merge: _Merge) -> bytes | None:
    if len(ours.ends) > 1 or len(theirs.ends) > 1:  # then a line's end is part of the line
        lines = merge(base.lines, ours.lines, theirs.lines)
    else:
        ends = ours.ends | theirs.ends
        if len(ends) > 1:
            ends -= base.ends or ours.ends  # that of the side that converted the file
            if len(ends) != 1 or len(base.ends) > 1:
                return None
        [end] = ends or [min(base.ends, default=b"\n")]
        lines = merge(base.ending_in(end), ours.ending_in(end), theirs.ending_in(end))
    if lines is None:
        return None
    body = b"".join(lines)
    if len(body.splitlines()) != len(lines):  # a CR has met an LF, and a blank line would go
        return None
    open_ended = changed(base.open_ended, ours.open_ended, theirs.open_ended)
    if lines and open_ended:
        body = body.removesuffix(lines[-1]) + (lines[-1].rstrip(b"\r\n") or lines[-1])
    return changed(base.mark, ours.mark, theirs.mark) + body


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def _is_prose(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return bool(_PROSE.fullmatch(name)) and not _CODE_NAMED_AS_TEXT.fullmatch(name)


def merge_file(path: str, base: bytes | None, ours: bytes, theirs: bytes) -> bytes | None:
    """The file with both sides' edits, or None where they conflict or are not text.

    There is no base where both sides created the file.
    """
    if ours == theirs or base in (ours, theirs):
        return theirs if ours == base else ours
    sides = base or b"", ours, theirs
    if any(b"\0" in side or side.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) for side in sides):
        return None
    old, mine, others = map(_Text.of, sides)
    if base is not None:
        merged = _merge_texts(old, mine, others, merge_prose if _is_prose(path) else merge_lines)
    elif _is_prose(path):
        merged = _merge_texts(old, mine, others, lambda _, *new: merge_new_prose(*new))
    else:
        return None
    if merged is None or _is_utf8(merged):
        return merged
    two_encodings = any(not side.isascii() and _is_utf8(side) for side in (ours, theirs))
    return None if two_encodings else merged
