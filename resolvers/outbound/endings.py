"""Tells a subscriber that its webhook has ended, since it would otherwise just hear nothing."""

from datetime import datetime
from functools import partial

from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.notices import send_notice
from restante.resolvers.outbound.work_queue import WorkItem
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("outbound/webhooks")

_STOPPED = {
    "by_owner": "an owner of the space stopped it",
    "gone": "its receiver answered 410 Gone",
    "unverified": "its receiver never answered the challenge",
    "unauthorized": "its credential was revoked, its consumer disabled or its origin disallowed",
}


def has_ended(webhook: Row, now: datetime) -> bool:
    return bool(webhook["state"] == "stopped" or now >= webhook["expires_at"])


async def tell_of_end(work_item: WorkItem) -> None:
    await work_item.executor.transact(work_item.space, partial(_tell, id=work_item.id))


async def _tell(unit: Unit, id: str) -> None:
    """The notice leaves out the URL, which may hold a secret."""
    for webhook in await unit.fetch(SQL.load, id):  # under the lock, so no renewal is missed
        reason = webhook["stop_reason"]
        if not has_ended(webhook, unit.now) or reason == "requested":  # that caller knows
            return
        if reason:
            title = f"Webhook {id} has stopped"
            advice = f"{title} because {_STOPPED[reason]}. Call webhook.subscribe for a new one."
        else:
            title = f"Webhook {id} has expired"
            advice = f"{title}. For 7 days, webhook.renew lets it go on where it was."
        await send_notice(
            unit,
            webhook["subject"],
            once=f"{id} {webhook['renewed_at']}",
            kind="webhook.ended",
            title=title,
            body=f"{advice} It announced the consumer {webhook['consumer_name']}, "
            "whose items are all still in the inbox.",
        )
