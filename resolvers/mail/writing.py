"""Storing a message and delivering it."""

from collections.abc import Sequence

from restante.resolvers.access.cache import Member, Resource
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import StoredFile
from restante.resolvers.mail.attachments import attach, weigh_files
from restante.resolvers.mail.terms import Terms
from restante.resolvers.members.subjects import home_folder
from restante.schema.codec import digest
from restante.storage.postgres.rows import ResourceRow, RevisionRow


def thread_of(first: str) -> str:
    """A thread is named after its first message."""
    return "t" + first[1:]


async def write_message(
    unit: Unit,
    recipients: Sequence[Member],
    body: str,
    *,
    id: str | None = None,
    title: str | None = None,
    kind: str | None = None,
    metadata: str | None = None,
    thread: str | None = None,
    reply_to: str | None = None,
    files: Sequence[StoredFile] = (),
    team: list[str] | None = None,
    terms: Terms | None = None,
) -> RevisionRow:
    """From the caller. Not authorized. `team` is that of the task in whose thread it is."""
    sender, space, now = unit.caller.subject, unit.space.id, unit.now
    sent, id = await unit.folder(home_folder(sender, "sent")), id or new_id("r")
    revision, thread = "v" + id[1:], thread or thread_of(id)
    to, encoded = [recipient.id for recipient in recipients], body.encode()
    weight = weigh(body, title, kind, metadata) + 100 * len(to)
    if files:
        weight += weigh_files(files)
    if terms:
        weight += terms.weight
    if terms and terms.deliver_at:  # its sender's alone, until `timed` delivers it
        seq, readers, team = unit.publish("schedule", "created", id, sent), [], None
    else:
        readers = to
        seq = unit.publish(
            "message", "created", id, sent, to=recipients, weight=weight, kind=kind, thread=thread
        )
    row = ResourceRow(
        id, space, "message", sent.id, f"{id}.md", sender, seq, now, now,
        revision, seq, thread, reply_to, readers=readers, team=team,
    )  # fmt: skip
    unit.add(row)
    attachments = await attach(unit, Resource(row, sent), files) if files else None
    written = RevisionRow(
        space, seq, revision, id, sender, now, "text/markdown", len(encoded), digest(encoded),
        weight, body, title, kind, metadata, to, reply_to, None, attachments,
        True if terms else None,
    )  # fmt: skip
    unit.add(written)
    return written
