"""The asynchronous client: drives the protocol with aiohttp."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import IO, TYPE_CHECKING, Any, Self, TypeVar, Unpack

try:
    import aiohttp
except ModuleNotFoundError as missing:
    missing.add_note("AsyncClient needs it. Install the client as restante-client[async].")
    raise

from restante.app.client.answers import HttpAnswer, network_error
from restante.app.client.base import BaseClient, RequestOptions
from restante.app.client.binding import Awaited
from restante.app.client.protocol import Conversation, Send
from restante.schema.core.errors import RestanteError
from restante.schema.core.result import Result

if TYPE_CHECKING:
    from restante.app.client.batch import Batch
    from restante.app.client.blocking import Client
    from restante.app.client.files import DownloadOptions, LocalPath, Progress, UploadOptions
    from restante.app.client.files_download import Downloaded
    from restante.app.client.files_upload import Source
    from restante.schema.operations.files.file import File

T = TypeVar("T")
Body = bytes | IO[bytes] | AsyncIterable[bytes] | None


class AsyncClient(BaseClient, Awaited):
    """A Restante client with one typed coroutine for each operation. Tasks may share it."""

    _session: aiohttp.ClientSession | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def request(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        **options: Unpack[RequestOptions],
    ) -> Result:
        """Run `name` or `name@2` and give the whole `envelope`. A failure is in `error`."""
        return await self._run(self._protocol.request(operation, arguments, **options))

    async def call(
        self,
        operation: str,
        arguments: Mapping[str, Any] | None = None,
        **options: Unpack[RequestOptions],
    ) -> dict[str, Any]:
        """Run an operation and give its data as plain JSON values. Raises `CallError`."""
        data: dict[str, Any] = (await self.request(operation, arguments, **options)).unwrap()
        return data

    async def upload(self, source: "Source", **options: Unpack["UploadOptions"]) -> "File":
        """Store a local file, bytes or a binary stream. A repeat resumes, and adds no file."""
        return await self._in_thread(
            lambda client, report: client.upload(source, **options | {"progress": report}),
            options.get("progress"),
        )

    async def download(
        self, file: str, to: "LocalPath" = ".", **options: Unpack["DownloadOptions"]
    ) -> "Downloaded":
        """Save a file, verified, under the name `to` or in that folder. A repeat resumes."""
        return await self._in_thread(
            lambda client, report: client.download(file, to, **options | {"progress": report}),
            options.get("progress"),
        )

    async def _in_thread(
        self, work: "Callable[[Client, Progress], T]", progress: "Progress | None"
    ) -> T:
        from restante.app.client.blocking import Client
        from restante.app.client.files import in_thread

        client = Client(self.server, anonymous=True)
        client._protocol = self._protocol
        return await in_thread(client, lambda report: work(client, report), progress)

    async def commit(self, batch: "Batch") -> list[Any]:
        """Commit a batch's writes together, or none. Gives their results in order."""
        return await self._run(batch._commit(self._protocol))

    async def bearer(self) -> str | None:
        """A Bearer token for this identity. A key holder gets a short-lived one, cached."""
        return await self._run(self._protocol.bearer())

    @asynccontextmanager
    async def http(
        self, method: str, path: str, *, headers: Mapping[str, str] | None = None, body: Body = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """One raw request with the Bearer token. Both bodies stream, and nothing is retried."""
        all_headers = await self._run(self._protocol.raw_headers(path, headers))
        seconds = self._protocol.setup.timeout
        timeout = aiohttp.ClientTimeout(connect=seconds, sock_read=seconds)
        async with self._open(method, path, all_headers, body, timeout) as response:
            self._protocol.check_raw(response.status)
            yield response

    @asynccontextmanager
    async def _open(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: Body,
        timeout: aiohttp.ClientTimeout,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if self._session is None:
            # With a cap on connections, waiting reads would hold up the writes they wait for.
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
            )
        try:
            async with self._session.request(
                method,
                self.server + path,
                headers=headers,
                data=body,
                timeout=timeout,
                allow_redirects=False,
            ) as response:
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            tls = isinstance(error, aiohttp.ClientSSLError)
            raise network_error(self.server, error, tls=tls) from None

    async def _send(self, step: Send) -> HttpAnswer:
        request, timeout = step.request, aiohttp.ClientTimeout(total=step.timeout)
        async with self._open(
            request.method, request.path, request.headers, request.body, timeout
        ) as response:
            body = await response.read()
            return HttpAnswer(response.status, body, response.headers.get("Retry-After"))

    async def _run(self, conversation: Conversation[T]) -> T:
        try:
            step = next(conversation)
            while True:
                try:
                    answer = await (
                        self._send(step) if isinstance(step, Send) else asyncio.sleep(step)
                    )
                except RestanteError as error:
                    step = conversation.throw(error)
                else:
                    step = conversation.send(answer)
        except StopIteration as end:
            value: T = end.value
            return value
