"""What outlives a request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from restante.resolvers.access.cache import AuthorityCaches
from restante.resolvers.access.caller import Principal
from restante.resolvers.engine.alarms import Alarms
from restante.resolvers.engine.cursors import Cursors
from restante.resolvers.engine.hooks import Hooks
from restante.resolvers.engine.ledger import Ledger
from restante.resolvers.engine.monitoring import Monitor
from restante.resolvers.engine.signals import Signals
from restante.resolvers.files.running_hashes import RunningHashes
from restante.resolvers.git.runner import GitRunner
from restante.schema.core import errors
from restante.schema.keys import SigningKey
from restante.storage.blobs.owned import OwnedBlobStore
from restante.storage.postgres.database import Database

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
    git_runner: GitRunner
    hooks: Hooks = field(default_factory=Hooks)
    monitors: list[Monitor] = field(default_factory=list)
    authority_caches: AuthorityCaches = field(default_factory=AuthorityCaches)
    alarms: Alarms = field(default_factory=Alarms)
    running_hashes: RunningHashes = field(default_factory=RunningHashes)
    claims: dict[bytes | str, Principal] = field(default_factory=dict)  # the Authenticator's cache

    def forget_claims(self) -> errors.RestanteError:
        """For a cached claim that only a lost history knew. Gives the refusal; a retry is right."""
        self.claims.clear()
        return errors.SERVER_BUSY(retry_after=1)
