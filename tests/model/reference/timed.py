"""Mail that is delivered later, or expires."""

from datetime import timedelta

from tests.model.reference.state import Item, Message


def moment(context, span):
    """The rules give each time as a span of seconds, such as `60s`."""
    return span and context.now + timedelta(seconds=int(span.removesuffix("s")))


def deliver(message):
    fields = message.fields
    fields["state"], message.delivered = "delivered", True
    place = {"seq": fields.get("seq"), "thread": fields["thread"]}
    item = Item("message", message.sender, message, fields, fields["kind"], **place)
    for recipient in message.to:
        recipient.inbox.append(item)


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
