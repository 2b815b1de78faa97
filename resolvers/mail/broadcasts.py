"""News for a wide audience, which is pending for nobody, is stored once and not for each inbox.

A consumer that listens to a resource has its broadcasts in its inbox (the macro `broadcasts_to`).
One gets a row in `deliveries` only when it is acknowledged.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from restante.resolvers.access.cache import Member, Resource
from restante.resolvers.engine.buffering import flushes
from restante.resolvers.engine.unit import Unit
from restante.storage.postgres.rows import Details
from restante.storage.postgres.sql import Queries, Sql

SQL = Queries("mail/broadcasts")

_FEW_READERS = 32


class _Broadcast(NamedTuple):
    resource: str
    listeners: list[int]
    seq: int
    weight: int
    actor: str
    created_at: datetime


@flushes(_Broadcast)
async def _flush(sql: Sql, broadcasts: list[_Broadcast]) -> None:
    resources, _, *items = zip(*broadcasts, strict=True)
    await sql.fetch(SQL.add, resources, *items)
    broadcasts.sort(key=attrgetter("resource"))
    for heard, run in groupby(broadcasts, key=attrgetter("resource", "listeners")):
        await sql.fetch(SQL.listen, *heard, next(run).seq)


async def announce_revision(
    unit: Unit, collection: Resource, revision: int, to: Sequence[Member], weight: int
) -> None:
    """A consumer with a filter gets a delivery of its own, since the filter may make it pending."""
    if len(to) > _FEW_READERS:
        listeners = [c.id for each in to for c in each.consumers.values() if not c.filter]
        item = (unit.next_seq, weight, unit.caller.subject, unit.now)
        unit.add(_Broadcast(collection.id, listeners, *item))
        to = [
            replace(each, consumers={name: c for name, c in each.consumers.items() if c.filter})
            for each in to
        ]
    details = Details(revision=revision)
    unit.publish(
        "memory", "revised", collection.id, collection.parent, to=to, details=details, weight=weight
    )
