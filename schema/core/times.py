"""Times that a caller gives. A model seldom knows the time, so a span from now is one too."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from restante.schema.codec import format_time

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800, "y": 31536000}
_LONGEST_SPAN = 100 * _UNIT_SECONDS["y"]


def span_seconds(text: str) -> int | None:
    """For a number with a unit, such as `90s` or `2h`."""
    match = re.fullmatch(r"([0-9]{1,12}) ?([smhdwy])", text.strip().lower())
    return int(match[1]) * _UNIT_SECONDS[match[2]] if match else None


def _moment(text: str) -> str:
    """One spelling for each. A span stays a span, so that a later retry is the same request."""
    if (seconds := span_seconds(text)) is not None:
        if seconds > _LONGEST_SPAN:
            raise ValueError("must be at most 100 years from now")
        return f"{seconds}s"
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        if moment.tzinfo and 1970 <= moment.year < 9999:
            return format_time(moment.astimezone(UTC))
    except ValueError:
        pass
    raise ValueError(
        "must be a time with its zone, as in 2030-01-31T12:00:00Z, "
        "or a span from now, as in 90s, 10m, 2h or 1d"
    )


# A time with its zone, or a span from now. A scalar of its own would break strict code generators.
Moment = Annotated[
    str,
    Field(max_length=64),
    AfterValidator(_moment),
]


def resolve_moment(moment: str, now: datetime) -> datetime:
    seconds = span_seconds(moment)
    return datetime.fromisoformat(moment) if seconds is None else now + timedelta(seconds=seconds)
