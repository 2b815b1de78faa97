"""A withdrawn message is a stub. If it was delivered it keeps its place, and is not pending."""

from tests.model.reference.judge import writes
from tests.model.reference.verdicts import Refusal


@writes("message.withdraw")
def withdraw(context, id):
    message = context.resource(id)
    if message.sender is not context.actor:
        raise Refusal("P01", "permission_denied")
    fields = message.fields
    if fields["choice"]:
        raise Refusal("questions", "already_delivered")
    yield
    fields.update(state="withdrawn", title="(withdrawn)", body="", metadata=None, options=None)
    fields.update(attachments=[], expires_at=min(fields["expires_at"] or context.now, context.now))
    message.attachments, message.expired = [], True
