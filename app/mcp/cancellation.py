"""`notifications/cancelled` over HTTP: ends a waiting call. Any other call runs to its end."""

import asyncio
from collections.abc import Awaitable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

# The waits of all who share this process, by host and JSON-RPC id.
_waiting: dict[tuple[Hashable, str | int], set[asyncio.Timeout]] = {}


class Cancelled(Exception):
    """The host wants no answer."""


def asks_to_wait(arguments: Any) -> bool:
    wait = arguments.get("wait") if isinstance(arguments, dict) else None
    return isinstance(wait, int | float) and wait > 0


async def unless_cancelled(host: Hashable, rpc_id: str | int, running: Awaitable[T]) -> T:
    key, scope = (host, rpc_id), asyncio.timeout(None)
    scopes = _waiting.setdefault(key, set())
    scopes.add(scope)
    try:
        async with scope:
            return await running
    except TimeoutError:
        if scope.expired():
            raise Cancelled from None
        raise
    finally:
        scopes.remove(scope)
        if not scopes:
            del _waiting[key]


def cancel(host: Hashable, rpc_id: Any) -> None:
    if type(rpc_id) in (str, int):
        for scope in _waiting.get((host, rpc_id), ()):
            if not scope.expired():
                scope.reschedule(0)
