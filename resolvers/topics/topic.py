from collections.abc import Collection, Sequence
from functools import partial
from operator import itemgetter

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import loads, reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.locate import by_id, public_link, space_of
from restante.resolvers.engine.unit import Unit
from restante.resolvers.topics.rules import (
    TOPIC,
    readable_page,
    require_active,
    require_free,
    stored_tags,
)
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.models import NoArguments, Ref
from restante.schema.core.names import composed
from restante.schema.operations.topics import posts as content_post
from restante.schema.operations.topics import tree
from restante.schema.operations.topics.content import TOPIC_DEPTH, Post, Topic, TopicPage
from restante.schema.operations.topics.tree import ListTopicsArguments, TopicListing
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import ResourceRow
from restante.storage.postgres.sql import Queries

SQL = Queries("topics/tree")

_STEP = 256  # rows fetched at a time, which is more than any page holds


async def build_topics(context: Context, topics: Collection[Resource]) -> list[Topic]:
    members = await context.members({topic.row.owner for topic in topics if topic.row.owner})
    return [
        Topic(
            id=(row := topic.row).id,
            path=topic.path,
            name=row.name,
            parent=row.parent,
            owner=members[row.owner].subject if row.owner else None,
            visibility=row.visibility,  # type: ignore[arg-type]
            state=row.state,  # type: ignore[arg-type]
            tags=row.tags or [],
            generation=row.generation,
            created_at=format_time(row.created_at),
        )
        for topic in topics
    ]


def check_depth(parent: Resource, height: int) -> None:
    """`height` counts the levels of topics that go under the one added to `parent`."""
    if len(parent.lineage()) + height > TOPIC_DEPTH.default:
        raise errors.LIMIT_EXCEEDED(
            f"Topics may nest {TOPIC_DEPTH.default} deep. Pick a parent nearer to the top.",
            field="parent",
        )


def check_visibility(unit: Unit, visibility: str) -> None:
    if visibility == "public" and unit.caller.role != "owner":
        raise errors.PERMISSION_DENIED(
            "Only an owner of the space may make a topic public. Ask one.", field="visibility"
        )


@writes(tree.CREATE)
async def create(unit: Unit, arguments: tree.CreateTopicArguments) -> Topic:
    above = arguments.parent or unit.space.root
    parent = await unit.resource(above, Need.WRITE, types=TOPIC, field="parent")
    require_active(parent, "parent")
    check_visibility(unit, arguments.visibility)
    check_depth(parent, 0)
    await require_free(unit, parent, [arguments.name])
    id, name, now = new_id("r"), composed(arguments.name), unit.now
    seq = unit.publish("topic", "created", id, parent)
    row = ResourceRow(
        id, unit.space.id, "topic", parent.id, name, unit.caller.subject, seq, now, now,
        visibility=arguments.visibility, tags=stored_tags(arguments.tags),
    )  # fmt: skip
    await unit.change_authority(SQL.add, [row])
    unit.refs.append(Ref(id=id))
    return (await build_topics(unit, [Resource(row, parent)]))[0]


@reads(tree.GET, locate=by_id)
async def get(context: Context, arguments: tree.TopicArguments) -> Topic:
    topic = await context.resource(arguments.id, types=TOPIC)
    context.refs.append(Ref(id=topic.id))
    return (await build_topics(context, [topic]))[0]


async def _linked(context: Context, ids: Sequence[str | None]) -> list[Topic | None]:
    readable = await context.readable_ids({id for id in ids if id})
    found = {topic.id: topic for topic in await build_topics(context, readable.values())}
    return [found.get(id or "") for id in ids]


@loads(tree.TOPIC_PARENT)
@public_link
async def parent_of(
    context: Context, topics: Sequence[Topic], _: NoArguments
) -> list[Topic | None]:
    return await _linked(context, [topic.parent for topic in topics])


@loads(content_post.POST_TOPIC)
@public_link
async def topic_of(context: Context, posts: Sequence[Post], _: NoArguments) -> list[Topic | None]:
    return await _linked(context, [post.topic for post in posts])


async def _pages(
    context: Context, ids: Collection[str], arguments: TopicListing
) -> dict[str, TopicPage]:
    state, start = arguments.state, ""
    for id in ids if arguments.cursor else ():
        [start] = context.position((id, "topics", state), arguments.cursor)
    first: dict[str, list[Row]] = {id: [] for id in ids}
    for row in await context.fetch(SQL.subtopics, list(ids), state, start, _STEP):
        first[row["parent"]].append(row)

    async def rows_after(id: str, name: str) -> Sequence[Row]:
        if name == start:
            return first[id]
        return await context.fetch(SQL.subtopics, [id], state, name, _STEP)

    await context.folders(ids)
    await context.members({row["owner"] for rows in first.values() for row in rows})
    pages = {}
    for id in ids:
        rows_of = partial(rows_after, id)
        topics, has_more = await readable_page(
            context, rows_of, itemgetter("name"), start, arguments.limit
        )
        pages[id] = TopicPage(
            items=await build_topics(context, topics),
            cursor=context.cursor((id, "topics", state), topics[-1].row.name if topics else start),
            has_more=has_more,
        )
    return pages


async def _of_listed(sql: Sql, arguments: ListTopicsArguments) -> int | None:
    if arguments.id is None:
        raise errors.AUTHENTICATION_REQUIRED("Without a credential, name a public topic as id.")
    return await space_of(sql, arguments.id)


@reads(tree.LIST, locate=_of_listed)
async def list_topics(context: Context, arguments: ListTopicsArguments) -> TopicPage:
    topic = await context.resource(arguments.id or context.space.root, types=TOPIC)
    return (await _pages(context, [topic.id], arguments))[topic.id]


@loads(tree.TOPIC_TOPICS)
@public_link
async def topics_of(
    context: Context, topics: Sequence[Topic], arguments: TopicListing
) -> list[TopicPage | None]:
    pages = await _pages(context, await context.readable_ids({t.id for t in topics}), arguments)
    return [pages.get(topic.id) for topic in topics]
