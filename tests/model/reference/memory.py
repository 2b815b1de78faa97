"""Collections, their revisions and who shares them."""

from tests.model.encoding import digest
from tests.model.reference.files import usable_file
from tests.model.reference.judge import reads, writes
from tests.model.reference.state import NOTHING, OWN, READ, WRITE, Collection, Item, Topic
from tests.model.reference.verdicts import Refusal, expect_fields


@writes("memory.create", lasting=lambda made: {n: made[n] for n in ("id", "path", "revision")})
def create(context, name):
    context.home()
    if any(c.owner is context.actor and c.name == name for c in context.world.all(Collection)):
        raise Refusal("P12", "constraint_conflict")
    created = yield
    expect_fields("P11", {"revision": 0}, created, "a collection starts at revision 0")
    context.world.resources[created["id"]] = Collection(created["id"], context.actor, name)


@writes("grant.set")
def share(context, id, to, access):
    shared = context.resource(id, OWN)
    grantee = to if to == "*" else context.member(to)
    if grantee is context.actor and access != "none":
        raise Refusal("P01", "invalid_argument")
    yield
    level = {"none": NOTHING, "read": READ, "write": WRITE}[access]
    if isinstance(shared, Topic) and level < shared.grants.get(grantee, NOTHING):
        for actor in context.world.members(context.actor.space):  # earlier scopes never return
            actor.openings += grantee in ("*", actor)
    shared.grants[grantee] = level


@writes("memory.publish")
def publish(context, collection, expected_revision, mode, items, delete=()):
    if (mode == "snapshot" and delete) or any(item["path"] in delete for item in items):
        raise Refusal("P11", "invalid_argument")
    collection = context.resource(collection, WRITE)
    if expected_revision != collection.head:
        raise Refusal("P10 P12", "revision_conflict")
    given = {
        item["path"]: item["text"] if "text" in item else usable_file(context, item["file"]).data
        for item in items
    }
    published = yield
    before = collection.revisions[-1]
    # P11: a snapshot deletes what it leaves out, and a delta only what it names.
    deleted = [path for path in before if mode == "snapshot" or path in delete]
    after = before | dict.fromkeys(deleted) | given
    if after != before:
        collection.revisions.append(after)
        fields = {"revision": collection.head, "author": {"id": context.actor.id}}
        item = Item("memory", context.actor, collection, fields)
        for actor in context.world.actors:
            if collection.access(actor):
                actor.inbox.append(item)
    expected = {"revision": collection.head, "changed": after != before}
    expect_fields("P10 P11", expected, published, "a change is one revision, and no change none")


def _shown(path, value):
    if value is None:
        return {"path": path, "deleted": True, "text": None, "digest": None}
    text, data = (value, value.encode()) if isinstance(value, str) else (None, value)
    return {"path": path, "deleted": False, "text": text, "digest": digest(data)}


@reads("memory.read")
def read(context, collection, limit, revision=None, include_tombstones=False):
    """Takes all pages, joined."""
    collection = context.resource(collection)
    revision = collection.head if revision is None else revision
    if not collection.oldest <= revision <= collection.head:
        raise Refusal("P10", "not_found")
    items = [
        _shown(path, value)
        for path, value in sorted(collection.revisions[revision].items())
        if include_tombstones or value is not None
    ]
    expected = {"revision": revision, "items": items}
    expect_fields("P10 P11 P12", expected, (yield), "a revision holds just what was published")
