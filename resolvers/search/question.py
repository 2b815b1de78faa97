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
    is_edge,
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
_MOST_KEYWORDS = 3
_SHORTEST_HASH = 7
_MOSTLY, _PARTLY, _SLIGHTLY = 0.75, 0.5, 0.25  # weights of forms that are a part of what was typed

_CLITIC = re.compile(r"(?<=\w)(?:n['’]t|['’](?:s|d|m|ll|re|ve))\b", re.IGNORECASE)
_IDEOGRAPH_OR_HANGUL = re.compile("[\u3400-\ud7a3\U00020000-\U000323af]")


class Term(NamedTuple):
    """One word of a question. Of its forms, the one that scores best in a passage counts."""

    forms: dict[str, float]  # lexemes and their weights
    typed: str  # the one that is the word itself
    word: str = ""  # to check a passage that has only the same start or end


@dataclass(frozen=True)
class Question:
    text: str
    terms: list[Term]
    period: Period | None
    period_lexemes: list[str]
    is_keywords: bool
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
        yield Term(alone | {pair: 1}, pair)


def _word_terms(word: str) -> list[Term]:
    parts = parts_of(word)
    exact = dict.fromkeys([stem(word), *stems("".join(parts))], 1.0)
    if len(parts) > 1:
        return [Term({stem(part): _MOSTLY} | exact, stem(word)) for part in parts]
    similar = dict.fromkeys(english.other_forms(word), 1.0)
    similar |= {stem(part): _PARTLY for part in unnumbered(word) if len(part) > 1}
    if len(word) >= (_SHORTEST_HASH if word.isdigit() else EDGE):
        similar |= dict.fromkeys(edges(word)[: 1 + word.isalpha()], _PARTLY)
    return [Term(similar | exact, stem(word), word.casefold())]


def _terms(token: str, keep_all: bool) -> Iterator[Term]:
    if is_unspaced(token):
        yield from _unspaced_terms(token.rstrip("+#"))
        return
    words = [word for word in WORD.findall(token) if word.strip("_")]
    if words and (signed := with_sign(token)):
        yield Term({stem(words.pop()): _SLIGHTLY, signed: 1}, signed)
    if numbers := list(versions(token)):
        yield Term(dict.fromkeys(numbers, _SLIGHTLY) | {numbers[0]: 1}, numbers[0])
        words = [word for word in words if not word.lower().removeprefix("v").isdigit()]
    wholes = {word: whole for whole, members in joined(token) for word in members}
    for word in words:
        if whole := wholes.get(word):  # a passage that has the whole has each of its words
            for term in _word_terms(word):
                forms = {lexeme: _MOSTLY * share for lexeme, share in term.forms.items()}
                yield Term(forms | {whole: 1}, whole, term.word)
        elif keep_all or not english.is_stop_word(word):
            yield from _word_terms(word)


def _all_terms(tokens: list[str], keep_all: bool) -> list[Term]:
    each = [list(_terms(token, keep_all)) for token in tokens]
    if len(tokens) <= _MOST_KEYWORDS:  # `log in` finds "login", and `oauth 2` "OAuth2"
        for at, (first, second) in enumerate(pairwise(tokens)):
            if (both := first + second).isalnum() and both.isascii() and not both.isdigit():
                for term in each[at] + each[at + 1]:
                    term.forms[stem(both)] = 1
    return list({tuple(term.forms): term for terms in each for term in terms}.values())


def _period_lexemes(period: Period) -> list[str]:
    """Its days if they are few, or else its last months."""
    length = (period.last - period.first).days + 1
    days = [str(period.last - timedelta(n)) for n in range(min(length, 31 * _MOST_MONTHS))]
    months = list(dict.fromkeys(day[:7] for day in days))
    return days + months[: length == 1] if length <= _MOST_DAYS else months[:_MOST_MONTHS]


def _within(room: int, terms: list[Term]) -> list[Term]:
    """A long question loses its words' starts and ends first, and then its last words."""
    if len({lexeme for term in terms for lexeme in term.forms}) <= room:
        return terms
    kept, lexemes = [], set[str]()
    for term in terms:
        forms = {lexeme: share for lexeme, share in term.forms.items() if not is_edge(lexeme)}
        lexemes.update(forms)
        if len(lexemes) > room:
            break
        kept.append(Term(forms, term.typed))
    return kept


def parse_question(typed: str, now: datetime) -> Question:
    text = words = " ".join(typed.replace("\0", " ").split())[:_LONGEST]
    period, dated = None, []
    if asked := period_asked(text, now.date()):
        words, period = f"{text[: asked.start]} {text[asked.end :]}", asked.period
        dated = _period_lexemes(period)
    tokens = TOKEN.findall(_CLITIC.sub("", normalise(words)))
    terms = _all_terms(tokens, keep_all=False) or _all_terms(tokens, keep_all=not asked)
    return Question(
        text,
        _within(_MOST_LEXEMES - len(dated), terms),
        period,
        dated,
        is_keywords=len(tokens) <= _MOST_KEYWORDS,
        wants_latest=bool(english.LATEST.search(text)),
        wants_past=bool(english.PAST.search(text)),
    )
