from restante.resolvers.engine.binding import Waits, reads
from restante.resolvers.engine.claims import plain_id
from restante.resolvers.engine.context import Context
from restante.resolvers.mail.inbox_items import build_items, item_seq
from restante.resolvers.mail.inbox_view import SQL, InboxView
from restante.schema.core import errors
from restante.schema.core.limits import PENDING_COUNT
from restante.schema.operations.mail import inbox
from restante.schema.operations.mail.inbox import InboxPage, PendingCount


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


@reads(inbox.PENDING)
async def count_pending(context: Context, arguments: inbox.ConsumerArguments) -> PendingCount:
    view = await InboxView.open(context, arguments)
    most, consumer, check_all = PENDING_COUNT.default, view.consumer.id, not view.sure_types

    async def readable(scanned: int, unchecked: list[str]) -> int:
        found = await context.readable_ids(set(unchecked))
        return scanned - sum(id not in found for id in unchecked)

    count, is_whole = 0, False
    if not view.gaps.expected:
        bounds = (consumer, context.space.seq, most + 1, check_all)
        [(scanned, unchecked)] = await context.fetch(SQL.pending, *bounds)
        count = await readable(scanned, unchecked)
        is_whole = scanned <= most or count > most
    if not is_whole:
        count = 0
        async for run in view.gaps.between(0):
            count += await readable(
                *(await context.fetch(SQL.pending_among, consumer, run, check_all))[0]
            )
            if count > most:
                break
    return PendingCount(count=min(count, most), more=count > most)
