"""What all requests of one process share: storage, keys, caches and wake-ups."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from restante.resolvers.access.cache import AuthorityCache, AuthorityCaches
from restante.resolvers.access.caller import Principal
from restante.resolvers.engine.alarms import Alarms
from restante.resolvers.engine.cursors import Cursors
from restante.resolvers.engine.hooks import Hooks
from restante.resolvers.engine.ledger import Ledger
from restante.resolvers.engine.monitoring import Monitor
from restante.resolvers.engine.signals import Signals
from restante.resolvers.scanning.policy import Policy
from restante.schema.core import errors
from restante.schema.keys import SigningKey
from restante.storage.blobs.owned import OwnedBlobStore
from restante.storage.postgres.database import Database

T = TypeVar("T")

Clock = Callable[[], datetime]
system_clock: Clock = partial(datetime.now, UTC)


@dataclass(frozen=True)
class Services:
    database: Database
    blobs: OwnedBlobStore
    clock: Clock
    cursors: Cursors
    stamped_since: datetime  # feed items up to then keep the ids that had no stamp
    receipt_key: SigningKey
    signals: Signals
    ledger: Ledger
    rate_limit: int
    parts: dict[type, Any]  # what features keep for the life of the process, by its class
    hooks: Hooks = field(default_factory=Hooks)
    monitors: list[Monitor] = field(default_factory=list)
    authority_caches: AuthorityCaches = field(default_factory=AuthorityCaches)
    alarms: Alarms = field(default_factory=Alarms)
    # By space, as last seen. A write checks under the lock that it was scanned by the current one.
    secret_policies: dict[int, tuple[AuthorityCache | None, Policy]] = field(default_factory=dict)
    # The Authenticator's cache.
    principals: dict[bytes | str, Principal] = field(default_factory=dict)

    def part(self, kind: type[T]) -> T:
        part: T = self.parts[kind]
        return part

    def forget_principals(self) -> errors.RestanteError:
        """Empty the principal cache after the database has gone back. Gives a retryable error."""
        self.principals.clear()
        return errors.SERVER_BUSY(retry_after=1)
