"""What uploads and downloads share: progress, retries, and running them for the async client."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import IO, Any, Protocol, TypedDict, TypeVar

from urllib3 import BaseHTTPResponse

from restante.app.client.answers import HttpAnswer, read_envelope
from restante.app.client.errors import CallError
from restante.app.client.options import Setup
from restante.schema.core.backoff import Backoff
from restante.schema.core.errors import (
    CREDENTIAL_EXPIRED,
    CREDENTIAL_REVOKED,
    INVALID_TOKEN,
    RestanteError,
)
from restante.schema.core.limits import MIB
from restante.schema.core.result import Result

T = TypeVar("T")

BLOCK_BYTES = MIB
FILE_CHANGED = "file_changed"
FILE_EXISTS = "file_exists"

LocalPath = str | os.PathLike[str]
# Takes the bytes done so far and the bytes in all.
Progress = Callable[[int, int], None]

_BACKOFF = Backoff(first=0.1, longest=2)
_TOKEN_ENDED = (CREDENTIAL_REVOKED.name, CREDENTIAL_EXPIRED.name, INVALID_TOKEN.name)


class Connection(Protocol):
    """What a transfer needs of the blocking `Client`."""

    @property
    def server(self) -> str: ...

    def call(self, operation: str, arguments: Mapping[str, Any]) -> dict[str, Any]: ...

    def request(
        self, operation: str, arguments: Mapping[str, Any], *, request_id: str | None = None
    ) -> Result: ...

    def http(
        self,
        method: str,
        path: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | IO[bytes] | Iterable[bytes] | None = None,
    ) -> AbstractContextManager[BaseHTTPResponse]: ...


class UploadOptions(TypedDict, total=False):
    name: str | None
    media_type: str | None
    folder: str | None
    intent: str | None  # names the upload for a repeat, in place of the file's inode and time
    progress: Progress | None


class DownloadOptions(TypedDict, total=False):
    overwrite: bool
    progress: Progress | None


def no_progress(done: int, total: int) -> None:
    pass


def streams(setup: Setup) -> bool:
    """Whether bytes go raw. On any other transport they go in parts, as that one was asked for."""
    return setup.transport == "http"


def raise_refusal(server: str, response: BaseHTTPResponse) -> None:
    answer = HttpAnswer(response.status, response.read(MIB), response.headers.get("Retry-After"))
    envelope = read_envelope(server, answer, lambda value: value)
    if "error" in envelope:
        raise CallError.from_envelope(envelope)


class Patience:
    """Waits between attempts, for as long as the client retries any call since bytes last moved."""

    def __init__(self, setup: Setup) -> None:
        self._seconds = setup.retry_seconds
        self._may_renew = setup.key is not None
        self._reached = -1
        self._deadline, self._failures = 0.0, 0

    def outlasts(self, error: RestanteError) -> bool:
        """Whether to try again. A key's session token that has ended is replaced, once."""
        if self._may_renew and error.code in _TOKEN_ENDED:
            self._may_renew = False
            return True
        return error.retryable

    def wait(self, error: RestanteError, reached: int) -> None:
        now = time.monotonic()
        if reached > self._reached:
            self._reached, self._deadline, self._failures = reached, now + self._seconds, 0
        if now >= self._deadline:
            raise error
        self._failures += 1
        time.sleep(max(_BACKOFF.seconds(self._failures), error.retry_after_seconds or 0))


class _AbandonedError(Exception):
    pass


async def in_thread(
    client: AbstractContextManager[object], work: Callable[[Progress], T], progress: Progress | None
) -> T:
    """Keeps disk and hashing off the event loop. Progress comes on it, and cancelling stops."""
    loop, abandoned = asyncio.get_running_loop(), threading.Event()

    def report(done: int, total: int) -> None:
        if abandoned.is_set():
            raise _AbandonedError
        if progress:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(progress, done, total)

    def run() -> T:
        with client:
            return work(report)

    try:
        return await asyncio.to_thread(run)
    finally:
        abandoned.set()
