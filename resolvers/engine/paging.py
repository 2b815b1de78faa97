"""Keeps pages under the response limit."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeVar

from restante.schema.codec import dump_json
from restante.schema.core.limits import KIB, RESPONSE_BYTES
from restante.storage.postgres.database import Row

T = TypeVar("T")

PAGE_WEIGHT = RESPONSE_BYTES.default - 8 * KIB  # the rest is for envelope and cursor
_FIXED_FIELDS = 768


def weigh(*texts: str | None) -> int:
    """At least the encoded size of an item that holds these texts."""
    return _FIXED_FIELDS + len(dump_json(texts))


def _count(weights: Iterable[int], budget: int) -> int:
    return max(sum(total <= budget for total in accumulate(weights)), 1)


def fitting(rows: Sequence[Row], limit: int, budget: int = PAGE_WEIGHT) -> Sequence[Row]:
    """The first rows, as many as `limit` and their `weight` column allow, but at least one."""
    return rows[: _count((row["weight"] for row in rows[:limit]), budget)]


def fitting_records(records: list[T], limit: int) -> list[T]:
    """The same for records that have no stored weight, by their encoded size."""
    return records[: _count((len(dump_json(each)) + 1 for each in records[:limit]), PAGE_WEIGHT)]
