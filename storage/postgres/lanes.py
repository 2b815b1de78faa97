"""Each caller's ration of something scarce, so that a flood holds up only its sender."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from restante.schema.core import errors
from restante.schema.core.limits import Limit

_QUEUE_SECONDS = 20


class Ration:
    """Counts what each caller holds, and refuses at once what would pass the limit."""

    def __init__(self, limit: Limit, things: str) -> None:
        self._limit = limit
        self._things = things
        self.held: Counter[str] = Counter()

    def take(self, caller: str) -> None:
        if self.held[caller] >= self._limit.default:
            raise errors.SERVER_BUSY(
                f"One caller may have {self._limit.default} {self._things} ({self._limit.name}). "
                "Let some end, then retry.",
                retry_after=1,
            )
        self.held[caller] += 1

    def give_back(self, caller: str) -> None:
        self.held[caller] -= 1
        if not self.held[caller]:
            del self.held[caller]

    @contextmanager
    def holding(self, caller: str) -> Iterator[None]:
        self.take(caller)
        try:
            yield
        finally:
            self.give_back(caller)


class Lanes:
    """Lets in `width` of a caller's jobs at a time. The rest of its ration wait in line."""

    def __init__(self, width: int, ration: Ration) -> None:
        self._width = width
        self._ration = ration
        self._gates: dict[str, asyncio.Semaphore] = {}

    async def enter(self, caller: str) -> None:
        """Call `leave` afterwards, unless this raises."""
        self._ration.take(caller)
        gate = self._gates.get(caller) or self._gates.setdefault(
            caller, asyncio.Semaphore(self._width)
        )
        if not gate.locked():
            await gate.acquire()
            return
        try:
            async with asyncio.timeout(_QUEUE_SECONDS):
                await gate.acquire()
        except BaseException as error:
            self._forget(caller)
            if isinstance(error, TimeoutError):
                raise errors.SERVER_BUSY(retry_after=1) from None
            raise

    def leave(self, caller: str) -> None:
        self._gates[caller].release()
        self._forget(caller)

    def _forget(self, caller: str) -> None:
        self._ration.give_back(caller)
        if caller not in self._ration.held:
            del self._gates[caller]
