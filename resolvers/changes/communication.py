from datetime import timedelta
from typing import Any

from restante.resolvers.changes.feed import SQL, Position, Step, beginning, step
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import check_mark, dropped, head_mark, split_mark
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import canonical_json, digest, format_time
from restante.schema.core import errors
from restante.schema.operations.changes import communication
from restante.schema.operations.changes.communication import (
    CHECKPOINT_SECONDS,
    CHECKPOINTS,
    CURSOR_REFERENCES,
    CURSOR_SECONDS,
    SyncCheckpoint,
    SyncPage,
)

_OBSTACLES = {
    "scope": "A grant or a reopened topic has changed what you may read. Start without it.",
    "capacity": f"A cursor remembers {CURSOR_REFERENCES.default} resources, and there are more. "
    "Give this cursor to communication.sync_checkpoint_open, and go on with the checkpoint.",
}


def _listing(context: Context, name: str = "sync") -> object:
    """Under another ceiling, even the ids that a position remembers are not the caller's."""
    return name, context.caller.ceiling.resources


def _url(cursor: str) -> str:
    return f"/_r/s/{cursor}"


def _resync(message: str, reason: str, field: str = "cursor") -> errors.RestanteError:
    return errors.RESYNC_REQUIRED(message, field=field, data={"reason": reason})


async def _carried(context: Context, expires: int, position: list[Any]) -> Position:
    if context.now.timestamp() >= expires:
        raise _resync("The cursor has expired. Start without it, and open a checkpoint.", "expired")
    carried = Position(*position)
    await check_mark(context, carried.mark, carried.seq)
    return carried


async def _stored(context: Context, id: str, version: int, field: str) -> Position:
    for current, position in await context.fetch(SQL.checkpoint, id, context.now):
        if current > version:
            raise communication.CHECKPOINT_CONFLICT(field=field)
        if current == version:  # only a restore takes a checkpoint back
            stored = Position(*position)
            # What retention had removed before the checkpoint was opened, it never needed.
            opened = split_mark(stored.mark, stored.seq)[0] if isinstance(stored.mark, str) else 0
            if max(stored.seq, opened) + 1 < context.space.retained_from:
                raise dropped(field)
            return stored
    raise _resync("The checkpoint has ended. Start without a cursor.", "expired", field)


def _digest(taken: Step) -> str:
    return digest(canonical_json(taken.items))[-24:]


def _page(taken: Step, cursor: str, resync_required: bool, ack: str | None = None) -> SyncPage:
    return SyncPage(
        items=taken.items,
        sync_cursor=cursor,
        has_more=taken.has_more and not resync_required,
        next=_url(cursor),
        next_requires_auth=True,
        checkpoint_ack=ack,
        resync_required=resync_required,
    )


@reads(communication.SYNC)
async def sync(context: Context, arguments: communication.SyncArguments) -> SyncPage:
    cursor, limit, head = arguments.cursor, arguments.limit, context.space.seq
    if cursor is None:
        start = await beginning(context)
    else:
        form, *values = context.position(_listing(context), cursor)
        if form == "checkpoint":
            start = await _stored(context, values[0], values[1], "cursor")
            taken = await step(context, start, limit, head, stored=True)
            page = (limit, head_mark(context), head, _digest(taken))
            ack = context.cursor(_listing(context, "sync ack"), *values, *page)
            return _page(taken, cursor, taken.obstacle is not None, ack)
        start = await _carried(context, *values)
    taken = await step(context, start, limit, head, stored=False)
    if taken.obstacle and not taken.items:
        raise _resync(_OBSTACLES[taken.obstacle], taken.obstacle)
    expires = int(context.now.timestamp()) + CURSOR_SECONDS.default
    cursor = context.cursor(_listing(context), "carried", expires, list(taken.position))
    return _page(taken, cursor, taken.obstacle == "scope")


async def _save(
    unit: Unit, id: str, version: int, position: Position, resync_required: bool
) -> SyncCheckpoint:
    expires_at = unit.now + timedelta(seconds=CHECKPOINT_SECONDS.default)
    me = unit.caller
    await unit.fetch(SQL.save, id, me.subject, version, expires_at, list(position), me.reach)
    cursor = unit.cursor(_listing(unit), "checkpoint", id, version)
    return SyncCheckpoint(
        sync_cursor=cursor,
        next=_url(cursor),
        next_requires_auth=True,
        expires_at=format_time(expires_at),
        resync_required=resync_required,
    )


@writes(communication.OPEN_CHECKPOINT)
async def open_checkpoint(
    unit: Unit, arguments: communication.OpenCheckpointArguments
) -> SyncCheckpoint:
    form, *values = unit.position(_listing(unit), arguments.cursor)
    if form == "checkpoint":
        raise errors.INVALID_CURSOR("This is a checkpoint already. Sync with it.", field="cursor")
    position = await _carried(unit, *values)
    if position.scope != await unit.scope():
        raise _resync(_OBSTACLES["scope"], "scope")
    me = unit.caller
    await unit.fetch(SQL.make_room, me.subject, me.reach, CHECKPOINTS.default - 1, unit.now)
    return await _save(unit, new_id("s"), 0, position, resync_required=False)


@writes(communication.ACK_CHECKPOINT)
async def ack_checkpoint(
    unit: Unit, arguments: communication.AckCheckpointArguments
) -> SyncCheckpoint:
    listing = _listing(unit, "sync ack")
    id, version, limit, mark, head, seen = unit.position(listing, arguments.ack, field="ack")
    start = await _stored(unit, id, version, "ack")
    await check_mark(unit, mark, head, "ack")
    taken = await step(unit, start, limit, head, stored=True)
    if _digest(taken) != seen:
        raise communication.CHECKPOINT_STALE(field="ack")
    unit.effect_ends = unit.now
    return await _save(unit, id, version + 1, taken.position, taken.obstacle is not None)
