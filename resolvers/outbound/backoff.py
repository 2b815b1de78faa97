"""When to try again."""

from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from restante.resolvers.outbound.sender import NoReply, Reply
from restante.schema.core.backoff import Backoff

_BACKOFF = Backoff(first=2, longest=3600, jitter=0.5)
_LONGEST_ASKED = 86_400


def _asked_seconds(text: str, now: datetime) -> float:
    try:
        if text.isdecimal():
            return int(text)
        moment = parsedate_to_datetime(text)
        return (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    except (ValueError, OverflowError):
        return 0


def retry_at(now: datetime, failures: int, reply: Reply | NoReply) -> datetime:
    """After 1 to 2 seconds, twice that for each further failure, and not before Retry-After."""
    seconds = _BACKOFF.seconds(failures)
    if isinstance(reply, Reply) and (asked := reply.headers.get("Retry-After")):
        seconds = max(seconds, min(_asked_seconds(asked, now), _LONGEST_ASKED))
    return now + timedelta(seconds=seconds)
