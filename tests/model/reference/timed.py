"""Mail that is delivered later, withdrawn before that, or expires."""

from datetime import timedelta

from tests.model.reference.judge import writes
from tests.model.reference.state import Item, Message
from tests.model.reference.verdicts import Refusal


def moment(context, span):
    """The rules give each time as a span of seconds, such as `60s`."""
    return span and context.now + timedelta(seconds=int(span.removesuffix("s")))


def deliver(message):
    fields = message.fields
    fields["state"] = "delivered"
    place = {"seq": fields.get("seq"), "thread": fields["thread"]}
    item = Item("message", message.sender, message, fields, fields["kind"], **place)
    for recipient in message.to:
        recipient.inbox.append(item)


@writes("message.withdraw")
def withdraw(context, id):
    message = context.resource(id)
    if message.sender is not context.actor:
        raise Refusal("P01", "permission_denied")
    if message.fields["state"] == "delivered":
        raise Refusal("time", "already_delivered")
    yield
    message.fields["state"] = "withdrawn"


def _due(world, state, time):
    messages = [m for m in world.all(Message) if m.fields["state"] == state and m.fields[time]]
    due = [message for message in messages if message.fields[time] <= world.clock()]
    return sorted(due, key=lambda message: (message.fields[time], message.id))


def deliver_and_expire(world):
    """What a run of the timer does, however often it was interrupted."""
    for message in _due(world, "scheduled", "deliver_at"):
        if not message.sender.paused:
            deliver(message)
    for message in _due(world, "delivered", "expires_at"):
        if not message.expired and message.fields["options"] and not message.fields["answer"]:
            message.sender.news.append(("question.expired", message))
        message.expired = True
