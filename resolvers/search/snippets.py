"""The part of a text that shows why it was found."""

from collections.abc import Callable, Iterable
from itertools import islice

from restante.resolvers.search.letters import flatten, normalise
from restante.resolvers.search.positions import LexemePositions
from restante.resolvers.search.terms import Term, lexemes_sought

_LENGTH = 200
_LEAD = 60
_MOST_PLACES = 200
_NEAR_ENOUGH = 8
_HEADS = (200, 8000)  # a common word is found without reading all of a text


def _offset_before(change: Callable[[str], str], text: str, offset: int) -> int:
    """About where in the text that lies which is at `offset` once the text is changed."""
    low, high = 0, len(text)
    while high - low > _NEAR_ENOUGH:
        middle = (low + high) // 2
        length = len(change(text[low:middle]))
        if length <= offset:
            low, offset = middle, offset - length
        else:
            high = middle
    return low


class Snippets:
    def __init__(self, terms: list[Term]) -> None:
        self._terms = terms
        self._sought = lexemes_sought(terms)

    def has_match(self, text: str) -> bool:
        positions = LexemePositions(text, self._sought)
        return any(term.is_in(positions) for term in self._terms)

    def _places(self, term: Term, positions: LexemePositions) -> Iterable[int]:
        if not term.literal:
            most = 1 if len(self._terms) == 1 else _MOST_PLACES // len(self._terms) + 1
            return islice(positions.offsets(term.starts(positions)), most)
        match = term.pattern.search(positions.flat)
        return [_offset_before(flatten, positions.plain, match.start())] if match else []

    def _best_place(self, text: str) -> tuple[int, bool]:
        """Where the most of what was asked for lies close together, and whether that is all."""
        positions = LexemePositions(text, self._sought)
        hits = sorted((at, t.text) for t in self._terms for at in self._places(t, positions))
        if not hits:
            return 0, False

        def near(index: int) -> set[str]:
            end = hits[index][0] + _LENGTH - _LEAD
            return {term for at, term in hits[index : index + 20] if at < end}

        best = max(range(len(hits)), key=lambda index: sum(map(len, near(index))))
        place = hits[best][0]
        if positions.plain != text:
            place = _offset_before(normalise, text, place)
        return place, len(near(best)) == len(self._terms)

    def _place(self, text: str) -> int:
        for size in _HEADS:
            if len(text) > 2 * size:
                place, complete = self._best_place(text[:size].rpartition(" ")[0])
                if complete:
                    return place
        return self._best_place(text)[0]

    def of(self, text: str) -> str:
        """Plain text on one line, with `…` where it is cut."""
        place = self._place(text) if len(text) > _LENGTH and self._terms else 0
        start = max(min(place - _LEAD, len(text) - _LENGTH), 0)
        end = start + _LENGTH
        if start and (space := text.find(" ", start, min(start + 20, place))) >= 0:
            start = space
        if end < len(text) and (space := text.rfind(" ", end - 20, end)) >= 0:
            end = space
        return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
