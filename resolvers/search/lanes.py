"""The index follows the feed in lanes, so that a backlog of one kind holds up no other."""

from enum import StrEnum

from restante.resolvers.access.cache import Resource

LANE_NUMBERS = 2**48  # the macro `unembedded` knows it too


class Lane(StrEnum):
    NOTES = "notes"  # memory, posts, and the names of files
    FILES = "files"  # the text of those files, which has to be fetched first
    MAIL = "mail"  # messages and tasks, with their attachments

    @classmethod
    def of(cls, number: int) -> "Lane":
        return list(cls)[number // LANE_NUMBERS]

    @property
    def first_number(self) -> int:
        """Its entries are numbered on from here."""
        return list(Lane).index(self) * LANE_NUMBERS

    @property
    def lock(self) -> "Lane":
        """A file's text replaces an entry of NOTES, so both are written under one lock."""
        return Lane.NOTES if self is Lane.FILES else self


def is_mail(resource: Resource) -> bool:
    return any(row.type == "message" for row in resource.lineage())
