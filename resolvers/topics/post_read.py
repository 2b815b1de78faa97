from collections.abc import Collection, Sequence

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import loads, reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.locate import by_id, public_link
from restante.resolvers.engine.paging import PAGE_WEIGHT, fitting_records
from restante.resolvers.files.records import file_records
from restante.resolvers.mail.inbox_items import builds
from restante.resolvers.topics.rules import POST, TOPIC
from restante.schema.codec import b64, format_time
from restante.schema.core.errors import quoted
from restante.schema.core.models import NoArguments, PageArguments, Ref, Signature
from restante.schema.operations.topics import discussion
from restante.schema.operations.topics import posts as content_post
from restante.schema.operations.topics.content import (
    AuthorSignature,
    Post,
    PostPage,
    PostRevision,
    PostRevisionPage,
    Topic,
)
from restante.schema.operations.topics.posts import PostListing, PostPageArguments
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("topics/posts")

# At least the encoded size of a post's path, name and tags, which can change after it is weighed.
PLACE_WEIGHT = 4096
_END = 2**53
_AT_REVISIONS, _PAGE = (each.format(shown=SQL.shown) for each in (SQL.at_revisions, SQL.page))


async def find_revision(context: Context, post: Resource, revision: str, field: str) -> Row:
    """Its `seq` and `digest`."""
    for row in await context.fetch(SQL.revision, post.id, revision):
        return row
    raise content_post.REVISION_NOT_FOUND(
        f"The post has no revision {quoted(revision)}. content.post_revisions lists them.",
        field=field,
    )


async def _build(context: Context, rows: Sequence[Row]) -> list[Post]:
    """From rows of the columns in `shown`."""
    people = {row[who] for who in ("owner", "author") for row in rows}
    topics = {row["parent"] for row in rows}
    members, folders = await context.members(people), await context.folders(topics)
    subjects = {id: members[id].subject for id in people}
    paths = {id: folders[id].path for id in topics}
    attached = [id for row in rows if row["attachments"] for id in row["attachments"]]
    files = await file_records(context, attached) if attached else {}
    return [
        Post(
            id,
            seq,
            f"{paths[topic]}/{name}",
            name,
            topic,
            subjects[owner],
            revision,
            latest,
            subjects[author],
            title,
            body,
            digest,
            [files[each] for each in file_ids] if file_ids else [],
            thread or id,
            reply_to,
            state,
            tags or [],
            generation,
            (created := format_time(created_at)),
            format_time(changed_at) if changed_at else created,
        )
        for (
            id, seq, topic, name, owner, thread, reply_to, state, tags, generation, created_at,
            changed_at, revision, latest, author, title, body, digest, file_ids,
        ) in rows
    ]  # fmt: skip


async def load_posts(
    context: Context, ids: Collection[str], seqs: Sequence[int | None] = ()
) -> list[Post]:
    """Posts that the caller may read, at these revisions or at their newest."""
    rows = await context.fetch(_AT_REVISIONS, list(ids), seqs)
    return await _build(context, rows)


@builds("post")
async def delivered(context: Context, rows: Sequence[Row]) -> list[Post]:
    return await load_posts(context, [row["id"] for row in rows], [row["seq"] for row in rows])


@reads(content_post.GET, locate=by_id)
async def get(context: Context, arguments: content_post.RevisionRef) -> Post:
    resource = await context.resource(arguments.id, types=POST)
    seq = resource.row.revision_seq
    if arguments.revision:
        seq = (await find_revision(context, resource, arguments.revision, "revision"))["seq"]
    [post] = await load_posts(context, [resource.id], [seq])
    context.refs.append(Ref(id=post.id, revision=post.revision))
    return post


async def readable_posts(context: Context, ids: Collection[str]) -> dict[str, Post]:
    readable = [id for id, r in (await context.readable_ids(ids)).items() if r.row.type == "post"]
    return {post.id: post for post in await load_posts(context, readable)}


@loads(content_post.POST_ANSWERED)
@public_link
async def answered(context: Context, posts: Sequence[Post], _: NoArguments) -> list[Post | None]:
    found = await readable_posts(context, {post.reply_to for post in posts if post.reply_to})
    return [found.get(post.reply_to or "") for post in posts]


async def _pages(
    context: Context,
    ids: Collection[str],
    order: str,
    state: str,
    arguments: PageArguments,
    thread: str | None = None,
) -> dict[str, PostPage]:
    """A page for each topic, or of each post's replies. The caller may read all their topics."""
    listing = (order, state, thread) if thread else (order, state)
    start = _END if order == "newest" else 0
    after = start
    for id in ids if arguments.cursor else ():
        [after] = await feed_position(context, (id, *listing), arguments.cursor, start)
    shares = len(ids) or 1
    bounds = (after, arguments.limit, PAGE_WEIGHT // shares, PLACE_WEIGHT // shares)
    found = await context.fetch(_PAGE, list(ids), state, *bounds, order, thread)
    rows = [row for row in found if row["body"] is not None]
    listed = "reply_to" if order == "replies" else "parent"
    longer = {row[listed] for row in found if row["body"] is None}
    items: dict[str, list[Post]] = {id: [] for id in ids}
    for row, post in zip(rows, await _build(context, rows), strict=True):
        items[row[listed]].append(post)
    return {
        id: PostPage(
            items=posts,
            cursor=feed_cursor(context, (id, *listing), posts[-1].seq if posts else after),
            has_more=id in longer,
        )
        for id, posts in items.items()
    }


@reads(content_post.LIST, locate=by_id)
async def list_posts(context: Context, arguments: content_post.ListPostsArguments) -> PostPage:
    id = (await context.resource(arguments.id, types=TOPIC)).id
    thread = None
    if arguments.thread:
        post = await context.resource(arguments.thread, types=POST, field="thread")
        thread = post.row.thread or post.id
    return (await _pages(context, [id], arguments.order, arguments.state, arguments, thread))[id]


@loads(content_post.TOPIC_POSTS)
@public_link
async def posts_of(
    context: Context, topics: Sequence[Topic], arguments: PostListing
) -> list[PostPage | None]:
    readable = await context.readable_ids({topic.id for topic in topics})
    pages = await _pages(context, readable, arguments.order, arguments.state, arguments)
    return [pages.get(topic.id) for topic in topics]


@reads(discussion.REPLIES, locate=by_id)
async def list_replies(context: Context, arguments: PostPageArguments) -> PostPage:
    post = await context.resource(arguments.id, types=POST)
    await context.resource(post.row.parent or "", types=TOPIC)  # a grant on one post is not enough
    return (await _pages(context, [post.id], "replies", "active", arguments))[post.id]


@loads(discussion.POST_REPLIES)
@public_link
async def replies_of(
    context: Context, posts: Sequence[Post], arguments: PageArguments
) -> list[PostPage | None]:
    readable = (await context.readable_ids({post.id for post in posts})).values()
    topics = {t.id for t in await context.only_readable(r.parent for r in readable if r.parent)}
    ids = [post.id for post in readable if post.row.parent in topics]
    pages = await _pages(context, ids, "replies", "active", arguments)
    return [pages.get(post.id) for post in posts]


def _signed(row: Row) -> AuthorSignature | None:
    if row["key_id"] is None:
        return None
    return AuthorSignature(
        signature=Signature(key_id=row["key_id"], algorithm="ed25519", value=row["value"]),
        public_key=b64(row["public_key"]),
        statement=row["statement"],
    )


async def _histories(
    context: Context, ids: Collection[str], arguments: PageArguments
) -> dict[str, PostRevisionPage]:
    before, limit = _END, arguments.limit
    for id in ids if arguments.cursor else ():
        [before] = await feed_position(context, (id, "revisions"), arguments.cursor, _END)
    rows = await context.fetch(SQL.revisions, list(ids), before, limit + 1)
    members = await context.members({row["author"] for row in rows})
    items: dict[str, list[PostRevision]] = {id: [] for id in ids}
    for row in rows:
        items[row["resource"]].append(
            PostRevision(
                revision=row["id"],
                seq=row["seq"],
                author=members[row["author"]].subject,
                summary=row["title"],
                digest=row["digest"],
                size=row["size"],
                signed=_signed(row),
                created_at=format_time(row["created_at"]),
            )
        )
    return {
        id: PostRevisionPage(
            items=(kept := fitting_records(found, limit)),
            cursor=feed_cursor(context, (id, "revisions"), kept[-1].seq if kept else before),
            has_more=len(found) > len(kept),
        )
        for id, found in items.items()
    }


@reads(content_post.REVISIONS, locate=by_id)
async def list_revisions(context: Context, arguments: PostPageArguments) -> PostRevisionPage:
    post = await context.resource(arguments.id, types=POST)
    return (await _histories(context, [post.id], arguments))[post.id]


@loads(content_post.POST_REVISIONS)
@public_link
async def revisions_of(
    context: Context, posts: Sequence[Post], arguments: PageArguments
) -> list[PostRevisionPage | None]:
    pages = await _histories(context, await context.readable_ids({p.id for p in posts}), arguments)
    return [pages.get(post.id) for post in posts]
