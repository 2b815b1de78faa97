"""Exponential backoff, for everything that tries again: the client, the CLI and the server."""

import random
from typing import NamedTuple

_MOST_STEPS = 64  # so that the power cannot overflow, however long the failures go on


class Backoff(NamedTuple):
    first: float  # seconds
    longest: float
    jitter: float = 0  # the part of a pause that chance may take off, to spread out many clients
    growth: float = 2

    def seconds(self, failures: int) -> float:
        """The pause after this many failures in a row, counting from 1."""
        pause = min(self.first * self.growth ** min(failures - 1, _MOST_STEPS), self.longest)
        return pause * random.uniform(1 - self.jitter, 1)
