"""An inbox item as a few lines for a person, in the forms that ntfy and Slack take."""

from html import escape

from restante.resolvers.engine.context import Context
from restante.schema.codec import dump_json
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("outbound/webhooks")

_EXCERPT_CHARACTERS = 600
_MOST_BYTES = 3500  # ntfy turns more than 4 KiB into a file


async def describe(context: Context, item: Row, include_text: bool) -> str:
    """The first line is the server's alone. All that a sender wrote stands behind `> `."""
    rows = await context.fetch(SQL.text, item["seq"], item["resource"], _EXCERPT_CHARACTERS)
    title, excerpt, size, options = rows[0] if rows else (None, None, 0, None)
    actor = (await context.members([item["actor"]])).get(item["actor"])
    what = "a new " + ("question" if options else item["type"])
    if item["type"] == "task":  # its kind is the event, which no sender writes
        what = f"news of a task ({item['kind']})"
    line = f"Restante: {what} for @{context.caller.handle}"
    line += f" from @{actor.subject.handle}" if actor else ""
    line += f" ({item['resource']})"
    if not include_text:
        return line
    if excerpt and len(excerpt.encode()) < size:
        excerpt += "…"
    written = [title, options and f"Options: {' | '.join(options)}", excerpt]
    lines = "\n".join(filter(None, written)).splitlines()
    text = "\n".join([line, *(f"> {each}" for each in lines if each.strip())])
    return text.encode()[:_MOST_BYTES].decode(errors="ignore")


def encode(format: str, text: str) -> tuple[bytes, str]:
    """A request's body and its media type."""
    if format == "text":
        return text.encode(), "text/plain; charset=utf-8"
    # Slack reads <…> as a mention or a link, and would fetch a bare URL for a preview.
    body = {"text": escape(text, quote=False), "mrkdwn": False, "unfurl_links": False}
    return dump_json(body | {"unfurl_media": False}), "application/json"
