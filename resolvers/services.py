"""What outlives a request."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from restante.resolvers.caller import Claim
from restante.resolvers.cursors import Cursors
from restante.resolvers.directory import Directories
from restante.resolvers.git.workshop import Workshop
from restante.resolvers.hooks import Hooks
from restante.resolvers.jobs.alarms import Alarms
from restante.resolvers.ledger import Ledger
from restante.resolvers.observation import Observer
from restante.resolvers.running_hashes import RunningHashes
from restante.resolvers.signals import Signals
from restante.schema import errors
from restante.schema.keys import SigningKey
from restante.storage.blobs.owned import OwnedBlobStore
from restante.storage.database import Database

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
    workshop: Workshop
    hooks: Hooks = field(default_factory=Hooks)
    observers: list[Observer] = field(default_factory=list)
    directories: Directories = field(default_factory=Directories)
    alarms: Alarms = field(default_factory=Alarms)
    running_hashes: RunningHashes = field(default_factory=RunningHashes)
    claims: dict[bytes | str, Claim] = field(default_factory=dict)  # the Authenticator's cache

    def forget_claims(self) -> errors.RestanteError:
        """For a cached claim that only a lost history knew. Gives the refusal; a retry is right."""
        self.claims.clear()
        return errors.SERVER_BUSY(retry_after=1)
