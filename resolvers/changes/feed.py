"""One step along the feed for a reader that keeps a copy, wherever its position is stored."""

from typing import NamedTuple

from restante.resolvers.access.authorizer import sent_or_received
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import head_mark
from restante.schema.core.models import Ref
from restante.schema.operations.changes.communication import (
    CHECKPOINT_REFERENCES,
    CURSOR_REFERENCES,
    SyncItem,
    SyncKind,
)
from restante.storage.postgres.sql import Queries

SQL = Queries("changes/feed")

_TYPES = ("topic", "post", "message", "file", "collection", "memory", "repository")
_KINDS: dict[str, SyncKind] = {"created": "created", "archived": "archived"}
_MAY_CLOSE = ("moved", "visibility_set", "deleted")  # these can take something from a reader
_SCAN_ITEMS = 4000  # how much of the feed one request looks at
_SCAN_STEP = 500


class Position(NamedTuple):
    mark: str | int  # only a cursor needs it: a checkpoint goes back together with the feed
    seq: int
    scope: str
    authority: int  # the space's counter when all of `known` were last found readable
    known: list[str]  # what the reader was told of, and must be told to drop if it loses it
    # The feed's head when the reader was first told of something that `known` had no room for.
    overflowed_at: int | None = None


class Step(NamedTuple):
    items: list[SyncItem]
    position: Position
    has_more: bool = False
    # Why the reader cannot go on from `position`: "scope", "capacity" or "overflow".
    obstacle: str | None = None


async def beginning(context: Context) -> Position:
    return Position(head_mark(context), 0, await context.scope(), context.space.authority, [])


async def _lost(context: Context, position: Position) -> list[str]:
    if position.authority == context.space.authority:
        return []
    readable = await context.readable_ids(position.known)
    return [id for id in position.known if id not in readable]


async def _reopened(context: Context, position: Position) -> list[Resource]:
    """What a ceiling names and the reader lacks, since a topic outside the ceiling opened it."""
    named = context.caller.ceiling.resources
    if not named or position.authority == context.space.authority:
        return []
    found = await context.readable_ids(sorted(set(named).difference(position.known)))
    return [r for r in found.values() if r.row.type in _TYPES and r.row.seq <= position.seq]


async def _passed_while_closed(context: Context, resource: Resource, position: Position) -> bool:
    """For what is new to the reader: whether it is a topic whose items the reader stepped over."""
    row = resource.row
    if row.type != "topic" or resource.parent is None or row.seq > position.seq:
        return False
    return bool(await context.fetch_value(SQL.has_older_child, row.id, position.seq))


def _is_own_mail(context: Context, resource: Resource) -> bool:
    """A message's sender and recipients never lose it or its attachments."""
    me = context.caller.subject
    return any(row.type == "message" and sent_or_received(me, row) for row in resource.lineage())


async def step(context: Context, start: Position, limit: int, head: int, *, stored: bool) -> Step:
    """Up to `limit` items after `start`, and none beyond the feed number `head`.

    A full cursor stops, so that the reader turns it into a `stored` position, a checkpoint. A full
    checkpoint goes on. It can no longer name all that the reader loses, so it stops at the first
    later event that may have closed something.
    """
    capacity = (CHECKPOINT_REFERENCES if stored else CURSOR_REFERENCES).default
    overflowed_at = start.overflowed_at
    space, seq, mark = context.space, start.seq, start.mark if stored else head_mark(context)
    lost, known = await _lost(context, start), dict.fromkeys(start.known)
    items = [SyncItem(kind="revoked", ref=Ref(id=id)) for id in lost[:limit]]
    for id in lost[:limit]:
        del known[id]
    if len(lost) > limit:
        return Step(items, start._replace(known=list(known)), has_more=True)

    def ending(has_more: bool, obstacle: str | None = None) -> Step:
        position = Position(mark, seq, start.scope, space.authority, list(known), overflowed_at)
        return Step(items, position, has_more, obstacle)

    if start.scope != await context.scope():  # a new grant opens what the reader has passed
        return ending(False, "scope")
    for resource in await _reopened(context, start):
        if await _passed_while_closed(context, resource, start):
            return Step(items, start._replace(known=list(known)), False, "scope")
        if len(items) == limit or (len(known) == capacity and not stored):
            obstacle = None if len(items) == limit else "capacity"
            return Step(items, start._replace(known=list(known)), True, obstacle)
        known[resource.id] = None
        items.append(
            SyncItem(kind="modified", ref=Ref(id=resource.id, revision=resource.row.revision))
        )
    left, count = _SCAN_ITEMS, min(limit + 1, _SCAN_ITEMS)
    while left and (rows := await context.fetch(SQL.changes, seq, head, count)):
        readable = await context.readable_ids({r["resource"] for r in rows if r["type"] in _TYPES})
        for number, type, event, id in rows:
            may_close = event in _MAY_CLOSE and (type == "topic" or id not in readable)
            if may_close and overflowed_at is not None and number > overflowed_at:
                return ending(False, "overflow")
            if type in _TYPES and id in readable:
                if len(items) == limit:
                    return ending(True)
                if id not in known and not (stored and _is_own_mail(context, readable[id])):
                    if await _passed_while_closed(context, readable[id], start):
                        return ending(False, "scope")
                    if len(known) < capacity or (stored and type == "topic"):
                        known[id] = None
                    elif stored:
                        overflowed_at = overflowed_at or head
                    else:
                        return ending(True, "capacity")
                ref = Ref(id=id, revision=readable[id].row.revision)
                kind = _KINDS.get(event, "modified")
                items.append(SyncItem(kind=kind, ref=ref, seq=number, event_type=f"{type}.{event}"))
            seq = number
        left -= len(rows)
        count = min(left, _SCAN_STEP)
    if left:
        seq = max(seq, head)
    return ending(seq < head)
