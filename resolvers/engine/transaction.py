"""One transaction in a space, shared by the requests that were waiting for it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, NoReturn

from restante.resolvers.access.cache import AuthorityCache
from restante.resolvers.engine.buffering import FLUSHES
from restante.resolvers.engine.context import Lookup
from restante.resolvers.engine.services import Services
from restante.storage.postgres.database import Row, Sql, Transaction
from restante.storage.postgres.rows import BUFFERED, BufferedRow, RequestRow, SpaceRow
from restante.storage.postgres.sql import InSpace, Queries

SQL, QUOTAS = Queries("engine/commit"), Queries("engine/quotas")

RequestKey = tuple[str, str]  # subject, request id
# The keys that a write will look up. A function may derive them from the transaction's time, or
# from what it has found for plain keys.
Preload = Iterable[
    tuple[Lookup[Any, Any], Iterable[Any] | Callable[["SharedTransaction"], Iterable[Any]]]
]


async def _quotas(sql: Sql, holders: list[str]) -> dict[str, Row | None]:
    found = {row["holder"]: row for row in await sql.fetch(QUOTAS.standing, holders)}
    return dict.fromkeys(holders) | found


class NeedsLockError(Exception):
    """A write ran a statement while the writes were being tried without the space's lock."""


class _NoTransaction:
    async def fetch(self, query: str, /, *arguments: Any) -> NoReturn:
        raise NeedsLockError

    execute = fetch


class SharedTransaction:
    """What its writes have buffered and looked up so far."""

    def __init__(
        self, services: Services, connection: "Transaction | _NoTransaction", space: SpaceRow
    ) -> None:
        self.services = services
        self.connection = connection
        self.space = space
        self.cache = services.authority_caches.at(space)
        self.now = services.clock()
        self.seq = space.seq
        self.moves_head = True  # false while a bulk write stores its rows
        self.rows: list[BufferedRow] = []
        self.requests: dict[RequestKey, RequestRow | None] = {}
        self.found: defaultdict[Lookup[Any, Any], dict[Any, Any]] = defaultdict(dict)
        self.wanted: defaultdict[Lookup[Any, Any], set[Any]] = defaultdict(set)
        self.recipients: set[str] = set()
        self.given_work: set[int] = set()  # consumers that were delivered a pending item
        self.offers: Counter[str] = Counter()  # tasks that became ready, by taker
        self.charges: Counter[str] = Counter()  # bytes that the last flush adds to quotas' counters
        self.authority_changed = False
        self.ledger_ids: list[str] = []
        self._has_savepoint = False

    @classmethod
    async def lock(
        cls, services: Services, connection: Transaction, space: int, keys: Collection[RequestKey]
    ) -> "SharedTransaction":
        subjects, request_ids = [key[0] for key in keys], [key[1] for key in keys]
        at_least = services.ledger.highest_authority(space)
        rows = await InSpace(connection, space).fetch(SQL.lock_space, subjects, request_ids)
        if not rows:
            raise services.forget_principals()
        [(head, stored)] = rows
        transaction = cls(services, connection, SpaceRow(*head))
        services.ledger.note_authority(space, transaction.space.authority, at_least)
        transaction.requests = dict.fromkeys(keys)
        transaction.requests.update({(row[1], row[2]): RequestRow(*row) for row in stored})
        if transaction.space.retained_from and len(stored) < len(keys):
            rows = await InSpace(connection, space).fetch(SQL.spent, subjects, request_ids)
            transaction.requests.update({(row[1], row[2]): RequestRow(*row) for row in rows})
        return transaction

    @classmethod
    def unlocked(
        cls, services: Services, head: SpaceRow, keys: Collection[RequestKey]
    ) -> "SharedTransaction":
        """Counts on the space still being at `head`, and on the request ids being new."""
        transaction = cls(services, _NoTransaction(), head)
        transaction.requests = dict.fromkeys(keys)
        return transaction

    async def preload(self, named: Preload) -> None:
        """Load the keys that the writes will look up, before there is any row to flush first."""
        derived: list[tuple[Lookup[Any, Any], Callable[[SharedTransaction], Iterable[Any]]]] = []
        for lookup, keys in named:
            if callable(keys):
                derived.append((lookup, keys))
            else:
                self.wanted[lookup].update(keys)
        later = dict(derived)
        await self._load([lookup for lookup in self.wanted if lookup not in later])
        for lookup, derive in derived:
            self.wanted[lookup].update(derive(self))
        await self._load(later)

    async def _load(self, lookups: Iterable[Lookup[Any, Any]]) -> None:
        sql = InSpace(self.connection, self.space.id)
        for lookup in lookups:
            if keys := self.wanted[lookup]:
                self.found[lookup].update(await lookup(sql, list(keys)))

    async def quotas_of(self, holders: Collection[str]) -> list[Row]:
        """Without the charges so far. One statement loads those of all the writes' subjects."""
        if isinstance(self.connection, _NoTransaction):  # `commit_unlocked` checks them
            return []
        found = self.found[_quotas]
        if not all(holder in found for holder in holders):
            wanted = {*holders, *(subject for subject, _ in self.requests)}
            found.update(await _quotas(InSpace(self.connection, self.space.id), list(wanted)))
        return [found[holder] for holder in holders if found[holder]]

    def take_rows(self, count: int | None = None) -> defaultdict[type, list[Any]]:
        """The first `count` buffered rows, or all, by type."""
        by_type: defaultdict[type, list[Any]] = defaultdict(list)
        for row in self.rows[:count]:
            by_type[type(row)].append(row)
        del self.rows[:count]
        return by_type

    async def flush(self, count: int | None = None, *, last: bool = False) -> None:
        """Write the first `count` buffered rows, or all."""
        by_type, sql = self.take_rows(count), InSpace(self.connection, self.space.id)
        tables = [by_type.pop(each, []) for each in BUFFERED]
        if any(tables):
            await sql.fetch(SQL.flush, self.seq if self.moves_head else None, *tables, self.now)
        for flush, types in FLUSHES.items():
            tables = [by_type.pop(each, []) for each in types]
            if any(tables):
                await flush(sql, *tables)
        assert not by_type, "A type of row lacks its `@flushes`."
        if last and self.charges:
            await sql.fetch(SQL.charge, list(self.charges), list(self.charges.values()))

    async def savepoint(self) -> None:
        await self.connection.execute(SQL.next_savepoint if self._has_savepoint else SQL.savepoint)
        self._has_savepoint = True

    def forget_authority(self) -> None:
        """Switch to a private cache, since other requests must not see uncommitted authority."""
        self.cache = AuthorityCache(self.space)
        self.authority_changed = True
