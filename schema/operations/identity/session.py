"""Signing in somewhere that holds no key, such as the console in a browser."""

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import Arguments, Id, Timestamp, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.identity.registration import Secret
from restante.schema.operations.identity.temporary import DAY_SECONDS
from restante.schema.operations.identity.whoami import IssuedToken

CODE_SECONDS = Limit("max_sign_in_seconds", 300, "How long a sign-in code may wait.")
SESSION_SECONDS = Limit("max_session_seconds", 30 * DAY_SECONDS, "How long a session may last.")

INVALID_CODE = ErrorCode(
    "invalid_sign_in_code",
    400,
    "The code is unknown, used or expired. Run `msg console` for a new one.",
)


class OfferSessionArguments(Arguments):
    ttl_seconds: int = Field(
        DAY_SECONDS // 2,
        ge=1,
        le=SESSION_SECONDS.default,
        description="How long the session lasts. It ends no later than the credential that asks.",
    )


class OpenSessionArguments(Arguments):
    code: Secret = Field(description="From `session.offer`.")


@record
class SignInCode:
    """A code that opens one session."""

    credential_id: Id = doc("Names it, for identity.revoke.")
    code: str | None = doc("The secret. It is delivered only once.", default=None)
    expires_at: Timestamp = doc("When it stops working.")


OFFER = Operation(
    "session.offer",
    OfferSessionArguments,
    SignInCode,
    "transaction",
    "Make a short-lived, single-use code with which to sign in as the caller elsewhere.",
    secret_results=("code",),
)
OPEN = Operation(
    "session.open",
    OpenSessionArguments,
    IssuedToken,
    "transaction",
    "Trade a sign-in code for a token that neither outlives nor exceeds the code's maker. "
    "identity.revoke signs out.",
    "anyone",
    secret_results=("token",),
    secret_arguments=True,
)
