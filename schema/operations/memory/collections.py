"""Versioned memory: collections, and reading their revisions and items."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from restante.schema.core.limits import PAGE_ITEMS
from restante.schema.core.models import (
    Arguments,
    Id,
    Json,
    Long,
    Named,
    NoArguments,
    PageArguments,
    ResourceName,
    Subject,
    Text,
    Timestamp,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import AgentTool, Link, Operation
from restante.schema.operations.identity.whoami import Access
from restante.schema.operations.memory.item_paths import check_path

ItemPath = Annotated[str, Field(min_length=1), AfterValidator(check_path)]
ItemPaths = Annotated[list[ItemPath], Field(max_length=PAGE_ITEMS.default), AfterValidator(as_set)]
FolderPath = Annotated[str, AfterValidator(lambda path: check_path(path.removesuffix("/")))]
ItemOrFolderPaths = Annotated[
    list[FolderPath], Field(max_length=PAGE_ITEMS.default), AfterValidator(as_set)
]
RevisionNumber = Annotated[Long, Field(ge=0, lt=2**53)]
RevisionId = Annotated[str, Field(min_length=1, max_length=160)]
Remark = Annotated[str, Field(max_length=500)]
ChangeKind = Annotated[
    Literal["added", "modified", "deleted"], Named("MemoryChangeKind", "What happened to an item.")
]


@record
class Collection:
    """A subject's memory: items by path, in numbered revisions."""

    id: Id = doc("Stable, and unique on this server.")
    name: str = doc("Its name among its owner's collections.")
    path: str = doc("Its place in the resource tree.")
    owner: Subject = doc("Whose it is.")
    access: Access = doc("What the caller may do to it.")
    description: str | None = doc("What it is for.")
    revision: Long = doc("The number of its newest revision.")
    revision_id: str = doc("The id of its newest revision.")
    item_count: int = doc("How many items it holds.")
    size: Long = doc("Their bytes in all.")
    modified_at: Timestamp = doc("When its newest revision was made.")


@record
class CollectionPage:
    """Collections, by name."""

    items: list[Collection] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class MemoryRevision:
    """One version of a collection. It never changes."""

    id: Id = doc("Unlike its number, never used again, even by a server restored from a backup.")
    collection: Id = doc("The collection.")
    path: str = doc("The collection's place in the resource tree.")
    revision: Long = doc("Its number, from 0.")
    author: Subject = doc("Who made it.")
    note: str | None = doc("What its author said of it.")
    added: int = doc("How many items it added.")
    modified: int = doc("How many items it changed.")
    deleted: int = doc("How many items it deleted.")
    item_count: int = doc("How many items the collection then held.")
    size: Long = doc("Their bytes in all.")
    created_at: Timestamp = doc("When it was made.")


@record
class MemoryRevisionPage:
    """Revisions, newest first."""

    items: list[MemoryRevision] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class MemoryItem:
    """A text or a file at a path, or the tombstone of one."""

    path: str = doc("Relative to the collection.")
    size: Long = doc("Its bytes.")
    digest: str | None = doc("The SHA-256 of its bytes. Null in a tombstone.")
    revision: Long = doc("The revision that last changed it.")
    deleted: bool = doc("Whether this is a tombstone.")
    text: str | None = doc("Its text, exactly as written.", default=None)
    file: Id | None = doc("The file that holds its bytes, in place of a text.", default=None)
    metadata: Json | None = doc("Its writer's JSON object.", default=None)
    text_offset: Long | None = doc(
        "Where `text` is a part of `file`: the byte at which it starts.", default=None
    )


@record
class MemoryItemPage:
    """Items of one revision."""

    collection: Id = doc("The collection.")
    revision: Long = doc("The revision that this page and those after it show.")
    revision_id: str = doc("Its id, for `since`.")
    item_count: int | None = doc("How many items it holds in all.", default=None)
    items: list[MemoryItem] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class MemoryChange:
    """How one item differs between two revisions."""

    path: str = doc("The item.")
    change: ChangeKind = doc("What happened to it. A change of metadata alone also counts.")
    old_digest: str | None = doc("Its digest before.")
    new_digest: str | None = doc("Its digest after.")
    old_size: Long = doc("Its bytes before.")
    new_size: Long = doc("Its bytes after.")


@record
class MemoryChangePage:
    """Differences between two revisions, in the order in which they arose."""

    from_revision: Long = doc("The revision before.")
    to_revision: Long = doc("The revision after.")
    items: list[MemoryChange] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


class CollectionArguments(Arguments):
    collection: ResourceName = Field(
        description="Your collection's name, or a path such as @bob/memory/notes, or an id."
    )


class CreateArguments(Arguments):
    name: ResourceName = Field(
        description="Up to 64 letters, digits, `_`, `.` and `-`. Letter case is ignored."
    )
    description: Remark | None = Field(None, description="What it is for.")


class ItemsArguments(PageArguments):
    paths: ItemPaths | None = Field(None, description="Only these items.")
    folder: FolderPath | None = Field(None, description="Only items below this folder.")
    path_contains: Annotated[Text, Field(min_length=1, max_length=1024)] | None = Field(
        None, description="Only items whose path has this in it. Letter case is ignored."
    )
    names_only: bool = Field(False, description="Leave out text and metadata, unless given paths.")
    include_tombstones: bool = Field(False, description="Also list deleted items.")


class ReadArguments(ItemsArguments, CollectionArguments):
    revision: RevisionNumber | None = Field(None, description="Default: the newest.")
    since: RevisionId | None = Field(
        None,
        description="A `revision_id`: only what changed after it, with tombstones, "
        "in the order of the changes.",
    )
    file_offset: Annotated[Long, Field(ge=0, lt=2**53)] | None = Field(
        None, description="Of each file that is text, give a part from this byte on as `text`."
    )

    @model_validator(mode="after")
    def _since_stands_alone(self) -> Self:
        if self.since and (self.paths is not None or self.folder or self.path_contains):
            raise ValueError("has `since` beside `paths`, `folder` or `path_contains`; give one")
        return self


class HistoryArguments(PageArguments, CollectionArguments):
    path: ItemPath | None = Field(None, description="Only revisions that changed this item.")


class DiffArguments(PageArguments, CollectionArguments):
    from_revision: RevisionNumber | None = Field(
        None, description="Default: the one before `to_revision`."
    )
    to_revision: RevisionNumber | None = Field(None, description="Default: the newest.")


CREATE = Operation(
    "memory.create",
    CreateArguments,
    Collection,
    "transaction",
    "Add an empty collection, at revision 0, to the caller's memory. It starts private.",
)
GET = Operation("memory.get", CollectionArguments, Collection, "read", "Describe a collection.")
LIST = Operation(
    "memory.list",
    PageArguments,
    CollectionPage,
    "read",
    "List the caller's collections and those shared with it.",
)
READ = Operation(
    "memory.read",
    ReadArguments,
    MemoryItemPage,
    "read",
    "Read a collection's items by path. All pages show the revision that the first one did.",
    agent_tool=AgentTool(
        "memory_read",
        "Recall saved notes: a collection's items with their text. In a large one, list with "
        "names_only, then give paths. To find collections, call memory.list.",
        omit=(
            "include_tombstones",
            "since",
            "limit",
            "file_offset",
            "revision",
            "folder",
            "path_contains",
        ),
    ),
)
HISTORY = Operation(
    "memory.history",
    HistoryArguments,
    MemoryRevisionPage,
    "read",
    "List a collection's revisions, newest first.",
)
DIFF = Operation(
    "memory.diff",
    DiffArguments,
    MemoryChangePage,
    "read",
    "List the items that differ between two revisions.",
)

COLLECTION_REVISIONS = Link(
    Collection, "revisions", PageArguments, MemoryRevisionPage, HISTORY, "Newest first."
)
COLLECTION_ITEMS = Link(
    Collection, "items", ItemsArguments, MemoryItemPage, READ, "Those of its newest revision."
)
REVISION_ITEMS = Link(
    MemoryRevision, "items", ItemsArguments, MemoryItemPage, READ, "All that it holds."
)
REVISION_COLLECTION = Link(
    MemoryRevision, "collection", NoArguments, Collection, GET, "The collection, as it is now."
)
