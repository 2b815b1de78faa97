"""The lexemes under which a passage is found: its words, and other ways to type them."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from itertools import chain
from os.path import commonprefix

from Stemmer import Stemmer  # type: ignore[import-not-found]

from restante.resolvers.search.dates import MONTHS, Period, dates_in
from restante.resolvers.search.letters import normalise
from restante.resolvers.search.text import COMPOUND, WORD, is_unspaced, lexemes_of, stems

# BM25's constants. The usual length is fixed, since a measured one would tell of others' texts.
_SATURATION = 0.8
_LENGTH_EFFECT = 0.1  # low, as no passage is long
_USUAL_LENGTH = 300
_CONTEXT_COUNTS = 3  # a word in a name or heading says what the text is about

EDGE = 4  # letters by which a word is found from its start or end
_LONG_WORD = 8
_COMPOUND_LETTERS = 9
_LONGEST = 72
_REMEMBERED_TOKENS = 32768

TOKEN = re.compile(rf"(?:{COMPOUND.pattern})(?:(?:\+\+?|#)(?![\w+#]))?")
_VERSION = re.compile(r"(?<![0-9.])[0-9]{1,9}(?:\.[0-9]{1,9}){1,5}")
_NUMBERED = re.compile(r"([^\W\d_]+)(\d{1,5})|(\d{1,9})([^\W\d_]+)")
_HASH = re.compile("[0-9a-f]{7,}")
_JOINED_WORDS = re.compile(r"[^/:@'’]+")
_STEMMERS = [
    (re.compile(f"[{letters}]"), Stemmer(language, 0))
    for language, letters in {
        "russian": "\u0400-\u04ff",
        "greek": "\u0370-\u03ff",
        "arabic": "\u0600-\u06ff",
        "hindi": "\u0900-\u097f",
    }.items()
]


def stem(word: str) -> str:
    """Its script tells a word's language, except that Latin letters are taken for English."""
    if not word.isascii() and len(word) <= _LONGEST:
        for script, stemmer in _STEMMERS:
            if script.match(word):
                return str(stemmer.stemWord(word.casefold())) or word.casefold()
    return stems(word.replace("_", "") or word)[0]


def edges(word: str) -> tuple[str, str]:
    """The lexemes of its start and of its end."""
    folded = word.casefold()
    return f"{folded[:EDGE]}+-", f"-+{folded[-EDGE:]}"


def is_edge(lexeme: str) -> bool:
    return lexeme.endswith("+-") or lexeme.startswith("-+")


def is_akin(typed: str, word: str) -> bool:
    """Whether a word that has the same start or end is what was meant: `kube` for Kubernetes,
    a hash's first digits, `Nummer` for Reisepassnummer, or another ending of the same word."""
    shared = len(commonprefix([typed, word]))  # noqa: RUF071
    if shared == len(typed) or not typed.isalpha():
        return shared == len(typed)
    is_last_part = word.endswith(typed) and len(word) >= len(typed) + EDGE
    return is_last_part or shared >= max(EDGE + 1, min(len(typed), len(word)) - 2)


def unnumbered(word: str) -> list[str]:
    """The name and the number of `OAuth2` or `512MB`."""
    match = None if _HASH.fullmatch(word) else _NUMBERED.fullmatch(word)
    return [part for part in match.groups() if part] if match else []


def versions(token: str) -> Iterator[str]:
    """`v2.7.1` gives 2.7.1 and 2.7."""
    for version in _VERSION.findall(token):
        while "." in version:
            yield version
            version = version.rpartition(".")[0]


def joined(token: str) -> Iterator[tuple[str, list[str]]]:
    """`e-mail` as email and `Node.js` as nodejs, each with its words."""
    for piece in _JOINED_WORDS.findall(token):
        words = WORD.findall(piece)
        if len(words) > 1 and not _VERSION.search(piece):
            yield stem("".join(words)), words


def with_sign(token: str) -> str | None:
    """`C++`, `C#` and `A+` are not C or A."""
    bare = token.rstrip("+#")
    return stem(WORD.findall(bare)[-1]) + token[len(bare) :] if bare != token else None


class _Forms(dict[str, tuple[str, ...]]):
    """A token's lexemes. Words of at least `edged_from` letters are found by their start too."""

    def __init__(self, edged_from: int) -> None:
        self._edged_from = edged_from

    def _edges(self, word: str) -> tuple[str, ...]:
        return edges(word)[: 1 + (len(word) >= _COMPOUND_LETTERS)] * (len(word) >= self._edged_from)

    def _others(self, token: str) -> Iterator[str]:
        for word in WORD.findall(token):
            if not is_unspaced(word):
                yield from map(stem, [word, *unnumbered(word)])
                yield from self._edges(word)
        yield from versions(token)
        yield from (whole for whole, _ in joined(token))
        yield from filter(None, [with_sign(token)])

    def __missing__(self, token: str) -> tuple[str, ...]:
        if token.isascii() and token.isalpha() and token[1:].islower():  # as most are
            forms = lexemes_of(token) + self._edges(token)
        else:
            own = [lexeme for word in WORD.findall(token) for lexeme in lexemes_of(word)]
            forms = (*own, *sorted(set(self._others(token)).difference(own)))
        if len(self) >= _REMEMBERED_TOKENS:
            self.clear()
        if len(token) <= _LONGEST:
            self[token] = forms
        return forms


_ALL_FORMS, _FEWER_FORMS = _Forms(EDGE + 1), _Forms(_LONG_WORD)


def period_lexemes(period: Period) -> list[str]:
    """A day and its month, or only a month."""
    day = period.first.isoformat()
    return [day, day[:7]] if period.first == period.last else [day[:7]]


def _date_lexemes(text: str, day: date) -> Iterator[str]:
    for period in {Period(day, day), *(mention.period for mention in dates_in(text))}:
        yield from period_lexemes(period)
        yield from (stem(MONTHS[period.first.month - 1]), str(period.first.year))


def lexemes_with_forms(text: str, *, compact: bool = False) -> Iterator[str]:
    """`compact` leaves out the starts of short words, which take a quarter of the room."""
    forms = _FEWER_FORMS if compact else _ALL_FORMS
    return chain.from_iterable(map(forms.__getitem__, TOKEN.findall(normalise(text))))


def passage_lexemes(
    context: str, text: str, date: datetime, *, compact: bool = False
) -> dict[str, float]:
    """Each with its impact: BM25's factor for how often it occurs in a text of this length."""
    counts = Counter(lexemes_with_forms(text, compact=compact))
    counts.update(dict.fromkeys(lexemes_with_forms(context), _CONTEXT_COUNTS))
    counts.update(sorted(set(_date_lexemes(text, date.date())).difference(counts)))
    damping = _SATURATION * (1 + _LENGTH_EFFECT * (len(text) / _USUAL_LENGTH - 1))
    return {lexeme: n * (_SATURATION + 1) / (n + damping) for lexeme, n in counts.items()}
