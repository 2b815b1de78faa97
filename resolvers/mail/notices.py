"""Messages from the server itself. They are ordinary mail, so every reader already shows them."""

from restante.resolvers.access.cache import IDENTITY
from restante.resolvers.access.caller import ROOT, Caller
from restante.resolvers.engine import pipeline
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import add_subject, retire
from restante.schema.operations.mail import message

SENDER = "restante.server"  # nobody can register a handle with a dot


async def _sender(unit: Unit) -> str:
    """A space gets it with its first notice. It is retired, so it takes no mail or credential."""
    if found := (await unit.members([SENDER])).get(SENDER):
        return found.id
    added = await add_subject(unit, SENDER, "member", None)
    await retire(unit, added.id)
    return added.id


async def send_notice(unit: Unit, to: str, *, once: str, kind: str, title: str, body: str) -> None:
    """Send it in this commit, unless the subject `to` is retired or was told of `once` before."""
    if (await unit.members([to]))[to].retired:
        return
    # It leaves no trace in the result of a request that causes it.
    outer = unit.caller, unit.refs, unit.needs, unit.expected_generations
    unit.refs, unit.needs = [], []
    try:
        unit.caller = Caller(await _sender(unit), "root")
        if not await unit.stored_request(request_id := f"{to} {once}"):
            arguments = message.SendArguments(to=[to], kind=kind, title=title, body=body)
            await pipeline.carry_out(
                unit, pipeline.Request(message.SEND, arguments, request_id, ROOT), None
            )
    finally:
        unit.caller, unit.refs, unit.needs, unit.expected_generations = outer


async def tell_owners(unit: Unit, *, once: str, kind: str, title: str, body: str) -> None:
    for (owner,) in await unit.fetch(IDENTITY.owners):
        await send_notice(unit, owner, once=once, kind=kind, title=title, body=body)
