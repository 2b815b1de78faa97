"""A worker's hold on an inbox item or a task: its fence, and when it lapses."""

from datetime import datetime, timedelta
from secrets import randbelow
from typing import NamedTuple


class Claim(NamedTuple):
    """The latest claim on something. The default is that of something never claimed."""

    attempt: int = 0
    # After a restore the same attempt is handed out again, but with another nonce.
    nonce: int = 0
    until: datetime | None = None

    def lasts(self, now: datetime) -> bool:
        return self.until is not None and self.until > now

    def following(self, now: datetime, seconds: int) -> "Claim":
        return Claim(self.attempt + 1, 1 + randbelow(0xFFFFFF), now + timedelta(seconds=seconds))

    def id(self, claimed: str) -> str:
        """A claim has its own id for what it holds, so whatever uses that id is fenced."""
        nonce = f".{self.nonce:06x}" if self.nonce else ""  # the first release had none
        return f"{claimed}{nonce}.{self.attempt}"

    def fences_out(self, id: str) -> bool:
        """Whether `id` is that of another claim. A plain id is none."""
        return is_claim_id(id) and id != self.id(plain_id(id))


def is_claim_id(id: str) -> bool:
    return "." in id


def plain_id(id: str) -> str:
    """The item or task that an id names, whether or not it is a claim's."""
    return id.partition(".")[0]
