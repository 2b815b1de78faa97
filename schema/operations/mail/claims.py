"""Worker pools: handing each pending item of one consumer to one worker at a time."""

from typing import Annotated

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import PageLimit, Timestamp, Wait, doc, record
from restante.schema.core.registry import AgentTool, Operation
from restante.schema.operations.mail.inbox import ConsumerArguments, InboxItem, ItemId, Narrowing

CLAIM_SECONDS = Limit("max_claim_seconds", 86_400, "How long a claim lasts without renewal.")
CLAIM_ATTEMPTS = Limit("max_claim_attempts", 5, "Lapsed claims that park an item or fail a task.")

ITEM_CLAIMED = ErrorCode(
    "item_claimed", 409, "A worker has claimed the item. Finish it with the item_id from its claim."
)
CLAIM_LAPSED = ErrorCode(
    "claim_lapsed",
    409,
    "The claim has lapsed, so another worker may have the item. Stop, and claim again.",
)
ALREADY_PROCESSED = ErrorCode(
    "already_processed", 409, "The message was already processed, so nothing was sent."
)

ClaimSeconds = Annotated[int, Field(ge=1, le=CLAIM_SECONDS.default)]
NOT_PARKED = ErrorCode("not_parked", 409, "The item is not parked, so nothing was changed.")


class ClaimArguments(Narrowing):
    limit: PageLimit = Field(1, description="The most items to claim.")
    seconds: ClaimSeconds = Field(300, description="How long they are yours alone.")
    wait: Wait = Field(0, description="Seconds to wait for an item.")


@record
class ClaimedItem:
    """An item that is one worker's for a time."""

    item: InboxItem = doc("Its `item_id` is this claim's own: ack and renew with it.")
    attempt: int = doc("1 the first time. If it is higher, an earlier worker may have done part.")
    expires_at: Timestamp = doc("When the item goes back to the pool.")


@record
class ClaimedItems:
    """The oldest pending items that nobody held."""

    items: list[ClaimedItem] = doc("Empty if there was nothing to claim.")
    has_more: bool = doc("Whether more could be claimed now.")


class RenewArguments(ConsumerArguments):
    item_id: ItemId = Field(description="From the claim.")
    seconds: Annotated[int, Field(ge=0, le=CLAIM_SECONDS.default)] = Field(
        300, description="How long from now it lasts. 0 gives the item back."
    )


@record
class ClaimRenewal:
    """A claim's new end."""

    expires_at: Timestamp = doc("When the item goes back to the pool.")


class UnparkArguments(ConsumerArguments):
    item_id: ItemId = Field(
        description="The parked item, its message, or the receipt that told its sender of it."
    )


@record
class Unparked:
    """Items that are pending again."""

    count: int = doc("One for each consumer that had parked the item.")


CLAIM = Operation(
    "inbox.claim",
    ClaimArguments,
    ClaimedItems,
    "transaction",
    "Take pending items for a time, so that no other worker of this consumer gets them. "
    "An item comes back when its claim lapses, and is parked after several attempts.",
    agent_tool=AgentTool(
        "claim",
        "Replaces inbox if several workers share your handle. Ack the item within 5 minutes.",
        omit=("sender", "thread", "kind", "consumer", "limit", "seconds"),
    ),
)
RENEW = Operation(
    "inbox.renew",
    RenewArguments,
    ClaimRenewal,
    "transaction",
    "Extend a claim that has not lapsed, or give its item back.",
)
UNPARK = Operation(
    "inbox.unpark",
    UnparkArguments,
    Unparked,
    "transaction",
    "Make a parked item pending again, with all its attempts. A message's sender may do so too.",
)
