"""Wakes this process's background loops ahead of their polls. Only hints: nothing here is kept."""

import asyncio
from contextlib import suppress

_POLL_SECONDS = 1


class Alarm(asyncio.Event):
    async def sleep(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await self.wait()
        self.clear()


class Alarms:
    def __init__(self) -> None:
        self.work_queue = Alarm()
        self.news = Alarm()
        # Spaces whose next commit makes a work item due.
        self.expected: set[int] = set()
        # Spaces with active webhooks, and those to check for news even if nothing more commits.
        self.watched: set[int] = set()
        self.unsure: set[int] = set()

    def recheck(self, space: int) -> None:
        self.unsure.add(space)
        self.news.set()

    def committed(self, space: int) -> None:
        if space in self.expected:
            self.expected.remove(space)
            self.work_queue.set()
        if space in self.watched:
            self.news.set()
