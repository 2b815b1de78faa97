"""Turns delivery rows into inbox items. Each type of item registers how its field is built."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from itertools import compress
from typing import Any, TypeVar

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import stamp
from restante.resolvers.engine.services import Services
from restante.schema.codec import format_time
from restante.schema.operations.mail.inbox import InboxItem, ItemHeader, ItemType
from restante.schema.operations.mail.message import Stage
from restante.storage.postgres.database import Row

STAGES: tuple[Stage, ...] = ("none", "received", "processed")
PROCESSED = 2

# Takes authorized rows of the `page` statement, all of one type, and gives a value for each.
Builder = Callable[[Context, Sequence[Row]], Awaitable[Sequence[Any]]]
B = TypeVar("B", bound=Builder)

_BUILDERS: dict[str, Builder] = {}
_WITH_TEXT = ("message", "post")


def item_id(services: Services, seq: int, type: str, resource: str, created_at: datetime) -> str:
    """The number finds the item. The tail keeps out one from another space or history.

    A message is published once, so its id serves as the tail. Other resources have many items.
    """
    if type == "message" or created_at <= services.stamped_since:
        return f"i_{seq}_{resource[-6:]}"
    return f"i_{seq}_{stamp(created_at) & 0xFFFFFF:06x}"


def item_seq(item_id: str) -> int:
    """The number in an item id, or 0, which no item has."""
    digits = item_id.removeprefix("i_").partition("_")[0]
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 19 else 0


def builds(type: ItemType) -> Callable[[B], B]:
    def register(builder: B) -> B:
        _BUILDERS[type] = builder
        return builder

    return register


async def _build_headers(context: Context, rows: Sequence[Row]) -> list[ItemHeader]:
    members = await context.members({row["actor"] for row in rows})
    return [
        ItemHeader(
            resource=row["id"],
            sender=members[row["actor"]].subject,
            title=row["title"],
            kind=row["kind"],
            thread=row["thread"],
            size=row["size"],
            created_at=format_time(row["created_at"]),
        )
        for row in rows
    ]


async def build_items(
    context: Context, rows: Sequence[Row], *, headers: bool = False
) -> list[InboxItem]:
    services = context.services
    items = [
        InboxItem(
            item_id(services, seq := row["seq"], kind := row["type"], row["id"], row["created_at"]),
            seq,
            kind,
            STAGES[row["stage"]],
        )
        for row in rows
    ]
    for type in {item.type for item in items}:
        chosen = [item.type == type for item in items]
        field: str = type
        build = _BUILDERS[type]
        if headers and type in _WITH_TEXT:
            field, build = "header", _build_headers
        values = await build(context, list(compress(rows, chosen)))
        for holder, value in zip(compress(items, chosen), values, strict=True):
            setattr(holder, field, value)
    return items
