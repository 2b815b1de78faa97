"""Topics, and arranging topics and posts in the tree."""

from typing import Annotated

from pydantic import Field

from restante.schema.core.limits import Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    NoArguments,
    PageArguments,
    ResourceName,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation
from restante.schema.operations.topics.content import (
    State,
    Tags,
    Topic,
    TopicName,
    TopicPage,
    Visibility,
)

MOVED_REPLIES = Limit("max_moved_replies", 10_000, "Replies that move along with a post.")

NewName = Annotated[str, Field(min_length=1, max_length=256)]


class CreateTopicArguments(Arguments):
    parent: ResourceName | None = Field(None, description="The topic above. Default: the space.")
    name: TopicName = Field(description="The last part of its path.")
    visibility: Visibility = Field("members", description="Only a space's owner may say `public`.")
    tags: Tags | None = Field(None, description="Labels.")


class TopicArguments(Arguments):
    id: ResourceName = Field(description="The topic's id or path.")


class TopicListing(PageArguments):
    state: State = Field("active", description="Which topics to list.")


class ListTopicsArguments(TopicListing):
    id: ResourceName | None = Field(None, description="The topic above. Default: the space.")


class VisibilityArguments(TopicArguments):
    visibility: Visibility = Field(description="Only a space's owner may say `public`.")


class ContentArguments(Arguments):
    id: ResourceName = Field(description="The id or path of a topic or a post.")


class MoveArguments(Arguments):
    id: ResourceName = Field(description="A topic, post, collection, file or repository.")
    parent: ResourceName | None = Field(None, description="The topic to move a topic or post to.")
    name: NewName | None = Field(None, description="Its new name.")


class TagsArguments(ContentArguments):
    tags: Tags = Field(description="All its labels from now on.")


@record
class Placement:
    """Where and how a resource stands after a change."""

    id: Id = doc("It never changes.")
    path: str = doc("Its place in the resource tree.")
    state: State = doc("Its own state.")
    tags: list[str] = doc("Its labels.")
    generation: Long = doc("Counts its changes.")


CREATE = Operation(
    "content.topic_create",
    CreateTopicArguments,
    Topic,
    "transaction",
    "Create a topic, which the caller then owns.",
)
GET = Operation(
    "content.topic_get", TopicArguments, Topic, "read", "Describe a topic.", permission="anyone"
)
LIST = Operation(
    "content.topics",
    ListTopicsArguments,
    TopicPage,
    "read",
    "List the topics directly under a topic or the space, by name.",
    permission="anyone",
)
SET_VISIBILITY = Operation(
    "content.visibility_set",
    VisibilityArguments,
    Topic,
    "transaction",
    "Open a topic to the space's members or to anyone, or make it private.",
)
MOVE = Operation(
    "content.move",
    MoveArguments,
    Placement,
    "transaction",
    "Rename a resource, or move a topic or a post. Ids stay, and a post takes its replies along.",
)
ARCHIVE = Operation(
    "content.archive",
    ContentArguments,
    Placement,
    "transaction",
    "Close a topic or a post, and leave it out of lists and searches. It can still be read.",
)
UNARCHIVE = Operation(
    "content.unarchive",
    ContentArguments,
    Placement,
    "transaction",
    "Reopen an archived topic or post.",
)
SET_TAGS = Operation(
    "content.tags_set",
    TagsArguments,
    Placement,
    "transaction",
    "Replace the tags of a topic or a post.",
)

TOPIC_PARENT = Link(Topic, "parent", NoArguments, Topic, GET, "The topic above it.")
TOPIC_TOPICS = Link(Topic, "topics", TopicListing, TopicPage, LIST, "Those directly under it.")
