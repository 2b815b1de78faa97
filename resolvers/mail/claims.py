from datetime import timedelta
from secrets import randbits

from restante.resolvers.access.authorizer import Need
from restante.resolvers.engine.binding import Waits, writes
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.inbox_items import PROCESSED, build_items
from restante.resolvers.mail.inbox_stages import (
    Delivered,
    check_claim,
    claimed_id,
    find_items,
    split_attempt,
    tell_senders,
)
from restante.resolvers.mail.inbox_view import SQL, InboxView
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.operations.mail import claims as inbox_claims
from restante.schema.operations.mail.claims import (
    ALREADY_PROCESSED,
    CLAIM_ATTEMPTS,
    ClaimedItem,
    ClaimedItems,
    ClaimRenewal,
)
from restante.storage.postgres.database import Row


async def _park_spent(unit: Unit, view: InboxView, seqs: list[int]) -> bool:
    parked = await unit.fetch(SQL.park, view.consumer.id, seqs, CLAIM_ATTEMPTS.default)
    await tell_senders(unit, view.consumer, [Delivered(*row) for row in parked], "parked")
    return bool(parked)


@writes(inbox_claims.CLAIM, waits=Waits(lambda arguments: arguments.wait))
async def claim(unit: Unit, arguments: inbox_claims.ClaimArguments) -> ClaimedItems:
    view = await InboxView.open(unit, arguments)
    position, has_more = 0, True
    rows: list[Row] = []
    while has_more and not rows:
        rows, after, has_more = await view.page("unclaimed", position, arguments.limit)
        if not rows:
            position = after
        elif await _park_spent(unit, view, [row["seq"] for row in rows]):
            rows, has_more = [], True
    if not rows:
        unit.changes_at = await unit.fetch_value(SQL.next_lapse, view.consumer.id, unit.now)
        return ClaimedItems(items=[], has_more=False)

    until = unit.now + timedelta(seconds=arguments.seconds)
    seqs, random = [row["seq"] for row in rows], randbits(23)
    claims = await unit.fetch(SQL.claim, view.consumer.id, seqs, until, random)
    attempts = {row["seq"]: row["attempt"] for row in claims}
    # The stored result holds their text.
    unit.needs += [f"{Need.READ.name} {row['id']}" for row in rows]
    items = await build_items(unit, rows)
    for item in items:
        item.item_id = claimed_id(item.item_id, attempts[item.seq])
    return ClaimedItems(
        items=[
            ClaimedItem(
                item=item,
                attempt=split_attempt(attempts[item.seq])[1],
                expires_at=format_time(until),
            )
            for item in items
        ],
        has_more=has_more,
    )


@writes(inbox_claims.RENEW)
async def renew(unit: Unit, arguments: inbox_claims.RenewArguments) -> ClaimRenewal:
    view = await InboxView.open(unit, arguments)
    [item] = await find_items(view, [arguments.item_id], "item_id")
    if "." not in arguments.item_id:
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
    if item.claimed_until and until < item.claimed_until:
        unit.wake(unit.caller.subject)
    return ClaimRenewal(expires_at=format_time(until))
