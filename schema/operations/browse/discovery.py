"""Reading any resource: its facts, its content, its history and what is below it."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, Limit
from restante.schema.core.models import (
    Arguments,
    Cursor,
    Digest,
    Id,
    Json,
    Long,
    Named,
    NoArguments,
    PageArguments,
    ResourceName,
    Subject,
    Timestamp,
    as_set,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation

CURSOR_SECONDS = Limit("max_cursor_seconds", 900, "How long a page or read cursor lasts.")
SEGMENT_BYTES = Limit("max_segment_bytes", 128 * KIB, "One segment of a long text.")

CURSOR_EXPIRED = ErrorCode("cursor_expired", 400, "The cursor is too old. Start without it.")
CURSOR_PRINCIPAL_MISMATCH = ErrorCode(
    "cursor_principal_mismatch", 403, "The cursor was made for another subject. Start without it."
)
NOT_TEXT = ErrorCode("not_text", 400, "The content is not UTF-8 text. Fetch its raw bytes.")


@record
class ResourceRevision:
    """One version of a resource. It never changes."""

    id: Id = doc("The revision.")
    resource: Id = doc("The resource.")
    path: str = doc("Where a GET gives the resource at this revision.")
    author: Subject = doc("Who wrote it.")
    created_at: Timestamp = doc("When it was stored.")
    title: str | None = doc("Its title, or the note on a revision of a collection.")
    size: Long = doc("The content's length in bytes.")
    digest: str | None = doc("The content's digest. A collection has none.")


@record
class ResourceRevisionPage:
    """Revisions, newest first."""

    items: list[ResourceRevision] = doc("This page.")
    cursor: str | None = doc("Continues after this page. Null on the last one.")
    has_more: bool = doc("Whether another page follows.")


@record
class PageInfo:
    """`has_more` and `cursor`, under the names that Relay gives them."""

    hasNextPage: bool = doc("Whether another page follows.")
    endCursor: str | None = doc("Continues after this page.")


@record
class ResourcePage:
    """Resources that the caller may read. A page may be short, or empty, while more follow."""

    items: list["Resource"] = doc("This page.")
    cursor: str | None = doc("Continues after this page. Null on the last one.")
    has_more: bool = doc("Whether another page follows.")
    next: str | None = doc("Where a GET gives the next page.")
    next_requires_auth: bool = doc("Whether that GET needs the caller's proof.")
    pageInfo: PageInfo = doc("The same position, for Relay's pagers.")


@record
class ResourceCollections:
    """The lists below a resource that a read asked for."""

    children: ResourcePage | None = doc("What lies directly in it.", default=None)
    replies: ResourcePage | None = doc("What answers it directly.", default=None)


@record
class Resource:
    """Anything with a path. A field that does not apply, or was not chosen, is null or absent."""

    id: Id = doc("Stable, wherever the resource moves.")
    type: str | None = doc("Such as topic, post, message, file, user or folder.", default=None)
    name: str | None = doc("The last part of its path.", default=None)
    path: str | None = doc("Its place in the tree now.", default=None)
    stable_path: str | None = doc("Where a GET gives it, wherever it moves.", default=None)
    parent: Id | None = doc("What it lies in.", default=None)
    owner: Id | None = doc("Who owns it.", default=None)
    state: str | None = doc("`active` or `archived`.", default=None)
    visibility: str | None = doc("Who may read it; null follows the parent.", default=None)
    tags: list[str] | None = doc("Its labels.", default=None)
    generation: Long | None = doc("Rises with every change.", default=None)
    thread: Id | None = doc("The thread that it belongs to.", default=None)
    reply_to: Id | None = doc("What it answers.", default=None)
    created_at: Timestamp | None = doc("When it was created.", default=None)
    modified_at: Timestamp | None = doc("When it last changed.", default=None)
    revision: str | None = doc("The revision that the fields below describe.", default=None)
    revision_path: str | None = doc("Where a GET gives just that revision.", default=None)
    revision_created_at: Timestamp | None = doc("When that revision was stored.", default=None)
    author: Id | None = doc("Who wrote that revision.", default=None)
    author_handle: str | None = doc("The author's handle.", default=None)
    title: str | None = doc("Its title, or what a file's uploader called it.", default=None)
    media_type: str | None = doc("The content's type.", default=None)
    size: Long | None = doc("The content's length in bytes.", default=None)
    digest: str | None = doc("The content's digest.", default=None)
    metadata: Json | None = doc("The author's JSON object.", default=None)
    attachments: list[Id] | None = doc("The files attached to it.", default=None)
    push_url: str | None = doc("Where a repository takes pushes, on this server.", default=None)
    content: str | None = doc("Its text, unless it is binary or over 256 KiB.", default=None)
    instructions: list[str] | None = doc(
        "The paths of the AGENTS.md files that apply to it, outermost first.", default=None
    )
    collections: ResourceCollections | None = doc("Lists below it.", default=None)
    history: ResourceRevisionPage | None = doc("Its revisions, in the history view.", default=None)
    not_modified: bool | None = doc("True if `known_digest` is still its digest.", default=None)


# What `fields` may choose. resolvers/engine/projection.py says where each comes from.
FACTS = tuple(
    field.name
    for field in dataclasses.fields(Resource)
    if field.name not in ("collections", "history", "not_modified")
)
if TYPE_CHECKING:
    Fact = str
else:
    Fact = Annotated[Literal[FACTS], Named("ResourceField", "A field of a resource.")]
Fields = Annotated[list[Fact], Field(min_length=1, max_length=64), AfterValidator(as_set)]
RevisionName = Annotated[str, Field(min_length=1, max_length=160)]
View = Annotated[
    Literal["json", "meta", "history"], Named("ResourceView", "What to give of a resource.")
]


class GetArguments(PageArguments):
    id: ResourceName = Field(description="The resource's id or path.")
    revision: RevisionName | None = Field(None, description="A revision; by default the newest.")
    view: View = Field(
        "json",
        description="`json` has the content, or a page of children; `meta` has neither; "
        "`history` has a page of revisions.",
    )
    fields: Fields | None = Field(None, description="Give only these, and `id`.")
    known_digest: Digest | None = Field(
        None, description="While the content has this digest, answer only `not_modified`."
    )


class SegmentArguments(Arguments):
    id: ResourceName | None = Field(None, description="What to read. A cursor knows it.")
    revision: RevisionName | None = Field(None, description="A revision; by default the newest.")
    unit: Annotated[
        Literal["blocks", "bytes"] | None, Named("SegmentUnit", "Where a text may be cut.")
    ] = Field(None, description="Cut between Markdown `blocks` (the default), or any characters.")
    max_bytes: Annotated[int, Field(ge=4, le=SEGMENT_BYTES.default)] | None = Field(
        None, description="The most to return, as UTF-8. At first it is 8,192."
    )
    cursor: Cursor | None = Field(None, description="Continue after the segment that gave this.")


@record
class TextSegment:
    """A part of one revision's text. The parts, joined, are the text exactly."""

    resource: Id = doc("The resource.")
    revision: str = doc("The revision. A cursor never leaves it.")
    offset: Long = doc("Where this part starts, in bytes.")
    size: Long = doc("The whole text's length in bytes.")
    text: str = doc("This part.")
    cursor: str | None = doc("Continues after this part. Null on the last one.")
    has_more: bool = doc("Whether another part follows.")
    next: str | None = doc("Where a GET gives the next part.")


GET = Operation(
    "discovery.get",
    GetArguments,
    Resource,
    "read",
    "Read any resource by its id or path. Reading acknowledges nothing.",
    permission="anyone",
)
READ_SEGMENT = Operation(
    "discovery.read_segment",
    SegmentArguments,
    TextSegment,
    "read",
    "Read a long text in parts, all of one revision.",
    permission="anyone",
)

PARENT = Link(Resource, "parent", NoArguments, Resource, GET, "What it lies in.")
OWNER = Link(Resource, "owner", NoArguments, Subject, GET, "Who owns it.")
AUTHOR = Link(Resource, "author", NoArguments, Subject, GET, "Who wrote this revision.")
CONTENT = Link(Resource, "content", NoArguments, str, GET, "Its text. In a list, a file has none.")
INSTRUCTIONS = Link(
    Resource,
    "instructions",
    NoArguments,
    list[str],
    GET,
    "The paths of the AGENTS.md files that apply to it, outermost first.",
)
REVISIONS = Link(
    Resource, "revisions", PageArguments, ResourceRevisionPage, GET, "Its revisions, newest first."
)
