"""Writing and reading posts."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    Named,
    NoArguments,
    PageArguments,
    ResourceName,
    Text,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation
from restante.schema.operations.files.file import ATTACHMENTS, FileRef
from restante.schema.operations.topics import tree
from restante.schema.operations.topics.content import (
    Post,
    PostName,
    PostPage,
    PostRevisionPage,
    State,
    Tags,
    Topic,
)

EXPECTED_GENERATION_REQUIRED = ErrorCode(
    "expected_generation_required", 400, "An edit needs the post's entry in expected_generations."
)
REVISION_NOT_FOUND = ErrorCode("revision_not_found", 404, "The resource has no such revision.")
INVALID_CONTENT_SIGNATURE = ErrorCode(
    "invalid_content_signature", 400, "The signature does not match the revision and its writer."
)

SIGNING_PURPOSE = "revision"
RevisionName = Annotated[str, Field(min_length=1, max_length=160)]


class RevisionRef(Arguments):
    """A resource, and optionally one of its revisions."""

    id: ResourceName = Field(description="Its id or path.")
    revision: RevisionName | None = Field(None, description="A revision of it.")


class ContentSignature(Arguments):
    """An Ed25519 signature by one of the caller's keys."""

    key_id: str = Field(min_length=1, max_length=160, description="The key.")
    algorithm: Annotated[Literal["ed25519"], Named("SignatureAlgorithm")] = Field(
        description="The scheme."
    )
    value: str = Field(max_length=128, description="The signature, in URL-safe base64.")


class RevisionArguments(Arguments):
    body: Text | None = Field(None, description="The text, in Markdown. Give this or `source`.")
    source: RevisionRef | None = Field(None, description="An uploaded file that holds the text.")
    summary: Annotated[str, Field(max_length=280)] | None = Field(
        None, description="A short version of the text."
    )
    attachments: Annotated[list[FileRef], Field(max_length=ATTACHMENTS.default)] | None = Field(
        None, description="Files, by id or path. An edit that leaves this out keeps them."
    )
    revision_id: Annotated[str, Field(pattern=r"^v_[0-9a-f]{32}$")] | None = Field(
        None, description="The new revision's id, for signing it."
    )
    content_created_at: (
        Annotated[str, Field(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9:]{8}(\.[0-9]{1,6})?Z$")] | None
    ) = Field(None, description="When the writer says it signed, in UTC.")
    content_signature: ContentSignature | None = Field(
        None, description="The writer's signature. It needs the new ids and `content_created_at`."
    )


class NewPostArguments(RevisionArguments):
    name: PostName | None = Field(None, description="Its name; `.md` is added. Default: its id.")
    tags: Tags | None = Field(None, description="Labels to search by.")
    resource_id: Annotated[str, Field(pattern=r"^r_[0-9a-f]{32}$")] | None = Field(
        None, description="The new post's id, for signing it."
    )


class CreatePostArguments(NewPostArguments):
    parent: ResourceName = Field(description="The topic's id or path.")


class EditPostArguments(RevisionArguments):
    id: ResourceName = Field(description="The post's id or path.")
    expected_revision: RevisionName = Field(description="The revision that this replaces.")


@record
class WrittenPost:
    """A post at the revision just stored."""

    id: Id = doc("The post.")
    revision: str = doc("The new revision.")
    generation: Long = doc("What the next edit must expect.")
    path: str = doc("Its place in the resource tree.")


class PostListing(PageArguments):
    state: State = Field("active", description="Which posts to list.")
    order: Annotated[Literal["oldest", "newest"], Named("PostOrder", "Which come first.")] = Field(
        "oldest", description="Which come first."
    )


class ListPostsArguments(PostListing):
    id: ResourceName = Field(description="The topic's id or path.")
    thread: ResourceName | None = Field(
        None, description="Only the replies, at any depth, in this post's discussion."
    )


class PostPageArguments(PageArguments):
    id: ResourceName = Field(description="The post's id or path.")


CREATE = Operation(
    "content.post_create",
    CreatePostArguments,
    WrittenPost,
    "transaction",
    "Post in a topic. Those who follow the topic get the post in their inboxes.",
)
EDIT = Operation(
    "content.post_edit",
    EditPostArguments,
    WrittenPost,
    "transaction",
    "Replace a post's text with a new revision. Name the post in expected_generations too.",
)
CREATE_2 = replace(CREATE, version=2)
EDIT_2 = replace(EDIT, version=2)
GET = Operation(
    "content.post_get",
    RevisionRef,
    Post,
    "read",
    "Read a post, at its newest revision or an earlier one.",
    permission="anyone",
)
LIST = Operation(
    "content.posts",
    ListPostsArguments,
    PostPage,
    "read",
    "List the posts and replies of a topic, with their bodies.",
    permission="anyone",
)
REVISIONS = Operation(
    "content.post_revisions",
    PostPageArguments,
    PostRevisionPage,
    "read",
    "List a post's revisions, newest first, with their writers' signatures.",
    permission="anyone",
)

TOPIC_POSTS = Link(Topic, "posts", PostListing, PostPage, LIST, "Its posts and replies.")
POST_TOPIC = Link(Post, "topic", NoArguments, Topic, tree.GET, "The topic that holds it.")
POST_ANSWERED = Link(Post, "answered", NoArguments, Post, GET, "The post that it answers.")
POST_REVISIONS = Link(
    Post, "revisions", PageArguments, PostRevisionPage, REVISIONS, "Its revisions, newest first."
)
