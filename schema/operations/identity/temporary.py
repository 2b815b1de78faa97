"""Subjects that start with only a token."""

from pydantic import Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import Id, Timestamp, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import NewHandle
from restante.schema.operations.identity.credentials import NewKeyArguments
from restante.schema.operations.identity.registration import Admission, Enrollment, Recipient
from restante.schema.operations.identity.whoami import RECOVERY, RecoverySecret

DAY_SECONDS = 24 * 3600
TEMPORARY_SECONDS = Limit(
    "max_temporary_seconds", 30 * DAY_SECONDS, "How long a subject may go without a key."
)


class TemporaryArguments(Admission):
    handle: NewHandle | None = Field(
        None, description="The default is the invitation's, or else a random one."
    )
    ttl_seconds: int = Field(
        DAY_SECONDS,
        ge=1,
        le=TEMPORARY_SECONDS.default,
        description="The subject is retired after this, unless it has upgraded.",
    )
    recovery_secret: RecoverySecret | None = Field(None, description=RECOVERY)


@record
class GuestSubject:
    """A new subject and its only credential."""

    subject: Id = doc("Its id.")
    handle: str = doc("Its name in the space.")
    space: str = doc("Its space.")
    credential_id: Id = doc("Names the token.")
    token: str | None = doc("The secret. It is delivered only once.", default=None)
    expires_at: Timestamp = doc("When the token ends.")


class UpgradeArguments(NewKeyArguments):
    encryption_recipient: Recipient | None = Field(
        None, description="An age recipient. It is only recorded."
    )


TEMPORARY = Operation(
    "identity.temporary",
    TemporaryArguments,
    GuestSubject,
    "transaction",
    "Become a subject without a key, with an invitation or in an open space. It needs no proof.",
    "anyone",
    secret_results=("token",),
    secret_arguments=True,
)
UPGRADE = Operation(
    "identity.upgrade",
    UpgradeArguments,
    Enrollment,
    "transaction",
    "Trade a temporary subject's token for its own key. Its id, mail and memory stay.",
    secret_arguments=True,  # as identity.key_rotate is
)
