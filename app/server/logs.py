"""The server's log: one line an event, as text or JSON, with nothing that a request carried.

An exception's text may quote a row, a body or a URL, and so may a library's message. Neither is
ever written: an exception is told by its type and its frames, and a library by its place.
"""

import json
import logging
import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from typing import Any

import asyncpg
from aiohttp import ClientConnectionResetError
from aiohttp.http import HttpProcessingError
from aiohttp.web import RequestPayloadError

from restante.resolvers.engine.monitoring import Answered, Monitor
from restante.schema.core.errors import RestanteError
from restante.storage.blobs import BlobStoreUnavailable
from restante.storage.embedded import EmbeddedPostgresError
from restante.storage.postgres.database import UnusableDatabaseError

log = logging.getLogger(__name__)

BURST_LINES = 3
_BURST_SECONDS = 60.0
_FRAMES = 12
_CAUSES = 3
# What a record may carry as `extra`, in the order shown.
_FIELDS = (
    *("operation", "code", "method", "route", "status", "ms", "subject", "request_id"),
    *("version", "url", "metrics_url", "workers", "exit_code", "repeats"),
)
# Written by this program for an operator, from settings alone.
_OWN_ERRORS = (BlobStoreUnavailable, EmbeddedPostgresError, UnusableDatabaseError)
# A malformed request or a hang-up, which aiohttp reports as if it were a bug.
_CLIENTS_FAULTS = (HttpProcessingError, RequestPayloadError, ClientConnectionResetError)
_PLAIN = re.compile(r"[\w.:/@{}-]+", re.ASCII)
_OPENING_WORDS = re.compile(r"[A-Za-z -]*")


def describe(error: BaseException) -> str:
    """An exception's type, with those of its details that cannot hold anyone's data."""
    details: list[object] = []
    if isinstance(error, _OWN_ERRORS):
        details = [error]
    elif isinstance(error, RestanteError):
        details = [error.code]
    elif isinstance(error, asyncpg.PostgresError):
        details = [getattr(error, name, None) for name in ("sqlstate", "constraint_name")]
    elif isinstance(error.__cause__, asyncpg.PostgresError):
        details = [describe(error.__cause__)]
    elif isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
        details = [os.strerror(error.errno)]
    return ": ".join([type(error).__name__, *(str(detail) for detail in details if detail)])


def _frames(error: BaseException) -> list[str]:
    return [
        f"{'/'.join(frame.f_code.co_filename.split('/')[-2:])}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ][-_FRAMES:]


def _trace(error: BaseException | None) -> Iterator[str]:
    for number in range(_CAUSES):
        if error is None:
            return
        if number:
            yield f"caused by {describe(error)}"
        yield from _frames(error)
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            error = error.__cause__ or error.__context__


def _error_of(record: logging.LogRecord) -> BaseException | None:
    return record.exc_info[1] if record.exc_info else None


def _message(record: logging.LogRecord) -> str:
    library = record.name.partition(".")[0]
    if library == "restante":
        arguments = [describe(a) if isinstance(a, BaseException) else a for a in record.args or ()]
        text = str(record.msg)
        return text.replace("%r", "%s") % tuple(arguments) if arguments else text
    # These two start each message with fixed words.
    opening = library in ("aiohttp", "asyncio") and _OPENING_WORDS.match(str(record.msg))
    words = opening[0].strip().removesuffix(" from") if opening else ""
    return f"{words or 'A problem'} ({record.name}, {record.filename}:{record.lineno})"


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    entry: dict[str, Any] = {
        "time": moment.replace("+00:00", "Z"),
        "level": record.levelname.lower(),
        "message": _message(record),
    }
    given = vars(record)
    entry |= {name: given[name] for name in _FIELDS if given.get(name) is not None}
    entry["pid"] = record.process
    if error := _error_of(record):
        entry["error"] = describe(error)
        if not isinstance(error, _OWN_ERRORS):  # those say all that there is to say
            entry["trace"] = list(_trace(error))
    return entry


def _as_text(entry: dict[str, Any]) -> str:
    # JSON's escapes leave only printable ASCII, so nothing can end the line or steer a terminal.
    words = [entry.pop("time"), entry.pop("level").upper(), json.dumps(entry.pop("message"))[1:-1]]
    trace = [f"\n    {json.dumps(frame)[1:-1]}" for frame in entry.pop("trace", ())]
    for name, value in entry.items():
        words.append(f"{name}={value if _PLAIN.fullmatch(str(value)) else json.dumps(value)}")
    return " ".join(words) + "".join(trace)


class LogHandler(logging.StreamHandler[Any]):
    """Writes to standard error. Of one problem it writes a few lines a minute, then a count."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._render = json.dumps if as_json else _as_text
        self._bursts: dict[Hashable, tuple[int, logging.LogRecord]] = {}
        self._timer: threading.Timer | None = None

    def format(self, record: logging.LogRecord) -> str:
        return self._render(_entry(record))

    def handleError(self, record: logging.LogRecord) -> None:
        """The default would print the record's arguments."""

    def emit(self, record: logging.LogRecord) -> None:
        error = _error_of(record)
        if record.name.startswith("aiohttp") and isinstance(error, _CLIENTS_FAULTS):
            return
        if record.levelno >= logging.WARNING:
            kinds = tuple(map(type, record.args or ()))
            key = (record.pathname, record.lineno, kinds, error and tuple(_frames(error)[-1:]))
            count = self._bursts.get(key, (0,))[0] + 1
            self._bursts[key] = (count, record)
            if self._timer is None:
                self._timer = threading.Timer(_BURST_SECONDS, self.end_bursts)
                self._timer.daemon = True
                self._timer.start()
            if count > BURST_LINES:
                return
        super().emit(record)

    def end_bursts(self) -> None:
        assert self.lock
        with self.lock:
            bursts, self._bursts = self._bursts, {}
            if self._timer:
                self._timer.cancel()
                self._timer = None
            for count, last in bursts.values():
                if count > BURST_LINES:
                    last.repeats = count - BURST_LINES
                    super().emit(last)


class RequestLog(Monitor):
    def answered(self, event: Answered) -> None:
        fields = {
            "operation": event.operation,
            "code": event.code,
            "ms": round(event.seconds * 1000, 2),
            "subject": event.subject,
            "request_id": event.request_id,
        }
        log.info("Answered", extra=fields)

    def responded(self, method: str, route: str, status: int, seconds: float) -> None:
        fields = {"method": method, "route": route, "status": status}
        log.info("HTTP", extra=fields | {"ms": round(seconds * 1000, 2)})


def _log_warning(_text: object, category: type[Warning], file: str, line: int, *_: object) -> None:
    log.warning("%s at %s:%s", category.__name__, file, line)


def _log_uncaught(hook: Any) -> None:
    log.error("Background work hit a bug", exc_info=hook.exc_value)


def start_logging(as_json: bool) -> LogHandler:
    """Send everything that this process would write to standard error through one handler."""
    handler = LogHandler(as_json)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("restante").setLevel(logging.INFO)
    warnings.showwarning = _log_warning  # type: ignore[assignment]
    threading.excepthook = sys.unraisablehook = _log_uncaught
    return handler
