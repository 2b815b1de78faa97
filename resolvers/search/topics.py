"""The topics that have entries, and how a question to the index names many of them at once."""

from collections import OrderedDict
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import cached_property

from restante.resolvers.search import labels

WIDEST_CHOICE = 32  # the index slows down with each alternative, so more are asked for in parts
_MOST_EXCEPTIONS = 512  # these cannot be asked for in parts


@dataclass
class Topics:
    """It holds for one `topics_version` and one AuthorityCache."""

    space: int
    version: int
    ids: list[str]
    # Whether a query may say "all topics but these". That would let in one that is not known yet.
    by_exception: bool
    # What `visible` has answered, by its arguments.
    answers: OrderedDict[Hashable, list[str]] = field(default_factory=OrderedDict)

    @cached_property
    def _labels(self) -> dict[str, set[str]]:
        """Those of each topic, by the label that their entries have in common."""
        return {
            labels.in_a_topic(self.space, sealed=False): set(map(labels.open_to, self.ids)),
            labels.in_a_topic(self.space, sealed=True): set(map(labels.sealed_in, self.ids)),
        }

    def choices(self, alternatives: Collection[str]) -> list[str]:
        """tsqueries, of which an entry meets any if it has any of these labels."""
        named, queries = set(alternatives), []
        for common, each in self._labels.items() if self.by_exception else ():
            exceptions = each - named
            if len(exceptions) < min(len(each) / 4, _MOST_EXCEPTIONS):
                queries.append("&!".join([common, *sorted(exceptions)]))
                named -= each
        ordered = sorted(named)
        starts = range(0, len(ordered), WIDEST_CHOICE)
        return queries + [f"({'|'.join(ordered[at : at + WIDEST_CHOICE])})" for at in starts]
