"""Versioned memory: making revisions."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from restante.schema.core.errors import ErrorCode, quoted
from restante.schema.core.limits import MIB, Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    Metadata,
    Named,
    ResourceName,
    Text,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import AgentTool, Operation
from restante.schema.operations.memory.collections import (
    CollectionArguments,
    ItemOrFolderPaths,
    ItemPath,
    Remark,
    RevisionId,
    RevisionNumber,
)

COLLECTION_ITEMS = Limit("max_collection_items", 100_000, "Items in one collection.")
MANIFEST_BYTES = Limit("max_manifest_bytes", 32 * MIB, "The manifest of a memory revision.")
EDITS = Limit("max_memory_edits", 100, "Edits in one memory.write.")
EDITED_BYTES = Limit("max_edited_bytes", 32 * MIB, "The long notes that one memory.write edits.")

SHORT_DIGEST = len("sha256:") + 12
DigestStart = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{12,64}$")]

PATH_COLLISION = ErrorCode(
    "path_collision", 409, "Two items could not share a folder on some file systems. Rename one."
)
ITEM_CONFLICT = ErrorCode(
    "item_conflict", 409, "The item is not as the edit expects. Read it before you retry."
)


class NewItem(Arguments):
    path: ItemPath = Field(description="Relative, as in notes/today.md.")
    text: Text | None = Field(None, description="Its text.")
    file: ResourceName | None = Field(None, description="A sealed file, in place of a text.")
    metadata: Metadata | None = Field(None, description="Any JSON object, returned as sent.")

    @model_validator(mode="after")
    def _one_content(self) -> Self:
        if (self.text is None) == (self.file is None):
            raise ValueError("needs either `text` or `file`")
        return self


def _each_once(items: list[NewItem]) -> list[NewItem]:
    """Their order means nothing, so a retry may change it."""
    items = sorted(items, key=lambda item: item.path)
    for item, following in pairwise(items):
        if item.path == following.path:
            raise ValueError(f"has {quoted(item.path)} twice; give it once")
    return items


class Manifest(Arguments):
    """The items of a revision: among the arguments or, as JSON, in a sealed file."""

    items: Annotated[list[NewItem], Field(fail_fast=True), AfterValidator(_each_once)] | None = (
        Field(None, description="Items to add or replace. A snapshot needs it, even if empty.")
    )
    delete: Annotated[list[ItemPath], Field(fail_fast=True), AfterValidator(as_set)] = Field(
        default_factory=list, description="Paths that a delta deletes. Absent ones are ignored."
    )


class RevisionArguments(CollectionArguments):
    expected_revision: RevisionNumber = Field(description="The newest revision, as last read.")
    expected_revision_id: RevisionId | None = Field(
        None, description="Its id, to notice a server that was restored since."
    )
    note: Remark | None = Field(None, description="A remark for the history.")


class PublishArguments(Manifest, RevisionArguments):
    mode: Annotated[
        Literal["snapshot", "delta"], Named("PublishMode", "What becomes of items left out.")
    ] = Field(description="A snapshot deletes the items that it leaves out; a delta keeps them.")
    manifest: ResourceName | None = Field(
        None, description="A sealed JSON file with `items` and `delete`, in place of them."
    )
    keep_metadata: bool = Field(False, description="An item without metadata keeps what it had.")


class RestoreArguments(RevisionArguments):
    revision: RevisionNumber = Field(description="The revision to go back to.")
    paths: ItemOrFolderPaths | None = Field(
        None, description="Only these items and folders. Default: all."
    )


class Edit(Arguments):
    path: ItemPath = Field(description="As in notes/today.md.")
    text: Text | None = Field(None, description="The whole text.")
    append: Text | None = Field(None, description="Text to add at the end.")
    old: Annotated[Text, Field(min_length=1)] | None = Field(
        None, description="A passage that occurs once."
    )
    new: Text | None = Field(None, description="What replaces old.")
    delete: bool = Field(False, description="Remove the item.")
    digest: DigestStart | None = Field(
        None, description="The item's, as you read it. Needed to overwrite or delete."
    )

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        actions = self.delete + sum(part is not None for part in (self.text, self.append, self.old))
        if actions != 1 or (self.old is None) != (self.new is None):
            raise ValueError("needs just one of `text`, `append`, `old` with `new`, and `delete`")
        return self


class WriteArguments(CollectionArguments):
    items: list[Edit] = Field(
        min_length=1,
        max_length=EDITS.default,
        description="All or none. Each has text, append, old and new, or delete.",
    )
    as_lines: bool = Field(
        False,
        description="An append starts a new line, and append, old and new follow the note's own "
        "line ends. Otherwise they are taken byte for byte.",
    )
    note: Remark | None = Field(None, description="A remark for the history.")


@record
class Publication:
    """Where a collection stands after a write."""

    collection: Id = doc("The collection.")
    revision: Long = doc("Its newest revision.")
    revision_id: str = doc("That revision's id.")
    changed: bool = doc("False if the write changed nothing, and so made no revision.")


@record
class EditedItem:
    """An item after an edit."""

    path: str = doc("The item.")
    digest: str | None = doc("Guards the next edit. Null if the item is gone.")
    size: Long = doc("Its bytes.")


@record
class MemoryEdits(Publication):
    """Where a collection and the edited items stand after a write."""

    items: list[EditedItem] = doc("One for each path.")


PUBLISH = Operation(
    "memory.publish",
    PublishArguments,
    Publication,
    "transaction",
    "Make the next revision of a collection, if `expected_revision` is still the newest.",
)
RESTORE = Operation(
    "memory.restore",
    RestoreArguments,
    Publication,
    "transaction",
    "Make a new revision with the items of an earlier one. The history between them stays.",
)
WRITE = Operation(
    "memory.write",
    WriteArguments,
    MemoryEdits,
    "transaction",
    "Edit items, each guarded by its own digest, so edits elsewhere never conflict. "
    "The first write creates a collection of the caller's.",
    agent_tool=AgentTool(
        "memory_write",
        "Save notes that outlast this conversation; other items stay as they are. "
        "An append starts a new line. "
        "The first write creates the collection.",
        defaults={"as_lines": True},
        omit=("note", "as_lines"),
    ),
)
