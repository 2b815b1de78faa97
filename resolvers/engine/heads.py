"""Reads a space's counters for each read, one statement serving all that are waiting."""

import asyncio

from restante.resolvers.engine.transaction import SQL
from restante.storage.postgres.database import Database
from restante.storage.postgres.rows import SpaceRow

_SILENT_SECONDS = 5  # every read waits for this statement, so it gives up a dead link early

_Waiter = tuple[int, asyncio.Future[SpaceRow | None]]


class Heads:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[_Waiter] = []
        self._task: asyncio.Task[None] | None = None

    def current(self, space: int) -> asyncio.Future[SpaceRow | None]:
        """The space's row, or None, read by a statement that starts after this call."""
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[SpaceRow | None] = loop.create_future()
        self._waiting.append((space, answer))
        if self._task is None:
            self._task = loop.create_task(self._serve())
        return answer

    async def _serve(self) -> None:
        try:
            while self._waiting:
                waiting, self._waiting = self._waiting, []
                await self._answer(waiting)
        finally:
            self._task = None

    async def _answer(self, waiting: list[_Waiter]) -> None:
        spaces = list(dict(waiting))
        try:
            rows = await self._database.fetch(SQL.heads, spaces, seconds=_SILENT_SECONDS)
        except Exception as error:
            if len(spaces) > 1 and self._database.on_citus:  # only one's worker may be down
                by_space = ([each for each in waiting if each[0] == space] for space in spaces)
                await asyncio.gather(*map(self._answer, by_space))
                return
            for _, answer in waiting:
                if not answer.done():
                    answer.set_exception(error)
            return
        heads = {row[0]: SpaceRow(*row) for row in rows}
        for space, answer in waiting:
            if not answer.done():
                answer.set_result(heads.get(space))
