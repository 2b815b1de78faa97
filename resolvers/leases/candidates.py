"""Finds the few held patterns that a pattern must be compared with."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from restante.schema.operations.leases.globs import segments

_WILDCARD = re.compile(r"[*?]")


@lru_cache(maxsize=50_000)
def _ends(pattern: str) -> tuple[str, str]:
    """How each path that it matches starts and ends."""
    literals = _WILDCARD.split("/".join(segments(pattern)))
    return literals[0].rstrip("/"), literals[-1].lstrip("/")  # `**` may stand for no folder


class Candidates:
    """Two patterns can overlap only if one's start begins the other's, and likewise their ends."""

    def __init__(self, held: Sequence[str]) -> None:
        self._by_start: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for index, (start, end) in enumerate(map(_ends, held)):
            self._by_start[start].append((index, end))
        self._starts = sorted(self._by_start)

    def of(self, pattern: str) -> list[int]:
        """Their indexes, in order."""
        start, end = _ends(pattern)
        first = bisect_left(self._starts, start)
        last = bisect_right(self._starts, start, key=lambda other: other[: len(start)])
        shorter = (start[:size] for size in range(len(start)))
        return sorted(
            index
            for other_start in (*shorter, *self._starts[first:last])
            for index, other_end in self._by_start.get(other_start, ())
            if other_end.endswith(end) or end.endswith(other_end)
        )
