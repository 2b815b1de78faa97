"""Takes a message back.

A delivered one leaves a stub in each inbox, so that whoever has read it can still ack it.
"""

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.message import receipts_by_message
from restante.resolvers.mail.terms import SQL as TERMS
from restante.schema.codec import digest
from restante.schema.core import errors
from restante.schema.core.models import Subject
from restante.schema.operations.mail import message
from restante.schema.operations.mail.terms import ALREADY_DELIVERED, WITHDRAWN
from restante.storage.postgres.sql import Queries

SQL = Queries("mail/withdrawal")


async def _received_by(unit: Unit, found: Resource) -> list[Subject]:
    receipts = (await receipts_by_message(unit, [found]))[found.id].items
    claimants = {id for (id,) in await unit.fetch(SQL.claimants, found.row.readers, found.row.seq)}
    had_it = [r.recipient for r in receipts if r.stage != "none" or r.recipient.id in claimants]
    return sorted(had_it, key=lambda subject: subject.handle)


async def take_back(unit: Unit, found: Resource) -> None:
    row = found.row
    [(attachments, state)] = await unit.fetch(SQL.standing, row.seq, row.id)
    if state == "withdrawn":
        return
    # A scheduled one was never announced, and its readers are still none.
    unit.publish("schedule" if state == "scheduled" else "message", "withdrawn", row.id, None)
    stub = (WITHDRAWN, digest(b""), unit.now)
    erase = unit.change_authority if attachments else unit.fetch
    await erase(SQL.erase, row.id, row.seq, *stub, attachments or [], row.owner)
    members = await unit.members(readers := row.readers or [])
    consumers = [each.id for id in readers for each in members[id].consumers.values()]
    await unit.fetch(TERMS.stop_pending, consumers, row.seq)
    for waiter in (*readers, unit.caller.subject):  # for the answer to a question
        unit.wake(waiter)
    await recount_soon(unit)


@writes(message.WITHDRAW, answers_ids_only=True)
async def withdraw(unit: Unit, arguments: message.MessageArguments) -> message.Withdrawal:
    found = await unit.resource(arguments.id, types=("message",))
    if found.row.owner != unit.caller.subject:
        raise errors.PERMISSION_DENIED("Only its sender may withdraw a message.", field="id")
    if found.row.team and not found.row.readers:
        raise ALREADY_DELIVERED(
            "This is a task's text or note. Change or cancel the task with task.update.", field="id"
        )
    if any(terms["choice"] for terms in await unit.fetch(TERMS.terms, [found.id])):
        raise ALREADY_DELIVERED(
            "This reply answered a question, and an answer stands. Send a reply that corrects it.",
            field="id",
        )
    await take_back(unit, found)
    await unit.record("message_withdrawn", found.id)
    received_by = await _received_by(unit, found)
    return message.Withdrawal(id=found.id, state="withdrawn", received_by=received_by)
