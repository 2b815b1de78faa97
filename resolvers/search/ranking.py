"""Orders a question's candidates by words, meaning and time, and drops what does not fit.

It sees only passages that the caller may read, so a score tells nothing of any other.
Scores are sums of points, where a rare word of the question is worth about 5.
"""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import TypeVar, cast

import numpy as np

from restante.resolvers.search.candidates import Candidate, Evidence, weigh
from restante.resolvers.search.english import is_stop_word
from restante.resolvers.search.models.base import Embedder, unit_length
from restante.resolvers.search.models.loader import Models
from restante.resolvers.search.passages import model_text
from restante.resolvers.search.question import Question
from restante.resolvers.search.updates import latest_first

C = TypeVar("C", bound=Candidate)

_MOST_HITS = 100
_MOST_READ = 40

_KEYWORDS = 3.0  # a few words without a sentence are meant literally
_NAMED = 10.0  # for a name or heading that has all of the words
_MEANING = 13.0  # for being as close as an answer usually is
_KINDRED = 20.0  # times the mean cosine of its words that are most like the question's
_KINDRED_WORDS, _KINDRED_PASSAGES = 3, 100
_LENGTH = 1.5  # for each factor of e, since cosines favour short texts
_SHORTEST = 60
_FEEDBACK = 13.0  # for being like the best passages
_FEEDBACK_PASSAGES = 5
_FEWEST_FOR_FEEDBACK = 30
_NEIGHBOUR = 0.15  # the share that a passage gets of the lead of the one beside it
_PERIOD = 5.0  # for being next to it; twice that for being in it
_HALF_PERIOD_DAYS = 3  # what happened is often written down a little later
_LOGIT = 2.0
_UNREAD = 0.3  # the quantile of the logits that a passage is given if there was no time to read it
_COPY = 6.0
_VARIANT = 1.0

# What it takes to fit: a share of the question's words, a closeness, or the reranker's opinion.
_MOST_WORDS, _SOME_WORDS = 0.45, 0.14
_CLOSE, _RELATED = 0.65, 0.55
_PLAUSIBLE_LOGIT = 3.0
# It takes more, the more of the question is in no passage: a multiple of that share, where meaning
# is judged too and where it is not, and added closeness and logits.
_WORDS_IF_UNKNOWN, _WORDS_ALONE_IF_UNKNOWN = 1.3, 0.6
_CLOSER_IF_UNKNOWN, _LOGITS_IF_UNKNOWN = 0.3, 6.0
_TELLING_PASSAGES = 100  # among fewer, it says little that a word is missing

_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\b[^\W\d_]{3,30}\b")


def _add_meaning(found: list[Evidence], embedder: Embedder) -> None:
    for one in found:
        if one.candidate.similarity is not None:
            one.closeness = embedder.closeness(one.candidate.similarity)
        # One that is not embedded yet is taken to mean what its words say.
        one.score += _MEANING * (one.coverage if one.closeness is None else one.closeness)
        one.score += _LENGTH * math.log(max(len(one.candidate.text) / _SHORTEST, 1))


def _add_feedback(found: list[Evidence], embedder: Embedder) -> None:
    """Rocchio's method: other answers tend to be like the best ones, even in other words."""
    embedded = [one for one in _best_first(found) if one.candidate.vector is not None]
    if len(embedded) >= _FEWEST_FOR_FEEDBACK:
        vectors = unit_length(np.array([one.candidate.vector for one in embedded], np.float32))
        direction = vectors[:_FEEDBACK_PASSAGES].mean(axis=0) - vectors.mean(axis=0)
        for one, cosine in zip(embedded, (vectors * direction).sum(axis=1).tolist(), strict=True):
            one.score += _FEEDBACK * (embedder.closeness(cosine) - embedder.closeness(0))


def _add_kindred_words(
    found: list[Evidence], question: Question, weights: Mapping[str, float], embedder: Embedder
) -> None:
    """A passage's vector blurs the one word that answers, as "England" does "which countries"."""
    best, terms = _best_first(found)[:_KINDRED_PASSAGES], [t for t in question.terms if t.word]
    each = [set(_WORD.findall(one.candidate.text.lower())) for one in best]
    words = sorted(word for word in set().union(*each) if not is_stop_word(word))
    vectors = embedder.word_vectors([*(term.word for term in terms), *words]) if terms else None
    if vectors is not None:
        shares = np.array([weights[term.typed] for term in terms], np.float32)
        direction = unit_length(shares @ vectors[: len(terms)])
        cosines = dict(zip(words, (vectors[len(terms) :] @ direction).tolist(), strict=True))
        for one, own in zip(best, each, strict=True):
            nearest = nlargest(_KINDRED_WORDS, (cosines.get(word, 0) for word in own))
            one.score += _KINDRED * max(sum(nearest), 0) / _KINDRED_WORDS


def _add_neighbours(found: list[Evidence]) -> None:
    middle = float(np.median([one.score for one in found]))
    leads = {(o.candidate.document, o.candidate.position): o.score - middle for o in found}
    for one in found:
        document, position = one.candidate.document, one.candidate.position
        beside = (leads.get((document, position + step), 0) for step in (-1, 1))
        one.score += _NEIGHBOUR * max(0, *beside)


def _lower_repeats(found: list[Evidence]) -> None:
    """Copies, and reports that differ only in their numbers, must not fill the page."""
    texts, patterns = Counter[str](), Counter[str]()
    for one in _best_first(found):
        text = one.candidate.text
        pattern = _NUMBER.sub("0", text)
        one.score -= _COPY * min(texts[text], 4) + _VARIANT * min(patterns[pattern], 8)
        texts[text] += 1
        patterns[pattern] += 1


def _best_first(found: list[Evidence]) -> list[Evidence]:
    return sorted(found, key=lambda one: (one.score, one.candidate.date), reverse=True)


def _first_stage(
    question: Question,
    weights: Mapping[str, float],
    candidates: Sequence[Candidate],
    embedder: Embedder | None,
) -> list[Evidence]:
    found = [weigh(question, weights, candidate) for candidate in candidates]
    for one in found:
        one.score = one.words * (_KEYWORDS if question.is_keywords else 1) + _NAMED * one.named**2
        if one.days_off is not None:
            nearness = 1 / (1 + one.days_off / _HALF_PERIOD_DAYS)
            one.score += _PERIOD * (nearness + (one.days_off == 0))
    if embedder:
        _add_meaning(found, embedder)
        _add_feedback(found, embedder)
    _add_neighbours(found)
    if embedder:
        _add_kindred_words(found, question, weights, embedder)
    _lower_repeats(found)
    return _best_first(found)


def _add_logits(found: list[Evidence], logits: list[float]) -> None:
    unread = float(np.quantile(logits, _UNREAD))
    for one, logit in zip(found, logits, strict=False):
        one.logit = logit
        one.score += _LOGIT * (logit - unread)


def _means(one: Evidence, closeness: float, logit: float = _PLAUSIBLE_LOGIT) -> bool:
    is_close = one.closeness is not None and one.closeness >= closeness
    return is_close or (one.logit is not None and one.logit >= logit)


def _unknown_share(
    question: Question, weights: Mapping[str, float], found: list[Evidence]
) -> float:
    known = set().union(*(one.terms for one in found))
    asked = [term.typed for term in question.terms]
    return sum(weights[term] for term in asked if term not in known) / sum(
        map(weights.__getitem__, asked)
    )


def _fitting(
    question: Question,
    weights: Mapping[str, float],
    found: list[Evidence],
    total: int,
    embedder: Embedder | None,
) -> list[Evidence]:
    """Nothing, unless some passage may be the answer. Then also those that are merely related."""
    if not question.terms:
        return [one for one in found if one.days_off == 0]
    unknown = _unknown_share(question, weights, found) * min(total / _TELLING_PASSAGES, 1)
    doubt = 0 if embedder and embedder.is_multilingual else unknown  # it may be another language
    meaning = _CLOSE + _CLOSER_IF_UNKNOWN * doubt, _PLAUSIBLE_LOGIT + _LOGITS_IF_UNKNOWN * doubt

    def may_answer(one: Evidence) -> bool:
        if not question.text.isascii():  # other languages' stop words count as words
            least = _SOME_WORDS
        elif one.closeness is None:
            least = max(_SOME_WORDS, _WORDS_ALONE_IF_UNKNOWN * unknown)
        else:
            least = max(_MOST_WORDS, _WORDS_IF_UNKNOWN * unknown)
        return one.coverage >= least or _means(one, *meaning)

    if not any(map(may_answer, found)):
        return []
    return [one for one in found if one.coverage > 0 or _means(one, _RELATED)]


async def rank(
    question: Question,
    weights: Mapping[str, float],
    candidates: Sequence[C],
    models: Models,
    total: int,
) -> list[tuple[float, C]]:
    """The hits, best first, with scores between 0 and 1. The caller may read `total` passages."""
    if not candidates:
        return []
    embedder = models.embedder
    if embedder and not (question.terms and embedder.can_read(question.text)):
        embedder = None
    found = await asyncio.to_thread(_first_stage, question, weights, candidates, embedder)
    if embedder and models.reranker:
        best = [model_text(one.candidate.context, one.candidate.text) for one in found[:_MOST_READ]]
        if logits := await models.reranker.scores(question.text, best):
            _add_logits(found, logits)
    hits = _best_first(_fitting(question, weights, found, total, embedder))[:_MOST_HITS]
    scores = [1 / (1 + math.exp(-one.score / 20)) for one in hits]
    ordered = latest_first(question, hits, embedder)
    return [(score, cast(C, one.candidate)) for score, one in zip(scores, ordered, strict=True)]
