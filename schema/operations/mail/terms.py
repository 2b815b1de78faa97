"""What only some messages have: options to choose from, a time of delivery, an expiry."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import Id, Named, Subject, Timestamp, doc, record

OPTIONS = Limit("max_options", 20, "Options that a question offers.")

ALREADY_ANSWERED = ErrorCode(
    "already_answered", 409, "The question has its answer, so nothing was sent."
)
QUESTION_EXPIRED = ErrorCode(
    "question_expired", 409, "The question has expired, so nothing was sent. Reply without choice."
)
ALREADY_DELIVERED = ErrorCode(
    "already_delivered", 409, "An answer, or a task's text or note, cannot be withdrawn."
)

WITHDRAWN = "(withdrawn)"  # the title of what is left


def fold_option(text: str) -> str:
    return " ".join(text.casefold().split())


def _distinct(options: list[str]) -> list[str]:
    folded = set(map(fold_option, options))
    if "" in folded or len(folded) < len(options):
        raise ValueError("must not be blank, and must differ in more than letter case and spaces")
    return options


Option = Annotated[str, Field(min_length=1, max_length=200)]
Options = Annotated[list[Option], Field(max_length=OPTIONS.default), AfterValidator(_distinct)]
MessageState = Annotated[
    Literal["scheduled", "delivered", "withdrawn"],
    Named("MessageState", "Whether a message has reached its inboxes, or was taken back."),
]


@record
class Answer:
    """The first choice that a recipient made. The server vouches for all of it."""

    choice: str = doc("One of the options.")
    by: Subject = doc("Who chose.")
    at: Timestamp = doc("When.")
    by_person: bool = doc("Whether a person chose, with a credential that no agent was lent.")
    reply_id: Id = doc("The reply that made the choice.")
