"""Move, archive, tag and set the visibility of topics and posts."""

from contextlib import nullcontext

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.unit import Unit
from restante.resolvers.topics.reopening import may_reopen
from restante.resolvers.topics.rules import (
    POST,
    TOPIC,
    occupants,
    require_active,
    require_free,
    stored_tags,
)
from restante.resolvers.topics.topic import SQL, build_topics, check_depth, check_visibility
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.models import Ref
from restante.schema.core.names import composed, normal_forms
from restante.schema.operations.topics import tree
from restante.schema.operations.topics.content import Topic, post_name, topic_name
from restante.schema.operations.topics.tree import MOVED_REPLIES, ContentArguments, Placement
from restante.storage.postgres.rows import ResourceRow


async def save(unit: Unit, old: Resource, row: ResourceRow, event: str) -> Resource:
    """Store the changed row. A change to nothing is not counted."""
    unit.refs.append(Ref(id=row.id, revision=row.revision))
    if row == old.row:
        return old
    [new] = await unit.place([row._replace(generation=row.generation + 1)])
    unit.publish(row.type, event, row.id, new.parent)
    readers_may_change = row.type != "post" or row.parent != old.row.parent
    run = unit.change_authority if readers_may_change else unit.fetch
    values = (row.parent, row.name, row.visibility, row.state, row.tags, unit.now)
    await run(SQL.change, row.id, *values)
    return new


def placement(resource: Resource) -> Placement:
    row = resource.row
    return Placement(
        id=row.id,
        path=resource.path,
        state="archived" if row.state == "archived" else "active",
        tags=row.tags or [],
        generation=row.generation,
    )


async def _owned(unit: Unit, name: str) -> tuple[Resource, Resource]:
    """A topic or post of the caller's, and the open topic that holds it."""
    resource = await unit.resource(name, Need.OWN, types=TOPIC + POST)
    if resource.parent is None:
        raise errors.INVALID_ARGUMENT(
            "A space cannot be moved, renamed or archived. Name a topic or a post.", field="id"
        )
    require_active(resource.parent, "id")
    return resource, resource.parent


async def _check_topic_move(unit: Unit, topic: Resource, parent: Resource) -> None:
    if parent.within((topic.id,)):
        raise errors.INVALID_ARGUMENT(
            "A topic cannot move into itself. Pick a parent outside it.", field="parent"
        )
    check_depth(parent, max(depth for _, depth in await unit.fetch(TREE.topics_below, topic.id)))


async def _move_replies(
    unit: Unit, post: Resource, old: Resource, new: Resource, name: str
) -> None:
    if post.row.thread:
        raise errors.INVALID_ARGUMENT(
            f"A reply stays with its discussion. Move {post.row.thread} instead.", field="id"
        )
    most = MOVED_REPLIES.default
    replies = await unit.fetch(SQL.thread, post.id, most + 1)
    if len(replies) > most:
        raise errors.LIMIT_EXCEEDED(f"A post with over {most} replies cannot move.", field="id")
    # Others wrote for the readers of this topic, so only its owner may take their words elsewhere.
    if any(reply["owner"] != unit.caller.subject for reply in replies):
        await unit.require(old, Need.OWN, "id")
    elif replies:  # they lie beside the post, so a ceiling that names just the post leaves them out
        await unit.require(old, Need.WRITE, "id")
    names = [reply["name"] for reply in replies]
    if composed(name) in map(composed, names):
        raise errors.CONSTRAINT_CONFLICT(
            f"One of its replies is named {quoted(name)}. Pick another name.", field="name"
        )
    await require_free(unit, new, names, "parent")
    for reply in replies:
        unit.publish("post", "moved", reply["id"], new)
    await unit.fetch(SQL.move_thread, post.id, new.id, unit.now)


async def move(unit: Unit, arguments: tree.MoveArguments) -> Placement:
    """Of a topic or a post. `trash/names.py` binds the operation, and renames the rest."""
    if arguments.parent is None and arguments.name is None:
        raise errors.INVALID_ARGUMENT("Give a new parent, a new name or both.", field="parent")
    resource, old = await _owned(unit, arguments.id)
    row, new, name = resource.row, old, resource.row.name
    if arguments.name not in (None, name):
        try:
            name = (topic_name if row.type == "topic" else post_name)(
                composed(arguments.name or "")
            )
        except ValueError as error:
            raise errors.INVALID_ARGUMENT(f"name {error}.", field="name") from None
    if arguments.parent:
        new = await unit.resource(arguments.parent, Need.WRITE, types=TOPIC, field="parent")
        require_active(new, "parent")
    if (new.id, name) != (old.id, row.name):
        await require_free(unit, new, [name], renamed=row.id)
    row = row._replace(parent=new.id, name=name)
    if new.id == old.id:
        return placement(await save(unit, resource, row, "moved"))
    async with may_reopen(unit, resource, moves_to=new):
        if row.type == "topic":
            await _check_topic_move(unit, resource, new)
        else:
            await _move_replies(unit, resource, old, new, name)
        way = [(t.id, t.name, t.owner, t.visibility) for t in new.lineage() if t.parent]
        await unit.record("moved", row.id, way[::-1])
        return placement(await save(unit, resource, row, "moved"))


async def name_or_id(unit: Unit, parent: Resource, name: str, id: str, type: str) -> str:
    places = [(parent.id, form) for form in normal_forms(name)]
    taken = await unit.look_up(occupants, places)
    if all(taken.get(place, id) == id for place in places):
        return name
    return f"{id}.md" if type == "post" else id


async def move_again(unit: Unit, id: str, way: list[list[str]]) -> None:
    """In an older copy, since a move may have taken something out of its readers' sight.

    `way` has the topics down to the new parent. Those that the copy lacks are made again.
    """
    if not (resource := await unit.find(id)):
        return
    parent, now = await unit.folder(unit.space.root), unit.now
    for topic, name, owner, visibility in way:
        if not await unit.find(topic):
            row = ResourceRow(
                topic, unit.space.id, "topic", parent.id,
                await name_or_id(unit, parent, name, topic, "topic"),
                owner if owner in await unit.members([owner]) else resource.row.owner,
                unit.publish("topic", "created", topic, parent), now, now, visibility=visibility,
            )  # fmt: skip
            await unit.change_authority(SQL.add, [row])
        parent = await unit.folder(topic)
    if parent.within((id,)):
        return
    replies = await unit.find_ids([r["id"] for r in await unit.fetch(SQL.thread, id, None)])
    async with may_reopen(unit, resource, moves_to=parent):
        for each in (resource, *replies.values()):
            free = await name_or_id(unit, parent, each.row.name, each.id, each.row.type)
            await save(unit, each, each.row._replace(parent=parent.id, name=free), "moved")


@writes(tree.ARCHIVE)
async def archive(unit: Unit, arguments: ContentArguments) -> Placement:
    found, _ = await _owned(unit, arguments.id)
    return placement(await save(unit, found, found.row._replace(state="archived"), "archived"))


@writes(tree.UNARCHIVE)
async def unarchive(unit: Unit, arguments: ContentArguments) -> Placement:
    found, _ = await _owned(unit, arguments.id)
    return placement(await save(unit, found, found.row._replace(state="active"), "unarchived"))


@writes(tree.SET_TAGS)
async def set_tags(unit: Unit, arguments: tree.TagsArguments) -> Placement:
    found = await unit.resource(arguments.id, Need.WRITE, types=TOPIC + POST)
    if found.row.type == "topic":  # where write access only means posting
        await unit.require(found, Need.OWN, "id")
    require_active(found, "id")
    row = found.row._replace(tags=stored_tags(arguments.tags))
    return placement(await save(unit, found, row, "tagged"))


@writes(tree.SET_VISIBILITY)
async def set_visibility(unit: Unit, arguments: tree.VisibilityArguments) -> Topic:
    topic = await unit.resource(arguments.id, Need.OWN, types=TOPIC)
    check_visibility(unit, arguments.visibility)
    if arguments.visibility == "private" and topic.row.owner != unit.caller.subject:
        raise errors.PERMISSION_DENIED(
            "Only the subject that created a topic may make it private: "
            "anyone else would be locked out. A space is never private to one subject.",
            field="visibility",
        )
    row = topic.row._replace(visibility=arguments.visibility)
    opens = topic.row.visibility == "private"  # to members, all else is open alike
    if row != topic.row and not opens and row.visibility != "public":
        await unit.record("topic_closed", row.id, row.visibility)
    async with may_reopen(unit, topic) if opens else nullcontext():
        return (await build_topics(unit, [await save(unit, topic, row, "visibility_set")]))[0]
