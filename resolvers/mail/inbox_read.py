from collections.abc import Collection

from restante.resolvers.engine.binding import Waits, reads
from restante.resolvers.engine.claims import plain_id
from restante.resolvers.engine.context import Context
from restante.resolvers.mail.gaps import SQL as GAPS
from restante.resolvers.mail.inbox_items import build_items, item_seq
from restante.resolvers.mail.inbox_view import SQL, InboxView
from restante.schema.core import errors
from restante.schema.core.limits import PENDING_COUNT
from restante.schema.operations.mail import inbox
from restante.schema.operations.mail.inbox import InboxPage, PendingCount
from restante.storage.postgres.database import Row

_COUNT = SQL.pending.format(among="")
_COUNT_AMONG = SQL.pending.format(among=GAPS.among.format(place=5))


def _only(arguments: inbox.ReadArguments) -> str:
    return "unanswered" if arguments.unanswered else "pending" if arguments.pending else "all"


def _start(view: InboxView, arguments: inbox.ReadArguments, tag: str) -> int | None:
    context, backwards = view.context, arguments.newest_first
    if arguments.cursor and arguments.from_start:
        raise errors.INVALID_ARGUMENT("Give a cursor or from_start, not both.", field="from_start")
    if arguments.after is not None:
        if (
            backwards or not tag
        ):  # a plain read's cursor could be a checkpoint, past what it skipped
            raise errors.INVALID_ARGUMENT(
                "`after` needs pending, sender, thread or kind, and the oldest first.",
                field="after",
            )
        resumed = view.position(arguments.cursor, (tag, "")) if arguments.cursor else 0
        return max(resumed, min(arguments.after, context.space.seq))
    if arguments.cursor:
        return view.position(arguments.cursor, (tag,) if backwards else (tag, ""))
    if backwards:
        return context.space.seq
    if arguments.from_start or _only(arguments) != "all":
        return 0
    return None


async def _one_item(view: InboxView, name: str, arguments: inbox.ReadArguments) -> InboxPage:
    context, plain = view.context, plain_id(name)
    if name.startswith("i_"):
        seq = item_seq(name)
    else:
        seq = (await context.resource(name, types=("message", "post"), field="item")).row.seq
    only, headers = _only(arguments), arguments.headers_only
    rows, _, _ = await view.page(only, max(seq - 1, 0), 1, headers=headers)
    items = await build_items(context, [r for r in rows if r["seq"] == seq], headers=headers)
    return InboxPage(
        items=[item for item in items if item.item_id == plain or not name.startswith("i_")],
        cursor=view.cursor(0, "item"),  # it continues no other read
        has_more=False,
    )


@reads(inbox.READ, waits=Waits(lambda arguments: arguments.wait))
async def read(context: Context, arguments: inbox.ReadArguments) -> InboxPage:
    view = await InboxView.open(context, arguments)
    if arguments.item:
        return await _one_item(view, arguments.item, arguments)
    backwards, headers = arguments.newest_first, arguments.headers_only
    tag = "u" * arguments.unanswered + view.tag(arguments.pending, backwards)
    rows, position, has_more = await view.page(
        _only(arguments),
        _start(view, arguments, tag),
        arguments.limit,
        backwards=backwards,
        headers=headers,
    )
    return InboxPage(
        items=await build_items(context, rows, headers=headers),
        cursor=view.cursor(position, tag),
        has_more=has_more,
    )


async def _readable(context: Context, groups: list[Row], topics: Collection[str]) -> int:
    """Whoever may read a topic may read its posts, so those are not looked up."""
    unchecked = [id for topic, _, ids in groups if topic not in topics for id in ids]
    found = await context.readable_ids(set(unchecked))
    return int(sum(count for _, count, _ in groups)) - sum(id not in found for id in unchecked)


@reads(inbox.PENDING)
async def count_pending(context: Context, arguments: inbox.ConsumerArguments) -> PendingCount:
    view, most = await InboxView.open(context, arguments), PENDING_COUNT.default
    bounds = (view.consumer.id, context.space.seq, most + 1, not view.sure_types)

    async def open_topics(groups: list[Row]) -> Collection[str]:
        return await context.readable_ids([topic for topic, *_ in groups if topic])

    if not view.gaps.expected:
        groups = await context.fetch(_COUNT, *bounds)
        topics = await open_topics(groups)
        if all(topic is None or topic in topics for topic, *_ in groups):
            count = await _readable(context, groups, topics)
            if count > most or sum(group["count"] for group in groups) <= most:
                return PendingCount(count=min(count, most), more=count > most)
    count = 0
    async for run in view.gaps.between(0):
        groups = await context.fetch(_COUNT_AMONG, *bounds, run)
        count += await _readable(context, groups, await open_topics(groups))
        if count > most:
            break
    return PendingCount(count=min(count, most), more=count > most)
