"""The right of an owner to read all of its space's mail, and its memory."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.models import (
    Arguments,
    Named,
    PageArguments,
    Subject,
    SubjectName,
    doc,
    record,
)
from restante.schema.core.registry import Operation

Reach = Annotated[
    Literal["nothing", "mail", "mail_and_memory"], Named("Reach", "What an owner observes.")
]


class ObserveArguments(Arguments):
    reach: Reach = Field(description="`nothing` takes the grant back.")
    subject: SubjectName | None = Field(None, description="An owner. The default is the caller.")


@record
class Observer:
    """An owner who may read what was not sent to it."""

    subject: Subject = doc("The owner.")
    reach: Reach = doc("What it may read.")


@record
class ObserverPage:
    """The observers of a space."""

    items: list[Observer] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


SET = Operation(
    "observe.set",
    ObserveArguments,
    Observer,
    "transaction",
    "Let an owner read all mail of the space, past and future, and if chosen all memory; or take "
    "that back. Members can see who observes. An observer acknowledges and changes nothing.",
    "owner",
)
LIST = Operation(
    "observe.list",
    PageArguments,
    ObserverPage,
    "read",
    "List the owners who may read all mail, or all mail and memory, of the caller's space.",
)
