"""The row type of `credentials`."""

from datetime import datetime
from typing import Any, NamedTuple


class CredentialRow(NamedTuple):
    id: str
    space: int
    subject: str
    public_key: bytes | None
    token_hash: bytes | None
    ceiling: dict[str, Any]
    label: str | None
    parent: str | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None = None
    purpose: str | None = None
    terms: dict[str, Any] | None = None
    recovery_hash: bytes | None = None
    encryption_recipient: str | None = None

    def alive(self, now: datetime) -> bool:
        return self.revoked_at is None and (self.expires_at is None or now < self.expires_at)
