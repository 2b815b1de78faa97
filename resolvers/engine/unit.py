"""The unit of work: one request's part of a shared transaction."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from restante.resolvers.access.cache import Member, Resource
from restante.resolvers.engine.context import Context, Lookup
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.ledger import SQL as LEDGER
from restante.resolvers.engine.signals import BEYOND_DELIVERIES, one_waiter
from restante.resolvers.engine.transaction import SQL, RequestKey, SharedTransaction
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import (
    BufferedRow,
    ConsumerRow,
    DeliveryRow,
    Details,
    FeedRow,
    RequestRow,
    RevisionRow,
)

K = TypeVar("K")
V = TypeVar("V")

_NO_DETAILS = Details()


class TransactionLostError(Exception):
    """A statement failed outside any savepoint, so the whole transaction is lost."""


class Unit(Context):
    """A write. It sees all earlier writes, and leaves nothing if it fails.

    A resolver that only uses `look_up`, `add` and `publish` costs no statement of its own.
    Its first `fetch` opens a savepoint.
    """

    def __init__(self, transaction: SharedTransaction) -> None:
        if transaction.space.seq != transaction.seq:  # the head as earlier writes left it
            transaction.space = transaction.space._replace(seq=transaction.seq)
        super().__init__(
            transaction.services,
            transaction.connection,
            transaction.space,
            transaction.cache,
            transaction.now,
        )
        self.expected_generations: Sequence[tuple[str, int]] = ()
        # When an empty result could change without any commit, for a caller who waits.
        self.changes_at: datetime | None = None
        # Set by a claim that found nothing. Its request id stays unused.
        self.took_nothing = False
        # Set by a write that is harmless to repeat after this time. Its request id then goes.
        self.effect_ends: datetime | None = None
        self.bulk: Unit | None = None  # what it stored before the lock, until `adopt_bulk`
        self._transaction = transaction
        self._first_seq = transaction.seq
        self._rows_before = len(transaction.rows)
        self._requests: list[RequestKey] = []
        self._changed_lookups = False
        self.has_savepoint = False
        self.charges: Counter[str] = Counter()  # the bytes that it stores, by whose quota they are

    @property
    def transaction(self) -> SharedTransaction:
        return self._transaction

    def charge(self, size: int, subject: str | None = None) -> None:
        """Count bytes towards the quotas of the space and of a subject, by default the caller."""
        if size and self.caller.metered:
            for holder in (subject or self.caller.subject, WHOLE_SPACE):
                self.charges[holder] += size
                self._transaction.charges[holder] += size

    def add(self, row: BufferedRow) -> None:
        self._transaction.rows.append(row)
        if self.caller.metered and isinstance(row, RevisionRow) and row.content is None:
            self.charge(row.size + len(f"{row.title or ''}{row.metadata or ''}".encode()))

    async def _flush(self, savepoint: bool) -> None:
        """Let statements see what is buffered. This unit's rows go only under its savepoint."""
        transaction = self._transaction
        if not self.has_savepoint:
            last_seq, transaction.seq = transaction.seq, self._first_seq
            try:
                await transaction.flush(self._rows_before)
            except Exception as error:
                raise TransactionLostError from error
            transaction.seq, self._rows_before = last_seq, 0
            if savepoint or transaction.rows:
                await transaction.savepoint()
                self.has_savepoint = True
        await transaction.flush()

    async def flush(self) -> None:
        await self._flush(savepoint=False)

    async def fetch(self, query: str, /, *arguments: Any) -> list[Row]:
        await self._flush(savepoint=True)
        self._transaction.found.clear()  # the statement may change any of it
        return await self._sql.fetch(query, *arguments)

    async def select(self, query: str, /, *arguments: Any) -> list[Row]:
        await self._flush(savepoint=False)
        return await self._sql.fetch(query, *arguments)

    async def change_authority(self, query: str, /, *arguments: Any) -> list[Row]:
        """Run a statement that changes subjects, credentials, consumers, grants or folders."""
        rows = await self.fetch(query, *arguments)
        await self.fetch(SQL.bump_authority)
        self._transaction.forget_authority()
        self.cache = self._transaction.cache
        return rows

    async def add_credential(self, query: str, /, *arguments: Any) -> None:
        """Unlike `change_authority`, this leaves caches and waiting requests alone."""
        await self.fetch(query, *arguments)
        authority = await self.fetch_value(SQL.count_credential)
        self._transaction.space = self._transaction.space._replace(authority=authority)

    async def record(self, kind: str, *names: object, until: datetime | None = None) -> None:
        """Enter a revocation or a purge in the ledger. `ledger_replay` lists the kinds."""
        id = new_id("e")
        entry: dict[str, object] = {"kind": kind, "space": self.space.root, "names": names}
        if until:
            entry["until"] = until.timestamp()
        await self.change_authority(LEDGER.add, id, entry)  # so that its loss would be noticed
        self._transaction.ledger_ids.append(id)

    async def look_up(self, lookup: Lookup[K, V], keys: Collection[K]) -> Mapping[K, V]:
        found = self._transaction.found[lookup]
        if not all(key in found for key in keys):
            await self._flush(savepoint=False)
            missing = self._transaction.wanted[lookup].union(keys).difference(found)
            found.update(await lookup(self._sql, list(missing)))
        return found

    def wanted(self, lookup: Lookup[K, V]) -> set[K]:
        """The keys that the transaction's writes have named. The next statement loads them all."""
        return self._transaction.wanted[lookup]

    def remember(self, lookup: Lookup[K, V], changed: Mapping[K, V]) -> None:
        """Tell later lookups of changes that are only buffered."""
        self._transaction.found[lookup].update(changed)
        self._changed_lookups = True

    async def stored_request(self, request_id: str) -> RequestRow | None:
        key = (self.caller.subject, request_id)
        if key not in self._transaction.requests:
            rows = await self.fetch(SQL.stored_request, *key)
            return RequestRow(*rows[0]) if rows else None
        return self._transaction.requests[key]

    def store_request(self, row: RequestRow) -> None:
        self.add(row)
        self._requests.append((row.subject, row.request_id))
        self._transaction.requests[row.subject, row.request_id] = row

    @property
    def next_seq(self) -> int:
        """The number that the next `publish` gives its item."""
        return self._transaction.seq + 1

    def publish(
        self,
        type: str,
        event: str,
        resource: str,
        folder: Resource | None,
        *,
        to: Iterable[Member] = (),
        actor: str | None = None,
        details: Details = _NO_DETAILS,
        weight: int = 1024,
        kind: str | None = None,
        thread: str | None = None,
        pending: bool = False,
    ) -> int:
        """Add an item about a resource in `folder` to the feed and to inboxes; give its number.

        `pending` makes it wait to be processed, whatever its type. The actor is by default the
        caller.
        """
        transaction, actor, now = self._transaction, actor or self.caller.subject, self.now
        seq = transaction.seq = transaction.seq + 1
        transaction.rows.append(
            FeedRow(self.space.id, seq, type, event, resource, actor, now, *details)
        )
        for member in to:
            transaction.recipients.add(member.id)
            for consumer in member.consumers.values():
                if consumer.filter and not _matches(consumer, type, actor, kind, resource, folder):
                    continue
                counts = pending or counts_as_pending(consumer, type, actor)
                if counts:
                    transaction.given_work.add(consumer.id)
                item = (weight, type, resource, actor, now, kind, thread)
                transaction.rows.append(
                    DeliveryRow(self.space.id, consumer.id, seq, 0, counts, *item)
                )
        return seq

    def wake(self, subject: str) -> None:
        """Have the subject's waiting requests look again after the commit."""
        self._transaction.recipients |= {subject, BEYOND_DELIVERIES}

    def wake_one_more(self, taker: str) -> None:
        """For a task that became ready: wake one worker who waits as this subject or group."""
        self._transaction.offers[taker] += 1
        self._transaction.recipients.add(one_waiter(taker, self._transaction.offers[taker]))

    async def undo(self) -> None:
        transaction = self._transaction
        del transaction.rows[self._rows_before :]
        transaction.seq = self._first_seq
        transaction.charges -= self.charges
        self.charges.clear()
        transaction.requests.update(dict.fromkeys(self._requests))
        if self.has_savepoint or self._changed_lookups:
            transaction.found.clear()
        if self.has_savepoint:
            await transaction.connection.execute(SQL.undo)
            if transaction.authority_changed:
                transaction.forget_authority()


# The statement `backfill` applies these two rules to a new consumer's past, without reading the
# inbox into Python. tests/mail/test_rules_agree.py holds the two forms equal.
def _matches(
    consumer: ConsumerRow,
    type: str,
    actor: str,
    kind: str | None,
    resource: str,
    folder: Resource | None,
) -> bool:
    parts = consumer.filter
    under = parts.get("resources")
    return (
        type in parts.get("types", (type,))
        and actor in parts.get("senders", (actor,))
        and kind in parts.get("kinds", (kind,))
        and (under is None or resource in under or (folder is not None and folder.within(under)))
    )


def counts_as_pending(consumer: ConsumerRow, type: str, actor: str) -> bool:
    """Whether the item is pending until it is processed."""
    if type == "message":
        return True
    wanted = type == "post" or (type == "memory" and type in consumer.filter.get("types", ()))
    return wanted and actor != consumer.subject
