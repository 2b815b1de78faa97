"""Stores transactions that ran without the lock, those of many spaces with one statement."""

import asyncio
from collections import defaultdict
from typing import Any, NamedTuple

import asyncpg

from restante.resolvers.engine.transaction import SQL, SharedTransaction
from restante.schema.core.limits import KIB
from restante.storage.postgres.database import Database, outage
from restante.storage.postgres.rows import BUFFERED, RevisionRow, SpaceRow

# So that no space delays another by much: how long a transaction waits for the statement before
# it, how many share one, and the weight above which one has its own.
_WAIT_SECONDS = 0.005
_SPACES_PER_STATEMENT = 64
_SHARED_WEIGHT = 64 * KIB


class _Entry(NamedTuple):
    transaction: SharedTransaction
    head: SpaceRow
    tables: defaultdict[type, list[Any]]


def _rolled_back(error: Exception) -> bool:
    """Whether PostgreSQL refused the statement, as opposed to ending or losing the session."""
    refused = isinstance(error, asyncpg.PostgresError) and error.as_dict().get("severity_en")
    return refused == "ERROR"


class UnlockedCommits:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._running = 0
        self._waiting: list[tuple[_Entry, asyncio.Future[bool]]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    async def commit_if_at(self, transaction: SharedTransaction, head: SpaceRow) -> bool:
        """Commits only if the space is unlocked and still at `head`. Tells whether it did."""
        entry = _Entry(transaction, head, transaction.take_rows())
        if not entry.tables.keys() <= set(BUFFERED):
            return False
        if (
            not self._running
            or sum(row.weight for row in entry.tables[RevisionRow]) > _SHARED_WEIGHT
        ):
            return head.id in await self._store([entry])
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[bool] = loop.create_future()
        self._waiting.append((entry, answer))
        self._timer = self._timer or loop.call_later(_WAIT_SECONDS, self._start_waiting)
        if len(self._waiting) == _SPACES_PER_STATEMENT:
            self._start_waiting()
        return await answer

    def _start_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
            task = asyncio.create_task(self._answer(self._waiting))
            self._timer, self._waiting = None, []
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _answer(self, waiting: list[tuple[_Entry, asyncio.Future[bool]]]) -> None:
        try:
            stored = await self._store([entry for entry, _ in waiting])
        except Exception as error:
            for _, answer in waiting:
                if not answer.done():
                    answer.set_exception(error)
        else:
            for entry, answer in waiting:
                if not answer.done():
                    answer.set_result(entry.head.id in stored)

    async def _store(self, entries: list[_Entry]) -> set[int]:
        """The spaces that have committed."""
        heads = [(head.id, head.authority, head.seq, each.seq) for each, head, _ in entries]
        tables = [[row for entry in entries for row in entry.tables[type]] for type in BUFFERED]
        charges = [
            (head.id, *charge) for each, head, _ in entries for charge in each.charges.items()
        ]
        self._running += 1
        try:
            rows = await self._database.fetch(
                SQL.commit_unlocked,
                *zip(*heads, strict=True),
                *tables,
                *(zip(*charges, strict=True) if charges else ((), (), ())),
                entries[-1].transaction.now,
            )
        except Exception as error:
            if outage(error) and not _rolled_back(error):
                raise  # it may have committed
            return set()  # under the lock, each meets only its own fault
        finally:
            self._running -= 1
            if not self._running:
                self._start_waiting()
        return {id for (id,) in rows}
