from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import Waits, writes
from restante.resolvers.engine.claims import is_claim_id
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit, counts_as_pending
from restante.resolvers.mail.claimable import Claimable, is_spent, preload, preloaded
from restante.resolvers.mail.inbox_items import PROCESSED, build_items
from restante.resolvers.mail.inbox_stages import (
    Delivered,
    check_claim,
    delivered,
    find_items,
    tell_senders,
)
from restante.resolvers.mail.inbox_view import SQL, InboxView
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.operations.identity.whoami import HeldItem
from restante.schema.operations.mail import claims as inbox_claims
from restante.schema.operations.mail.claims import (
    ALREADY_PROCESSED,
    NOT_PARKED,
    ClaimedItem,
    ClaimedItems,
    ClaimRenewal,
    Unparked,
)
from restante.storage.postgres.rows import ClaimRow, ConsumerRow


async def _park_spent(unit: Unit, view: InboxView, items: list[Delivered]) -> bool:
    if spent := [item for item in items if is_spent(item)]:
        await unit.fetch(SQL.park, view.consumer.id, [item.seq for item in spent])
        await tell_senders(unit, view.consumer, spent, "parked")
    return bool(spent)


async def live_claims(
    context: Context, consumers: Iterable[ConsumerRow], limit: int
) -> list[HeldItem]:
    names = {consumer.id: consumer.name for consumer in consumers}
    return [
        HeldItem(
            item_id=item.claim.id(item.id(context.services)),
            consumer=names[row["consumer"]],
            expires_at=format_time(row["until"]),
        )
        for row in await context.fetch(SQL.live_claims, list(names), context.now, limit)
        for item in [Delivered(*row[1:])]
    ]


async def _read_claimable(unit: Unit, view: InboxView, limit: int) -> Claimable:
    consumer, position, has_more = view.consumer, 0, True
    while has_more:
        rows, after, has_more = await view.page("unclaimed", position, limit)
        keys = [(consumer.subject, consumer.name, row["seq"]) for row in rows]
        found = await unit.look_up(delivered, keys)
        items = [found[key] for key in keys]
        if not rows:
            position = after
        elif await _park_spent(unit, view, items):
            has_more = True
        else:
            return Claimable(rows, items, has_more)
    [(next_lapse,)] = await unit.select(SQL.next_lapse, consumer.id, unit.now)
    return Claimable([], [], False, next_lapse)


@writes(inbox_claims.CLAIM, preload=preload, waits=Waits(lambda arguments: arguments.wait))
async def claim(unit: Unit, arguments: inbox_claims.ClaimArguments) -> ClaimedItems:
    view = await InboxView.open(unit, arguments)
    found = await preloaded(unit, view, arguments)
    rows, taken, has_more, lapse = found or await _read_claimable(unit, view, arguments.limit)
    if not rows:
        unit.changes_at, unit.took_nothing = lapse, True
        return ClaimedItems(items=[], has_more=False)

    items = await build_items(unit, rows)  # first, since a statement after `add` needs a savepoint
    until = unit.effect_ends = unit.now + timedelta(seconds=arguments.seconds)
    claims = [item.claim.following(unit.now, arguments.seconds) for item in taken]
    consumer = view.consumer
    for item, (attempt, nonce, _) in zip(taken, claims, strict=True):
        unit.add(ClaimRow(unit.space.id, consumer.id, item.seq, attempt, until, nonce))
        held = item._replace(attempt=attempt, nonce=nonce, until=until)
        unit.remember(delivered, {(consumer.subject, consumer.name, item.seq): held})
    # A replay gives their text.
    unit.needs += [f"{Need.READ.name} {row['id']}" for row in rows]
    return ClaimedItems(
        items=[
            ClaimedItem(
                item=replace(item, item_id=claim.id(item.item_id)),
                attempt=claim.attempt,
                expires_at=format_time(until),
            )
            for item, claim in zip(items, claims, strict=True)
        ],
        has_more=has_more,
    )


@writes(inbox_claims.RENEW)
async def renew(unit: Unit, arguments: inbox_claims.RenewArguments) -> ClaimRenewal:
    view = await InboxView.open(unit, arguments)
    [item] = await find_items(view, [arguments.item_id], "item_id")
    if not is_claim_id(arguments.item_id):
        raise errors.INVALID_ARGUMENT(
            "Give the item_id that inbox.claim returned.", field="item_id"
        )
    check_claim(item, arguments.item_id, unit.now, "item_id")
    if item.stage == PROCESSED:
        raise ALREADY_PROCESSED(
            "The item is already processed. It needs no claim.", field="item_id"
        )
    until = unit.now + timedelta(seconds=arguments.seconds)
    await unit.fetch(SQL.renew, view.consumer.id, item.seq, until)
    unit.effect_ends = unit.now
    if item.claim.lasts(until):
        unit.wake(unit.caller.subject)
    return ClaimRenewal(expires_at=format_time(until))


async def _holders(unit: Unit, view: InboxView, name: str) -> tuple[list[ConsumerRow], int, str]:
    """The consumers that may have parked what the caller names, its feed number and resource."""
    if name.startswith("i_"):
        [item] = await find_items(view, [name], "item_id")
        if item.type != "receipt":
            could_wait = counts_as_pending(view.consumer, item.type, item.actor)
            return [view.consumer] if could_wait else [], item.seq, item.resource
        name = item.resource
    row = (await unit.resource(name, types=("message",), field="item_id")).row
    if row.owner != unit.caller.subject:
        return [view.consumer], row.seq, row.id
    members = await unit.members(readers := row.readers or [])
    return [each for id in readers for each in members[id].consumers.values()], row.seq, row.id


@writes(inbox_claims.UNPARK)
async def unpark(unit: Unit, arguments: inbox_claims.UnparkArguments) -> Unparked:
    view = await InboxView.open(unit, arguments)
    consumers, seq, resource = await _holders(unit, view, arguments.item_id)
    subjects = {consumer.id: consumer.subject for consumer in consumers}
    # As a change of authority, since it may bring an item back into a gap (gaps.py).
    rows = await unit.change_authority(SQL.unpark, list(subjects), seq, resource, unit.now)
    if not rows:
        raise NOT_PARKED(field="item_id")
    for (consumer,) in rows:
        unit.wake(subjects[consumer])
    return Unparked(count=len(rows))
