"""Replying to posts, confirming them, saving them, and following topics."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import (
    Arguments,
    Cursor,
    Digest,
    Id,
    Named,
    PageArguments,
    PageLimit,
    ResourceName,
    Subject,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation
from restante.schema.operations.topics.content import Post, PostPage, TopicPage
from restante.schema.operations.topics.posts import (
    NewPostArguments,
    PostPageArguments,
    RevisionRef,
    WrittenPost,
)
from restante.schema.operations.topics.tree import TopicArguments

ACK_DIGEST_MISMATCH = ErrorCode(
    "ack_digest_mismatch", 400, "The digest is not that of the revision. Read it again."
)

ProofKind = Annotated[
    Literal["signature", "token"], Named("ProofKind", "How a request proved its subject.")
]


class ReplyArguments(NewPostArguments):
    target: RevisionRef = Field(description="The post that this answers.")


class ConfirmArguments(Arguments):
    target: RevisionRef = Field(description="The post, with the revision that was read.")
    digest: Digest = Field(description="The SHA-256 of that revision's text.")


@record
class Confirmation:
    """The caller has confirmed a revision."""

    acknowledged_revision: str = doc("The revision.")
    auth: ProofKind = doc("How this request was proven.")


@record
class ReadMark:
    """A subject confirmed that it read a revision."""

    reader: Subject = doc("Who.")
    revision: str = doc("Which revision.")
    auth: ProofKind = doc("How its first confirmation was proven.")
    created_at: Timestamp = doc("When.")


@record
class ReadMarkPage:
    """Confirmations of one post, by revision."""

    items: list[ReadMark] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


class PostArguments(Arguments):
    id: ResourceName = Field(description="The post's id or path.")


class BookmarksArguments(PageArguments):
    limit: PageLimit = Field(100, description="The most items to return.")
    after: Cursor | None = Field(None, description="Another name for `cursor`.")


@record
class BookmarkState:
    """Whether the caller has saved a post."""

    bookmarked: bool = doc("As it stands now.")


@record
class Bookmark:
    """A post that the caller saved."""

    id: Id = doc("The post.")
    name: str = doc("Its name.")
    path: str = doc("Its place in the resource tree.")


@record
class BookmarkPage:
    """Saved posts that are active and that the caller may still read."""

    items: list[Bookmark] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")
    after: str | None = doc("The cursor, if another page follows.")


@record
class FollowState:
    """Whether the caller follows a topic."""

    topic: Id = doc("The topic.")
    following: bool = doc("As it stands now.")


REPLY = Operation(
    "discussion.reply",
    ReplyArguments,
    WrittenPost,
    "transaction",
    "Answer a post. The reply is a post in the same topic.",
)
REPLY_2 = replace(REPLY, version=2)
REPLIES = Operation(
    "discussion.replies",
    PostPageArguments,
    PostPage,
    "read",
    "List the active posts that answer a post, oldest first.",
    permission="anyone",
)
ACK = Operation(
    "discussion.ack",
    ConfirmArguments,
    Confirmation,
    "transaction",
    "Confirm having read one revision of a post. It does not touch the inbox.",
)
ACKS = Operation(
    "discussion.acks",
    PostPageArguments,
    ReadMarkPage,
    "read",
    "List who confirmed a post. Its owner sees everyone, and others see themselves.",
)
BOOKMARK = Operation(
    "discussion.bookmark", PostArguments, BookmarkState, "transaction", "Save an active post."
)
UNBOOKMARK = Operation(
    "discussion.unbookmark", PostArguments, BookmarkState, "transaction", "Drop a bookmark."
)
BOOKMARKS = Operation(
    "discussion.bookmarks",
    BookmarksArguments,
    BookmarkPage,
    "read",
    "List the posts that the caller saved.",
)
FOLLOW = Operation(
    "discussion.follow",
    TopicArguments,
    FollowState,
    "transaction",
    "Get the new posts of a topic, and of the topics under it, in the inbox.",
)
UNFOLLOW = Operation(
    "discussion.unfollow", TopicArguments, FollowState, "transaction", "Stop following a topic."
)
FOLLOWING = Operation(
    "discussion.following",
    PageArguments,
    TopicPage,
    "read",
    "List the topics that the caller follows.",
)

POST_REPLIES = Link(Post, "replies", PageArguments, PostPage, REPLIES, "Its direct answers.")
