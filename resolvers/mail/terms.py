"""A message's terms: checked and stored when it is sent, and added to it when it is read."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.times import resolve_moment
from restante.schema.operations.mail.message import Message, SendArguments
from restante.schema.operations.mail.terms import (
    ALREADY_ANSWERED,
    QUESTION_EXPIRED,
    Answer,
    fold_option,
)
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/terms")


class Terms(NamedTuple):
    deliver_at: datetime | None  # only if that is still to come
    expires_at: datetime | None
    options: list[str] | None
    choice: str | None

    @property
    def weight(self) -> int:
        """With room for an answer, which repeats an option."""
        return weigh(self.choice, *(self.options or ()) * 2)


def has_terms(arguments: SendArguments) -> bool:
    return bool(
        arguments.options or arguments.choice or arguments.deliver_at or arguments.expires_at
    )


async def _choose(unit: Unit, question: Resource | None, choice: str) -> str:
    """The option that the caller's choice means, if it may be the answer."""
    if question is None:
        raise errors.INVALID_ARGUMENT("choice needs reply_to. Name the question.", field="reply_to")
    rows = await unit.select(SQL.terms, [question.id])
    if not (rows and rows[0]["options"]):
        raise errors.INVALID_ARGUMENT(
            "That message offers no options. Reply without choice.", field="choice"
        )
    [terms], me = rows, unit.caller.subject
    if me == question.row.owner or me not in (question.row.readers or ()):
        raise errors.PERMISSION_DENIED(
            "Only a recipient other than its sender may answer a question. Reply without choice.",
            field="choice",
        )
    if terms["answer"]:
        by = (await unit.members([terms["answered_by"]]))[terms["answered_by"]].subject
        raise ALREADY_ANSWERED(
            f"@{by.handle} has already answered, so nothing was sent. message.get shows how.",
            field="choice",
        )
    if terms["expires_at"] and terms["expires_at"] <= unit.now:
        raise QUESTION_EXPIRED(field="choice")
    options: dict[str, str] = {fold_option(option): option for option in terms["options"]}
    if fold_option(choice) not in options:
        raise errors.INVALID_ARGUMENT(
            f"{quoted(choice)} is not an option. Give one of: "
            f"{', '.join(map(quoted, options.values()))}.",
            field="choice",
        )
    return options[fold_option(choice)]


async def check_terms(unit: Unit, arguments: SendArguments, answered: Resource | None) -> Terms:
    now = unit.now
    start = resolve_moment(arguments.deliver_at, now) if arguments.deliver_at else now
    end = resolve_moment(arguments.expires_at, now) if arguments.expires_at else None
    if end and end <= max(start, now):
        raise errors.INVALID_ARGUMENT(
            f"The message would expire before its delivery at {format_time(max(start, now))}. "
            "Give a later time.",
            field="expires_at",
        )
    if arguments.choice and start > now:
        raise errors.INVALID_ARGUMENT(
            "A choice counts at once. Leave deliver_at out.", field="deliver_at"
        )
    choice = await _choose(unit, answered, arguments.choice) if arguments.choice else None
    return Terms(start if start > now else None, end, arguments.options or None, choice)


async def store_terms(unit: Unit, id: str, terms: Terms, answered: Resource | None) -> None:
    await unit.fetch(SQL.add, id, "scheduled" if terms.deliver_at else "delivered", *terms)
    if terms.choice and answered:
        caller = unit.caller
        answer = (id, terms.choice, caller.subject, unit.now, caller.in_person)
        await unit.fetch(SQL.answer, answered.id, *answer)
        for reader in answered.row.readers or ():  # any of them may be waiting for the answer
            unit.wake(reader)


async def add_terms(context: Context, messages: Sequence[Message]) -> None:
    """Fill in the fields that plain mail leaves empty."""
    by_id = {message.id: message for message in messages}
    rows = await context.select(SQL.terms, list(by_id))
    members = await context.members({row["answered_by"] for row in rows if row["answer"]})
    for row in rows:
        message = by_id[row["message"]]
        message.state, message.options, message.choice = row["state"], row["options"], row["choice"]
        message.deliver_at = row["deliver_at"] and format_time(row["deliver_at"])
        message.expires_at = row["expires_at"] and format_time(row["expires_at"])
        if row["answer"]:
            message.answer = Answer(
                choice=row["answer_choice"],
                by=members[row["answered_by"]].subject,
                at=format_time(row["answered_at"]),
                by_person=row["by_person"],
                reply_id=row["answer"],
            )
