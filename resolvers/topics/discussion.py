from collections.abc import Callable, Sequence
from operator import itemgetter

from restante.resolvers.access.authorizer import Need, allowed
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.unit import Unit
from restante.resolvers.topics.post_read import find_revision
from restante.resolvers.topics.rules import POST, TOPIC, is_archived, readable_page, require_active
from restante.resolvers.topics.topic import build_topics
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.models import PageArguments, Ref
from restante.schema.operations.topics import discussion
from restante.schema.operations.topics.content import TopicPage
from restante.schema.operations.topics.discussion import (
    Bookmark,
    BookmarkPage,
    BookmarkState,
    Confirmation,
    FollowState,
    PostArguments,
    ProofKind,
    ReadMark,
    ReadMarkPage,
)
from restante.schema.operations.topics.posts import PostPageArguments
from restante.schema.operations.topics.tree import TopicArguments
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import Details
from restante.storage.postgres.sql import Queries

SQL = Queries("topics/discussion")


def _note(unit: Unit, event: str, about: str) -> None:
    """A feed item about the caller's own marks, which are nobody else's news."""
    unit.publish("mark", event, unit.caller.subject, None, details=Details(target=about))


@writes(discussion.ACK)
async def acknowledge(unit: Unit, arguments: discussion.ConfirmArguments) -> Confirmation:
    post = await unit.resource(arguments.target.id, types=POST, field="target.id")
    name = arguments.target.revision
    if name is None:
        raise errors.INVALID_ARGUMENT("Name the revision that you read.", field="target.revision")
    revision = await find_revision(unit, post, name, "target.revision")
    if revision["digest"] != arguments.digest:
        raise discussion.ACK_DIGEST_MISMATCH(field="digest")
    auth: ProofKind = "signature" if (unit.caller.credential or "").startswith("k_") else "token"
    mark = (post.id, revision["seq"], unit.caller.subject, auth, unit.now)
    if await unit.fetch(SQL.mark_read, *mark):
        _note(unit, "acknowledged", post.id)
    unit.refs.append(Ref(id=post.id, revision=name))
    return Confirmation(acknowledged_revision=name, auth=auth)


@reads(discussion.ACKS)
async def list_acks(context: Context, arguments: PostPageArguments) -> ReadMarkPage:
    post, caller = await context.resource(arguments.id, types=POST), context.caller
    only = None if allowed(caller, await context.grants(), post) == Need.OWN else caller.subject
    listing = (post.id, "acks")
    after = await feed_position(context, listing, arguments.cursor, 0, "")
    bounds = (only, arguments.limit + 1)
    found = await context.fetch(SQL.read_marks, post.id, *after, *bounds)
    rows = found[: arguments.limit]
    members = await context.members({row["subject"] for row in rows})
    last = (rows[-1]["revision_seq"], rows[-1]["subject"]) if rows else after
    return ReadMarkPage(
        items=[
            ReadMark(
                reader=members[row["subject"]].subject,
                revision=row["revision"],
                auth=row["auth"],
                created_at=format_time(row["created_at"]),
            )
            for row in rows
        ],
        cursor=feed_cursor(context, listing, *last),
        has_more=len(found) > len(rows),
    )


async def _marked(
    context: Context,
    query: str,
    listing: str,
    cursor: str | None,
    limit: int,
    keep: Callable[[Resource], bool] = lambda _: True,
) -> tuple[list[Resource], str, bool]:
    """A page of what the caller has saved or follows."""

    async def rows_after(id: str) -> Sequence[Row]:
        return await context.fetch(query, context.caller.subject, id, limit + 1)

    [after] = context.position(listing, cursor, "")
    found, has_more = await readable_page(context, rows_after, itemgetter("id"), after, limit, keep)
    return found, context.cursor(listing, found[-1].id if found else after), has_more


@writes(discussion.BOOKMARK)
async def bookmark(unit: Unit, arguments: PostArguments) -> BookmarkState:
    post = await unit.resource(arguments.id, types=POST)
    require_active(post, "id")
    if await unit.fetch(SQL.bookmark, unit.caller.subject, post.id):
        _note(unit, "bookmarked", post.id)
    return BookmarkState(bookmarked=True)


@writes(discussion.UNBOOKMARK)
async def unbookmark(unit: Unit, arguments: PostArguments) -> BookmarkState:
    post = await unit.resource(arguments.id, types=POST)
    if await unit.fetch(SQL.unbookmark, unit.caller.subject, post.id):
        _note(unit, "unbookmarked", post.id)
    return BookmarkState(bookmarked=False)


@reads(discussion.BOOKMARKS)
async def list_bookmarks(
    context: Context, arguments: discussion.BookmarksArguments
) -> BookmarkPage:
    given = arguments.cursor or arguments.after
    posts, cursor, has_more = await _marked(
        context, SQL.bookmarks, "bookmarks", given, arguments.limit, lambda p: not is_archived(p)
    )
    return BookmarkPage(
        items=[Bookmark(id=post.id, name=post.row.name, path=post.path) for post in posts],
        cursor=cursor,
        has_more=has_more,
        after=cursor if has_more else None,
    )


async def _set_following(unit: Unit, name: str, following: bool) -> FollowState:
    topic = await unit.resource(name, types=TOPIC)
    key = (unit.caller.subject, topic.id)
    if bool(await unit.fetch(SQL.follows, *key)) != following:
        _note(unit, "followed" if following else "unfollowed", topic.id)
        await unit.change_authority(SQL.follow if following else SQL.unfollow, *key)
    return FollowState(topic=topic.id, following=following)


@writes(discussion.FOLLOW)
async def follow(unit: Unit, arguments: TopicArguments) -> FollowState:
    return await _set_following(unit, arguments.id, True)


@writes(discussion.UNFOLLOW)
async def unfollow(unit: Unit, arguments: TopicArguments) -> FollowState:
    return await _set_following(unit, arguments.id, False)


@reads(discussion.FOLLOWING)
async def list_following(context: Context, arguments: PageArguments) -> TopicPage:
    topics, cursor, has_more = await _marked(
        context, SQL.followed, "following", arguments.cursor, arguments.limit
    )
    return TopicPage(items=await build_topics(context, topics), cursor=cursor, has_more=has_more)
