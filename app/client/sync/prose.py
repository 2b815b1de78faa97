"""Merging Markdown and plain text, where two insertions at one place can both stay."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from restante.app.client.sync.alignment import between, kept_lines
from restante.app.client.sync.front_matter import merge_front_matter, split_front_matter
from restante.app.client.sync.line_merge import Lines, merge_lines

_FENCE = re.compile(rb"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?=[^`]*$)|~{3,}(?!~))")
_HEADING = re.compile(rb"(#{1,6})[ \t]")
_ITEM = re.compile(rb"([-*+]|\d+[.)])[ \t]|\|")  # of a list, or a table's row


class _Block(NamedTuple):
    """A line with the indented lines and fenced code that belong to it."""

    gap: Lines  # the blank lines before it
    lines: Lines  # none for a gap at the end

    @property
    def text(self) -> bytes:
        return b"\n".join(line.rstrip() for line in self.lines)

    @property
    def level(self) -> int:
        """A heading's level, or 0."""
        return len(heading[1]) if self.lines and (heading := _HEADING.match(self.lines[0])) else 0

    @property
    def is_item(self) -> bool:
        return not self.lines or bool(_ITEM.match(self.lines[0]))


def _in_code(lines: Lines) -> list[bool]:
    """Whether a code fence is open before each line, and after the last."""
    fence, found = b"", [False]
    for line in lines:
        if not fence:
            fence = opening[1] if (opening := _FENCE.match(line)) else b""
        elif (bare := line.lstrip(b" \t>").rstrip()).startswith(fence) and not bare.strip(fence):
            fence = b""
        found.append(bool(fence))
    return found


def _blocks(lines: Lines) -> list[_Block]:
    found: list[tuple[Lines, list[bytes]]] = []
    gap: list[bytes] = []
    for line, in_code in zip(lines, _in_code(lines), strict=False):
        if not in_code and not line.strip():
            gap.append(line)
            continue
        if found and (in_code or line.startswith((b" ", b"\t"))):
            found[-1][1].extend([*gap, line])
        else:
            found.append((tuple(gap), [line]))
        gap = []
    if gap:
        found.append((tuple(gap), []))
    return [_Block(before, tuple(block)) for before, block in found]


def _one_after_the_other(theirs: list[_Block], ours: list[_Block]) -> list[_Block]:
    if theirs and ours and theirs[-1].lines and ours[0].lines and theirs[0].gap:  # noqa: SIM102
        if all(block.is_item for block in (*theirs, ours[0])):  # the gap leads to one list
            return [*theirs, ours[0]._replace(gap=theirs[-1].gap if theirs[1:] else ()), *ours[1:]]
    return theirs + ours


def _join_section(theirs: list[_Block], ours: list[_Block], whole: bool) -> list[_Block]:
    """Blocks that both have stay once, unless each side has them under other words of its own."""
    if all(block.is_item for block in theirs + ours):
        known = {block.text for block in theirs if block.lines}
        return _one_after_the_other(theirs, [block for block in ours if block.text not in known])
    texts = [block.text for block in theirs], [block.text for block in ours]
    pairs = [
        (i, j) for i, j in kept_lines(*texts) if whole or re.search(rb"[\w\x80-\xff]", texts[0][i])
    ]
    joined: list[_Block] = []
    position = 0
    for left, right in between(pairs, *texts):
        joined += theirs[position : left.start]
        others, mine = theirs[left], ours[right]
        if not whole and others and mine and not all(block.is_item for block in others + mine):
            return joined + theirs[left.start :] + ours[right.start :]
        joined += _one_after_the_other(others, mine)
        position = left.stop
    return joined + theirs[position:]


def _sections(blocks: list[_Block], level: int) -> Iterator[list[_Block]]:
    """What comes before the first heading of that level, and then each heading with its text."""
    starts = [at for at, block in enumerate(blocks) if block.level == level]
    for start, end in zip([0, *starts], [*starts, len(blocks)], strict=True):
        yield blocks[start:end]


def _join(theirs: list[_Block], ours: list[_Block], whole: bool) -> list[_Block]:
    """Theirs first, but all text stays under its own heading. `whole` says that they are files."""
    level = min((block.level for block in theirs + ours if block.level), default=0)
    if not level:
        return _join_section(theirs, ours, whole)
    (their_lead, *others), (our_lead, *mine) = _sections(theirs, level), _sections(ours, level)
    places: defaultdict[bytes, deque[int]] = defaultdict(deque)
    for at, section in enumerate(others):
        places[section[0].text].append(at)
    for heading, *body in mine:
        if same := places[heading.text]:
            section = others[same.popleft()]
            section[1:] = _join(section[1:], body, whole)
        else:
            others.append([heading, *body])
    return _join(their_lead, our_lead, whole) + [block for section in others for block in section]


def _keep_both(theirs: Lines, ours: Lines, whole: bool = False) -> Lines | None:
    shorter, longer = sorted((theirs, ours), key=len)
    if longer[: len(shorter)] == shorter:
        return longer
    if _in_code(theirs)[-1] or _in_code(ours)[-1]:  # one would end up in the other's code
        return None
    blocks = _join(_blocks(theirs), _blocks(ours), whole)
    return tuple(line for block in blocks for line in block.gap + block.lines)


def merge_prose(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    (old_head, old), (my_head, mine), (their_head, others) = map(
        split_front_matter, (base, ours, theirs)
    )
    in_code = _in_code(old)
    head = merge_front_matter(old_head, my_head, their_head)
    body = merge_lines(
        old, mine, others, lambda at, a, b: None if in_code[at] else _keep_both(a, b)
    )
    return None if head is None or body is None else head + body


def _title(lines: Lines) -> bytes | None:
    """The first heading. Without one, a first line that is underlined or stands alone."""
    blocks = _blocks(lines)
    if heading := next((block for block in blocks if block.level), None):
        return heading.lines[0].strip()
    if blocks[1:] and (blocks[1].gap or not blocks[1].text.strip(b"=-")):
        return blocks[0].text
    return None


def merge_new_prose(ours: Lines, theirs: Lines) -> Lines | None:
    """Two files without a common version merge if they have one title, or only one has text."""
    (my_head, mine), (their_head, others) = map(split_front_matter, (ours, theirs))
    if mine and others and mine != others:  # noqa: SIM102
        if (title := _title(mine)) is None or title != _title(others):
            return None
    head, body = merge_front_matter((), my_head, their_head), _keep_both(others, mine, whole=True)
    return None if head is None or body is None else head + body
