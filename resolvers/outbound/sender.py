"""The one way out: a bounded request that connects only where the guard lets it."""

import socket
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import aiohttp
from aiohttp.abc import AbstractResolver
from yarl import URL

from restante.resolvers.outbound.targets import is_public, may_be_public

# One text for both, so that nobody learns which names exist on the operator's network.
_NO_ADDRESS = "The host has no address that the server may call."
_NOT_PUBLIC = "The address is not public."
_CONNECT_SECONDS = 5
_KEEP_ALIVE_SECONDS = 4  # under the 5 after which many servers hang up


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes | None  # None if it was too long, too slow or cut off

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def problem(self) -> str | None:
        if 300 <= self.status < 400:
            return f"It answered HTTP {self.status}, and redirects are not followed."
        return None if self.ok else f"It answered HTTP {self.status}."


@dataclass(frozen=True, slots=True)
class NoReply:
    problem: str
    sent: bool  # whether the request may have arrived
    status = None


def _public_socket(info: aiohttp.AddrInfoType) -> socket.socket:
    """Every connection gets its socket here, with the very address that it will dial."""
    family, kind, protocol, _, address = info
    if not is_public(str(address[0])):
        raise OSError(_NOT_PUBLIC)
    return socket.socket(family, kind, protocol)


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes | None:
    body = bytearray()
    with suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError, TimeoutError):
        while len(body) <= limit:
            if not (chunk := await response.content.read(limit + 1 - len(body))):
                return bytes(body)
            body += chunk
    return None


def _no_reply(error: Exception, seconds: float) -> NoReply:
    """The library's own messages are left out: they repeat the URL and the addresses."""
    match error:
        case aiohttp.ClientSSLError():
            return NoReply("TLS failed. Check the certificate.", sent=False)
        case aiohttp.ClientConnectorDNSError() | aiohttp.InvalidURL():
            return NoReply(_NO_ADDRESS, sent=False)
        case aiohttp.ClientConnectorError() if str(error.os_error) == _NOT_PUBLIC:
            return NoReply(_NO_ADDRESS, sent=False)
        case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
            return NoReply("No connection could be made.", sent=False)
        case TimeoutError():
            return NoReply(f"It did not answer within {seconds:g} s.", sent=True)
    return NoReply("The connection ended without a valid answer.", sent=True)


class Outbound:
    def __init__(
        self, resolver: AbstractResolver | None = None, tls: ssl.SSLContext | bool = True
    ) -> None:
        self._resolver = resolver
        self._tls = tls
        self._sessions: dict[tuple[bool, bool], aiohttp.ClientSession] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        for session in self._sessions.values():
            await session.close()

    def _session(self, trusted: bool, fresh: bool) -> aiohttp.ClientSession:
        # Separate pools, so that a connection does not outlive its origin's allowance.
        if (trusted, fresh) not in self._sessions:
            connector = aiohttp.TCPConnector(
                limit=0,
                ssl=self._tls,
                resolver=self._resolver,
                socket_factory=None if trusted else _public_socket,
                force_close=fresh,
                keepalive_timeout=None if fresh else _KEEP_ALIVE_SECONDS,
            )
            self._sessions[trusted, fresh] = aiohttp.ClientSession(
                connector=connector,
                headers={"User-Agent": "Restante", "Accept-Encoding": "identity"},
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                trust_env=False,
            )
        return self._sessions[trusted, fresh]

    async def request(
        self,
        method: str,
        url: URL,
        body: bytes | None,
        headers: Mapping[str, str],
        *,
        trusted: bool,
        seconds: float,
        reply_bytes: int,
        fresh: bool = False,
    ) -> Reply | NoReply:
        """`trusted`: the operator has allowed the origin.

        `fresh` takes a new connection. On a kept one, a server's idle hang-up looks the same as
        its death in mid-request.
        """
        if not trusted and not may_be_public(url):
            return NoReply(_NO_ADDRESS, sent=False)
        timeout = aiohttp.ClientTimeout(total=seconds, connect=min(seconds / 2, _CONNECT_SECONDS))
        try:
            async with self._session(trusted, fresh).request(
                method, url, data=body, headers=headers, timeout=timeout, allow_redirects=False
            ) as response:
                return Reply(response.status, response.headers, await _read(response, reply_bytes))
        except UnicodeError:  # a host name that DNS cannot spell
            return NoReply(_NO_ADDRESS, sent=False)
        except (aiohttp.ClientError, TimeoutError) as error:
            return _no_reply(error, seconds)
