"""A document as rows of the index."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import accumulate
from typing import Literal, NamedTuple

from restante.resolvers.search import labels
from restante.resolvers.search.documents import Document
from restante.resolvers.search.lexemes import passage_lexemes
from restante.resolvers.search.passages import Passage, split, with_gaps
from restante.resolvers.search.text import lexemes_in
from restante.schema.operations.search.lexical import TextField
from restante.schema.operations.search.query import INDEXED_FILE_BYTES
from restante.storage.postgres.database import Row

# What a lexeme begins with in each field. The statements that score know them too.
MARKS: dict[TextField, str] = {"name": "^", "metadata": "#", "body": ""}
# A lexeme that stands for a passage but is not in its text, as one of its date or its heading.
IMPLIED = "="

Omission = Literal["unread", "not_text", "too_long", "failed"]

_VECTOR_BYTES = 1_000_000  # PostgreSQL takes just under 1 MiB
_SATURATION = 1.2  # BM25's k1
_FAINT = 0.01
_ONE_ENTRY_CHARACTERS = 2000
_SHORT_MESSAGE = 8000
# Most of what a server keeps is mail, and one entry takes a third of the room of a split text's.
_UNSPLIT_MESSAGE = 1200  # about as much as a model reads


class Entry(NamedTuple):
    """The columns of the statement `put`."""

    resource: str
    item: str
    version: int
    seq: int
    created_at: datetime
    modified_at: datetime
    name: str = ""
    weight: int = 0
    labels: str = ""
    marked: str = ""
    words: str = ""
    tiers: str = "{}"
    impacts: str = "{}"
    passage: int = 0
    dated_at: datetime | None = None
    start: int | None = None
    context: str | None = None
    text: str | None = None
    omission: Omission | None = None


def _shared_labels(document: Document, tags: list[str]) -> Iterator[str]:
    """Those that its passages have too."""
    resource = document.resource
    yield from dict.fromkeys(labels.places(resource))
    yield labels.fact("type", document.type)
    yield labels.fact("author", document.author)
    yield from (labels.fact("tag", tag) for tag in tags)
    # An archived topic is the query's business, as it can be reopened without a feed item here.
    if any(row.state == "archived" and row.type != "topic" for row in resource.lineage()):
        yield labels.ARCHIVED


def _document_labels(document: Document, seq: int, omission: Omission | None) -> Iterator[str]:
    row = document.resource.row
    yield from (labels.DOCUMENT, labels.block(row.space, seq), labels.fact("owner", document.owner))
    if document.kind:
        yield labels.fact("kind", document.kind)
    if document.has_attachment:
        yield labels.ATTACHMENT
    if row.reply_to:
        yield labels.REPLY
    if omission:
        yield labels.INCOMPLETE


def _passage_labels(document: Document, position: int) -> list[str]:
    drawn = zlib.crc32(f"{document.key}{position}".encode()) % labels.SAMPLE_STEP == 0
    return [labels.PASSAGE, labels.SAMPLED] if drawn else [labels.PASSAGE]


def _cut(lexemes: str, room: int) -> str:
    encoded = lexemes.encode()
    return lexemes if len(encoded) <= room else encoded[:room].rpartition(b" ")[0].decode()


def _with_words(entry: Entry, impacts: Mapping[str, float]) -> Entry:
    """Lexemes of equal impact form a run, so a lexeme's place in the string tells its impact."""
    by_level = defaultdict(list)
    for lexeme, impact in impacts.items():
        by_level[impact].append(lexeme)
    levels = sorted(by_level, reverse=True)
    runs = [" ".join(by_level[level]) for level in levels]
    starts = accumulate((len(run) + 1 for run in runs[:-1]), initial=1)
    return entry._replace(
        words=_cut(" ".join(runs), _VECTOR_BYTES - len(entry.labels) - len(entry.marked.encode())),
        tiers=f"{{{','.join(map(str, starts))}}}",
        impacts=f"{{{','.join(str(round(100 * level)) for level in levels)}}}",
    )


def _by_frequency(text: str) -> dict[str, float]:
    return {
        lexeme: round((_SATURATION + 1) * count / (count + _SATURATION), 1)
        for lexeme, count in Counter(lexemes_in(text)).items()
    }


def _marked(document: Document) -> str:
    marked = " ".join(
        mark + lexeme
        for field, mark in MARKS.items()
        if mark and document.texts[field]
        for lexeme in dict.fromkeys(lexemes_in(document.texts[field]))
    )
    return _cut(marked, _VECTOR_BYTES // 2)


def _starts(document: Document, passages: list[Passage]) -> list[int]:
    """Files are read from an offset in bytes, and other texts from one in characters."""
    offsets, body = [passage.offset for passage in passages], document.texts["body"]
    if document.file is None:
        return offsets
    stretches = (body[start:end] for start, end in zip([0, *offsets], offsets, strict=False))
    return list(accumulate(len(stretch.encode()) for stretch in stretches))


def _bare(document: Document, seq: int) -> Entry:
    return Entry(*document.key, document.version, seq, document.created_at, document.modified_at)


def placeholder(row: Row) -> Entry:
    """Stands for the document of an entry until it is read again. It has none of its words."""
    *columns, _number, old = row
    kept = [label for label in old.split() if label not in (labels.PASSAGE, labels.SAMPLED)]
    facts = " ".join([*kept, labels.INCOMPLETE])
    return Entry(*columns)._replace(labels=facts, omission="unread")


def failure(document: Document, seq: int) -> Entry:
    """Stands for a document that could not be indexed, so that its readers are told."""
    facts = [*_shared_labels(document, []), *_document_labels(document, seq, "failed")]
    return _bare(document, seq)._replace(labels=" ".join(facts), omission="failed")


def entries(document: Document, seq: int, omission: Omission | None = None) -> list[Entry]:
    """The entry of the whole document comes first."""
    body, bare = document.texts["body"], _bare(document, seq)
    is_message = document.resource.row.type == "message"
    passages, tags = split(body, document.caption, _UNSPLIT_MESSAGE * is_message)
    own_tags = document.resource.row.tags or []
    shared = list(_shared_labels(document, [*own_tags, *tags]))
    facts = [*shared, *_document_labels(document, seq, omission)]
    name = "" if document.name == f"{document.resource.id}.md" else document.name
    whole = bare._replace(name=name, marked=_marked(document), omission=omission)
    at_hand = is_message and len(body) <= _SHORT_MESSAGE
    # A file's entry holds all of its text, to check phrases on, so a passage cannot share it.
    alone = len(passages) == 1 and len(body) <= (0 if document.file else _ONE_ENTRY_CHARACTERS)
    base, base_labels = (whole, facts) if alone else (bare, shared)

    unread_size = min(document.size, INDEXED_FILE_BYTES.default)
    made, starts, texts = [], _starts(document, passages), with_gaps(body, passages)
    for position, (passage, start, text) in enumerate(zip(passages, starts, texts, strict=True)):
        context = " > ".join(filter(None, [passage.context, ", ".join(own_tags)]))
        date = passage.date or document.modified_at
        impacts = passage_lexemes(context, passage.text, date, compact=is_message)
        if alone:
            stated = dict.fromkeys(lexemes_in(body), _FAINT)
            impacts = stated | {x if x in stated else IMPLIED + x: n for x, n in impacts.items()}
        entry = base._replace(
            weight=unread_size if omission == "unread" else len(text),
            labels=" ".join([*base_labels, *_passage_labels(document, position)]),
            passage=0 if alone else position + 1,
            dated_at=date,
            start=start,
            context=context,
            text=None if at_hand else text,
        )
        made.append(_with_words(entry, impacts))
    if alone:
        return made
    dates = {entry.dated_at for entry in made}
    whole = whole._replace(
        weight=sum(map(len, document.texts.values())),
        labels=" ".join(facts),
        dated_at=dates.pop() if len(dates) == 1 else None,
        text=body.replace("\0", " ") if document.file else None,
    )
    return [_with_words(whole, _by_frequency(body)), *made]
