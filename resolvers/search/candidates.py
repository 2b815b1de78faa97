"""A passage that may answer a question, and what speaks for it."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from restante.resolvers.search.dates import Period, dates_in
from restante.resolvers.search.letters import normalise
from restante.resolvers.search.lexemes import is_akin, is_edge, lexemes_with_forms, passage_lexemes
from restante.resolvers.search.question import Question, Term
from restante.resolvers.search.text import WORD

# A few passages cannot show that a word is common, so they count as part of this many.
_FEWEST_PASSAGES = 300
_LEAST_RARITY = 0.2
_AKIN = 0.75  # how much of a word is covered by one that only starts or ends like it


@dataclass(frozen=True, eq=False)
class Candidate:
    document: Hashable
    position: int  # among its document's passages
    context: str
    text: str
    date: datetime
    similarity: float | None = None  # the cosine with the question, once it is embedded
    vector: NDArray[Any] | None = None  # of any length


@dataclass(eq=False)
class Evidence:
    candidate: Candidate
    words: float  # BM25
    coverage: float  # the share of the question's words that it has, rare ones counting more
    named: float  # the same for its name, title and headings alone
    terms: set[str]  # those of the question that it has, as typed
    days_off: int | None  # from the period that the question names
    closeness: float | None = None  # of its meaning: see `Embedder.closeness`
    logit: float | None = None  # see `Reranker.scores`
    score: float = 0


def lexeme_weights(question: Question, total: int, counts: Mapping[str, int]) -> dict[str, float]:
    """What each lexeme is worth, if `counts` of the caller's `total` passages hold it."""
    total = max(total, _FEWEST_PASSAGES, *counts.values())

    def rarity(lexeme: str) -> float:
        return max(math.log((total + 1) / (counts.get(lexeme, 0) + 0.5)), _LEAST_RARITY)

    # Being in the period counts the same, however much else is.
    weights = dict.fromkeys(question.period_lexemes, 2.0)
    for term in question.terms:
        most = rarity(term.typed)
        for lexeme, share in term.forms.items():
            weights[lexeme] = max(share * min(rarity(lexeme), most), weights.get(lexeme, 0))
    return weights


def _forms_in(term: Term, impacts: Mapping[str, float], candidate: Candidate) -> list[str]:
    found = [lexeme for lexeme in term.forms if lexeme in impacts]
    if not found or not all(map(is_edge, found)):
        return [lexeme for lexeme in found if not is_edge(lexeme)]
    words = WORD.findall(normalise(f"{candidate.context} {candidate.text}").casefold())
    return found if any(is_akin(term.word, word) for word in words) else []


def weigh(question: Question, weights: Mapping[str, float], candidate: Candidate) -> Evidence:
    impacts = passage_lexemes(candidate.context, candidate.text, candidate.date)
    in_context = set(lexemes_with_forms(candidate.context))
    words = covered = named = 0.0
    terms = set()
    for term in question.terms:
        if found := _forms_in(term, impacts, candidate):
            terms.add(term.typed)
            words += max(weights[lexeme] * impacts[lexeme] for lexeme in found)
            shares = (_AKIN if is_edge(lexeme) else term.forms[lexeme] for lexeme in found)
            covered += weights[term.typed] * max(shares)
            named += weights[term.typed] * (term.typed in in_context)
    days_off = None
    if question.period:
        own = Period(candidate.date.date(), candidate.date.date())
        mentioned = (mention.period for mention in dates_in(candidate.text))
        days_off = min(map(question.period.days_from, [own, *mentioned]))
    asked = sum(weights[term.typed] for term in question.terms) or 1
    return Evidence(candidate, words, covered / asked, named / asked, terms, days_off)
