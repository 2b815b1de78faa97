"""ReadQuery: lists of resources with chosen fields and nested lists, and queries kept for later."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.codec import dump_json
from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, Limit
from restante.schema.core.models import (
    Arguments,
    Cursor,
    Id,
    Named,
    PageArguments,
    PageLimit,
    ResourceName,
    SubjectName,
    Timestamp,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation
from restante.schema.core.selection import SelectingArguments
from restante.schema.operations.browse.discovery import Fields, Resource, ResourcePage

DEPTH = Limit("max_query_depth", 4, "Nesting of `expand` in a ReadQuery.")
NESTED_ITEMS = Limit("max_query_nested_items", 10, "Items in a nested page of a ReadQuery.")
NODES = Limit("max_query_nodes", 500, "Resources in one answer to a ReadQuery; the rest is paged.")
SCANNED = Limit("max_query_scanned", 2000, "Resources that one list looks through for its filters.")
SECONDS = Limit("max_query_seconds", 5, "How long a ReadQuery may take.")
SAVED = Limit("max_saved_queries", 200, "Saved queries and QueryRefs of one subject and ceiling.")

QUERY_TIMEOUT = ErrorCode(
    "query_timeout", 400, "The query took too long. Ask for fewer items or fewer levels."
)

_EXPAND_BYTES = 3 * KIB  # cursors carry it, and must fit in a URL

ListName = Annotated[
    Literal["children", "replies"], Named("ResourceList", "A list below a resource.")
]
Sort = Annotated[Literal["id", "time", "name"], Named("ResourceSort", "What orders a list.")]
Direction = Annotated[Literal["asc", "desc"], Named("SortDirection", "Which end comes first.")]
State = Annotated[
    Literal["active", "archived", "any"], Named("StateChoice", "Which resources to list.")
]
NestedLimit = Annotated[int, Field(ge=1, le=NESTED_ITEMS.default)]
Word = Annotated[str, Field(min_length=1, max_length=128)]
QueryName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]{0,63}$")]


class QueryLevel(Arguments):
    """A nested list, oldest first."""

    limit: NestedLimit = Field(NESTED_ITEMS.default, description="The most items in each.")
    fields: Fields | None = Field(None, description="Give only these, and `id`.")
    expand: "QueryExpansion | None" = Field(None, description="Lists below each of these items.")


class QueryExpansion(Arguments):
    """Which lists to give below each item."""

    children: QueryLevel | None = Field(None, description="What lies directly in it.")
    replies: QueryLevel | None = Field(None, description="What answers it directly.")

    def levels(self) -> dict[str, QueryLevel]:
        return {name: level for name, level in vars(self).items() if level}

    def depth(self) -> int:
        below = [level.expand.depth() for level in self.levels().values() if level.expand]
        return 1 + max(below, default=0)


def _bounded(expansion: QueryExpansion) -> QueryExpansion:
    if expansion.depth() > DEPTH.default:
        raise ValueError(f"may nest {DEPTH.default} deep; follow a cursor for the rest")
    if len(dump_json(expansion.content())) > _EXPAND_BYTES:
        raise ValueError(f"is over {_EXPAND_BYTES} bytes as JSON; choose fewer fields")
    return expansion


class Selection(Arguments):
    parent: ResourceName | None = Field(
        None, description="What to list. By default, all of the caller's space but its messages."
    )
    type: Word | None = Field(None, description="Only this type, such as `post`.")
    author: SubjectName | None = Field(None, description="Only what this subject created.")
    tag: Word | None = Field(None, description="Only what has this tag.")
    state: State = Field("active", description="Only what is in this state.")
    query: Word | None = Field(None, description="Only what has this in its name, in any case.")
    sort: Sort = Field("time", description="`time` is the order of creation.")
    direction: Direction = Field("asc", description="`desc` starts at the other end.")
    fields: Fields | None = Field(
        None, description="Give only these, and `id`. By default, all but content and instructions."
    )
    limit: PageLimit = Field(50, description="The most items to return.")


class ListSelection(Selection):
    collection: ListName = Field("children", description="Which of the parent's lists.")


class ReadQuery(ListSelection):
    """What to list, and what to give of each item."""

    query_version: Literal[3] = Field(3, description="The version of this form.")
    expand: Annotated[QueryExpansion, AfterValidator(_bounded)] | None = Field(
        None, description="Lists below each item, each with a cursor of its own."
    )


class Continued(Arguments):
    cursor: Cursor | None = Field(
        None, description="Continue after the page that returned this. It holds the whole query."
    )


class FlatArguments(Continued, Selection):
    pass


class NestedArguments(Continued, ListSelection):
    expand: Annotated[list[ListName], AfterValidator(as_set)] | None = Field(
        None, description="Lists below each item, each with a cursor of its own."
    )
    nested_first: NestedLimit = Field(
        NESTED_ITEMS.default, description="The most items in each of those."
    )


class TreeArguments(Continued, ReadQuery):
    pass


class ChildrenArguments(SelectingArguments):
    type: Word | None = Field(None, description="Only this type, such as `post`.")
    sort: Sort = Field("time", description="`time` is the order of creation.")
    direction: Direction = Field("asc", description="`desc` starts at the other end.")


class SaveArguments(Arguments):
    query: ReadQuery = Field(description="The query, as `discovery.read_query@3` takes it.")
    name: QueryName | None = Field(
        None, description="Keep it under this name, in place of any that had it."
    )
    ttl_seconds: Annotated[int, Field(ge=1, le=366 * 86400)] | None = Field(
        None, description="How long it lasts. By default an hour, or with a name for good."
    )


class SavedArguments(Arguments):
    id: Word = Field(description="The saved query's id or name.")


class RunArguments(Continued, SavedArguments):
    pass


@record
class SavedQuery:
    """A ReadQuery kept for its subject. It grants nothing: each run is authorized anew."""

    id: Id = doc("Its QueryRef.")
    name: str | None = doc("Its name among its subject's queries.")
    path: str = doc("Where a GET runs it.")
    query: str = doc("The query, as JSON text.")
    created_at: Timestamp = doc("When it was saved.")
    expires_at: Timestamp | None = doc("When it ends, if it does.")


@record
class SavedQueryPage:
    """The caller's saved queries."""

    items: list[SavedQuery] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


_READ = "discovery.read_query"
_LIST = "List the resources that the caller may read, filtered and with chosen fields."

FLAT = Operation(_READ, FlatArguments, ResourcePage, "read", _LIST, "anyone")
NESTED = Operation(
    _READ,
    NestedArguments,
    ResourcePage,
    "read",
    f"{_LIST} Each may come with its children and replies.",
    "anyone",
    version=2,
)
TREE = Operation(
    _READ,
    TreeArguments,
    ResourcePage,
    "read",
    f"{_LIST} Each may come with a tree of children and replies.",
    "anyone",
    version=3,
)
SAVE = Operation(
    "discovery.query_save",
    SaveArguments,
    SavedQuery,
    "transaction",
    "Keep a ReadQuery under a short reference or a name, so that a plain GET can run it.",
)
RUN = Operation(
    "discovery.query_run",
    RunArguments,
    ResourcePage,
    "read",
    "Run one of the caller's saved queries.",
)
LIST = Operation(
    "discovery.query_list",
    PageArguments,
    SavedQueryPage,
    "read",
    "List the caller's saved queries.",
)
DELETE = Operation(
    "discovery.query_delete",
    SavedArguments,
    SavedQuery,
    "transaction",
    "Delete one of the caller's saved queries.",
)

CHILDREN = Link(Resource, "children", ChildrenArguments, ResourcePage, TREE, "What lies in it.")
REPLIES = Link(
    Resource, "replies", SelectingArguments, ResourcePage, TREE, "What answers it directly."
)
