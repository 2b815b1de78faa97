"""Topics, their posts and their followers."""

from contextlib import contextmanager

from tests.model.reference.judge import reads, writes
from tests.model.reference.state import OWN, WRITE, Item, Post, Topic
from tests.model.reference.verdicts import Refusal, expect, expect_fields
from tests.model.reference.views import is_unseen


def _settings(topic):
    """In GraphQL, its other fields lead to what is there now."""
    return {name: topic[name] for name in ("id", "path", "visibility", "generation")}


@writes("content.topic_create", lasting=_settings)
def create(context, name, visibility, parent=None):
    above = context.resource(parent, WRITE) if parent else context.home()
    siblings = [t for t in context.world.all(Topic) if t.parent is above]
    if any((t.owner.space, t.name) == (context.actor.space, name) for t in siblings):
        raise Refusal("P03", "constraint_conflict")
    id = (yield)["id"]
    context.world.resources[id] = Topic(
        id, context.actor, name, parent=above, private=visibility == "private"
    )


@writes("discussion.follow")
def follow(context, id):
    topic = context.resource(id)
    expect_fields("P04", {"following": True}, (yield), "it now follows")
    topic.followers.add(context.actor)


@writes("discussion.unfollow")
def unfollow(context, id):
    topic = context.resource(id)
    expect_fields("P04", {"following": False}, (yield), "it no longer follows")
    topic.followers.discard(context.actor)


@writes("content.post_create")
def post(context, parent, body):
    topic = context.resource(parent, WRITE)
    id = (yield)["id"]
    expect("P02", id not in context.world.resources, "a new request has a new id", id)
    fields = {"id": id, "author": {"id": context.actor.id}, "body": body}
    made = context.world.resources[id] = Post(id, topic, fields)
    item = Item("post", context.actor, made, fields, thread=id)
    for follower in {actor for each in topic.lineage() for actor in each.followers}:
        if made.access(follower):
            follower.inbox.append(item)


@contextmanager
def opening(world):
    """A change that shows an actor a post that it has yet to ack changes the actor's scope."""
    closed = [
        (actor, item)
        for actor in world.actors
        for item in actor.inbox
        if item.type == "post" and not item.resource.access(actor)
        if any(is_unseen(each, item) for each in actor.consumers.values())
    ]
    yield
    for actor in {actor for actor, item in closed if item.resource.access(actor)}:
        actor.openings += 1


@writes("content.visibility_set", lasting=_settings)
def set_visibility(context, id, visibility):
    topic = context.resource(id, OWN)
    if visibility == "private" and topic.owner is not context.actor:  # it would lock itself out
        raise Refusal("P01", "permission_denied")
    expect_fields("P04", {"visibility": visibility}, (yield), "it has the new setting")
    with opening(context.world):
        topic.private = visibility == "private"


@reads("content.post_get")
def get(context, id):
    shown = context.resource(id)
    expect_fields("P01 P04", shown.fields, (yield), "a post is as its proven author wrote it")


@reads("content.posts")
def list_posts(context, id, limit):
    """Takes all pages, joined."""
    topic = context.resource(id)
    expected = {"items": [each.fields for each in context.world.all(Post) if each.topic is topic]}
    expect_fields("P05 P09", expected, (yield), "a topic lists just its posts, oldest first")
