"""Deleting, with time to undo it."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Named,
    PageArguments,
    ResourceName,
    Subject,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.topics.tree import NewName, Placement

TRASH_SECONDS = Limit("trash_seconds", 30 * 24 * 3600, "How long a deletion can be undone.")

DeletedType = Annotated[
    Literal["collection", "file", "topic", "repository"],
    Named("DeletedType", "What can be deleted."),
]


class DeleteArguments(Arguments):
    id: ResourceName = Field(description="A collection, file, topic or repository, by id or path.")
    forever: bool = Field(False, description="For what is already in the trash: remove it now.")


class UndeleteArguments(Arguments):
    id: ResourceName = Field(description="Its id, or the path that it had.")
    name: NewName | None = Field(None, description="Another name, if its own has been taken.")


@record
class Deletion:
    """Something in the trash."""

    resource: Id = doc("Its id.")
    type: DeletedType = doc("What it is.")
    path: str = doc("Where it was.")
    name: str = doc("What it was called. A file's path does not say.")
    deleted_by: Subject = doc("Who deleted it.")
    deleted_at: Timestamp = doc("When.")
    remove_at: Timestamp = doc("Until then it can be restored.")


@record
class DeletionPage:
    """What is in the trash."""

    items: list[Deletion] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


DELETE = Operation(
    "content.delete",
    DeleteArguments,
    Deletion,
    "transaction",
    "Put a collection, file, topic or repository of the caller's in the trash, with all that it "
    "holds. Its name is free at once, and after 30 days it is removed.",
)
UNDELETE = Operation(
    "content.undelete",
    UndeleteArguments,
    Placement,
    "transaction",
    "Restore something from the trash, with its id, history and grants.",
)
TRASH = Operation(
    "content.trash", PageArguments, DeletionPage, "read", "List what the caller can restore."
)
