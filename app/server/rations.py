"""Each caller's ration of the process, for work done before a request reaches the Executor."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any, TypeVar

from aiohttp import web

from restante.resolvers.access.authenticator import Authenticator
from restante.schema.codec import parse_json
from restante.schema.core.errors import RestanteError
from restante.schema.core.limits import ARRIVING_BODIES, COSTLY_REQUESTS, KIB, WEBSOCKETS
from restante.storage.postgres.database import Database, outage
from restante.storage.postgres.lanes import Lanes, Ration

T = TypeVar("T")

CHEAP_BYTES = 16 * KIB  # of JSON, which at worst take the event loop a few milliseconds
_CHEAP_SECONDS = 0.005
_SITE_BITS = 64  # one IPv6 machine may use every address of such a network
_REST = 3  # after costly work a caller's next waits this many times as long


class Rations:
    def __init__(self, database: Database, proxies: Sequence[IPv4Network | IPv6Network]) -> None:
        self._proxies = proxies
        self.authenticator = Authenticator(database)
        self.bodies = Ration(ARRIVING_BODIES, "unfinished request bodies")
        self.websockets = Ration(WEBSOCKETS, "WebSockets")
        self.costly = Lanes(1, Ration(COSTLY_REQUESTS, "costly requests in line"))
        # One thread: Python would run no more at once, and callers take turns in its queue.
        self.thread = ThreadPoolExecutor(1, "costly")

    def of(self, token: str | None, request: web.Request) -> "CallerRation":
        return CallerRation(self, token, request)

    def stranger(self, request: web.Request) -> str:
        """Who a caller without a token counts as: the nearest address that is no trusted proxy.

        Each proxy appends its peer, so whatever lies further left is the caller's own word.
        """
        hops = ",".join([*request.headers.getall("X-Forwarded-For", ()), request.remote or ""])
        address = None
        for hop in reversed(hops.split(",")):
            try:
                address = ip_address(hop.strip())
            except ValueError:
                break
            if isinstance(address, IPv6Address):
                address = address.ipv4_mapped or address
            if not any(address in network for network in self._proxies):
                break
        if isinstance(address, IPv6Address):
            return f"from {IPv6Network((int(address), _SITE_BITS), strict=False)}"
        return f"from {address}"


@dataclass(slots=True)
class CallerRation:
    rations: Rations
    token: str | None
    request: web.Request

    async def caller(self) -> str:
        """The token's subject, or else the address. Refusing a token is the Executor's job."""
        try:
            subject = (await self.rations.authenticator.bearer(self.token)).subject
        except Exception as error:
            if not isinstance(error, RestanteError) and not outage(error):
                raise
            subject = ""
        return subject or self.rations.stranger(self.request)

    async def aside(self, work: Callable[[], T]) -> T:
        """Run costly work off the event loop, with at most a quarter of the processor."""
        caller, lanes, loop = await self.caller(), self.rations.costly, asyncio.get_running_loop()
        await lanes.enter(caller)

        def timed() -> T:
            started = time.thread_time()
            try:
                return work()
            finally:
                rest = _REST * max(time.thread_time() - started - _CHEAP_SECONDS, 0)
                loop.call_soon_threadsafe(loop.call_later, rest, lanes.leave, caller)

        # Work that a cancellation took from the queue would never leave the lane.
        return await asyncio.shield(loop.run_in_executor(self.rations.thread, timed))

    async def parse_json(self, data: bytes) -> Any:
        # The time goes into values, and each follows one of these; long texts cost next to none.
        if len(data) <= CHEAP_BYTES or sum(map(data.count, b",[{")) <= CHEAP_BYTES // 4:
            return parse_json(data)
        return await self.aside(partial(parse_json, data))


RATIONS = web.AppKey("rations", Rations)
