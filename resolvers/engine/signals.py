"""Wakes waiting readers: at once for this process's commits, by NOTIFY for other servers'.

Both are hints. A poll behind them finds whatever they miss.
"""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from restante.schema.core.limits import OPEN_WAITS
from restante.schema.operations.mail.inbox import DEFAULT_CONSUMER
from restante.storage.postgres import database as db
from restante.storage.postgres.database import Database
from restante.storage.postgres.lanes import Ration
from restante.storage.postgres.rows import SpaceRow
from restante.storage.postgres.sql import InSpace, Queries

SQL = Queries("engine/commit")
log = logging.getLogger(__name__)

ANY_COMMIT = "*"  # watched in place of a subject
ANY_OFFER = "+"  # the same, by a worker who waits for any task that it may take
LEASE_ENDED = "~leases"  # the same, by whoever waits for a lease
BEYOND_DELIVERIES = "!"  # beside subjects: something else than a delivery may end their waits
_WOKEN_AT_ONCE = 100  # for one taker. Each worker that finds more tasks wakes the next.
_POLL_SECONDS = 1.0
_PING_SECONDS = 30
_SILENT_SECONDS = 5
_HINT_SPACING_SECONDS = 0.003
_SIFT_SPACING_SECONDS = 0.01
_HINT_SUBJECTS = 200  # a NOTIFY holds 8,000 bytes


class Interest(NamedTuple):
    """The deliveries that a reader waits for."""

    consumer: str = DEFAULT_CONSUMER
    sender: str | None = None
    thread: str | None = None
    kind: str | None = None


class Watch(asyncio.Event):
    """Set when there may be news. Its reader notes in `seen` how far it has looked."""

    seen: SpaceRow | None = None
    interest: Interest | None = None
    # While it sleeps: the subject and groups as which its reader may take tasks.
    sleeps_as: Collection[str] = ()
    # The taker whose task it was picked for, until its reader has looked.
    woken_for: str | None = None


def one_waiter(taker: str, number: int = 1) -> str:
    """The name that wakes one worker who waits as a subject or group. Each number wakes another."""
    return f"{taker}{ANY_OFFER}{min(number, _WOKEN_AT_ONCE)}"


def _wake_one(watches: Collection[Watch], taker: str) -> None:
    for watch in watches:
        if taker in watch.sleeps_as and not watch.is_set():
            watch.woken_for = taker
            watch.set()
            return
    for watch in watches:  # one that is about to sleep may have looked too early
        if not watch.sleeps_as:
            watch.set()


class Signals:
    def __init__(self, database: Database, *, notify: bool = True) -> None:
        self.closed = False
        self.waits = Ration(OPEN_WAITS, "open waits")
        # Each is called with the space after any server's commit.
        self.listeners: list[Callable[[int], None]] = []
        self._database = database
        self._notify = notify
        self._origin = os.urandom(6).hex()
        self._watches: dict[int, dict[str, dict[Watch, None]]] = {}
        self._unsent: dict[int, set[str] | None] = {}
        self._sender: asyncio.Task[None] | None = None
        # By space: watches with an interest, and their subjects, which were delivered something.
        self._unsifted: dict[int, dict[Watch, str]] = {}
        self._sifter: asyncio.Task[None] | None = None

    @contextmanager
    def watch(self, space: int, subject: str) -> Iterator[Watch]:
        """Start this before reading, so that no commit falls between the read and the wait."""
        watch = Watch()
        by_subject = self._watches.setdefault(space, {})
        by_subject.setdefault(subject, {})[watch] = None  # the longest waiting first
        try:
            yield watch
        finally:
            del by_subject[subject][watch]
            if watch.woken_for:  # its reader left or was refused, so the task is another's
                _wake_one(by_subject[subject], watch.woken_for)
            if not by_subject[subject]:
                del by_subject[subject]

    def committed(self, space: int, subjects: set[str] | None) -> None:
        """`subjects` were delivered something. None wakes all: authority has changed."""
        self._wake(space, subjects)
        if self._notify:
            unsent = self._unsent.get(space, set())
            self._unsent[space] = None if unsent is None or subjects is None else unsent | subjects
            if self._sender is None:
                self._sender = asyncio.create_task(self._send_hints(), name="background hints")

    def close(self) -> None:
        """End all waits, for a shutdown."""
        self.closed = True
        for space in self._watches:
            self._wake(space, None)

    async def finish(self) -> None:
        for task in (self._sender, self._sifter):
            if task:
                await task

    async def run(self) -> None:
        steps = [self._poll]
        if self._notify and self._database.listen_url:
            steps.append(self._listen)
        elif self._notify:
            log.warning(
                "PostgreSQL is behind a pooler, so commits of other servers and workers are seen "
                "by polling, each second. Set MSG_DATABASE_LISTEN_URL to a direct connection."
            )
        async with asyncio.TaskGroup() as group:
            for step in steps:
                group.create_task(_keep_up(step), name="background signals")

    def _wake(self, space: int, subjects: Collection[str] | None) -> None:
        if by_subject := self._watches.get(space):
            only_deliveries = subjects is not None and BEYOND_DELIVERIES not in subjects
            for subject in by_subject if subjects is None else (ANY_COMMIT, *subjects):
                for watch in by_subject.get(subject, ()):
                    if watch.interest and only_deliveries:
                        self._unsifted.setdefault(space, {})[watch] = subject
                    else:
                        watch.set()
            if self._unsifted and self._sifter is None:
                self._sifter = asyncio.create_task(self._sift(), name="background sifting")
            for name in subjects if subjects and ANY_OFFER in by_subject else ():
                if ANY_OFFER in name:
                    _wake_one(by_subject[ANY_OFFER], name.partition(ANY_OFFER)[0])
        for listener in self.listeners:
            listener(space)

    async def _sift(self) -> None:
        """One statement outside the lock, in place of a new attempt by each of them."""
        try:
            while self._unsifted:
                unsifted, self._unsifted = self._unsifted, {}
                for space, watches in unsifted.items():
                    with _left_to_next_poll(space):
                        await self._wake_those_with_news(space, watches)
                await asyncio.sleep(_SIFT_SPACING_SECONDS)
        finally:
            self._sifter = None

    async def _wake_those_with_news(self, space: int, subjects: dict[Watch, str]) -> None:
        waits = [(watch, watch.seen) for watch in subjects if watch.seen]
        rows = [(subjects[w], seen.seq, *(w.interest or Interest())) for w, seen in waits]
        sql = self._database.in_space(space)
        [(head, places)] = await sql.fetch(SQL.waits_with_news, *zip(*rows, strict=True))
        with_news = set(places)
        for place, (watch, seen) in enumerate(waits, 1):
            if place in with_news or head < seen.seq:  # or the database has gone back
                watch.set()
            elif watch.seen is seen and head > seen.seq:
                watch.seen = seen._replace(seq=head, head_at=None)

    async def _send_hints(self) -> None:
        # Outside the commit: a transaction that notifies holds a cluster-wide lock to its end.
        try:
            while self._unsent:
                unsent, self._unsent = self._unsent, {}
                hints = [
                    " ".join([self._origin, str(space), *_abridged(subjects)])
                    for space, subjects in unsent.items()
                ]
                await self._database.fetch(SQL.notify, hints, seconds=_SILENT_SECONDS)
                await asyncio.sleep(_HINT_SPACING_SECONDS)
        except Exception as error:
            log.warning("Could not notify other servers, which will poll: %r", error)
        finally:
            self._sender = None

    def _hear(self, _connection: object, _pid: int, _channel: str, hint: object) -> None:
        origin, space, *subjects = str(hint).split()
        if origin != self._origin:
            self._wake(int(space), None if subjects == ["*"] else subjects)

    async def _listen(self) -> None:
        connection = await self._database.connect()
        try:
            lost = asyncio.Event()
            connection.add_termination_listener(lambda _: lost.set())
            await connection.add_listener("restante", self._hear)
            while not lost.is_set():
                await connection.execute(db.SQL.ping)  # a link that died silently tells nobody
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        await lost.wait()
        finally:
            connection.terminate()

    async def _poll_offers(self, space: int) -> None:
        by_subject = self._watches[space]
        if takers := {name for watch in by_subject.get(ANY_OFFER, ()) for name in watch.sleeps_as}:
            sql = InSpace(self._database, space)
            for (taker,) in await sql.fetch(SQL.takers_with_offers, list(takers)):
                _wake_one(by_subject.get(ANY_OFFER, ()), taker)

    async def _poll(self) -> None:
        spaces = [space for space, by_subject in self._watches.items() if by_subject]
        if not spaces:
            return
        for row in await self._database.fetch(SQL.heads, spaces, seconds=_SILENT_SECONDS):
            with _left_to_next_poll(row["id"]):
                await self._poll_space(SpaceRow(*row))

    async def _poll_space(self, head: SpaceRow) -> None:
        await self._poll_offers(head.id)
        behind: dict[Watch, str] = {}
        for subject, watches in self._watches[head.id].items():
            for watch in watches:
                if watch.seen is None or _same(watch.seen, head):
                    continue
                went_back = head.seq <= watch.seen.seq
                changed = not head.keeps_authority_of(watch.seen)
                if changed or went_back or subject == ANY_COMMIT:
                    watch.set()
                else:
                    behind[watch] = subject
        if behind:
            await self._wake_those_with_news(head.id, behind)


@contextmanager
def _left_to_next_poll(space: int) -> Iterator[None]:
    """So that a fault in one space keeps no other's readers asleep."""
    try:
        yield
    except Exception as error:
        log.warning("Could not look for waiting readers' news in space %d: %r", space, error)


def _same(seen: SpaceRow, head: SpaceRow) -> bool:
    same_item = seen.head_at in (None, head.head_at)  # writes and sifting leave it unset
    return seen.seq == head.seq and same_item and head.keeps_authority_of(seen)


def _abridged(subjects: set[str] | None) -> Collection[str]:
    return "*" if subjects is None or len(subjects) > _HINT_SUBJECTS else subjects


async def _keep_up(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception as error:
            log.warning("Watching for other servers' commits failed, and will resume: %r", error)
        await asyncio.sleep(_POLL_SECONDS)
