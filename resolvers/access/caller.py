"""Who is calling, and the ceiling of the credential that they used."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from restante.schema.codec import digest, dump_json
from restante.schema.core import errors
from restante.schema.core.registry import AnyOperation
from restante.schema.operations.identity.whoami import Ceiling, covers_operation


class Principal(NamedTuple):
    """Who a checked proof names. It can be cached: expiry and revocation are checked apart."""

    credential: str | None
    space: int | None
    subject: str
    public_key: bytes | None = None


NOBODY = Principal(None, None, "")
ROOT = Principal(None, None, "root")


@dataclass(frozen=True, slots=True)
class Caller:
    subject: str
    role: str  # root, owner, member or anonymous
    handle: str = ""
    credential: str | None = None
    ceiling: Ceiling = field(default_factory=Ceiling)
    expires_at: datetime | None = None
    revoked: bool = False
    deputy: bool = False  # a session opened by a credential with no ceiling and no expiry
    openings: int = 0  # counts changes to what it sees, grants aside (topics/reopening.py)
    person: bool = False
    paused: bool = False
    daily_writes: int | None = None
    metered: bool = False  # its space has a quota, so what it stores is counted
    groups: frozenset[str] = frozenset()  # the ids of those that it is in

    @property
    def is_member(self) -> bool:
        return self.role in ("member", "owner")

    @property
    def names(self) -> frozenset[str]:
        """The ids under which a task may be offered to it: its own and its groups'."""
        return self.groups | {self.subject}

    @property
    def is_narrow(self) -> bool:
        return self.ceiling != Ceiling()

    @property
    def reach(self) -> str:
        """Names its ceiling's resources. Each reach has its own saved queries and checkpoints."""
        return digest(dump_json(self.ceiling.resources))[-16:]

    @property
    def is_whole(self) -> bool:
        """Has no ceiling and no expiry, like a key, so it may obtain any other credential."""
        return self.expires_at is None and not self.is_narrow

    @property
    def in_person(self) -> bool:
        """A person with a key or a console session. Tokens are what agents get."""
        return self.person and (self.is_whole or self.deputy)

    def require_whole(self, deed: str) -> None:
        if not self.is_whole:
            raise errors.CREDENTIAL_CEILING(
                f"A credential that expires or has a ceiling may not {deed}. "
                "Sign with a key, as a local profile does."
            )

    def require_deputy(self, deed: str) -> None:
        """For managing a space in ways that yield no credential of the caller, and no owner."""
        if not self.deputy:
            self.require_whole(deed)

    def check_alive(self, now: datetime) -> None:
        if self.revoked:
            raise errors.CREDENTIAL_REVOKED()
        if self.expires_at is not None and now >= self.expires_at:
            raise errors.CREDENTIAL_EXPIRED()

    def check_operation(self, operation: AnyOperation) -> None:
        if operation.permission == "owner" and self.role not in ("owner", "root"):
            raise errors.PERMISSION_DENIED(f"Only an owner of the space may call {operation.name}.")
        if not covers_operation(self.ceiling.operations, operation.name):
            raise errors.CREDENTIAL_CEILING(
                f"This credential's ceiling leaves out {operation.name}. Use a wider credential."
            )

    def check_consumer(self, name: str, field: str | None = None) -> None:
        if self.ceiling.consumers is not None and name not in self.ceiling.consumers:
            raise errors.CREDENTIAL_CEILING(
                f"This credential's ceiling leaves out the consumer {errors.quoted(name)}. "
                f"It may use: {', '.join(self.ceiling.consumers) or 'none'}.",
                field=field,
            )
