"""Operations of whoever holds the database. No network entry lists or runs them."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.codec import unb64
from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import Arguments, Id, Named, SubjectName, doc, fold_handle, record
from restante.schema.core.registry import Operation
from restante.schema.operations.identity.whoami import (
    YEAR_SECONDS,
    CeilingArguments,
    IssuedToken,
    Label,
    Lifetime,
    Role,
)

HANDLE_UNAVAILABLE = ErrorCode("handle_unavailable", 409, "The handle is taken in this space.")

FIRST_SPACE = "main"
_ROUTE_NAMES = {"tools", "run", "mcp"}


def _new_handle(name: str) -> str:
    handle = fold_handle(name)
    if not re.fullmatch(r"(?!u_)[a-z][a-z0-9_-]{0,40}", handle):
        raise ValueError(
            "must be a letter and up to 40 more letters, digits, - or _, and not start with u_"
        )
    return handle


def _space_name(name: str) -> str:
    name = name.lower().removeprefix("/")
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,40}", name):
        raise ValueError("must be a letter and up to 40 more letters, digits, - or _")
    if name in _ROUTE_NAMES:
        raise ValueError("is reserved for a route; pick another name")
    return name


def _public_key(text: str) -> str:
    try:
        if len(unb64(text)) == 32:
            return text
    except ValueError:
        pass
    raise ValueError("must be a 32-byte Ed25519 key in URL-safe base64 without padding")


NewHandle = Annotated[str, AfterValidator(_new_handle)]
SpaceName = Annotated[str, AfterValidator(_space_name)]
PublicKey = Annotated[str, AfterValidator(_public_key)]
CredentialId = Annotated[str, Field(min_length=1, max_length=160)]
Registration = Annotated[
    Literal["invite", "open"], Named("Registration", "Who may register in a space.")
]


class SpaceArguments(Arguments):
    name: SpaceName = Field(description="The top of the space's paths.")
    registration: Registration = Field("invite", description="Who may register.")


@record
class Space:
    """An isolation boundary, and the top of a path tree."""

    name: str = doc("The top of its paths.")
    registration: Registration = doc("Who may register.")


class InSpace(Arguments):
    space: SpaceName = Field(FIRST_SPACE, description="The space.")


class AgentArguments(InSpace):
    handle: NewHandle = Field(description="The name that others send to.")
    public_key: PublicKey | None = Field(None, description="Its first key.")
    role: Role = Field("member", description="Owners manage their space.")
    person: bool = Field(False, description="Whether it is a human being.")


@record
class NewSubject:
    """A subject that was just added, or given a key."""

    subject: Id = doc("Its id.")
    handle: str = doc("Its name in the space.")
    space: str = doc("Its space.")
    role: Role = doc("Owners manage their space.")
    key_id: Id | None = doc("Its new key.")


class RootTokenArguments(InSpace):
    subject: SubjectName = Field(description="Whom the token acts as.")
    ttl_seconds: Lifetime = Field(YEAR_SECONDS, description="How long it lasts.")
    ceiling: CeilingArguments | None = Field(None, description="The most it may do.")
    label: Label | None = Field(None, description="What it is for.")


class KeyArguments(InSpace):
    subject: SubjectName = Field(description="Whom the key acts as.")
    public_key: PublicKey = Field(description="The key.")


class RevokeArguments(Arguments):
    credential_id: CredentialId = Field(description="A key, token, invitation or share link.")


@record
class Revocation:
    """The outcome of revoking a credential."""

    credential_id: Id = doc("The credential.")
    revoked: list[Id] = doc("What ended now: it, and up to a page of what derives from it.")


SPACE_ADD = Operation(
    "root.space_add", SpaceArguments, Space, "transaction", "Add a space.", "root"
)
SPACE_SET = Operation(
    "root.space_set", SpaceArguments, Space, "transaction", "Change a space's settings.", "root"
)
AGENT_ADD = Operation(
    "root.agent_add", AgentArguments, NewSubject, "transaction", "Add a subject.", "root"
)
TOKEN_ADD = Operation(
    "root.token_add",
    RootTokenArguments,
    IssuedToken,
    "transaction",
    "Create a token for any subject.",
    "root",
    secret_results=("token",),
)
REVOKE = Operation(
    "root.revoke", RevokeArguments, Revocation, "transaction", "Revoke a key or token.", "root"
)
KEY_ADD = Operation(
    "root.key_add",
    KeyArguments,
    NewSubject,
    "transaction",
    "Give another key to a subject, such as one that lost its own.",
    "root",
)
