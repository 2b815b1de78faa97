"""Each space's queue of writes, committed in shared transactions."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import asyncpg

from restante.resolvers.engine.bulk import Bulk, store_bulk
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.transaction import SQL, NeedsLockError, RequestKey, SharedTransaction
from restante.resolvers.engine.transaction import Preload as Preload
from restante.resolvers.engine.unit import TransactionLostError, Unit
from restante.resolvers.engine.unlocked import UnlockedCommits
from restante.schema.core import errors
from restante.schema.core.limits import QUEUED_WRITES
from restante.storage.postgres.database import outage
from restante.storage.postgres.rows import SpaceRow

T = TypeVar("T")
_Committed = tuple[SharedTransaction, list[Any]]  # and each write's value or exception

_WRITES_PER_TRANSACTION = 128
_QUEUE_SECONDS = 20
_BULK_WRITES = 4  # at a time, since each keeps a connection
# Another space has just taken a server-wide name, or a bulk write and the holder of the space's
# lock have waited for each other. A second run sees what the winner did.
_LOST_A_RACE = (asyncpg.UniqueViolationError, asyncpg.DeadlockDetectedError)


@dataclass(slots=True)
class _QueuedWrite:
    work: Callable[[Unit], Awaitable[Any]]
    subject: str
    request_id: str | None
    preload: Preload
    one_statement: bool
    answer: asyncio.Future[Any]
    deadline: float
    bulk: Bulk | None = None


@dataclass(slots=True)
class _Queue:
    by_subject: dict[str, deque[_QueuedWrite]] = field(default_factory=dict)

    def take(self) -> list[_QueuedWrite]:
        """The next writes, one from each subject in rotation, so that a flood starves nobody."""
        writes: list[_QueuedWrite] = []
        while self.by_subject and len(writes) < _WRITES_PER_TRANSACTION:
            subject = next(iter(self.by_subject))
            waiting = self.by_subject.pop(subject)
            writes.append(waiting.popleft())
            if waiting:
                self.by_subject[subject] = waiting
        return writes


class Commits:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._queues: dict[int, _Queue] = {}
        self._unlocked = UnlockedCommits(services.database)
        self._tasks: set[asyncio.Task[None]] = set()
        self._left_at: dict[int, SpaceRow] = {}  # each space after this process's last commit
        self._contended: set[int] = set()  # spaces that another process also writes to
        self._bulk_queues: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()
        self._bulk_places = asyncio.Semaphore(_BULK_WRITES)

    def submit(
        self,
        space: int,
        work: Callable[[Unit], Awaitable[T]],
        subject: str,
        request_id: str | None = None,
        preload: Preload = (),
        one_statement: bool = False,
        bulk: Bulk | None = None,
    ) -> asyncio.Future[T]:
        """Run `work` under the space's lock. The future ends after the commit.

        `work` may run again after a rollback, so it must keep its effects inside the unit.
        """
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[T] = loop.create_future()
        deadline = loop.time() + _QUEUE_SECONDS
        write = _QueuedWrite(
            work, subject, request_id, preload, one_statement, answer, deadline, bulk
        )
        if bulk:
            self._start(self._commit_bulk(space, write))
            return answer
        queue = self._queues.get(space)
        if queue is None:
            queue = self._queues[space] = _Queue()
            self._start(self._drain(space, queue))
        waiting = queue.by_subject.setdefault(subject, deque())
        if len(waiting) >= QUEUED_WRITES.default:
            raise errors.SERVER_BUSY(retry_after=1)
        waiting.append(write)
        for monitor in self._services.monitors:
            monitor.queued(1)
        return answer

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def finish(self) -> None:
        """Wait for everything that is queued."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _drain(self, space: int, queue: _Queue) -> None:
        try:
            while queue.by_subject:
                await self._services.hooks.reach("before_transaction")
                now, writes = asyncio.get_running_loop().time(), []
                taken = queue.take()
                for monitor in self._services.monitors:
                    monitor.queued(-len(taken))
                for write in taken:
                    if write.deadline > now:
                        writes.append(write)
                    else:
                        _answer(write, errors.SERVER_BUSY(retry_after=1))
                if writes:
                    await self._commit(space, writes)
        finally:
            del self._queues[space]

    async def _commit_bulk(self, space: int, write: _QueuedWrite) -> None:
        """Beside the space's queue. It competes for the lock as another server would."""
        async with self._bulk_queues.setdefault(space, asyncio.Lock()), self._bulk_places:
            if write.deadline > asyncio.get_running_loop().time():
                await self._commit(space, [write])
            else:
                _answer(write, errors.SERVER_BUSY(retry_after=1))

    async def _commit_unlocked(self, space: int, writes: list[_QueuedWrite]) -> _Committed | None:
        """One round trip in place of four, where this process wrote last and writes only buffer.

        The statement takes the same lock, and writes nothing if the space has moved on. Then, and
        at any refusal, the writes run again under the lock.
        """
        head = self._left_at.get(space)
        if head is None or space in self._contended or self._services.database.on_citus:
            return None
        if not all(write.one_statement for write in writes):
            return None
        transaction = SharedTransaction.unlocked(self._services, head, _keys(writes))
        try:
            outcomes = [await write.work(Unit(transaction)) for write in writes]
        except (NeedsLockError, TransactionLostError):  # the authority cache lacked something
            return None
        except errors.RestanteError:  # the refusal may be due to stale counters
            return None
        await self._services.hooks.reach("before_commit")
        committed = await self._unlocked.commit_if_at(transaction, head)
        return (transaction, outcomes) if committed else None

    async def _commit_locked(self, space: int, writes: list[_QueuedWrite]) -> _Committed:
        services = self._services
        async with services.database.transaction(space) as connection:
            bulk = writes[0].bulk and await store_bulk(services, connection, space, writes[0].bulk)
            transaction = await SharedTransaction.lock(services, connection, space, _keys(writes))
            if transaction.space.seq == self._left_at.get(space, transaction.space).seq:
                self._contended.discard(space)
            else:
                self._contended.add(space)
            await transaction.preload(keys for write in writes for keys in write.preload)
            if bulk:  # a refusal must roll back all of the transaction
                unit = Unit(transaction)
                unit.bulk = bulk
                outcomes = [await writes[0].work(unit)]
            else:
                outcomes = [await _run_write(transaction, write) for write in writes]
            await transaction.flush(last=True)
            heads = await connection.fetch(SQL.heads, [space]) if transaction.ledger_ids else []
            await services.hooks.reach("before_commit")
        for head in heads:
            services.ledger.note_authority(space, head["authority"], 0)
        return transaction, outcomes

    async def _commit(self, space: int, writes: list[_QueuedWrite], *, again: bool = False) -> None:
        services, started = self._services, perf_counter()
        try:
            committed = await self._commit_unlocked(space, writes)
            transaction, outcomes = committed or await self._commit_locked(space, writes)
            if transaction.authority_changed:
                self._left_at.pop(space, None)
            else:
                self._left_at[space] = transaction.space._replace(seq=transaction.seq)
            await services.hooks.reach("after_commit")
        except Exception as failure:
            error = failure.__cause__ if isinstance(failure, TransactionLostError) else failure
            assert isinstance(error, Exception)
            if len(writes) > 1 and not outage(error):
                # PostgreSQL refused some write's rows. Run each alone, so that only that one fails.
                for write in writes:
                    await self._commit(space, [write])
                return
            if isinstance(error, _LOST_A_RACE) and not again:
                await self._commit(space, writes, again=True)
                return
            outcomes = [error] * len(writes)
        else:
            for monitor in services.monitors:
                monitor.committed(len(writes), perf_counter() - started)
            # A write that only waits must not wake the waiters again.
            if not all(isinstance(outcome, Exception) for outcome in outcomes):
                woken = None if transaction.authority_changed else transaction.recipients
                services.signals.committed(space, woken)
            if transaction.ledger_ids:  # the answers wait for the ledger, but later writes do not
                self._start(self._answer_once_recorded(transaction.ledger_ids, writes, outcomes))
                return
        for write, outcome in zip(writes, outcomes, strict=True):
            _answer(write, outcome)

    async def _answer_once_recorded(
        self, ids: list[str], writes: list[_QueuedWrite], outcomes: list[Any]
    ) -> None:
        await self._services.ledger.copy_out(ids)
        for write, outcome in zip(writes, outcomes, strict=True):
            _answer(write, outcome)


def _keys(writes: list[_QueuedWrite]) -> list[RequestKey]:
    return [(write.subject, write.request_id) for write in writes if write.request_id]


async def _run_write(transaction: SharedTransaction, write: _QueuedWrite) -> Any:
    unit = Unit(transaction)
    try:
        return await write.work(unit)
    except Exception as error:
        aborted = isinstance(error, asyncpg.PostgresError) and not unit.has_savepoint
        if aborted or outage(error) or isinstance(error, TransactionLostError):
            raise
        await unit.undo()
        return error


def _answer(write: _QueuedWrite, outcome: Any) -> None:
    if write.answer.cancelled():  # the caller has left; its write has run all the same
        return
    if isinstance(outcome, Exception):
        write.answer.set_exception(outcome)
    else:
        write.answer.set_result(outcome)
