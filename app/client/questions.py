"""Waiting for a question's answer, through server restarts."""

import time
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from restante.app.client.watching import Data, Outage, Report, log_warning
from restante.schema.codec import format_time
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import WAIT_SECONDS

if TYPE_CHECKING:
    from restante.app.client.blocking import Client

_PAUSE_SECONDS = 0.1  # a server that is shutting down ends waits at once


def _is_open(question: Data) -> bool:
    expired = question["expires_at"] and question["expires_at"] <= format_time(datetime.now(UTC))
    closed = expired or question["answer"] or question["state"] == "withdrawn"
    return bool(question["options"]) and not closed


def await_answer(client: "Client", id: str, seconds: float, report: Report = log_warning) -> Data:
    """The question, once it is answered or can no longer be, or else after so many seconds."""
    outage, deadline = Outage(report), time.monotonic() + seconds
    while True:
        wait = min(max(deadline - time.monotonic(), 0), WAIT_SECONDS.default)
        try:
            question = client.call("message.get", {"id": id, "wait": wait})
        except RestanteError as error:
            outage.wait(error, deadline)
            continue
        outage.end()
        if not _is_open(question) or time.monotonic() >= deadline:
            return question
        time.sleep(_PAUSE_SECONDS)
