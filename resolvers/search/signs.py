"""A copy of a large space's signs in memory, where comparing them is many times quicker.

It only proposes candidates. PostgreSQL says which of them exist and may be read.
"""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WORD = np.dtype(np.uint64)


def _words(signs: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Rows of bytes as rows of machine words."""
    return np.pad(signs, [(0, 0), (0, -signs.shape[1] % _WORD.itemsize)]).view(_WORD)


@dataclass
class Signs:
    dimensions: int
    lacking: list[Any]  # ranges of the numbers that it may lack
    made_at: float = field(default_factory=time.monotonic)
    _pages: list[tuple[NDArray[np.int64], NDArray[np.uint64]]] = field(default_factory=list)

    def __len__(self) -> int:
        return sum(len(numbers) for numbers, _ in self._pages)

    def add(self, packed: bytes) -> None:
        """Numbers and bit strings in turn, as PostgreSQL sends them."""
        width = -(-self.dimensions // 8)
        rows = np.frombuffer(
            packed, [("number", ">i8"), ("bits", ">i4"), ("signs", "u1", (width,))]
        )
        self._pages.append((rows["number"].astype(np.int64), _words(rows["signs"]).T.copy()))

    def nearest(self, vector: NDArray[Any], count: int) -> dict[int, int]:
        """The `count` numbers and all ties that differ from it in fewest signs, and in how many."""
        asked = _words(np.packbits(vector > 0)[None]).T
        distances = np.concatenate(
            [
                np.bitwise_count(signs ^ asked).sum(axis=0, dtype=np.uint16)
                for _, signs in self._pages
            ]
        )
        near = distances <= np.searchsorted(np.bincount(distances).cumsum(), count)
        numbers = np.concatenate([numbers for numbers, _ in self._pages])
        return dict(zip(numbers[near].tolist(), distances[near].tolist(), strict=True))
