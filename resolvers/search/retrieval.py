"""Finds the passages that are worth ranking for a question, by its words and by its meaning."""

import asyncio
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import accumulate, chain, combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from restante.resolvers.engine.context import Context
from restante.resolvers.search import labels
from restante.resolvers.search.candidates import Candidate, lexeme_weights
from restante.resolvers.search.documents import Document
from restante.resolvers.search.entries import IMPLIED
from restante.resolvers.search.matches import current
from restante.resolvers.search.models.base import Embedder, ModelError
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.nearest import nearest
from restante.resolvers.search.passages import BLANK
from restante.resolvers.search.question import Question
from restante.resolvers.search.vectors import cosines, model_label
from restante.resolvers.search.visibility import narrowed
from restante.resolvers.topics.rules import is_archived
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("search/passages")

_BY_WORDS = 150
_BY_MEANING = 100
_TRUSTED_SAMPLE = 32  # a lexeme that the sample has less often is counted exactly
_SCORED = 6000  # about how many passages are scored, unless too few of them match
_COMBINED = 8  # of its common terms


class Corpus(NamedTuple):
    """The passages that a search may see."""

    queries: list[str]  # tsqueries, of which each meets any
    after: datetime | None
    before: datetime | None


class Found(NamedTuple):
    total: int  # of the passages that the caller may read
    weights: dict[str, float]  # of the question's lexemes
    passages: dict[Candidate, tuple[Row, Document]]
    failure: str | None  # why the question has no vector, if the model failed


def _asking(lexeme: str) -> str:
    return f"({lexeme}|{IMPLIED}{lexeme})"


def _any_of(lexemes: Iterable[str]) -> str:
    return f"({'|'.join(map(_asking, lexemes))})"


def _rare_together(shares: Mapping[str, float], most: float) -> Iterator[tuple[str, float]]:
    """The smallest sets of the tsqueries that at most this share of passages should meet."""
    for size in range(2, len(shares) + 1):
        for queries in combinations(shares, size):
            share = math.prod(shares[query] for query in queries)
            if share <= most < share / max(shares[query] for query in queries):
                yield "&".join(queries), share


def _promising(terms: list[list[str]], total: int, counts: Mapping[str, int], budget: int) -> str:
    """A tsquery for the passages that can score best: with a rare lexeme, or several common terms.

    A lexeme weighs the logarithm of its rarity, so the rarest sets of them weigh most.
    """
    ordered = sorted(set(chain(*terms)), key=lambda lexeme: (counts[lexeme], lexeme))
    spent = accumulate(counts[lexeme] for lexeme in ordered)
    rare = [lexeme for lexeme, all_told in zip(ordered, spent, strict=True) if all_told <= budget]
    left = filter(None, ([form for form in forms if form not in rare] for forms in terms))
    shares = sorted((max(map(counts.__getitem__, forms)) / total, _any_of(forms)) for forms in left)
    common = {query: share for share, query in shares[:_COMBINED]}
    most = budget / total
    while sum(share for _, share in _rare_together(common, most)) > budget / total:
        most /= 2
    together = [query for query, _ in _rare_together(common, most)] or ["&".join(common)]
    return "|".join([*map(_asking, rare), *filter(None, together)])


async def _by_words(
    context: Context,
    corpus: Corpus,
    question: Question,
    total: int,
    counts: Mapping[str, int],
    weights: Mapping[str, float],
) -> list[int]:
    asked = [*(list(term.forms) for term in question.terms), question.period_lexemes]
    terms = [[form for form in forms if counts[form]] for forms in asked]
    present = [(n, form, weights[form]) for n, forms in enumerate(terms) for form in forms]
    if not present:
        return []

    async def best(wording: str) -> list[int]:
        queries = narrowed(corpus.queries, f"({wording})")
        scoring = zip(*present, strict=True)
        rows = await context.fetch(SQL.best, queries, *corpus[1:], _BY_WORDS, *scoring)
        return [number for (number,) in rows]

    budget, tried = _SCORED, None
    while budget < sum(counts.values()):
        wording = _promising(terms, total, counts, budget)
        if wording != tried and len(found := await best(wording)) == _BY_WORDS:
            return found
        budget, tried = 3 * budget, wording
    return await best(_any_of(chain(*terms)))


async def _counts(
    context: Context, corpus: Corpus, lexemes: list[str]
) -> tuple[int, dict[str, int]]:
    """How many passages there are, and how many have each lexeme."""
    asked = [labels.PASSAGE, *map(_asking, lexemes)]
    sample = (labels.SAMPLED, labels.SAMPLE_STEP, _TRUSTED_SAMPLE)
    total, *counts = [n for (n,) in await context.fetch(SQL.counts, *corpus, asked, *sample)]
    return max([total, *counts]), dict(zip(lexemes, counts, strict=True))


def _candidate(row: Row, similarity: float | None) -> Candidate:
    vector = None if similarity is None else np.frombuffer(row["vector"], np.int8)
    place = (row["resource"], row["item"]), row["passage"]
    return Candidate(
        *place, row["context"], row["text"].rstrip(BLANK), row["dated_at"], similarity, vector
    )


async def find_candidates(context: Context, corpus: Corpus, question: Question) -> Found:
    corpus = corpus._replace(queries=narrowed(corpus.queries, labels.PASSAGE))
    total, counts = await _counts(context, corpus, list(question.lexemes))
    weights = lexeme_weights(question, total, counts)
    embedder = context.services.part(Models).embedder if total else None
    vector: NDArray[Any] | None = None
    failure = None

    async def by_meaning(embedder: Embedder | None) -> list[int]:
        nonlocal vector, failure
        if embedder is None:
            return []
        try:
            vector = np.asarray(await embedder.embed_question(question.text), np.float32)
        except ModelError as error:
            failure = f"Search goes by words alone for now. {error}"
            return []
        return await nearest(context, *corpus, embedder, vector, total, _BY_MEANING)

    words, meaning = await asyncio.gather(
        _by_words(context, corpus, question, total, counts, weights), by_meaning(embedder)
    )
    if not (numbers := list({*words, *meaning})):
        return Found(total, weights, {}, failure)
    rows = await context.fetch(SQL.passages, numbers, embedder and model_label(embedder))
    standing = await current(context, rows, texts=False)
    stored = {row["number"]: row["vector"] for row, _ in standing if row["vector"]}
    similar = {}
    if vector is not None:
        similar = dict(zip(stored, cosines(list(stored.values()), vector), strict=True))
    passages = {
        _candidate(row, similar.get(row["number"])): (row, document)
        for row, document in standing
        if not is_archived(document.resource)
    }
    return Found(total, weights, passages, failure)
