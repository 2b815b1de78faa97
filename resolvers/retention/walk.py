"""Applies retention by walking the old part of the feed, so no table needs an index by age."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import takewhile

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.sweeping import ROWS_IN_A_TURN, Sweep, sweeps
from restante.resolvers.engine.unit import Unit
from restante.resolvers.retention import history
from restante.resolvers.retention.items import (
    SQL,
    Delivery,
    deliveries_in,
    leave_feed,
    leave_inboxes,
)
from restante.resolvers.retention.mail import Letter, letters, remove_messages, remove_tasks
from restante.resolvers.retention.policy import Cutoffs, cutoffs
from restante.resolvers.retention.requests import keep_hashes
from restante.storage.postgres.database import Row

_ITEMS_AT_ONCE = 400
_OF_A_MESSAGE = ("message", "schedule")
_OUTLIVED = ("file", "task")  # their items go once the resource has gone
_PASSING = ("receipt", "lease")  # nothing but these items is left of them


@dataclass
class _Plan:
    """What goes of a run of feed items."""

    held: set[str]  # the tasks and collections of which an item must stay in an inbox
    deliveries: list[Delivery] = field(default_factory=list)
    items: set[int] = field(default_factory=set)
    messages: list[Letter] = field(default_factory=list)
    ended: list[Row] = field(default_factory=list)  # revisions that can no longer be read
    emptied: list[Row] = field(default_factory=list)  # those of which no version is left

    def __bool__(self) -> bool:
        return bool(self.deliveries or self.items or self.ended)


async def _plan_mail(
    context: Context, plan: _Plan, items: Sequence[Row], delivered: dict[int, Delivery]
) -> None:
    found = await letters(context, {i["resource"] for i in items if i["type"] in _OF_A_MESSAGE})
    for item in items:
        seq, type, resource = item["seq"], item["type"], item["resource"]
        delivery = delivered.get(seq)
        letter = found.get(resource) if type in _OF_A_MESSAGE else None
        if letter and letter.seq == seq:
            if letter.of_task or not letter.is_done(delivered):
                continue
            plan.messages.append(letter)
        elif delivery and delivery.awaited:
            plan.held.update([resource] if type == "task" else [])
            continue
        elif type not in (*_OF_A_MESSAGE, *_PASSING, "task"):
            continue
        plan.deliveries += [delivery] if delivery else []
        if type != "task":
            plan.items.add(seq)


async def _plan_history(
    context: Context,
    plan: _Plan,
    items: Sequence[Row],
    delivered: dict[int, Delivery],
    cutoff: datetime,
) -> None:
    keys = [(item["resource"], item["revision"], item["seq"]) for item in items]
    facts = await context.fetch(history.SQL.revisions, *zip(*keys, strict=True)) if keys else []
    for item, (readable, replaced_at, has_versions, broadcast) in zip(items, facts, strict=True):
        delivery = delivered.get(item["seq"])
        if readable:
            young = replaced_at is None or replaced_at > cutoff
            if young or (delivery and delivery.awaited) or item["resource"] in plan.held:
                plan.held.add(item["resource"])  # a history has no gaps
                continue
            plan.ended.append(item)
        elif (
            broadcast and readable is not None
        ):  # a revision is announced again when its collection is restored
            plan.ended.append(item)
        elif not has_versions:
            plan.emptied.append(item)
            plan.items.add(item["seq"])
        plan.deliveries += [delivery] if delivery else []


async def _plan(context: Context, limits: Cutoffs, items: Sequence[Row], held: set[str]) -> _Plan:
    plan = _Plan(set(held))
    seqs = [item["seq"] for item in items if limits.mail or item["type"] == "memory"]
    delivered = await deliveries_in(context, [(seqs[0], seqs[-1])] if seqs else [])
    if limits.mail:
        old = [item for item in items if item["created_at"] <= limits.mail]
        await _plan_mail(context, plan, old, delivered)
        young = [item for item in items if item["created_at"] > limits.mail]
        plan.held.update(item["resource"] for item in young if item["type"] == "task")
    if limits.history:
        revised = [item for item in items if item["type"] == "memory"]
        await _plan_history(context, plan, revised, delivered, limits.history)
    if outlived := [i for i in items if i["type"] in _OUTLIVED and i["resource"] not in plan.held]:
        ids = list({item["resource"] for item in outlived})
        existing = {id for (id,) in await context.fetch(SQL.existing, ids)}
        plan.items.update(item["seq"] for item in outlived if item["resource"] not in existing)
    return plan


async def _end_revisions(unit: Unit, items: Sequence[Row]) -> list[Delivery]:
    """Gives the newest broadcast that went of each collection, with those who had it."""
    last = {item["resource"]: item for item in items}
    kept = list(last), [item["revision"] + 1 for item in last.values()]
    # By these a reader can tell a removed revision from one that a restore has lost.
    await keep_hashes(unit, await unit.fetch(history.SQL.ending, *kept))
    await unit.fetch(history.SQL.shorten, *kept)
    rows = await unit.fetch(
        history.SQL.remove_broadcasts, list(last), [item["seq"] for item in last.values()]
    )
    newest = {row["resource"]: row for row in sorted(rows, key=lambda row: row["seq"])}
    return [
        Delivery(seq, created_at, [id for (id,) in listeners], False, False)
        for resource, seq, created_at in newest.values()
        for listeners in [await unit.fetch(history.SQL.listeners, resource, seq)]
    ]


async def _carry_out(unit: Unit, items: Sequence[Row], held: set[str]) -> _Plan:
    plan = await _plan(unit, await cutoffs(unit), items, held)
    broadcasts = await _end_revisions(unit, plan.ended) if plan.ended else []
    await leave_inboxes(unit, plan.deliveries + broadcasts)
    await leave_feed(unit, plan.items)
    await remove_messages(unit, plan.messages)
    if keys := [(item["resource"], item["revision"]) for item in plan.emptied]:
        await unit.fetch(history.SQL.remove_revisions, *zip(*keys, strict=True))
    return plan


def _turns(items: Sequence[Row], plan: _Plan) -> Iterator[Sequence[Row]]:
    """Items with many recipients take more turns."""
    counts = {delivery.seq: len(delivery.consumers) for delivery in plan.deliveries}
    start, rows = 0, 0
    for end, item in enumerate(items, 1):
        rows += counts.get(item["seq"], 0)
        if rows >= ROWS_IN_A_TURN or end == len(items):
            yield items[start:end]
            start, rows = end, 0


async def _walk(sweep: Sweep, limits: Cutoffs) -> tuple[int, set[str]]:
    """Gives the last item that it reached, and what is held."""
    until, position, held = max(filter(None, limits)), 0, set[str]()
    while True:
        rows = await sweep.fetch(SQL.feed, position, _ITEMS_AT_ONCE)
        if not (items := list(takewhile(lambda row: row["created_at"] <= until, rows))):
            return position, held
        position = items[-1]["seq"]
        if not (found := await _plan(sweep.context, limits, items, held)):
            held = found.held
            continue
        for some in _turns(items, found):
            done = await sweep.turn(partial(_carry_out, items=some, held=held))
            held = done.held
            sweep.removed["messages"] += len(done.messages)
            sweep.removed["memory revisions"] += len(done.ended)


@sweeps
async def apply_retention(sweep: Sweep) -> None:
    limits = await cutoffs(sweep.context)
    if not any(limits):
        return
    before = sweep.removed.total()
    walked, held = await _walk(sweep, limits)
    if limits.mail:
        await remove_tasks(sweep, walked, held)
    await history.remove_versions(sweep)
    if sweep.removed.total() > before:  # for the items of what has just gone
        await _walk(sweep, limits)
