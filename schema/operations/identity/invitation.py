"""Single-use invitations, for a new subject or another device."""

from typing import Self

from pydantic import Field, model_validator

from restante.schema.core.limits import Limit
from restante.schema.core.models import Arguments, Id, Timestamp, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import NewHandle, PublicKey
from restante.schema.operations.identity.registration import Enrollment, Secret
from restante.schema.operations.identity.temporary import DAY_SECONDS
from restante.schema.operations.identity.whoami import Label, Role

INVITATION_SECONDS = Limit(
    "max_invitation_seconds", 30 * DAY_SECONDS, "How long an invitation may wait."
)


class InviteArguments(Arguments):
    handle: NewHandle | None = Field(None, description="The only handle that it admits.")
    role: Role = Field("member", description="The newcomer's role.")
    device: bool = Field(False, description="Admit another key of the caller, not a new subject.")
    ttl_seconds: int = Field(
        DAY_SECONDS, ge=1, le=INVITATION_SECONDS.default, description="How long it may wait."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.device and (self.handle or self.role != "member"):
            raise ValueError("must leave out handle and role where device is true")
        return self


@record
class Invitation:
    """A new invitation."""

    credential_id: Id = doc("Names it, for identity.revoke.")
    invitation: str | None = doc("The code. It is delivered only once.", default=None)
    space: str = doc("The space that it opens.")
    handle: str | None = doc("The only handle that it admits.")
    expires_at: Timestamp = doc("When it ends.")


class AcceptArguments(Arguments):
    invitation: Secret = Field(description="The code from `invitation.create`.")
    public_key: PublicKey = Field(description="The new key, which also signs this packet.")
    handle: NewHandle | None = Field(None, description="Needed where the invitation names none.")
    label: Label | None = Field(None, description="Names the key, such as by its machine.")


CREATE = Operation(
    "invitation.create",
    InviteArguments,
    Invitation,
    "transaction",
    "Invite a new subject (owners only) or another device of the caller. It needs a key; "
    "a session will do for a member.",
    secret_results=("invitation",),
)
ACCEPT = Operation(
    "invitation.accept",
    AcceptArguments,
    Enrollment,
    "transaction",
    "Use an invitation of either kind. The new key signs the packet, as for identity.register.",
    "anyone",
    secret_arguments=True,
)
