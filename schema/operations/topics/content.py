"""What topics and posts are, and the names that they may have."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from restante.schema.codec import dump_json
from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Id,
    Long,
    Named,
    Signature,
    Subject,
    Timestamp,
    doc,
    record,
    row_record,
)
from restante.schema.operations.files.file import File

NAME_BYTES = Limit("max_name_bytes", 200, "The name of a topic or a post, as JSON.")
TOPIC_DEPTH = Limit("max_topic_depth", 12, "Topics inside one another, below the space.")
TAGS = Limit("max_tags", 16, "Tags on one topic or post.")
TAG_BYTES = Limit("max_tag_bytes", 64, "A tag, as JSON.")

ARCHIVED = ErrorCode("resource_archived", 409, "It is archived. content.unarchive reopens it.")

_UNSAFE = re.compile(r"[/\\\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# A path that ends in one of these asks for a representation of what comes before.
_VIEWS = ("json", "meta", "raw", "history", "rev")


def _segment(name: str) -> str:
    if _UNSAFE.search(name) or name != name.strip():
        raise ValueError("may hold no slash, no control character and no space at either end")
    if not name or name[0] in "@._-":
        raise ValueError(
            "must start with a character other than @ . _ -, which homes and routes use"
        )
    if len(dump_json(name)) > NAME_BYTES.default:
        raise ValueError(f"is over {NAME_BYTES.default} bytes; shorten it")
    return name


def topic_name(name: str) -> str:
    if name.lower() in _VIEWS:
        raise ValueError("is reserved for a route; pick another name")
    if name.lower().endswith((".md", ".git")):
        raise ValueError("ends like the name of a post or a repository; pick another name")
    return _segment(name)


def post_name(name: str) -> str:
    """The name with its `.md`, whether or not it came with one."""
    stem = name[:-3] if name.lower().endswith(".md") else name
    if re.fullmatch(r"r_[0-9a-f]{32}", stem):
        raise ValueError("looks like an id, which names a post that has no name; pick another")
    return _segment(stem) + ".md"


def _tag(tag: str) -> str:
    tag = tag.lower().removeprefix("#")
    if not tag or _UNSAFE.search(tag.replace("/", "")) or re.search(r"[\s,]", tag):
        raise ValueError("must be one word, without spaces or commas")
    if len(dump_json(tag)) > TAG_BYTES.default:
        raise ValueError(f"is over {TAG_BYTES.default} bytes; shorten it")
    return tag


TopicName = Annotated[str, AfterValidator(topic_name)]
PostName = Annotated[str, AfterValidator(post_name)]
Tag = Annotated[str, AfterValidator(_tag)]
Tags = Annotated[
    list[Tag], Field(max_length=TAGS.default), AfterValidator(lambda tags: sorted(set(tags)))
]
State = Annotated[
    Literal["active", "archived"],
    Named("ContentState", "What is archived can be read, but not changed or added to."),
]
Visibility = Annotated[
    Literal["members", "private", "public"],
    Named("Visibility", "Who may read a topic without a grant. A private topic above it wins."),
]


@record
class Topic:
    """A place for posts and other topics. A space is one too."""

    id: Id = doc("Stable, wherever the topic moves.")
    path: str = doc("Its place in the resource tree.")
    name: str = doc("The last part of its path.")
    parent: Id | None = doc("The topic above it.")
    owner: Subject | None = doc("Who created it. A space has none.")
    visibility: Visibility = doc("Its own setting.")
    state: State = doc("Its own state. An archived topic also closes everything below it.")
    tags: list[str] = doc("Its labels, in lower case.")
    generation: Long = doc("Counts its changes. Posts in it do not count.")
    created_at: Timestamp = doc("When it was created.")


@record
class TopicPage:
    """Topics that the caller may read."""

    items: list[Topic] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@row_record
class Post:
    """A text in a topic."""

    id: Id = doc("Stable, wherever the post moves.")
    seq: Long = doc("The place of its creation in the space's feed.")
    path: str = doc("Its place in the resource tree.")
    name: str = doc("The last part of its path, ending in `.md`.")
    topic: Id = doc("The topic that holds it.")
    author: Subject = doc("Who created it, as proven by a credential.")
    revision: str = doc("The revision shown.")
    latest: bool = doc("Whether that is its newest. An inbox shows a post as it was delivered.")
    revised_by: Subject = doc("Who wrote that revision.")
    summary: str | None = doc("The writer's short version.")
    body: str = doc("Its text, exactly as written.")
    digest: str = doc("The SHA-256 of the text, which `discussion.ack` takes.")
    attachments: list[File] = doc("That revision's files, for whoever may read the post.")
    thread: Id = doc("The first post of its discussion, which may be itself.")
    reply_to: Id | None = doc("The post that it answers.")
    state: State = doc("Its own state.")
    tags: list[str] = doc("Its labels, in lower case.")
    generation: Long = doc("Counts its changes: edits, moves, tags and state.")
    created_at: Timestamp = doc("When it was created.")
    modified_at: Timestamp = doc("When it last changed.")


@record
class PostPage:
    """Posts with their bodies."""

    items: list[Post] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class AuthorSignature:
    """A writer's own signature on a revision. The server verified it before storing it."""

    signature: Signature = doc("Made for the purpose `revision` over `statement`.")
    public_key: str = doc("The signing key, in URL-safe base64.")
    statement: str = doc("The canonical JSON that was signed.")


@record
class PostRevision:
    """One version of a post. `content.post_get` gives its text."""

    revision: str = doc("Unique within its post.")
    seq: Long = doc("Its place in the space's feed.")
    author: Subject = doc("Who wrote it.")
    summary: str | None = doc("The writer's short version.")
    digest: str = doc("The SHA-256 of its text.")
    size: Long = doc("Bytes of text.")
    signed: AuthorSignature | None = doc("The writer's signature, if it gave one.")
    created_at: Timestamp = doc("When it was stored.")


@record
class PostRevisionPage:
    """A post's revisions, newest first."""

    items: list[PostRevision] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")
