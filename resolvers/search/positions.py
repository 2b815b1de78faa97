"""Where in one text the lexemes of a query are.

Each part of a word has a position, and so has each character of an unspaced script. A set of
positions is the bits of an integer, so one step of a phrase is tried in all places at once.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import compress, count
from operator import not_

from restante.resolvers.search.letters import flatten, normalise
from restante.resolvers.search.text import (
    ASCII_GAPS,
    WORD,
    is_unspaced,
    lexemes_of,
    pairs,
    parts_of,
    stems,
)

# How far into its word a part begins, and each lexeme that begins there with the parts it spans.
_Part = tuple[int, list[tuple[str, int]]]


def _parts(word: str, sought: frozenset[str]) -> list[_Part]:
    parts, found, at = parts_of(word), [], 0
    for part in parts:
        at = word.index(part, at)
        found.append((at, [(stem, 1) for stem in stems(part) if stem in sought]))
        at += len(part)
    if len(parts) > 1:
        found[0][1].extend((stem, len(parts)) for stem in stems("".join(parts)) if stem in sought)
    return found


def _bits(positions: list[int]) -> int:
    bits = bytearray(positions[-1] // 8 + 1)
    for position in positions:
        bits[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(bits, "little")


class LexemePositions:
    def __init__(self, text: str, sought: frozenset[str]) -> None:
        self.plain = normalise(text)
        self._sought = sought
        self._offsets: list[int] = []  # in `plain`, of each position

    @cached_property
    def flat(self) -> str:
        return flatten(self.plain)

    def _words(self) -> Iterator[tuple[str, int, bool]]:
        """Those with a sought lexeme: each with its offset, and whether others lie before it."""
        if self.plain.isascii():
            spaced = f" {self.plain.translate(ASCII_GAPS)} "
            words, matches = spaced.split(), None
        else:
            matches = list(WORD.finditer(self.plain))
            words = [match[0] for match in matches]
        lexemes, following, offset = list(map(lexemes_of, words)), 0, -1
        for index in compress(count(), map(not_, map(self._sought.isdisjoint, lexemes))):
            word = words[index]
            offset = matches[index].start() if matches else spaced.find(f" {word} ", offset + 1)
            yield word, offset, index > following and any(lexemes[following:index])
            following = index + 1

    @cached_property
    def _starts(self) -> dict[str, list[tuple[int, int]]]:
        """For each lexeme, how many positions it spans and where it begins with that span."""
        positions, offsets = defaultdict(list), self._offsets
        known: dict[str, list[_Part]] = {}
        for word, offset, apart in self._words():
            if apart:  # one position stands for all the words between
                offsets.append(offset)
            if is_unspaced(word):
                for grams in (word, pairs(word)):
                    for at in compress(count(), map(self._sought.__contains__, grams)):
                        positions[grams[at], 1].append(len(offsets) + at)
                offsets.extend(range(offset, offset + len(word)))
                continue
            for at, spans in known.get(word) or known.setdefault(word, _parts(word, self._sought)):
                for span in spans:
                    positions[span].append(len(offsets))
                offsets.append(offset + at)
        starts = defaultdict(list)
        for (lexeme, length), found in positions.items():
            starts[lexeme].append((length, _bits(found)))
        return starts

    def before(self, following: int, lexemes: tuple[str, ...]) -> int:
        """Where one of the lexemes begins that ends just before one of these positions."""
        found = 0
        for lexeme in lexemes:
            for length, starts in self._starts.get(lexeme, ()):
                found |= starts & (following >> length)
        return found

    def offsets(self, positions: int) -> Iterator[int]:
        """Where they are in `plain`, from the first on."""
        while positions:
            lowest = positions & -positions
            yield self._offsets[lowest.bit_length() - 1]
            positions ^= lowest
