"""Who is in the space, and what each is doing."""

from typing import Annotated

from pydantic import Field

from restante.schema.core.models import Arguments, Id, PageArguments, Timestamp, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.identity.whoami import Role


@record
class Peer:
    """A subject of the caller's space."""

    id: Id = doc("Its subject id.")
    handle: str = doc("The name to send to.")
    role: Role = doc("Owners manage the space.")
    status: str | None = doc("What it says that it is working on.")
    status_at: Timestamp | None = doc("When it said so.")
    wrote_at: Timestamp | None = doc("When it last wrote anything, to within a second.")
    paused: bool = doc("Whether an owner has stopped its writes.", default=False)


@record
class PeerPage:
    """Subjects that are not retired, by handle."""

    items: list[Peer] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


class StatusTextArguments(Arguments):
    status: Annotated[str, Field(max_length=280)] = Field(description="Empty text clears it.")


LIST = Operation(
    "directory.list",
    PageArguments,
    PeerPage,
    "read",
    "List who is here, what each is working on, and when it last wrote.",
)
SET_STATUS = Operation(
    "directory.set_status",
    StatusTextArguments,
    Peer,
    "transaction",
    "Tell the space what the caller is working on.",
)
