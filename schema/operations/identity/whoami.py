"""Who the caller is, and tokens for it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.models import (
    Arguments,
    ConsumerName,
    Id,
    Json,
    Long,
    Named,
    NoArguments,
    ResourceName,
    Timestamp,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import AgentTool, Operation
from restante.schema.operations.tasks.notice import TaskState

YEAR_SECONDS = 365 * 24 * 3600

Role = Annotated[Literal["member", "owner"], Named("Role", "A subject's standing in its space.")]
Access = Annotated[Literal["read", "write"], Named("Access", "What a grant allows.")]
Lifetime = Annotated[int, Field(ge=1, le=10 * YEAR_SECONDS)]
Label = Annotated[str, Field(min_length=1, max_length=100)]
RecoverySecret = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{32,160}$")]
RECOVERY = (
    "At least 32 random characters of URL-safe base64, saved before the request is sent. "
    "If the answer is lost, identity.token_recover takes it."
)
_Set = AfterValidator(as_set)


class CeilingArguments(Arguments):
    """The most that a credential may do. A part left out sets no further bound."""

    operations: Annotated[list[Label], Field(max_length=200), _Set] | None = Field(
        None, description="Operation names, or a whole namespace as `inbox.*`."
    )
    resources: Annotated[list[ResourceName], Field(max_length=64), _Set] | None = Field(
        None, description="Ids or paths, each with everything below it."
    )
    consumers: Annotated[list[ConsumerName], Field(max_length=64), _Set] | None = Field(
        None, description="Consumer names."
    )


@record
class Ceiling:
    """The most that a credential may do. Null sets no bound."""

    operations: list[str] | None = doc("Operation names and namespaces.", default=None)
    resources: list[Id] | None = doc("Resources, each with everything below it.", default=None)
    consumers: list[str] | None = doc("Consumer names.", default=None)


def covers_operation(patterns: list[str] | None, name: str) -> bool:
    return patterns is None or name in patterns or f"{name.partition('.')[0]}.*" in patterns


@record
class Grant:
    """A right that another subject gave to the caller, or to its whole space."""

    resource: Id = doc("The resource, with everything below it.")
    access: Access = doc("Write includes read.")


@record
class HeldLease:
    """One of the caller's leases."""

    id: Id = doc("What to renew or release.")
    patterns: list[str] = doc("The names and globs that it covers.")
    expires_at: Timestamp = doc("When it ends.")


@record
class HeldItem:
    """An inbox item that one of the caller's workers has claimed."""

    item_id: str = doc("The claim's own: ack and renew with it.")
    consumer: str = doc("Whose item it is.")
    expires_at: Timestamp = doc("When it goes back to the pool.")


@record
class HeldTask:
    """A task that the caller holds."""

    id: Id = doc("The task.")
    title: str = doc("The start of its title.")
    state: TaskState = doc("`working` or `needs_input`.")
    claim: str = doc("The `id` for its updates.")


@record
class Quota:
    """A bound on the bytes that a space or a subject stores."""

    bytes: Long | None = doc("The most that it may store. Null for no quota.")
    used: Long | None = doc("What it stores. That is only counted under a quota.")


@record
class Identity:
    """The caller, as the server sees it now."""

    subject: Id = doc("The caller's id.")
    handle: str = doc("The name that others send to.")
    space: str = doc("The caller's space.")
    role: Role = doc("Owners manage their space.")
    credential_id: Id = doc("The key or token that made this request.")
    expires_at: Timestamp | None = doc("When that credential ends.")
    ceiling: Ceiling = doc("The most that credential may do.")
    paused: bool = doc("Whether an owner has stopped its writes.")
    quota: Quota | None = doc("Its own quota or its space's, whichever has less room.")
    pending: int | None = doc("What its default consumer has not processed, if it may know.")
    tasks: list[HeldTask] = doc("The tasks that it holds.")
    claims: list[HeldItem] = doc("The inbox items that it has claimed.")
    leases: list[HeldLease] = doc("The leases that it holds.")
    peers: list[str] = doc("The other handles of its space.")
    collections: list[str] = doc("Its memory collections, newest first.")
    grants: list[Grant] = doc("Rights given to the caller.")
    consumers: list[str] = doc("The caller's active consumers.")
    limits: Json = doc("The limits that a caller meets most; `/_capabilities` has all.")
    capabilities: list[str] = doc("The namespaces in which this credential can call something.")
    shortened: list[str] = doc("The lists above that were cut to keep this within 2 kB.")


class TokenArguments(Arguments):
    ttl_seconds: Lifetime = Field(
        3600, description="How long it lasts. It ends no later than the credential that asks."
    )
    ceiling: CeilingArguments | None = Field(
        None, description="Narrows it. It can never do more than the credential that asks."
    )
    label: Label | None = Field(None, description="What it is for.")
    recovery_secret: RecoverySecret | None = Field(None, description=RECOVERY)


@record
class IssuedToken:
    """A new token."""

    credential_id: Id = doc("Names the token, for revoking it.")
    token: str | None = doc("The secret. It is delivered only once.", default=None)
    subject: Id = doc("Whom it acts as.")
    expires_at: Timestamp = doc("When it ends.")
    ceiling: Ceiling = doc("The most it may do.")


WHOAMI = Operation(
    "identity.whoami",
    NoArguments,
    Identity,
    "read",
    "Tell who the caller is, what it may do and what awaits it.",
    agent_tool=AgentTool(
        "whoami",
        "Where you stand: your handle, mail, tasks, leases, peers and memory. Call it first.",
    ),
)
TOKEN_CREATE = Operation(
    "identity.token_create",
    TokenArguments,
    IssuedToken,
    "transaction",
    "Create a Bearer token for the caller. Revoking the credential that asks revokes it too.",
    secret_results=("token",),
)
