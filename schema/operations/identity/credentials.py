"""Listing, replacing and ending credentials."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.codec import canonical_json
from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import Arguments, Id, Named, PageArguments, Timestamp, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import (
    CredentialId,
    PublicKey,
    Revocation,
    RevokeArguments,
)
from restante.schema.operations.identity.registration import Enrollment, Secret
from restante.schema.operations.identity.whoami import (
    RECOVERY,
    Ceiling,
    IssuedToken,
    RecoverySecret,
)

INVALID_POSSESSION = ErrorCode(
    "invalid_possession",
    400,
    "`possession` is not the new key's signature for this subject. Sign it with the new key.",
)
INVALID_RECOVERY_SECRET = ErrorCode(
    "invalid_recovery_secret",
    400,
    "No live token is bound to this recovery secret: it was used, or its request never committed.",
)

CredentialKind = Annotated[
    Literal["key", "token", "temporary", "invitation", "share", "sign_in", "session", "app"],
    Named(
        "CredentialKind",
        "`temporary` is the token of a subject that has no key yet. An `app` signed in with OAuth.",
    ),
]
_KEEP = "Keep the old one's tokens, invitations, links, webhooks and jobs. Not after a leak."


def possession_input(subject: str, public_key: str) -> bytes:
    """What a new key signs, for the purpose `possession`."""
    return canonical_json({"public_key": public_key, "subject": subject})


@record
class ConnectedApp:
    """Who holds an `app` credential. The credential's label is the name that it gave itself."""

    document: str | None = doc("The URL of its metadata document, unless it registered itself.")
    destination: str = doc("The host to which its code was sent.")
    approver: Id = doc("The subject that let it in.")


@record
class Credential:
    """A key, token, app, invitation or share link that still works. It holds no secret."""

    id: Id = doc("Names it, for revoking it.")
    subject: Id = doc("Whose it is.")
    kind: CredentialKind = doc("What it is.")
    label: str | None = doc("What it is for.")
    parent: Id | None = doc("The credential that made it, and with which it ends.")
    created_at: Timestamp = doc("When it was made.")
    expires_at: Timestamp | None = doc("When it ends.")
    ceiling: Ceiling = doc("The most it may do.")
    current: bool = doc("Whether it made this request.")
    app: ConnectedApp | None = doc("For the kind `app`.", default=None)


@record
class CredentialPage:
    """Live credentials, those that last longest first."""

    items: list[Credential] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class Ended:
    """What ended with a replaced credential, or with one that derived from it."""

    tokens: int = doc("Tokens, console sessions and connected apps.", default=0)
    invitations: int = doc("Open invitations.", default=0)
    links: int = doc("Share links.", default=0)
    webhooks: int = doc("Webhooks, which stop for good.", default=0)
    jobs: int = doc("Open tool jobs, which make no further call.", default=0)


@record
class KeyRotation(Enrollment):
    """A new key, and what ended with the old one."""

    ended: Ended = doc("All zero with `keep_derived`.")


@record
class TokenRotation(IssuedToken):
    """A new token, and what ended with the old one."""

    ended: Ended = doc("All zero with `keep_derived`.")


class ListCredentialsArguments(PageArguments):
    kind: CredentialKind | None = Field(None, description="Only those of this kind.")


class NewKeyArguments(Arguments):
    public_key: PublicKey = Field(description="The new key.")
    possession: str = Field(
        max_length=160,
        description="The new key's signature, for the purpose `possession`, of the canonical "
        "JSON `{public_key, subject}`.",
    )
    keep_derived: bool = Field(False, description=_KEEP)


class RotateTokenArguments(Arguments):
    credential_id: CredentialId | None = Field(
        None, description="A token that the calling credential made. The default is its own."
    )
    recovery_secret: RecoverySecret | None = Field(None, description=RECOVERY)
    keep_derived: bool = Field(False, description=_KEEP)


class RecoverTokenArguments(Arguments):
    recovery_secret: Secret = Field(description="What the request that lost its answer carried.")
    new_recovery_secret: RecoverySecret | None = Field(None, description=RECOVERY)


LIST = Operation(
    "identity.credential_list",
    ListCredentialsArguments,
    CredentialPage,
    "read",
    "List the caller's live keys, tokens, apps, invitations and share links.",
)
REVOKE = Operation(
    "identity.revoke",
    RevokeArguments,
    Revocation,
    "transaction",
    "End one of the caller's credentials, and all that derives from it. "
    "A token may end only itself and what it made.",
)
KEY_ROTATE = Operation(
    "identity.key_rotate",
    NewKeyArguments,
    KeyRotation,
    "transaction",
    "Replace the key that signs this request. Request ids and cursors stay valid.",
    # Keeps it from models' tools: a message could talk an agent into taking its writer's key.
    secret_arguments=True,
)
TOKEN_ROTATE = Operation(
    "identity.token_rotate",
    RotateTokenArguments,
    TokenRotation,
    "transaction",
    "Replace a token by one with the same ceiling and end. Request ids and cursors stay valid.",
    secret_results=("token",),
    secret_arguments=True,
)
TOKEN_RECOVER = Operation(
    "identity.token_recover",
    RecoverTokenArguments,
    IssuedToken,
    "transaction",
    "Replace a token whose delivery was lost, and revoke that one. Send it with no other proof.",
    "anyone",
    secret_results=("token",),
    secret_arguments=True,
)
