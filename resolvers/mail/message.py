import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from itertools import compress
from operator import itemgetter

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import Waits, loads, reads, writes
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.context import Context, resource_rows
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.paging import PAGE_WEIGHT, fitting
from restante.resolvers.engine.transaction import SharedTransaction
from restante.resolvers.engine.unit import Unit
from restante.resolvers.engine.waiting import NothingYetError
from restante.resolvers.files.records import file_records
from restante.resolvers.mail.attachments import passed_files
from restante.resolvers.mail.inbox_items import STAGES, builds
from restante.resolvers.mail.inbox_stages import ItemKey, delivered, finish_answered
from restante.resolvers.mail.terms import add_terms, check_terms, has_terms, store_terms
from restante.resolvers.mail.writing import thread_of, write_message
from restante.resolvers.members import groups
from restante.resolvers.members.observing import mail_party
from restante.resolvers.members.subjects import home_folder
from restante.schema.codec import dump_json, format_time
from restante.schema.core import errors
from restante.schema.core.models import NoArguments, PageArguments, Ref
from restante.schema.operations.mail import message
from restante.schema.operations.mail.inbox import DEFAULT_CONSUMER, RECEIPT_MESSAGE, Receipt
from restante.schema.operations.mail.message import (
    Message,
    MessagePage,
    MessageReceipts,
    RecipientStage,
    SendArguments,
    SentMessage,
    Thread,
)
from restante.schema.operations.mail.terms import Answer
from restante.storage.postgres.database import Row, columns
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/messages")

_MESSAGE = ("message",)
_COLUMNS = itemgetter(
    *("id", "seq", "revision", "actor", "recipients", "title", "body", "kind", "thread"),
    *("reply_to", "attachments", "metadata", "created_at"),
)
_ONWARD = SQL.threads.format(beyond=">", direction="asc")
_BACKWARDS = SQL.threads.format(beyond="<", direction="desc")


def _answered(subject: str, arguments: SendArguments) -> Preload:
    if not arguments.reply_to:
        return ()

    def to_finish(transaction: SharedTransaction) -> list[ItemKey]:
        row = transaction.found[resource_rows].get(arguments.reply_to)
        return [(subject, arguments.consumer or DEFAULT_CONSUMER, row.seq)] if row else []

    answered = (resource_rows, [arguments.reply_to])
    return [answered, (delivered, to_finish)] if arguments.done else [answered]


def _is_plain(arguments: SendArguments) -> bool:
    return not (arguments.reply_to or arguments.attachments or has_terms(arguments))


@writes(message.SEND, preload=_answered, one_statement=_is_plain, answers_ids_only=True)
async def send(unit: Unit, arguments: SendArguments) -> SentMessage:
    await unit.require(await unit.folder(home_folder(unit.caller.subject, "sent")), Need.WRITE)
    recipients = await groups.recipients(unit, arguments.to, "to")
    answered = thread = reply_to = team = None
    if arguments.reply_to:
        answered = await unit.resource(arguments.reply_to, types=_MESSAGE, field="reply_to")
        thread, reply_to, team = answered.row.thread, answered.id, answered.row.team
        if arguments.done and team and not answered.row.readers:
            raise errors.INVALID_ARGUMENT(
                "A reply does not end a task. Use task.update with a state and a note.",
                field="done",
            )
        if arguments.done:
            await finish_answered(unit, answered, arguments.consumer, arguments.claim)
    if arguments.done and not reply_to:
        raise errors.INVALID_ARGUMENT("done needs reply_to. Name the message.", field="reply_to")
    if not arguments.done and (arguments.consumer or arguments.claim):
        raise errors.INVALID_ARGUMENT("consumer and claim go with done. Set it.", field="done")

    if arguments.options and all(each.id == unit.caller.subject for each in recipients):
        raise errors.INVALID_ARGUMENT(
            "Nobody could answer this question, since its sender may not. Name another recipient.",
            field="to",
        )
    terms = await check_terms(unit, arguments, answered) if has_terms(arguments) else None
    if terms and terms.choice and answered:  # the asker hears, whoever else is named
        asker = (await unit.members([str(answered.row.owner)]))[str(answered.row.owner)]
        recipients = list({each.id: each for each in (*recipients, asker)}.values())
    written = await write_message(
        unit,
        recipients,
        arguments.body,
        title=arguments.title,
        kind=arguments.kind,
        metadata=None if arguments.metadata is None else dump_json(arguments.metadata).decode(),
        thread=thread,
        reply_to=reply_to,
        files=await passed_files(unit, arguments.attachments),
        team=team,
        terms=terms,
    )
    id = written.resource
    if terms:
        await store_terms(unit, id, terms, answered)
    unit.refs.append(Ref(id=id, revision=written.id))
    return SentMessage(id=id, thread=thread or thread_of(id), seq=written.seq)


@builds("message")
async def build_messages(context: Context, rows: Sequence[Row]) -> list[Message]:
    """Rows with the columns of the `messages` statement, which the caller may read."""
    if not rows:
        return []
    column = columns(rows)
    # Most messages of a page have the same people, so what follows from them is built once.
    audiences = {ids: ids.split() for ids in set(column["recipients"])}
    actors = set(column["actor"])
    members = await context.members(actors.union(*audiences.values()))
    recipients = {key: [members[id].subject for id in ids] for key, ids in audiences.items()}
    senders = {id: members[id].subject for id in actors}
    sent = {id: f"/{context.space.name}/@{sender.handle}/sent/" for id, sender in senders.items()}
    attached = [id for ids in column["attachments"] if ids for id in ids]
    files = await file_records(context, attached) if attached else {}
    messages = [
        Message(
            id,
            seq,
            f"{sent[actor]}{id}.md",
            revision,
            senders[actor],
            recipients[to],
            title,
            body,
            kind,
            thread,
            reply_to,
            [files[each] for each in file_ids if each in files] if file_ids else [],
            metadata and json.loads(metadata),
            format_time(created_at),
        )
        for (
            id, seq, revision, actor, to, title, body, kind, thread, reply_to, file_ids, metadata,
            created_at,
        ) in zip(*_COLUMNS(column), strict=True)
    ]  # fmt: skip
    if any(column["has_terms"]):
        await add_terms(context, list(compress(messages, column["has_terms"])))
    return messages


async def _load(context: Context, readable: Iterable[str]) -> dict[str, Message]:
    rows = await context.fetch(SQL.messages, list(readable))
    return {found.id: found for found in await build_messages(context, rows)}


async def readable_messages(context: Context, ids: list[str]) -> list[Message | None]:
    found = await _load(context, await context.readable_ids(set(ids)))
    return [found.get(id) for id in ids]


@reads(message.GET, waits=Waits(lambda arguments: arguments.wait, satisfied=None))
async def get(context: Context, arguments: message.GetMessageArguments) -> Message:
    resource = await context.resource(arguments.id, types=_MESSAGE)
    context.refs.append(Ref(id=resource.id, revision=resource.row.revision))
    found = (await _load(context, [resource.id]))[resource.id]
    if context.patient and found.options and not found.answer and found.state != "withdrawn":
        end = datetime.fromisoformat(found.expires_at) if found.expires_at else None
        if end is None or end > context.now:
            raise NothingYetError(context, end)
    return found


@loads(message.ANSWER_REPLY)
async def reply_of(
    context: Context, answers: Sequence[Answer], _: NoArguments
) -> list[Message | None]:
    return await readable_messages(context, [answer.reply_id for answer in answers])


@loads(RECEIPT_MESSAGE)
async def acknowledged(
    context: Context, receipts: Sequence[Receipt], _: NoArguments
) -> list[Message | None]:
    return await readable_messages(context, [receipt.message_id for receipt in receipts])


async def _thread_pages(
    context: Context, threads: Collection[str], arguments: PageArguments, backwards: bool = False
) -> dict[str, MessagePage]:
    space, party = context.space, await mail_party(context)
    statement, after = (_BACKWARDS, space.seq + 1) if backwards else (_ONWARD, 0)
    for thread in threads if arguments.cursor else ():
        [after] = await feed_position(context, (thread, backwards), arguments.cursor, after)
    rows_of: dict[str, list[Row]] = {thread: [] for thread in threads}
    for row in await context.fetch(statement, list(threads), party, after, arguments.limit + 1):
        rows_of[row["thread"]].append(row)
    share = PAGE_WEIGHT // len(threads)
    kept = {thread: fitting(rows, arguments.limit, share) for thread, rows in rows_of.items()}
    ids = [row["id"] for rows in kept.values() for row in rows]
    bounded = context.caller.ceiling.resources is not None
    found = await _load(context, await context.readable_ids(ids) if bounded else ids)
    return {
        thread: MessagePage(
            items=[found[row["id"]] for row in rows if row["id"] in found],
            cursor=feed_cursor(
                context, (thread, backwards), rows[-1]["seq"] if rows else min(after, space.seq)
            ),
            has_more=len(rows) < len(rows_of[thread]),
        )
        for thread, rows in kept.items()
    }


@reads(message.THREAD)
async def read_thread(context: Context, arguments: message.ThreadArguments) -> MessagePage:
    thread = arguments.id
    if not thread.startswith("t_"):
        thread = (await context.resource(thread, types=_MESSAGE)).row.thread or thread
    page = (await _thread_pages(context, [thread], arguments, arguments.newest_first))[thread]
    if not (page.items or page.has_more or arguments.cursor):
        raise errors.NOT_FOUND(
            f"There is no thread {errors.quoted(thread)} that you may see. Check the id.",
            field="id",
        )
    return page


@loads(message.MESSAGE_THREAD)
async def thread_of_message(
    _: Context, messages: Sequence[Message], __: NoArguments
) -> list[Thread]:
    return [Thread(id=found.thread) for found in messages]


@loads(message.THREAD_MESSAGES)
async def messages_of(
    context: Context, threads: Sequence[Thread], arguments: PageArguments
) -> list[MessagePage]:
    pages = await _thread_pages(context, {thread.id for thread in threads}, arguments)
    return [pages[thread.id] for thread in threads]


async def receipts_by_message(
    context: Context, messages: Collection[Resource]
) -> dict[str, MessageReceipts]:
    party = await mail_party(context)
    pairs = [
        (recipient, resource.row)
        for resource in messages
        for recipient in resource.row.readers or ()
        if party in (None, recipient, resource.row.owner)
    ]
    recipients = [recipient for recipient, _ in pairs]
    seqs, ids = [row.seq for _, row in pairs], [row.id for _, row in pairs]
    stages = await context.fetch(SQL.stages, recipients, seqs, ids)
    members = await context.members(recipients)
    receipts = {resource.id: MessageReceipts(items=[]) for resource in messages}
    for (recipient, row), (stage, parked) in zip(pairs, stages, strict=True):
        who = members[recipient].subject
        reached = RecipientStage(recipient=who, stage=STAGES[stage], parked=parked)
        receipts[row.id].items.append(reached)
    return receipts


@reads(message.RECEIPTS)
async def read_receipts(context: Context, arguments: message.MessageArguments) -> MessageReceipts:
    resource = await context.resource(arguments.id, types=_MESSAGE)
    return (await receipts_by_message(context, [resource]))[resource.id]


@loads(message.MESSAGE_RECEIPTS)
async def receipts_of(
    context: Context, messages: Sequence[Message], _: NoArguments
) -> list[MessageReceipts | None]:
    readable = await context.readable_ids({found.id for found in messages})
    receipts = await receipts_by_message(context, readable.values())
    return [receipts.get(found.id) for found in messages]
