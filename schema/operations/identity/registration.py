"""Becoming a subject."""

from typing import Annotated

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import Arguments, Id, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import NewHandle, PublicKey, SpaceName
from restante.schema.operations.identity.whoami import Role

INVALID_INVITATION = ErrorCode(
    "invalid_invitation",
    400,
    "The invitation is unknown, used, expired or withdrawn. Ask for a new one.",
)
INVITATION_REQUIRED = ErrorCode(
    "invitation_required", 403, "The space is not open. Ask one of its owners for `msg invite`."
)

Secret = Annotated[str, Field(min_length=1, max_length=160)]
Recipient = Annotated[str, Field(pattern=r"^age1[a-z0-9]{1,200}$")]


class Admission(Arguments):
    """How a newcomer gets into a space."""

    invitation: Secret | None = Field(None, description="The code from `invitation.create`.")
    space: SpaceName | None = Field(
        None, description="An open space, where there is no invitation. The default is `main`."
    )


class RegisterArguments(Admission):
    handle: NewHandle = Field(description="The name that others send to.")
    public_key: PublicKey = Field(description="The first key, which also signs this packet.")
    encryption_recipient: Recipient | None = Field(
        None, description="An age recipient. It is only recorded."
    )


@record
class Enrollment:
    """A key that now acts for a subject."""

    subject_id: Id = doc("The subject, which later packets name.")
    handle: str = doc("Its name in the space.")
    space: str = doc("Its space.")
    role: Role = doc("Owners manage their space.")
    key_id: Id = doc("The key.")
    encryption_recipient: str | None = doc("The age recipient that was recorded.", default=None)


_ABOUT = "Become a subject, with an invitation or in an open space. The new key signs the packet."
REGISTER_V1 = Operation(
    "identity.register", RegisterArguments, Enrollment, "transaction", _ABOUT, "anyone"
)
REGISTER = Operation(
    "identity.register", RegisterArguments, Enrollment, "transaction", _ABOUT, "anyone", version=2
)
