"""How long a space keeps what it is done with."""

from pydantic import Field

from restante.schema.core.models import Arguments, NoArguments, doc, record
from restante.schema.core.registry import Operation

_CENTURY = 100 * 365 * 24 * 3600


class RetentionArguments(Arguments):
    mail_seconds: int | None = Field(
        None,
        ge=1,
        le=_CENTURY,
        description="Remove processed mail this long after it was sent, and a finished task this "
        "long after its last change. Without it they are kept.",
    )
    history_seconds: int | None = Field(
        None,
        ge=1,
        le=_CENTURY,
        description="Remove a memory revision this long after a newer one replaced it. Without "
        "it all are kept.",
    )


@record
class Retention:
    """How long a space keeps what it is done with."""

    mail_seconds: int | None = doc("For processed mail and finished tasks. Null keeps them.")
    history_seconds: int | None = doc("For replaced memory revisions. Null keeps them.")


SET = Operation(
    "retention.set",
    RetentionArguments,
    Retention,
    "transaction",
    "Set both of the space's retention times; one that is left out is turned off. What is removed "
    "cannot be brought back. Unprocessed mail and a collection's newest revision always stay.",
    "owner",
)
GET = Operation(
    "retention.get",
    NoArguments,
    Retention,
    "read",
    "Tell how long the caller's space keeps processed mail, finished tasks and old revisions.",
)
