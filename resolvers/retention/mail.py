"""Removing processed messages, and finished tasks with their threads."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.sweeping import ROWS_IN_A_TURN, Sweep
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.removal import remove_files
from restante.resolvers.mail.writing import thread_of
from restante.resolvers.retention.items import Delivery, deliveries_in, leave_feed, leave_inboxes
from restante.resolvers.retention.policy import cutoffs
from restante.resolvers.search.unindex import unindex
from restante.storage.postgres.sql import Queries

SQL = Queries("retention/mail")

_TASKS_IN_A_TURN = 50
_FINISHED = ("done", "failed", "cancelled")


class Letter(NamedTuple):
    """What decides whether a message may go."""

    id: str
    seq: int
    created_at: datetime
    has_readers: bool
    of_task: bool  # it is in the thread of a task that still exists
    withdrawn: bool
    open: bool  # scheduled, or a question that can still be answered

    def is_done(self, deliveries: Mapping[int, Delivery]) -> bool:
        delivery = deliveries.get(self.seq)
        unread = delivery and (delivery.awaited or (delivery.unprocessed and not self.withdrawn))
        return not (unread or self.open)


async def letters(context: Context, ids: Collection[str]) -> dict[str, Letter]:
    rows = await context.fetch(SQL.letters, list(ids)) if ids else []
    return {row["id"]: Letter(*row) for row in rows}


async def remove_messages(unit: Unit, messages: Collection[Letter]) -> None:
    """With their attachments. Their feed items are the caller's to remove."""
    if ids := [message.id for message in messages]:
        files = [id for (id,) in await unit.fetch(SQL.attachments, ids)]
        await unindex(unit, ids + files)
        await remove_files(unit, files)
        await unit.fetch(SQL.remove_messages, ids, [message.seq for message in messages])
        await recount_soon(unit)


async def _remove_tasks(unit: Unit, ids: Sequence[str], walked: int) -> tuple[int, int]:
    """As many of the first as fit a turn. Gives how many it looked at, and how many it removed."""
    cutoff = (await cutoffs(unit)).mail
    due = {id for (id,) in await unit.fetch(SQL.still_due, ids, _FINISHED, walked, cutoff)}
    looked_at, gone, messages, delivered = 0, [], list[Letter](), dict[int, Delivery]()
    while looked_at < len(ids) and len(messages) < ROWS_IN_A_TURN:
        id, looked_at = ids[looked_at], looked_at + 1
        if cutoff and id in due:
            rows = await unit.fetch(SQL.thread, thread_of(id))
            thread = (await letters(unit, [row["id"] for row in rows])).values()
            found = await deliveries_in(unit, [(m.seq, m.seq) for m in thread if m.has_readers])
            if all(each.created_at <= cutoff and each.is_done(found) for each in thread):
                gone.append(id)
                messages += thread
                delivered |= found
    if gone:
        await unit.fetch(SQL.remove_tasks, gone)
        await leave_inboxes(unit, delivered.values())
        await leave_feed(unit, {message.seq for message in messages})
        await remove_messages(unit, messages)
    return looked_at, len(gone)


async def remove_tasks(sweep: Sweep, walked: int, noticed: Collection[str]) -> None:
    """The feed is walked up to `walked`, and there only the tasks `noticed` are in any inbox."""
    needed = {id for (id,) in await sweep.fetch(SQL.depended_on)}.union(noticed)
    after = 0
    while rows := await sweep.fetch(SQL.finished, _FINISHED, after, walked, _TASKS_IN_A_TURN):
        after, ids = rows[-1]["changed_seq"], [id for id, _ in rows if id not in needed]
        while ids:
            looked_at, count = await sweep.turn(partial(_remove_tasks, ids=ids, walked=walked))
            sweep.removed["tasks"] += count
            ids = ids[looked_at:]
