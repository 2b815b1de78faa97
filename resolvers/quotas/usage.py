"""Adds up what a space stores. It takes no lock."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.schema.core.limits import PAGE_ITEMS
from restante.schema.core.models import NoArguments
from restante.schema.operations.quotas.usage import (
    USAGE,
    PlaceUsage,
    StoredBytes,
    SubjectUsage,
    Usage,
)
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.postgres.sql import Queries

SQL, COUNTERS = Queries("quotas/usage"), Queries("quotas/counters")

_LARGEST = 10


@dataclass(frozen=True)
class Count:
    kinds: defaultdict[str, Counter[str]]  # by subject, and for WHOLE_SPACE
    places: Counter[str]
    counters: dict[str, int]  # what the counters of the quotas said at that moment

    def of(self, holder: str) -> StoredBytes:
        return StoredBytes(bytes=self.kinds[holder].total(), **self.kinds[holder])


async def count_stored(context: Context) -> Count:
    count = Count(defaultdict(Counter), Counter(), {})
    rows = await context.fetch(SQL.stored)
    places = await context.find_ids({row["place"] for row in rows if row["place"]})
    for kind, subject, place, size in rows:
        if kind == "counted":
            count.counters[subject] = size
            continue
        if place and (place not in places or places[place].deleted):
            kind = "trash"
        elif place:
            count.places[place] += size
        for holder in filter(None, (subject, WHOLE_SPACE)):
            count.kinds[holder][kind] += size
    return count


@reads(USAGE)
async def usage(context: Context, _: NoArguments) -> Usage:
    await context.require_space()
    count = await count_stored(context)
    quotas = {row["holder"]: row["quota"] for row in await context.fetch(COUNTERS.all)}
    members = await context.members(ids := {*count.kinds, *quotas} - {WHOLE_SPACE})
    subjects = [
        SubjectUsage(subject=members[id].subject, stored=count.of(id), quota=quotas.get(id))
        for id in ids
    ]
    subjects.sort(key=lambda each: (-each.stored.bytes, each.subject.handle))
    readable = await context.readable_ids(count.places)
    largest = [
        PlaceUsage(resource=id, type=readable[id].row.type, path=readable[id].path, bytes=size)
        for id, size in count.places.most_common()
        if size and id in readable
    ]
    return Usage(
        stored=count.of(WHOLE_SPACE),
        quota=quotas.get(WHOLE_SPACE),
        subjects=subjects[: PAGE_ITEMS.default],
        largest=largest[:_LARGEST],
    )
