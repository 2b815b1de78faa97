"""What a session is told as it starts: who it is, what it holds, its mail and its memory."""

from collections.abc import Iterator
from typing import Any

from restante.app.client.lean import RefusedError
from restante.app.hosts.hook.news import Pending, describe
from restante.app.hosts.hook.quoting import NOTICE, quoted
from restante.app.hosts.hook.server import Server
from restante.app.hosts.hook.session import Session

_INDEXED_COLLECTIONS = 3
_INDEX_CHARACTERS = 600  # of each


def _holdings(me: dict[str, Any]) -> Iterator[str]:
    """A task's title is left out, as its maker wrote it."""
    held = {
        "tasks": [f"{task['id']} ({task['state']}, claim {task['claim']})" for task in me["tasks"]],
        "claims": [f"{claim['item_id']} until {claim['expires_at']}" for claim in me["claims"]],
        "leases": [
            f"{lease['id']} on {' '.join(map(quoted, lease['patterns']))}" for lease in me["leases"]
        ],
    }
    for name, each in held.items():
        if each:
            yield f"Your {name}: {', '.join(each + ['and more'] * (name in me['shortened']))}."


def _memory_index(server: Server, collections: list[str]) -> Iterator[str]:
    for name in collections[:_INDEXED_COLLECTIONS]:
        page = server.read("memory.read", collection=name, names_only=True)
        paths = [quoted(item["path"]) for item in page["items"]]
        while sum(map(len, paths)) > _INDEX_CHARACTERS:
            paths.pop()
        more = page["has_more"] or len(paths) < len(page["items"])
        yield f"Your memory `{name}`: {', '.join(paths + ['and more'] * more) or 'empty'}."
    if others := collections[_INDEXED_COLLECTIONS:]:
        yield f"Your other collections: {', '.join(others)}."
    if collections:
        yield f"Recall with the search and memory_read tools. {NOTICE}"


def briefing(server: Server, session: Session) -> str:
    lines, may_read_mail = [], True
    try:
        me = server.read("identity.whoami")
        may_read_mail = me["pending"] is not None
        lines += [f"Restante: you are @{me['handle']} in /{me['space']}.", *_holdings(me)]
        lines += _memory_index(server, me["collections"])
    except RefusedError as error:
        if error.retryable:  # a lasting refusal must keep no mail back
            raise
    if not may_read_mail:
        return "\n".join(lines)
    pending = Pending(server, session, everything=True)
    pending.take_untold()
    mail = describe(pending.items, pending.more) if pending.items else "nothing."
    return "\n".join([*lines, f"Pending{'' if lines else ' in Restante'}: {mail}"])
