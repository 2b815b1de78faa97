"""Facts change: a later passage that updates the best one goes before it."""

import numpy as np

from restante.resolvers.search import english
from restante.resolvers.search.candidates import Evidence
from restante.resolvers.search.models.base import Embedder
from restante.resolvers.search.question import Question

_CONSIDERED = 10
_NEAR_TIE = 0.9  # of the best score


def _when(one: Evidence) -> tuple[object, ...]:
    return one.candidate.date, one.candidate.position


def _is_later(one: Evidence, best: Evidence) -> bool:
    if one.candidate.document == best.candidate.document:
        return _when(one) > _when(best)
    return one.candidate.date > best.candidate.date


def _likeness(one: Evidence, best: Evidence, embedder: Embedder | None) -> float | None:
    first, second = one.candidate.vector, best.candidate.vector
    if embedder is None or first is None or second is None:
        return None
    first, second = first.astype(float), second.astype(float)
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return embedder.closeness(first @ second / (lengths or 1))


def _updates(one: Evidence, best: Evidence, question: Question, embedder: Embedder | None) -> bool:
    """It must answer about as well, or tell of a change in the same matter. A question that says
    "now" or "currently" is satisfied with less."""
    eager = question.wants_latest
    likeness = _likeness(one, best, embedder)
    worse = None if one.logit is None or best.logit is None else best.logit - one.logit
    if english.CHANGE.search(one.candidate.text):
        if not eager:
            return worse is not None and worse < 5 and (likeness or 0) > 1.25
        if worse is None:
            return one.coverage > 0 and (likeness is None or likeness > 0.9)
        return worse < 12 and ((likeness or 0) > 0.9 or (worse < 10 and one.coverage > 0.3))
    if worse is not None and worse > (1.5 if eager else 0.75):
        return False
    return eager * one.coverage >= best.coverage > 0 or (
        one.score > _NEAR_TIE * best.score and (likeness or 0) > 1.25
    )


def latest_first(
    question: Question, ranked: list[Evidence], embedder: Embedder | None
) -> list[Evidence]:
    if not ranked or question.period or (question.wants_past and not question.wants_latest):
        return ranked
    best = ranked[0]
    later = [
        one
        for one in ranked[1:_CONSIDERED]
        if _is_later(one, best) and _updates(one, best, question, embedder)
    ]
    later.sort(key=lambda one: one.candidate.date, reverse=True)
    return later + [one for one in ranked if one not in later]
