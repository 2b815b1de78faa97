"""Advancing items, under the claims on them, and the receipts that this sends."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.buffering import flushes
from restante.resolvers.engine.claims import Claim, is_claim_id, plain_id
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.broadcasts import SQL as BROADCASTS
from restante.resolvers.mail.inbox_items import PROCESSED, STAGES, builds, item_id, item_seq
from restante.resolvers.mail.inbox_view import SQL, InboxView, details_of
from restante.resolvers.members.subjects import home_folder
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.operations.mail.claims import ALREADY_PROCESSED, CLAIM_LAPSED, ITEM_CLAIMED
from restante.schema.operations.mail.inbox import ACK, DEFAULT_CONSUMER, Receipt
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import (
    BufferedRow,
    CheckpointRow,
    ClaimRow,
    ConsumerRow,
    Details,
    StageChange,
)
from restante.storage.postgres.sql import Queries

PROGRESS = Queries("mail/progress")

ItemKey = tuple[str, str, int]  # subject, consumer name, feed number


class Delivered(NamedTuple):
    seq: int
    stage: int
    type: str
    resource: str
    actor: str
    thread: str | None
    created_at: datetime
    # Of its latest claim, if it has had one.
    attempt: int | None = None
    nonce: int | None = None
    until: datetime | None = None

    @property
    def claim(self) -> Claim:
        return Claim(self.attempt or 0, self.nonce or 0, self.until)

    def id(self, services: Services) -> str:
        return item_id(services, self.seq, self.type, self.resource, self.created_at)


@flushes(StageChange, CheckpointRow, ClaimRow)
async def _flush(sql: Sql, *tables: list[BufferedRow]) -> None:
    await sql.fetch(PROGRESS.flush, *tables)


async def delivered(sql: Sql, keys: list[ItemKey]) -> dict[ItemKey, Delivered]:
    seqs_of: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for subject, name, seq in keys:
        seqs_of[subject, name].append(seq)
    wanted = [{"subject": key[0], "name": key[1], "seqs": seqs} for key, seqs in seqs_of.items()]
    consumers = list(seqs_of)
    return {
        (*consumers[row[0] - 1], row[1]): Delivered._make(row[1:])
        for row in await sql.fetch(SQL.items, wanted)
    }


async def find_items(view: InboxView, ids: Sequence[str], field: str) -> list[Delivered]:
    """The items that arguments name. `field` may hold `{}` for the index."""
    consumer = view.consumer
    keys = [(consumer.subject, consumer.name, item_seq(id)) for id in ids]
    found = await view.context.look_up(delivered, keys)
    items = [found.get(key) for key in keys]
    hidden = await view.hidden([(item.type, item.resource) for item in items if item])
    for index, (id, item) in enumerate(zip(ids, items, strict=True)):
        plain = plain_id(id)
        if not item or plain != item.id(view.context.services) or item.resource in hidden:
            raise errors.NOT_FOUND(
                f"The consumer {consumer.name!r} has no item {errors.quoted(id)}. "
                "Give an item_id from its inbox. Nothing was changed.",
                field=field.format(index),
            )
    return [item for item in items if item]


def check_claim(item: Delivered, id: str, now: datetime, field: str) -> None:
    """While a claim lasts, only its own id may finish the item; afterwards that id never may."""
    live = item.claim.lasts(now)
    if not is_claim_id(id):
        if live and item.stage < PROCESSED:
            raise ITEM_CLAIMED(field=field)
    elif item.claim.fences_out(id) or not (live or item.stage == PROCESSED):
        raise CLAIM_LAPSED(field=field)


async def tell_senders(
    unit: Unit, consumer: ConsumerRow, items: Sequence[Delivered], event: str
) -> None:
    """Send the receipts for these items' stages. Only messages have one."""
    messages = [item for item in items if item.type == "message"]
    sent = {sender: home_folder(sender, "sent") for sender in {item.actor for item in messages}}
    senders, folders = await unit.members(sent), await unit.folders(sent.values())
    details = [Details(stage, consumer.name) for stage in range(len(STAGES))]
    for item in messages:
        unit.publish(
            "receipt",
            event,
            item.resource,
            folders[sent[item.actor]],
            to=(senders[item.actor],),
            details=details[item.stage],
            thread=item.thread,
            pending=event == "parked",
        )


async def advance(
    unit: Unit, consumer: ConsumerRow, changes: Sequence[tuple[Delivered, int]]
) -> dict[int, int]:
    """Raise items to stages, telling each message's sender. Gives every item's stage by number."""
    reached = {item.seq: item.stage for item, _ in changes}
    raised = []
    for item, stage in changes:
        if stage > reached[item.seq]:
            reached[item.seq] = stage
            raised.append(Delivered._make((item.seq, stage, *item[2:])))
    if revisions := [item.seq for item in raised if item.type == "memory"]:
        await unit.fetch(BROADCASTS.deliver, consumer.id, revisions)
    for stage in {item.stage for item in raised}:
        unit.add(StageChange(consumer.id, stage, [i.seq for i in raised if i.stage == stage]))
    unit.remember(delivered, {(consumer.subject, consumer.name, i.seq): i for i in raised})
    await tell_senders(unit, consumer, raised, "advanced")
    return reached


async def finish_answered(
    unit: Unit, message: Resource, consumer_name: str | None, claim: str | None
) -> None:
    """Mark a message processed along with its reply, so that it is answered only once."""
    unit.require_operation(ACK)
    consumer = await unit.consumer(consumer_name or DEFAULT_CONSUMER)
    key = (consumer.subject, consumer.name, message.row.seq)
    item = (await unit.look_up(delivered, [key])).get(key)
    if item is None:
        raise errors.NOT_FOUND(
            f"The consumer {consumer.name!r} was not delivered that message. Reply without done.",
            field="done",
        )
    if item.stage == PROCESSED:
        raise ALREADY_PROCESSED(field="done")
    # A reply names only the message, so a worker whose claim lapsed must not pass without one.
    if claim is None and item.attempt:
        raise ITEM_CLAIMED(
            "The message was claimed. Give the item_id from your claim as `claim`.", field="claim"
        )
    if claim is not None:
        if claim != item.claim.id(item.id(unit.services)):
            raise CLAIM_LAPSED(field="claim")
        check_claim(item, claim, unit.now, "claim")
    await advance(unit, consumer, [(item, PROCESSED)])


@builds("receipt")
async def build_receipts(context: Context, rows: Sequence[Row]) -> list[Receipt]:
    members = await context.members({row["actor"] for row in rows})
    return [
        Receipt(
            message_id=row["id"],
            recipient=members[row["actor"]].subject,
            consumer=details["consumer"],
            stage=STAGES[details["stage"]],
            parked=details["event"] == "parked",
            created_at=format_time(row["created_at"]),
        )
        for row, details in zip(rows, await details_of(context, rows), strict=True)
    ]
