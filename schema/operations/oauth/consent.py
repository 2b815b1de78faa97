"""What the consent page asks and answers."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, Limit
from restante.schema.core.models import Arguments, Id, Named, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import NewHandle
from restante.schema.operations.identity.whoami import YEAR_SECONDS

CLIENT_BYTES = Limit(
    "max_oauth_client_bytes", 16 * KIB, "An app's registration, metadata document or token request."
)
CLIENT_ID_BYTES = Limit(
    "max_oauth_client_id_bytes",
    2 * KIB,
    "A client id, which holds a registered app's name and redirect URIs. Also `state`.",
)
DOCUMENT_FETCHES = Limit(
    "max_oauth_fetches", 4, "Metadata documents being fetched for one address, per process."
)
CONSENT_SECONDS = Limit("max_oauth_consent_seconds", 3600, "How long a consent page may stay open.")
FRESH_SECONDS = Limit(
    "max_oauth_sign_in_age_seconds", 600, "The age of a session that lets an app act as its holder."
)
CODE_SECONDS = Limit("max_oauth_code_seconds", 300, "How long an authorization code may wait.")
OPEN_CODES = Limit("max_oauth_codes", 20, "Unused authorization codes that one subject gave out.")
ACCESS_SECONDS = Limit("max_oauth_access_seconds", 3600, "How long an access token lasts.")
GRACE_SECONDS = Limit(
    "max_oauth_grace_seconds", 300, "How long a refresh token works after its first use."
)

INVALID_AUTHORIZATION = ErrorCode(
    "invalid_authorization_request",
    400,
    "The app's request is damaged or has expired. Start again from the app.",
)
INVALID_GRANT = ErrorCode(
    "invalid_grant", 400, "The code or refresh token no longer works. Connect the app again."
)

Reach = Annotated[
    Literal["everything", "home", "reading"],
    Named(
        "AppReach",
        "What an app may reach: all that its agent may, only the agent's own mail, tasks, files "
        "and memory, or all that the agent may read.",
    ),
]


class RequestArguments(Arguments):
    request: str = Field(
        max_length=16 * KIB, description="The app's request, as /-/oauth/authorize sealed it."
    )


class ApproveArguments(RequestArguments):
    handle: NewHandle = Field(description="The agent that the app will be.")
    create: bool = Field(False, description="Add that agent, as a plain member. For owners.")
    reach: Reach = Field("everything", description="What the app may reach.")
    ttl_seconds: int = Field(
        YEAR_SECONDS, ge=1, le=YEAR_SECONDS, description="How long it stays connected."
    )


@record
class AppChoices:
    """Whom the caller may let an app be."""

    agents: list[str] = doc("The handles of the agents that it added for its recent apps.")
    may_create: bool = doc("Whether it may add another.")


@record
class Approval:
    """An app that may now fetch its tokens."""

    credential_id: Id = doc("Names it, for identity.revoke and member.revoke.")
    subject: Id = doc("Whom it acts as.")
    redirect: str | None = doc(
        "Where to send the browser. It holds the code, and is delivered only once.", default=None
    )


CHOICES = Operation(
    "oauth.choices",
    RequestArguments,
    AppChoices,
    "read",
    "Tell which agents, besides itself, the caller may let an app be.",
    secret_arguments=True,
)
APPROVE = Operation(
    "oauth.approve",
    ApproveArguments,
    Approval,
    "transaction",
    "Let an app use /-/mcp/agent as the caller, as a new agent, or as one that the caller added "
    "for an app. It needs a key or a console session, and ends with that key.",
    secret_results=("redirect",),
    secret_arguments=True,
)
