"""Messages."""

from tests.model.encoding import digest
from tests.model.reference.files import usable_file
from tests.model.reference.judge import reads, writes
from tests.model.reference.questions import chosen_option, record_answer
from tests.model.reference.stages import advance, check_hold, find
from tests.model.reference.state import PROCESSED, STAGES, File, Group, Message, subjects
from tests.model.reference.timed import deliver, moment
from tests.model.reference.verdicts import Refusal, expect, expect_fields
from tests.model.reference.views import visible


def _unfinished(context, message, consumer="default", claim=None):
    """The consumer and the item that a reply with `done` finishes."""
    consumer = context.consumer(consumer)
    items = [i for i in visible(context, consumer) if i.type == "message" and i.resource is message]
    if not items:
        raise Refusal("P01", "not_found")
    if consumer.stages.get(items[0]) == PROCESSED:
        raise Refusal("claims", "already_processed")
    if consumer.attempts(items[0]) and not claim:  # or a late worker could leave its claim out
        raise Refusal("claims", "item_claimed")
    check_hold(context, consumer, items[0], claim and find(context, consumer, claim)[1])
    return consumer, items[0]


def _recipients(context, names):
    """A group stands for its members of this moment, other than the sender."""
    named = set(map(context.addressee, names))
    groups = {each for each in named if isinstance(each, Group)}
    if any(group.members <= {context.actor} for group in groups):
        raise Refusal("groups", "not_found")
    return subjects(groups) - {context.actor} | named - groups


@writes("message.send")
def send(
    context,
    to,
    body,
    title=None,
    kind=None,
    reply_to=None,
    attachments=(),
    metadata=None,
    done=False,
    options=None,
    choice=None,
    deliver_at=None,
    expires_at=None,
    **worker,
):
    context.home()
    sender, recipients = context.actor, _recipients(context, to)
    answered = reply_to and context.resource(reply_to)
    files = dict.fromkeys(usable_file(context, name) for name in attachments)
    finished = done and _unfinished(context, answered, **worker)
    start, end = moment(context, deliver_at), moment(context, expires_at)
    if end and end <= (start or context.now):
        raise Refusal("time", "invalid_argument")
    if choice:
        choice = chosen_option(context, answered, choice)
        recipients.add(answered.sender)
    sent = yield
    expect("P02", sent["id"] not in context.world.resources, "a new request has a new id", sent)
    threads = [message.fields["thread"] for message in context.world.all(Message)]
    threaded = (
        sent["thread"] == answered.fields["thread"] if answered else sent["thread"] not in threads
    )
    expect("P04", threaded, "a reply joins its thread, and nothing else does", sent)
    fields = {
        "id": sent["id"],
        "thread": sent["thread"],
        "sender": {"id": sender.id, "handle": sender.handle},
        "body": body,
        "title": title,
        "kind": kind,
        "reply_to": reply_to,
        "metadata": metadata,
        "attachments": [{"size": len(file.data), "digest": digest(file.data)} for file in files],
        "state": "scheduled",
        "deliver_at": start,
        "expires_at": end,
        "options": options,
        "choice": choice,
        "answer": None,
    }
    copies = [File(None, {sender, *recipients}, file.data, origin=file) for file in files]
    message = context.world.resources[sent["id"]] = Message(
        sent["id"], sender, recipients, fields, copies
    )
    if finished:
        advance(*finished, PROCESSED)
    if choice:
        record_answer(context, answered, message)
    if not start:
        fields["seq"] = sent["seq"]
        deliver(message)


def check_message(message, shown):
    expect_fields("P01 P04", message.fields, shown, "a message is as its proven sender sent it")
    recipients = sorted(each["id"] for each in shown["to"])
    expect("P04", recipients == sorted(r.id for r in message.to), "each recipient once", shown)
    for file, attached in zip(message.attachments, shown["attachments"], strict=True):
        file.id = file.id or attached["id"]
        expect("P13", file.id == attached["id"], "an attachment keeps its id", shown)


@reads("message.get")
def get(context, id):
    message = context.resource(id)
    check_message(message, (yield))


@reads("message.receipts")
def receipts(context, id):
    message = context.resource(id)
    shown = yield
    expected = {}
    for actor in message.to if context.actor is message.sender else [context.actor]:
        [item] = [i for i in actor.inbox if i.type == "message" and i.resource is message]
        expected[actor.id] = STAGES[max(c.stages.get(item, 0) for c in actor.consumers.values())]
    stages = {each["recipient"]["id"]: each["stage"] for each in shown["items"]}
    expect("P08", stages == expected, "a recipient's stage is its furthest", expected, stages)
