"""The blocking client: drives the protocol with urllib3."""

import os
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar, Unpack
from weakref import WeakSet

import urllib3

from restante.app.client.answers import HttpAnswer, network_error
from restante.app.client.base import BaseClient, RequestOptions
from restante.app.client.binding import Blocking
from restante.app.client.options import Options
from restante.app.client.protocol import Conversation, Send
from restante.schema.core.errors import RestanteError
from restante.schema.core.result import Result

if TYPE_CHECKING:
    from restante.app.client.batch import Batch
    from restante.app.client.files import DownloadOptions, LocalPath, UploadOptions
    from restante.app.client.files_download import Downloaded
    from restante.app.client.files_upload import Source
    from restante.schema.operations.files.file import File

T = TypeVar("T")

_KEPT_CONNECTIONS = 32
_CLIENTS: "WeakSet[Client]" = WeakSet()


def _after_fork() -> None:
    """A child that used its parent's connections would read the others' answers."""
    for client in _CLIENTS:
        client._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class Client(BaseClient, Blocking):
    """A Restante client with one typed method for each operation. Threads may share it."""

    def __init__(self, server: str | None = None, **options: Unpack[Options]) -> None:
        super().__init__(server, **options)
        self._start_afresh()
        _CLIENTS.add(self)

    def _start_afresh(self) -> None:
        self._pools = urllib3.PoolManager(maxsize=_KEPT_CONNECTIONS, retries=False)
        self._bearer_lock = threading.Lock()  # or each thread would get a token of its own

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._pools.clear()

    def request(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result:
        """Run `name` or `name@2` and give the whole `envelope`. A failure is in `error`."""
        return self._run(self._protocol.request(operation, arguments, **options))

    def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        **options: Unpack[RequestOptions],
    ) -> dict[str, Any]:
        """Run an operation and give its data as plain JSON values. Raises `CallError`."""
        data: dict[str, Any] = self.request(operation, arguments, **options).unwrap()
        return data

    def upload(self, source: "Source", **options: Unpack["UploadOptions"]) -> "File":
        """Store a local file, bytes or a binary stream. A repeat resumes, and adds no file."""
        from restante.app.client.files_upload import upload

        return upload(self, self._protocol.setup, source, **options)

    def download(
        self, file: str, to: "LocalPath" = ".", **options: Unpack["DownloadOptions"]
    ) -> "Downloaded":
        """Save a file, verified, under the name `to` or in that folder. A repeat resumes."""
        from restante.app.client.files_download import download

        return download(self, self._protocol.setup, file, to, **options)

    def commit(self, batch: "Batch") -> list[Any]:
        """Commit a batch's writes together, or none. Gives their results in order."""
        return self._run(batch._commit(self._protocol))

    def bearer(self) -> str | None:
        """A Bearer token for this identity. A key holder gets a short-lived one, cached."""
        with self._bearer_lock:
            return self._run(self._protocol.bearer())

    @contextmanager
    def http(
        self,
        method: str,
        path: str,
        *,
        headers: Mapping[str, str] | None = None,
        body: bytes | IO[bytes] | Iterable[bytes] | None = None,
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """One raw request with the Bearer token. Both bodies stream, and nothing is retried."""
        with self._bearer_lock:
            all_headers = self._run(self._protocol.raw_headers(path, headers))
        with self._network():
            response = self._pools.urlopen(
                method,
                self.server + path,
                headers=all_headers,
                body=body,
                timeout=self._protocol.setup.timeout,
                redirect=False,
                preload_content=False,
            )
            try:
                with self._bearer_lock:
                    self._protocol.check_raw(response.status)
                yield response
            finally:
                response.close()
                response.release_conn()

    @contextmanager
    def _network(self) -> Iterator[None]:
        try:
            yield
        except urllib3.exceptions.HTTPError as error:
            refused = "CERTIFICATE_VERIFY_FAILED" in str(error) or "WRONG_VERSION" in str(error)
            tls = isinstance(error, urllib3.exceptions.SSLError) and refused
            raise network_error(self.server, error, tls=tls) from None

    def _send(self, step: Send) -> HttpAnswer:
        with self._network():
            response = self._pools.urlopen(
                step.request.method,
                self.server + step.request.path,
                headers=step.request.headers,
                body=step.request.body,
                timeout=step.timeout,
                redirect=False,
            )
        return HttpAnswer(response.status, response.data, response.headers.get("Retry-After"))

    def _run(self, conversation: Conversation[T]) -> T:
        try:
            step = next(conversation)
            while True:
                if not isinstance(step, Send):
                    time.sleep(step)
                    step = next(conversation)
                    continue
                try:
                    answer = self._send(step)
                except RestanteError as error:
                    step = conversation.throw(error)
                else:
                    step = conversation.send(answer)
        except StopIteration as end:
            value: T = end.value
            return value
