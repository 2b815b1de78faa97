"""Waiting for mail, through server restarts and changes of scope."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from restante.schema.core import errors
from restante.schema.core.backoff import Backoff
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import WAIT_SECONDS

if TYPE_CHECKING:
    from restante.app.client.blocking import Client

Data = dict[str, Any]
Report = Callable[[str], None]

# The remedy for each is to read again from the start.
STALE_CURSOR = frozenset(
    code.name
    for code in (errors.CURSOR_SCOPE_CHANGED, errors.RESYNC_REQUIRED, errors.INVALID_CURSOR)
)
# An owner's brakes. They end, but too late for one call to retry.
BRAKED = frozenset((errors.SUBJECT_PAUSED.name, errors.BUDGET_SPENT.name))
_BACKOFF = Backoff(first=0.1, longest=5, jitter=0.5)

log_warning: Report = logging.getLogger("restante").warning


class Outage:
    """Paces the attempts while a server is away or the caller is braked, and tells of it once."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._failures = 0

    def wait(self, error: RestanteError, deadline: float = math.inf) -> None:
        """Raises the error if trying again cannot help, or if the time is up."""
        left = deadline - time.monotonic()
        if not (error.retryable or error.code in BRAKED) or left <= 0:
            raise error
        if not self._failures:
            self._report(f"{error.message} Still trying.")
        self._failures += 1
        pause = max(_BACKOFF.seconds(self._failures), error.retry_after_seconds or 0)
        time.sleep(min(pause, left))

    def end(self) -> None:
        if self._failures:
            self._report("The server answers again.")
        self._failures = 0


def long_poll(client: "Client", operation: str, arguments: Mapping[str, Any], wait: float) -> Data:
    """One waiting call. A server that is shutting down ends waits at once, so that is paced."""
    wait = min(max(wait, 0), WAIT_SECONDS.default)
    earliest = time.monotonic() + min(wait, _BACKOFF.first)
    page = client.call(operation, {**arguments, "wait": wait})
    if not (page["items"] or page["has_more"]):
        time.sleep(max(earliest - time.monotonic(), 0))
    return page


def next_page(
    client: "Client", arguments: Mapping[str, Any], report: Report, deadline: float = math.inf
) -> Data:
    """The first page of the inbox that holds an item, or an empty one at the monotonic deadline."""
    outage, arguments = Outage(report), dict(arguments)
    while True:
        try:
            page = long_poll(client, "inbox.read", arguments, deadline - time.monotonic())
        except RestanteError as error:
            outage.wait(error, deadline)
            continue
        outage.end()
        if page["has_more"] and not page["items"]:
            arguments |= {"cursor": page["cursor"], "from_start": False}
        elif page["items"] or time.monotonic() >= deadline:
            return page


def edition(item: Data) -> str:
    """With the item's id, tells it from all others: a restored server numbers its feed again."""
    return str(item["memory"]["id"]) if item.get("memory") else ""


def _time(item: Data) -> str:
    return str((item.get("header") or item[item["type"]])["created_at"])


def follow(
    client: "Client", arguments: Mapping[str, Any], report: Report = log_warning
) -> Iterator[Data]:
    """The items that `inbox.read` gives for these arguments, each once, without end."""
    seen: set[tuple[str, str]] = set()
    # Reading again from the start must not bring what lay before the caller's own cursor.
    # A server that has gone back numbers new items from lower down, so the time counts too.
    floor = None if arguments.get("cursor") else (0, "")
    position: Data = {}
    while True:
        try:
            page = next_page(client, {**arguments, **position}, report)
        except RestanteError as error:
            if error.code not in STALE_CURSOR or not position.get("cursor"):
                raise
            position = {"cursor": None, "from_start": True}
            continue
        position = {"cursor": page["cursor"], "from_start": False}
        floor = floor or (page["items"][0]["seq"], _time(page["items"][0]))
        for item in page["items"]:
            key = item["item_id"], edition(item)
            if key not in seen and (item["seq"] >= floor[0] or _time(item) > floor[1]):
                seen.add(key)
                yield item
