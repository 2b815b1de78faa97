"""Splits a text into the passages that are indexed, ranked and shown."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain, pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

from restante.resolvers.search.front_matter import day_in, front_matter, printable

LENGTH = 600
_LONGEST_GAP = 40
_CONTEXT_PART = 100
_CONTEXT = 300
# Beyond so many, sections must average this length, or a text of headings would flood the index.
_FREE_SECTIONS, _LEAST_SECTION = 500, 100
_PARSED_AT_ONCE = 1 << 18  # the parser needs some hundred bytes for each line

_MARKDOWN = MarkdownIt("commonmark").disable(["inline", "reference", "list", "blockquote"])
_MAY_HAVE_HEADING = re.compile(r"(?:^|\r) {0,3}(?:#|[-=]+[ \t]*\r?$)", re.MULTILINE)
_LINE_END = re.compile(r"\r\n?|\n")
# Where a block that is too long is cut, best first: before a list item, after a sentence that
# ends its line, after any line, after a sentence, after a word.
_CUTS = [
    re.compile(pattern)
    for pattern in (
        r"[\r\n](?= {0,3}(?:[-*+]|\d{1,9}[.)]) )",
        r"[.!?。！？][\r\n]",
        r"[.!?]\s|[。！？]|[\r\n](?=\|)",
        r"[\r\n]",
        r"[\s,;，、]",
    )
]
_EXTENSION = re.compile(r"\.(?:md|markdown|txt)$", re.IGNORECASE)
_NAME_WORD = re.compile(r"[^\s/>,_-]+")
_NO_WORD = re.compile(r"^\d|\d\D|\d{3}|^.\d|^[a-f]{7,}$")
BLANK = " \t\r\n\ufeff"


class Passage(NamedTuple):
    offset: int  # in characters
    text: str
    context: str  # the document's name, title and tags, and the headings above
    date: datetime | None  # from a heading above, front matter or the name


class Split(NamedTuple):
    passages: list[Passage]
    tags: list[str]


class _Block(NamedTuple):
    start: int
    level: int = 0  # of a heading
    heading: str = ""


def _blocks(body: str, start: int) -> Iterator[_Block]:
    """Paragraphs, headings and fenced code, from `start` on."""
    yield _Block(start)
    if len(body) - start <= LENGTH and not _MAY_HAVE_HEADING.search(body[start:]):
        return
    for at in range(start, len(body), _PARSED_AT_ONCE):
        text = body[at : at + _PARSED_AT_ONCE]
        lines = [at, *(at + end.end() for end in _LINE_END.finditer(text))]
        tokens = _MARKDOWN.parse(text)
        for index, token in enumerate(tokens):
            if token.type == "heading_open" and token.map:
                yield _Block(lines[token.map[0]], int(token.tag[1]), tokens[index + 1].content)
            elif token.level == 0 and token.map:
                yield _Block(lines[token.map[0]])


def _cut(body: str, start: int, least: int) -> int:
    """The best place after `least` to end a passage that begins at `start`."""
    for pattern in _CUTS:
        if ends := [cut.end() for cut in pattern.finditer(body, least, start + LENGTH)]:
            return ends[-1]
    return start + LENGTH


def _spans(body: str, starts: list[int], end: int) -> Iterator[tuple[int, int]]:
    """Fills passages with whole blocks. Only one that no passage could hold is cut."""
    start = starts[0]
    for block, following in pairwise([*starts, end]):
        if following - start > LENGTH and block > start:
            fits_alone = following - block <= LENGTH
            if fits_alone or block - start > LENGTH // 2:
                yield start, block
                start = block
        while following - start > LENGTH:
            cut = _cut(body, start, start + LENGTH // 3)
            yield start, cut
            start = cut
    yield start, end


def _sections(body: str, start: int) -> Iterator[tuple[list[str], list[int], int]]:
    """Each with the headings above it, where its blocks start, and its end. A heading without
    text of its own goes with the next one below it."""
    above: list[_Block] = []
    starts: list[int] = []
    has_text, count = False, 0
    for block in _blocks(body, start):
        is_new = block.level and (has_text or (above and above[-1].level >= block.level))
        if is_new and count < _FREE_SECTIONS + block.start / _LEAST_SECTION:
            yield [one.heading for one in above], starts, block.start
            starts, count = [], count + 1
        if block.level:
            above = [*(one for one in above if one.level < block.level), block]
        if has_text or not starts:  # a heading stays with the block after it
            starts.append(block.start)
        has_text = not block.level
    yield [one.heading for one in above], starts, len(body)


def _context(parts: list[str]) -> str:
    """If it is too long, the nearest headings stay."""
    short = (" ".join(part[:_CONTEXT_PART].split()) for part in parts)
    return " > ".join(dict.fromkeys(filter(None, short)))[-_CONTEXT:]


def split(body: str, name: str = "", whole_up_to: int = 0) -> Split:
    """There is always a passage, so that a document without text is found by its name.

    A text of at most `whole_up_to` characters is one passage, unless it has front matter.
    """
    body, name = printable(body), printable(name)
    front = front_matter(body)
    about = [_EXTENSION.sub("", name), front.title, ", ".join(front.tags)]
    dated = front.date or day_in(name)
    if len(body) <= whole_up_to and not front.end:
        text = body.lstrip(BLANK)
        whole = Passage(len(body) - len(text), text.rstrip(BLANK), _context(about), dated)
        return Split([whole], [])
    sections = _sections(body, front.end or int(body.startswith("\ufeff")))
    passages = []
    for headings, starts, end in chain([([], [0], front.end)] * front.says_more, sections):
        context = _context(about + headings)
        date = next(filter(None, map(day_in, reversed(headings))), dated)
        for start, stop in _spans(body, starts, end):
            if text := body[start:stop].lstrip(BLANK):
                passages.append(Passage(stop - len(text), text.rstrip(BLANK), context, date))
    return Split(passages or [Passage(0, "", _context(about), dated)], list(front.tags))


def with_gaps(body: str, passages: list[Passage]) -> list[str]:
    """Their texts, each with the blanks up to the next of its section, so two can be joined."""
    texts = [passage.text for passage in passages]
    for at, (one, following) in enumerate(pairwise(passages)):
        gap = body[one.offset + len(one.text) : following.offset]
        if (one.context, one.date) == (following.context, following.date) and len(
            gap
        ) <= _LONGEST_GAP:
            texts[at] += printable(gap)
    return texts


def model_text(context: str, text: str) -> str:
    """What a model reads of a passage. Ids and numbers in names would only blur its meaning."""
    words = (word for word in _NAME_WORD.findall(context) if not _NO_WORD.search(word))
    about = " ".join(dict.fromkeys(words))
    return " ".join((f"{text} ({about})" if about else text).split())
