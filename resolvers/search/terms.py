"""What was typed, as something to ask the index and something to check on each hit."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from restante.resolvers.search.entries import MARKS
from restante.resolvers.search.letters import flatten, normalise
from restante.resolvers.search.positions import LexemePositions
from restante.resolvers.search.text import (
    COMPOUND,
    WORD,
    is_unspaced,
    pairs,
    parts_of,
    stems,
    whole_words,
)
from restante.schema.operations.search.lexical import SearchArguments, TextField

_QUOTED = re.compile('["\u201c\u201d]([^"\u201c\u201d]*)["\u201c\u201d]')
_POSSESSIVE = re.compile(r"(?<=\w)['\u2019]s\b", re.IGNORECASE)


Spelling = list[tuple[str, ...]]  # one lexeme out of each, in this order


class _Word(NamedTuple):
    spellings: list[Spelling]
    overhang: int = 0  # characters are one more than their pairs


def _word(word: str) -> _Word:
    if is_unspaced(word):
        return _Word([[(pair,) for pair in pairs(word) or [word]]], int(len(word) > 1))
    parts = parts_of(word)
    whole = [stems("".join(parts))]
    return _Word([whole, list(map(stems, parts))] if len(parts) > 1 else [whole])


@dataclass(frozen=True)
class Term:
    """A word, or several that must follow one another. The index knows no order, only the text."""

    text: str  # normalised
    literal: bool = False  # its punctuation counts too

    @cached_property
    def words(self) -> list[_Word]:
        return [_word(word) for word in WORD.findall(self.text) if word.strip("_")]

    @cached_property
    def lexemes(self) -> list[str]:
        spellings = (spelling for word in self.words for spelling in word.spellings)
        return [lexeme for spelling in spellings for choice in spelling for lexeme in choice]

    @cached_property
    def needs_text(self) -> bool:
        return self.literal or len(self.words) > 1 or len(self.words[0].spellings[-1]) > 1

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds a literal term in flattened text."""
        return whole_words(flatten(self.text))

    def tsquery(self, marks: list[str]) -> str:
        def spelt(spelling: Spelling) -> str:
            choices = dict.fromkeys(spelling)
            return "&".join(f"({'|'.join(m + x for m in marks for x in c)})" for c in choices)

        words = (f"({'|'.join(map(spelt, word.spellings))})" for word in self.words)
        return "&".join(dict.fromkeys(words))

    def starts(self, positions: LexemePositions) -> int:
        """The positions at which its words begin, as bits. It is read from its end."""
        rest = -1
        for word in reversed(self.words):
            following, rest = rest >> word.overhang, 0
            for spelling in word.spellings:
                reached = following
                for choice in reversed(spelling):
                    reached = positions.before(reached, choice)
                rest |= reached
        return rest

    def is_in(self, positions: LexemePositions) -> bool:
        return bool(self.pattern.search(positions.flat) if self.literal else self.starts(positions))


def lexemes_sought(terms: list[Term]) -> frozenset[str]:
    return frozenset(lexeme for term in terms for lexeme in term.lexemes)


def _terms(typed: str) -> Iterator[Term]:
    for index, piece in enumerate(_QUOTED.split(normalise(typed))):
        texts = [piece] if index % 2 else COMPOUND.findall(_POSSESSIVE.sub("", piece))
        yield from (term for term in map(Term, texts) if term.words)


def parse(typed: str | None) -> list[Term]:
    """Nothing is an operator but a pair of double quotes. Text without words is taken literally."""
    if not typed or typed.isspace():
        return []
    return list(dict.fromkeys(_terms(typed))) or [Term(normalise(typed), literal=True)]


@dataclass(frozen=True)
class Clause:
    terms: list[Term]
    fields: tuple[TextField, ...]
    mode: str  # all, any or none

    def tsquery(self) -> str:
        """True of every document that meets the clause, and of few others."""
        marks = [MARKS[field] for field in self.fields]
        if self.mode == "none":
            return "&".join(f"!{t.tsquery(marks)}" for t in self.terms if not t.needs_text)
        joint = "|" if self.mode == "any" else "&"
        return joint.join(f"({t.tsquery(marks)})" for t in self.terms if t.words)

    @cached_property
    def _sought(self) -> frozenset[str]:
        return lexemes_sought([t for t in self.terms if t.needs_text or self.mode == "any"])

    def holds(self, texts: dict[TextField, str]) -> bool:
        """For a document of which `tsquery` is true."""
        open_terms = [term for term in self.terms if term.needs_text]
        if not open_terms:
            return True
        field_positions = [
            LexemePositions(texts[field], self._sought) for field in self.fields if texts[field]
        ]
        if self.mode == "any":
            return any(any(map(term.is_in, field_positions)) for term in self.terms)
        return all(
            any(map(term.is_in, field_positions)) == (self.mode == "all") for term in open_terms
        )


def clauses(arguments: SearchArguments) -> list[Clause]:
    fields = tuple(MARKS) if arguments.field == "all" else (arguments.field,)
    exact = [Term(normalise(t), literal=True) for t in [arguments.exact or ""] if t.strip()]
    every = [
        Clause(parse(arguments.terms), fields, arguments.mode),
        Clause(exact, fields, "all"),
        Clause(parse(arguments.title), ("name",), "all"),
        Clause(parse(arguments.not_terms), fields, "none"),
    ]
    return [clause for clause in every if clause.terms]
