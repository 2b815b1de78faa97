"""What was asked: the words that matter, the ways each may be written, and the time meant."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from restante.resolvers.search import english
from restante.resolvers.search.dates import Period, period_asked
from restante.resolvers.search.letters import normalise
from restante.resolvers.search.lexemes import (
    EDGE,
    TOKEN,
    edges,
    joined,
    stem,
    unnumbered,
    versions,
    with_sign,
)
from restante.resolvers.search.text import WORD, is_unspaced, pairs, parts_of, stems

_MOST_LEXEMES = 64
_MOST_DAYS = 16
_MOST_MONTHS = 13
_LONGEST = 1000
PARTLY = 0.5  # the weight of a form that is only a part of what was typed
_SLIGHTLY = 0.25

_CLITIC = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|d|m|ll|re|ve))\b", re.IGNORECASE)
_IDEOGRAPH_OR_HANGUL = re.compile("[\u3400-\ud7a3\U00020000-\U000323af]")


class Term(NamedTuple):
    """One word of a question. Of its forms, the one that scores best in a passage counts."""

    forms: dict[str, float]  # lexemes and their weights; the first is the word as typed
    word: str = ""  # to check a passage that has only the same start or end

    @property
    def typed(self) -> str:
        return next(iter(self.forms))


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[Term]
    period: Period | None
    period_lexemes: list[str]
    wants_latest: bool
    wants_past: bool

    @property
    def lexemes(self) -> dict[str, float]:
        weights = dict.fromkeys(self.period_lexemes, 1.0)
        for term in self.terms:
            for lexeme, weight in term.forms.items():
                weights[lexeme] = max(weight, weights.get(lexeme, 0))
        return weights


def _unspaced_terms(run: str) -> Iterator[Term]:
    for pair in pairs(run) or [run]:
        alone = dict.fromkeys(_IDEOGRAPH_OR_HANGUL.findall(pair), _SLIGHTLY)
        yield Term({pair: 1} | alone | {pair: 1})


def _word_terms(word: str, wholes: list[str]) -> Iterator[Term]:
    """A passage that has one of the `wholes`, of which the word is a part, has the word."""
    parts = parts_of(word)
    exact = dict.fromkeys([stem(word), *stems("".join(parts)), *wholes], 1.0)
    if len(parts) > 1:
        yield from (Term(exact | {stem(part): PARTLY * 1.5}) for part in parts)
        return
    similar = dict.fromkeys(english.other_forms(word), 1.0)
    similar |= {stem(part): PARTLY for part in unnumbered(word) if len(part) > 1}
    if len(word) >= (7 if word.isdigit() else EDGE):
        similar |= dict.fromkeys(edges(word)[: 1 + word.isalpha()], PARTLY)
    yield Term(exact | similar | exact, word.casefold())


def _terms(token: str, wholes: list[str], keep_all: bool) -> Iterator[Term]:
    if is_unspaced(token):
        yield from _unspaced_terms(token.rstrip("+#"))
        return
    words = [word for word in WORD.findall(token) if word.strip("_")]
    if words and (signed := with_sign(token)):
        yield Term({signed: 1, stem(words.pop()): _SLIGHTLY})
    if numbers := list(versions(token)):
        yield Term({numbers[0]: 1} | dict.fromkeys(numbers[1:], _SLIGHTLY))
        words = [word for word in words if not word.removeprefix("v").removeprefix("V").isdigit()]
    compounds = list(joined(token))
    for word in words:
        own = [whole for whole, members in compounds if word in members]
        if keep_all or own or not english.is_stop_word(word):
            yield from _word_terms(word, own + wholes)


def _all_terms(text: str, keep_all: bool) -> list[Term]:
    tokens = TOKEN.findall(_CLITIC.sub("", normalise(text)))
    wholes: list[list[str]] = [[] for _ in tokens]
    if len(tokens) <= 4:  # keywords: `log in` finds "login", and `oauth 2` "OAuth2"
        for at, (first, second) in enumerate(pairwise(tokens)):
            if (both := first + second).isalnum() and both.isascii() and not first.isdigit():
                wholes[at].append(stem(both))
                wholes[at + 1].append(stem(both))
    terms = (
        t for token, own in zip(tokens, wholes, strict=True) for t in _terms(token, own, keep_all)
    )
    return list({tuple(term.forms): term for term in terms}.values())


def _period_lexemes(period: Period) -> list[str]:
    """Its days if they are few, or else its last months."""
    length = (period.last - period.first).days + 1
    days = [str(period.last - timedelta(n)) for n in range(min(length, 31 * _MOST_MONTHS))]
    months = list(dict.fromkeys(day[:7] for day in days))
    return days + months[: length == 1] if length <= _MOST_DAYS else months[:_MOST_MONTHS]


def _within(room: int, terms: list[Term]) -> list[Term]:
    """A long question loses its words' other forms first, and then its last words."""
    if len({lexeme for term in terms for lexeme in term.forms}) <= room:
        return terms
    return [Term({term.typed: 1}) for term in terms[:room]]


def parse_question(typed: str, now: datetime) -> Question:
    text = words = " ".join(typed.replace("\0", " ").split())[:_LONGEST]
    period, dated = None, []
    if asked := period_asked(text, now.date()):
        words, period = f"{text[: asked.start]} {text[asked.end :]}", asked.period
        dated = _period_lexemes(period)
    terms = _all_terms(words, keep_all=False) or ([] if asked else _all_terms(words, keep_all=True))
    return Question(
        text,
        _within(_MOST_LEXEMES - len(dated), terms),
        period,
        dated,
        wants_latest=bool(english.LATEST.search(text)),
        wants_past=bool(english.PAST.search(text)),
    )
