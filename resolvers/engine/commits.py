"""Each space's queue of writes, committed in shared transactions."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, TypeVar

import asyncpg

from restante.resolvers.engine.context import Lookup
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.transaction import SQL, Batch, RequestKey
from restante.resolvers.engine.unit import BatchBrokenError, Unit
from restante.schema.core import errors
from restante.schema.core.limits import QUEUED_WRITES
from restante.storage.postgres.database import outage
from restante.storage.postgres.rows import SpaceRow

T = TypeVar("T")
Preload = Iterable[tuple[Lookup[Any, Any], Iterable[Any]]]
_Committed = tuple[Batch, list[Any]]  # and each turn's value or exception

_BATCH_TURNS = 128
_QUEUE_SECONDS = 20


@dataclass(slots=True)
class _Turn:
    work: Callable[[Unit], Awaitable[Any]]
    subject: str
    request_id: str | None
    preload: Preload
    answer: asyncio.Future[Any]
    deadline: float


@dataclass(slots=True)
class _Queue:
    by_subject: dict[str, deque[_Turn]] = field(default_factory=dict)

    def take(self) -> list[_Turn]:
        """A batch, a turn from each subject in rotation, so that a flood starves nobody."""
        turns: list[_Turn] = []
        while self.by_subject and len(turns) < _BATCH_TURNS:
            subject = next(iter(self.by_subject))
            waiting = self.by_subject.pop(subject)
            turns.append(waiting.popleft())
            if waiting:
                self.by_subject[subject] = waiting
        return turns


class Commits:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._queues: dict[int, _Queue] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._left_at: dict[int, SpaceRow] = {}  # each space after this process's last commit
        self._contended: set[int] = set()  # where another process had written in between

    def submit(
        self,
        space: int,
        work: Callable[[Unit], Awaitable[T]],
        subject: str,
        request_id: str | None = None,
        preload: Preload = (),
    ) -> asyncio.Future[T]:
        """Give `work` a turn under the space's lock. The future ends after the commit.

        `work` may run again after a rollback, so it must keep its effects inside the unit.
        """
        loop = asyncio.get_running_loop()
        queue = self._queues.get(space)
        if queue is None:
            queue = self._queues[space] = _Queue()
            self._start(self._drain(space, queue))
        waiting = queue.by_subject.setdefault(subject, deque())
        if len(waiting) >= QUEUED_WRITES.default:
            raise errors.SERVER_BUSY(retry_after=1)
        answer: asyncio.Future[T] = loop.create_future()
        deadline = loop.time() + _QUEUE_SECONDS
        waiting.append(_Turn(work, subject, request_id, preload, answer, deadline))
        for observer in self._services.observers:
            observer.queued(1)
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
                await self._services.hooks.reach("before_batch")
                now, turns = asyncio.get_running_loop().time(), []
                taken = queue.take()
                for observer in self._services.observers:
                    observer.queued(-len(taken))
                for turn in taken:
                    if turn.deadline > now:
                        turns.append(turn)
                    else:
                        _answer(turn, errors.SERVER_BUSY(retry_after=1))
                if turns:
                    await self._commit(space, turns)
        finally:
            del self._queues[space]

    async def _commit_unlocked(self, space: int, turns: list[_Turn]) -> _Committed | None:
        """One round trip in place of four, where this process wrote last and no turn needs SQL.

        The statement takes the same lock, and writes nothing if the space has moved on. Then, and
        at any refusal, the turns run again under the lock.
        """
        head = self._left_at.get(space)
        if head is None or space in self._contended:
            return None
        if any(turn.preload or not turn.request_id for turn in turns):
            return None
        batch = Batch.unlocked(self._services, head, _keys(turns))
        try:
            outcomes = [await turn.work(Unit(batch)) for turn in turns]
        except Exception:
            return None
        await self._services.hooks.reach("before_commit")
        try:
            return (batch, outcomes) if await batch.commit_if_at(head) else None
        except (asyncpg.IntegrityConstraintViolationError, asyncpg.DiskFullError):
            return None

    async def _commit_locked(self, space: int, turns: list[_Turn]) -> _Committed:
        services = self._services
        async with services.database.transaction() as connection:
            batch = await Batch.lock(services, connection, space, _keys(turns))
            if batch.space.seq == self._left_at.get(space, batch.space).seq:
                self._contended.discard(space)
            else:
                self._contended.add(space)
            for turn in turns:
                for lookup, wanted in turn.preload:
                    batch.want(lookup, wanted)
            outcomes = [await _take_turn(batch, turn) for turn in turns]
            await batch.flush()
            heads = await connection.fetch(SQL.heads, [space]) if batch.ledger_ids else []
            await services.hooks.reach("before_commit")
        for head in heads:
            services.ledger.note_authority(space, head["authority"], 0)
        return batch, outcomes

    async def _commit(self, space: int, turns: list[_Turn], *, again: bool = False) -> None:
        services, started = self._services, perf_counter()
        try:
            committed = await self._commit_unlocked(space, turns)
            batch, outcomes = committed or await self._commit_locked(space, turns)
            if batch.authority_changed:
                self._left_at.pop(space, None)
            else:
                self._left_at[space] = batch.space._replace(seq=batch.seq)
            await services.hooks.reach("after_commit")
        except Exception as failure:
            error = failure.__cause__ if isinstance(failure, BatchBrokenError) else failure
            assert isinstance(error, Exception)
            if len(turns) > 1 and not outage(error):
                # Somebody's rows were refused. Alone, each fails or commits by its own merit.
                for turn in turns:
                    await self._commit(space, [turn])
                return
            if isinstance(error, asyncpg.UniqueViolationError) and not again:
                # Another space has just taken a key that all share. Now the resolver can see it.
                await self._commit(space, turns, again=True)
                return
            outcomes = [error] * len(turns)
        else:
            for observer in services.observers:
                observer.committed(len(turns), perf_counter() - started)
            # A turn that only waits must not wake the waiters again.
            if not all(isinstance(outcome, Exception) for outcome in outcomes):
                woken = None if batch.authority_changed else batch.recipients
                services.signals.committed(space, woken)
            if batch.ledger_ids:  # the answers wait for the ledger, but the next batch does not
                self._start(self._answer_once_recorded(batch.ledger_ids, turns, outcomes))
                return
        for turn, outcome in zip(turns, outcomes, strict=True):
            _answer(turn, outcome)

    async def _answer_once_recorded(
        self, ids: list[str], turns: list[_Turn], outcomes: list[Any]
    ) -> None:
        await self._services.ledger.copy_out(ids)
        for turn, outcome in zip(turns, outcomes, strict=True):
            _answer(turn, outcome)


def _keys(turns: list[_Turn]) -> list[RequestKey]:
    return [(turn.subject, turn.request_id) for turn in turns if turn.request_id]


async def _take_turn(batch: Batch, turn: _Turn) -> Any:
    unit = Unit(batch)
    try:
        return await turn.work(unit)
    except Exception as error:
        aborted = isinstance(error, asyncpg.PostgresError) and not unit.has_savepoint
        if aborted or outage(error) or isinstance(error, BatchBrokenError):
            raise
        await unit.undo()
        return error


def _answer(turn: _Turn, outcome: Any) -> None:
    if turn.answer.cancelled():  # a caller that left cancels nothing but its answer
        return
    if isinstance(outcome, Exception):
        turn.answer.set_exception(outcome)
    else:
        turn.answer.set_result(outcome)
