"""Renaming, deleting and restoring."""

from datetime import timedelta

from tests.model.reference.judge import reads, writes
from tests.model.reference.state import OWN, READ, Collection, Deletion, File, Item, Post, Topic
from tests.model.reference.topics import opening
from tests.model.reference.verdicts import Refusal, expect, expect_fields

TRASH = timedelta(days=30)


def _owned(context, id):
    is_file = isinstance(context.world.resources.get(id), File)
    return context.resource(id, READ if is_file else OWN)  # a file's one reader owns it


def _as_if_restored(context, id, above_too=False):
    resource = context.world.resources.get(id)
    lifted = getattr(resource, "lineage", lambda: [resource])() if above_too else [resource]
    deletions = {each: each.deletion for each in lifted if each}
    try:
        for each in deletions:
            each.deletion = None
        return _owned(context, id)
    finally:
        for each, deletion in deletions.items():
            each.deletion = deletion


def _may_repeat(context, id):
    resource = context.world.resources[id]
    if isinstance(resource, Collection) or not is_removed(resource):
        _as_if_restored(context, id, above_too=True)


def is_removed(resource):
    holder = resource.topic if isinstance(resource, Post) else resource
    above = holder.lineage() if isinstance(holder, Topic) else [holder]
    return any(each.deletion and each.deletion.removed for each in above)


def _in_trash(context, id):
    deletion = getattr(context.world.resources.get(id), "deletion", None)
    if not deletion or deletion.remove_at <= context.now:
        raise Refusal("trash", "not_found")
    return _as_if_restored(context, id)


def _require_free(world, resource, name):
    def place(each):
        return each.owner if isinstance(each, Collection) else (each.owner.space, each.parent)

    for other in [] if isinstance(resource, File) else world.all(type(resource)):
        if other is not resource and (place(other), other.name) == (place(resource), name):
            raise Refusal("trash", "constraint_conflict")


def _others_wrote_in(context, topic):
    authors = [
        t.owner.id
        for t in context.world.all(Topic)
        if topic in t.lineage()[1:] and not is_removed(t)
    ]
    authors += [
        post.fields["author"]["id"]
        for post in context.world.all(Post)
        if topic in post.topic.lineage() and not is_removed(post)
    ]
    return any(id != context.actor.id for id in authors)


@writes("content.delete")
def delete(context, id, forever=False):
    resource = _in_trash(context, id) if forever else _owned(context, id)
    if forever and not context.actor.owns_space and _others_wrote_in(context, resource):
        raise Refusal("trash", "permission_denied")
    context.needs[:] = [(_may_repeat, id)]
    remove_at = context.now if forever else context.now + TRASH
    expect_fields("trash", {"resource": id, "remove_at": remove_at}, (yield), "it has 30 days")
    if forever:
        resource.deletion.remove_at = remove_at
    else:  # its name is free at once
        resource.deletion, resource.name = (
            Deletion(getattr(resource, "name", None), remove_at),
            None,
        )


@writes("content.undelete")
def undelete(context, id, name=None):
    resource, world = _in_trash(context, id), context.world
    name = name or resource.deletion.name
    _require_free(world, resource, name)
    yield
    with opening(world):
        resource.deletion, resource.name = None, name
    if isinstance(resource, Collection) and resource.head:  # for those who passed it meanwhile
        item = Item("memory", context.actor, resource, {"revision": resource.head})
        for actor in filter(resource.access, world.actors):
            actor.inbox.append(item)


@writes("content.move")
def rename(context, id, name):
    resource = _owned(context, id)
    _require_free(context.world, resource, name)
    expect_fields("trash", {"id": id}, (yield), "a rename keeps the id")
    resource.name = name


@reads("content.trash")
def list_trash(context, limit):
    shown, restorable = (yield), set()
    for id in context.world.resources:
        try:
            restorable.add(_in_trash(context, id).id)
        except Refusal:
            continue
    listed = {each["resource"] for each in shown["items"]}
    expect("trash", listed == restorable, "it lists what can be restored", restorable, shown)


def remove_due(world):
    """What a run of the timer does, however often it was interrupted."""
    for resource in world.all((Collection, File, Topic)):
        if resource.deletion and resource.deletion.remove_at <= world.clock():
            resource.deletion.removed = True
