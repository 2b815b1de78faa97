"""A document as a row of the index."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from restante.resolvers.search import labels
from restante.resolvers.search.documents import Document
from restante.resolvers.search.text import lexemes_in
from restante.schema.operations.search.lexical import TextField

# What a lexeme begins with in each field. The statement `matches` knows them too.
MARKS: dict[TextField, str] = {"name": "^", "metadata": "#", "body": ""}

_VECTOR_BYTES = 1_000_000  # PostgreSQL takes just under 1 MiB


class Entry(NamedTuple):
    """The columns of the statement `put`."""

    number: int
    resource: str
    item: str
    version: int
    weight: int
    created_at: datetime
    modified_at: datetime
    name: str
    labels: str
    marked: str
    words: str
    tiers: str


def _labels(document: Document, number: int) -> Iterator[str]:
    row = document.resource.row
    yield from labels.places(document.resource)
    yield from (labels.block(row.space, level, number) for level in range(len(labels.BLOCK_SIZES)))
    yield labels.fact("type", document.type)
    yield labels.fact("author", document.author)
    yield labels.fact("owner", document.owner)
    yield from (labels.fact("tag", tag) for tag in row.tags or ())
    if document.kind:
        yield labels.fact("kind", document.kind)
    if document.has_attachment:
        yield labels.ATTACHMENT
    if row.reply_to:
        yield labels.REPLY
    # An archived topic is the query's business, as it can be reopened without a feed item here.
    if any(r.state == "archived" and r.type != "topic" for r in document.resource.lineage()):
        yield labels.ARCHIVED


def _by_frequency(text: str) -> tuple[str, str]:
    """Its lexemes, and an array of where those begin that occur three times, twice and once."""
    tiers: list[list[str]] = [[], [], [], []]
    for lexeme, count in Counter(lexemes_in(text)).items():
        tiers[-count if count < len(tiers) else 0].append(lexeme)
    runs = [" ".join([*tier, ""]) for tier in tiers]
    thrice, twice, once, _ = accumulate(map(len, runs))
    return "".join(runs)[:-1], f"{{{thrice + 1},{twice + 1},{once + 1}}}"


def _cut(lexemes: str, room: int) -> str:
    encoded = lexemes.encode()
    return lexemes if len(encoded) <= room else encoded[:room].rpartition(b" ")[0].decode()


def entry(document: Document, number: int) -> Entry:
    texts, facts = document.texts, " ".join(_labels(document, number))
    marked = " ".join(
        mark + lexeme
        for field, mark in MARKS.items()
        if mark and texts[field]
        for lexeme in dict.fromkeys(lexemes_in(texts[field]))
    )
    marked = _cut(marked, _VECTOR_BYTES // 2)
    words, tiers = _by_frequency(texts["body"])
    words = _cut(words, _VECTOR_BYTES - len(facts) - len(marked.encode()))
    return Entry(
        number, *document.key, document.version, sum(map(len, texts.values())),
        document.created_at, document.modified_at, document.name, facts, marked, words, tiers,
    )  # fmt: skip
