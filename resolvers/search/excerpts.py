"""What a hit shows of its document."""

from datetime import datetime
from typing import NamedTuple

from restante.resolvers.search.documents import Document
from restante.storage.postgres.database import Row

_JOINED_AMONG = 15


class Hit(NamedTuple):
    score: float
    document: Document
    start: int
    text: str  # with the blanks after it, if its section goes on
    context: str
    date: datetime

    @classmethod
    def of(cls, score: float, row: Row, document: Document) -> "Hit":
        return cls(score, document, row["start"], row["text"], row["context"], row["dated_at"])

    def precedes(self, other: "Hit") -> bool:
        if (self.document.key, self.context, self.date) != (
            other.document.key,
            other.context,
            other.date,
        ):
            return False
        return (
            self.start + len(self.text.encode() if self.document.file else self.text) == other.start
        )


def joined(hits: list[Hit]) -> list[Hit]:
    """Two of the best that follow one another in a section are one hit, in the better's place."""
    shown, rest = [], hits[:_JOINED_AMONG]
    while rest:
        hit = rest.pop(0)
        if other := next((one for one in rest if hit.precedes(one) or one.precedes(hit)), None):
            rest.remove(other)
            first, second = (hit, other) if hit.start < other.start else (other, hit)
            hit = hit._replace(start=first.start, text=first.text + second.text)
        shown.append(hit)
    return shown + hits[_JOINED_AMONG:]
