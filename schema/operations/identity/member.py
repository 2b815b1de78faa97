"""How owners manage the subjects of their space."""

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    PageArguments,
    SubjectName,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import NewHandle, PublicKey, Revocation, RevokeArguments
from restante.schema.operations.identity.credentials import (
    CredentialPage,
    ListCredentialsArguments,
)
from restante.schema.operations.identity.registration import Enrollment
from restante.schema.operations.identity.whoami import Access, Role

LAST_OWNER = ErrorCode(
    "last_owner",
    409,
    "The space would have no owner with a key. Make another owner, or add another key, first.",
)

LOOP_MESSAGES = Limit(
    "loop_messages",
    25,
    "Messages in a row that agents each send only to each other before a notice.",
)

_HOLDER = "A handle or id, or `*` for what the whole space was given."


@record
class Membership:
    """A subject, as the owners of its space see it."""

    subject: Id = doc("Its id.")
    handle: str = doc("Its name in the space.")
    role: Role = doc("Owners manage their space.")
    created_at: Timestamp = doc("When it was added.")
    retired_at: Timestamp | None = doc("When it was retired.")
    person: bool = doc("Whether it is a human being.", default=False)
    paused_at: Timestamp | None = doc("Since when it may not write.", default=None)
    daily_writes: int | None = doc("Its budget for each UTC day.", default=None)
    writes_today: int | None = doc("How much of its budget it has used.", default=None)


@record
class MembershipPage:
    """Subjects by handle, retired ones too."""

    items: list[Membership] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class HeldGrant:
    """A grant, as the owners of the space see it."""

    resource: Id = doc("The resource, with everything below it.")
    path: str = doc("Where the resource is.")
    access: Access = doc("Write includes read.")


@record
class HeldGrantPage:
    """The grants of one holder."""

    items: list[HeldGrant] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class TakenGrant:
    """The outcome of taking a grant back."""

    resource: Id = doc("The resource.")
    access: Access = doc("What the grant allowed.")


class MemberArguments(Arguments):
    subject: SubjectName = Field(description="A handle or id.")


class AddMemberArguments(Arguments):
    handle: NewHandle = Field(description="The name that others send to.")
    public_key: PublicKey = Field(description="Its first key.")
    role: Role = Field("member", description="Owners manage their space.")


class SetRoleArguments(MemberArguments):
    role: Role = Field(description="Owners manage their space.")


class SetMemberArguments(MemberArguments):
    daily_writes: int | None = Field(
        None, ge=0, le=10**9, description="How often it may write in a UTC day. 0 for no budget."
    )
    person: bool | None = Field(None, description="Whether it is a human being. It needs a key.")


class MemberCredentialsArguments(ListCredentialsArguments):
    subject: SubjectName | None = Field(
        None, description="A handle or id. By default you, or with the kind `app` everyone."
    )


class HeldGrantsArguments(PageArguments):
    subject: SubjectName = Field(description=_HOLDER)


class TakeGrantArguments(Arguments):
    subject: SubjectName = Field(description=_HOLDER)
    resource: str = Field(min_length=1, max_length=2048, description="Its id or path.")


LIST = Operation(
    "member.list", PageArguments, MembershipPage, "read", "List the space's subjects.", "owner"
)
ADD = Operation(
    "member.add",
    AddMemberArguments,
    Enrollment,
    "transaction",
    "Add a subject by its public key. It needs a key.",
    "owner",
)
SET_ROLE = Operation(
    "member.set_role",
    SetRoleArguments,
    Membership,
    "transaction",
    "Make a subject an owner or a plain member. It needs a key.",
    "owner",
)
SET = Operation(
    "member.set",
    SetMemberArguments,
    Membership,
    "transaction",
    "Give a subject a budget of writes, or mark it as a person. What is left out stays.",
    "owner",
)
PAUSE = Operation(
    "member.pause",
    MemberArguments,
    Membership,
    "transaction",
    "Refuse a subject's writes until it is resumed. It still reads, and its mail is kept.",
    "owner",
)
RESUME = Operation(
    "member.resume", MemberArguments, Membership, "transaction", "End a subject's pause.", "owner"
)
RETIRE = Operation(
    "member.retire",
    MemberArguments,
    Membership,
    "transaction",
    "End a subject and its credentials for good. What it wrote stays readable. It needs a key.",
    "owner",
)
CREDENTIALS = Operation(
    "member.credentials",
    MemberCredentialsArguments,
    CredentialPage,
    "read",
    "List a subject's live credentials.",
    "owner",
)
REVOKE = Operation(
    "member.revoke",
    RevokeArguments,
    Revocation,
    "transaction",
    "End any credential in the space, and all that derives from it. It needs a key.",
    "owner",
)
GRANTS = Operation(
    "member.grants",
    HeldGrantsArguments,
    HeldGrantPage,
    "read",
    "List the grants that a subject holds.",
    "owner",
)
TAKE_GRANT = Operation(
    "member.take_grant",
    TakeGrantArguments,
    TakenGrant,
    "transaction",
    "Take a grant back, whoever gave it.",
    "owner",
)
