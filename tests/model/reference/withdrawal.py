"""A withdrawn message is a stub. If it was delivered it keeps its place, and is not pending."""

from tests.model.reference.judge import writes
from tests.model.reference.verdicts import Refusal, expect


@writes("message.withdraw")
def withdraw(context, id):
    message = context.resource(id)
    if message.sender is not context.actor:
        raise Refusal("P01", "permission_denied")
    fields = message.fields
    if fields["choice"]:
        raise Refusal("questions", "already_delivered")
    shown = yield
    had_it = {
        actor.id
        for actor in message.to
        for consumer in actor.consumers.values()
        for item in (*consumer.stages, *consumer.claims)
        if item.type == "message" and item.resource is message
    }
    told = {each["id"] for each in shown["received_by"]}
    expect("withdrawal", told == had_it, "its sender is told who had received it", had_it, shown)
    fields.update(state="withdrawn", title="(withdrawn)", body="", metadata=None, options=None)
    fields.update(attachments=[], expires_at=min(fields["expires_at"] or context.now, context.now))
    message.attachments, message.expired = [], True
