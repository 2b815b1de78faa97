"""Reads a space's counters for each read, one statement serving all that are waiting."""

import asyncio

from restante.resolvers.engine.transaction import SQL
from restante.storage.postgres.database import Database
from restante.storage.postgres.rows import SpaceRow

_SILENT_SECONDS = 5  # every read waits for this statement, so it gives up a dead link early


class Heads:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[int, asyncio.Future[SpaceRow | None]]] = []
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
                try:
                    rows = await self._database.fetch(
                        SQL.heads, list(dict(waiting)), seconds=_SILENT_SECONDS
                    )
                    heads = {row[0]: SpaceRow(*row) for row in rows}
                    for space, answer in waiting:
                        if not answer.done():
                            answer.set_result(heads.get(space))
                except Exception as error:
                    for _, answer in waiting:
                        if not answer.done():
                            answer.set_exception(error)
        finally:
            self._task = None
