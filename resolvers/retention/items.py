"""Taking feed items out of inboxes and out of the feed."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.storage.postgres.sql import Queries

SQL = Queries("retention/items")


class Delivery(NamedTuple):
    """One feed item in all the inboxes that have it."""

    seq: int
    created_at: datetime
    consumers: list[int]
    awaited: bool  # pending somewhere, or still to be posted by a webhook
    unprocessed: bool  # by some consumer, though perhaps parked or expired there


async def deliveries_in(
    context: Context, spans: Collection[tuple[int, int]]
) -> dict[int, Delivery]:
    """Those from the first to the last feed number of each span, except of posts."""
    rows = await context.fetch(SQL.deliveries, *zip(*spans, strict=True)) if spans else []
    return {row["seq"]: Delivery(*row) for row in rows}


async def leave_inboxes(unit: Unit, deliveries: Iterable[Delivery]) -> None:
    pairs, newest = [], dict[int, Delivery]()
    for delivery in sorted(deliveries):
        pairs += [(consumer, delivery.seq) for consumer in delivery.consumers]
        newest |= dict.fromkeys(delivery.consumers, delivery)
    if pairs:
        await unit.fetch(SQL.remove_deliveries, *zip(*pairs, strict=True))
        horizons = [(consumer, item.seq, item.created_at) for consumer, item in newest.items()]
        await unit.fetch(SQL.move_horizons, *zip(*horizons, strict=True))
        await unit.fetch(SQL.retain_after, pairs[-1][1])


async def leave_feed(unit: Unit, seqs: Collection[int]) -> None:
    """The newest item stays until there is another, since it marks every fresh cursor."""
    if older := [seq for seq in seqs if seq < unit.next_seq - 1]:
        await unit.fetch(SQL.remove_items, older)
        await unit.fetch(SQL.retain_after, max(older))
