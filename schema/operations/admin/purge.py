"""Removing a leaked secret for good."""

from pydantic import Field

from restante.schema.core.models import Arguments, Id, ResourceName, doc, record
from restante.schema.core.registry import Operation
from restante.schema.operations.memory.collections import ItemPath

PURGED = "(purged)"


class PurgeArguments(Arguments):
    id: ResourceName = Field(description="A message, post, file, collection, repository or job.")
    item: ItemPath | None = Field(None, description="One item, to spare the rest of a collection.")
    keep_attachments: bool = Field(False, description="Spare a message's or post's files.")


@record
class PurgeTarget:
    """Something that a purge would empty."""

    id: Id = doc("The resource.")
    type: str = doc("Its type, or `item` for an item of a collection.")
    path: str = doc("Its place in the resource tree.")
    versions: int = doc("How many of its revisions would be emptied.")


@record
class PurgePlan:
    """What a purge would empty."""

    items: list[PurgeTarget] = doc("What was named, then what shares its bytes.")


@record
class Purge:
    """The outcome of a purge."""

    type: str = doc("What was named.")
    resources: int = doc("How many resources and memory items were emptied.")
    blobs: int = doc("How many blobs are now due to be deleted.")
    results: int = doc("How many stored request results were rewritten.")


PLAN = Operation(
    "root.purge_plan", PurgeArguments, PurgePlan, "read", "List what a purge would empty.", "root"
)
PURGE = Operation(
    "root.purge",
    PurgeArguments,
    Purge,
    "transaction",
    "Empty a resource, with its history and whatever shares its bytes. `msg admin purge` also "
    "deletes the blobs at once and rewrites PostgreSQL's files.",
    "root",
)
