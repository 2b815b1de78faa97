"""What the claims of a shared transaction may take, loaded for all of them with one statement."""

from collections import Counter
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.paging import PAGE_WEIGHT, fitting
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.inbox_items import PROCESSED
from restante.resolvers.mail.inbox_stages import Delivered, delivered
from restante.resolvers.mail.inbox_view import InboxView
from restante.schema.operations.mail.claims import CLAIM_ATTEMPTS, ClaimArguments
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/claimable")

_AS_DELIVERED = slice(2, 12)  # of the statement's columns


class Claimable(NamedTuple):
    """What one claim takes."""

    rows: list[Row]
    items: list[Delivered]
    has_more: bool
    next_lapse: datetime | None = None  # where it takes nothing


class _Claimer(NamedTuple):
    queue: tuple[str, str, str | None]  # subject, consumer name, kind
    limit: int
    now: datetime
    request: int  # tells it from a like claim in the transaction


class _Queue(NamedTuple):
    rows: list[Row]
    complete: bool
    next_lapse: datetime | None


def _claimer(subject: str, arguments: ClaimArguments, now: datetime) -> _Claimer:
    queue = (subject, arguments.consumer, arguments.kind)
    return _Claimer(queue, arguments.limit, now, id(arguments))


async def _queues(sql: Sql, claimers: list[_Claimer]) -> dict[_Claimer, _Queue]:
    """Each is deep enough for all the claims on it."""
    depths: Counter[tuple[str, str, str | None]] = Counter()
    for claimer in claimers:
        depths[claimer.queue] += claimer.limit
    pages = Counter(claimer.queue for claimer in claimers)
    wanted = [(*queue, depth, pages[queue] * PAGE_WEIGHT) for queue, depth in depths.items()]
    found = await sql.fetch(SQL.queues, *zip(*wanted, strict=True), claimers[0].now)
    queues = {}
    for queue, (_, group) in zip(depths, groupby(found, itemgetter("place")), strict=True):
        first, *_ = rows = list(group)
        complete = len(rows) <= depths[queue]
        queues[queue] = _Queue(rows if first["seq"] else [], complete, first["next_lapse"])
    return {claimer: queues[claimer.queue] for claimer in claimers}


def preload(subject: str, arguments: ClaimArguments) -> Preload:
    if arguments.sender or arguments.thread:
        return ()
    return [(_queues, lambda transaction: [_claimer(subject, arguments, transaction.now)])]


async def preloaded(unit: Unit, view: InboxView, arguments: ClaimArguments) -> Claimable | None:
    """The usual case: messages that need no parking. None means that the inbox must be read."""
    if arguments.sender or arguments.thread:
        return None
    consumer, limit = view.consumer, arguments.limit
    claimer = _claimer(consumer.subject, arguments, unit.now)
    queue = (await unit.look_up(_queues, [claimer]))[claimer]
    unit.wanted(_queues).discard(claimer)
    changed = await unit.look_up(delivered, ())  # by earlier writes
    rows, items, lapses = [], [], [queue.next_lapse]
    for row in queue.rows:
        key = (consumer.subject, consumer.name, row["seq"])
        item = changed.get(key) or Delivered._make(row[_AS_DELIVERED])
        if item.claim.lasts(unit.now):
            lapses.append(item.until)
        elif item.stage < PROCESSED:
            if item.type != "message" or item.stage != row["stage"] or not view.sure_types:
                return None
            rows.append(row)
            items.append(item)
            if len(rows) > limit:
                break
    count = len(fitting(rows, limit))
    has_more = count < len(rows)
    if not has_more and (not queue.complete or consumer.id in unit.transaction.given_work):
        return None
    rows, items = rows[:count], items[:count]
    if not all(row["fits"] for row in rows) or any(map(is_spent, items)):
        return None
    return Claimable(rows, items, has_more, min(filter(None, lapses), default=None))


def is_spent(item: Delivered) -> bool:
    """Whether a claim parks it, in place of taking it."""
    return item.claim.attempt >= CLAIM_ATTEMPTS.default
