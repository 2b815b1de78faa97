"""Seeded text whose word frequencies follow Zipf's law, as prose does."""

import random
from itertools import accumulate, product

_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
WORDS = ["".join(parts) for length in (1, 2, 3) for parts in product(_SYLLABLES, repeat=length)][
    :50_000
]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
_random = random.Random(1)


def prose(size: int = 1024) -> str:
    return " ".join(_random.choices(WORDS, cum_weights=_WEIGHTS, k=size // 3 + 1))[:size]
