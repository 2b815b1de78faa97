"""Pending items that a session has not been told of, as counts and handles."""

import json
from typing import Any

from restante.app.client.lean import RefusedError
from restante.app.hosts.hook.server import Server
from restante.app.hosts.hook.session import Session

Data = dict[str, Any]

_PENDING = {"pending": True, "headers_only": True, "limit": 200}
_LOST_POSITION = ("cursor_scope_changed", "invalid_cursor", "resync_required")
_NAMED_SENDERS = 5
_READY = "ready task"


def _noun_and_sender(item: Data) -> tuple[str, str]:
    noun, about = item["type"], item.get("header") or item[item["type"]]
    if noun == "task":
        noun = _READY if about["event"] == "ready" else "task update"
    sender = next(about[role] for role in ("sender", "by", "author", "recipient") if role in about)
    return "memory revision" if noun == "memory" else noun, sender["handle"]


def describe(items: list[Data], more: bool) -> str:
    """Holds nothing that a sender wrote, since a host gives it the weight of its own words."""
    senders: dict[str, list[str]] = {}
    for noun, handle in map(_noun_and_sender, items):
        senders.setdefault(noun, []).append(f"@{handle}")
    parts = []
    for noun, handles in senders.items():
        named = list(dict.fromkeys(handles))
        who = ", ".join(named[:_NAMED_SENDERS]) + (" and others" if named[_NAMED_SENDERS:] else "")
        parts.append(f"{len(handles)} {noun}{'s' * (len(handles) > 1)} from {who}")
    remedy = "Read with the inbox tool" + ("; task_claim takes a task" if _READY in senders else "")
    return f"{'; '.join(parts + ['and more'] * more)}. {remedy}."


class Pending:
    """The pending items after a session's position, or all of them."""

    def __init__(
        self, server: Server, session: Session, *, everything: bool = False, wait: int = 0
    ) -> None:
        self._session = session
        self._start = {} if everything else json.loads(session.get("position") or "{}")
        try:
            page = server.read("inbox.read", **_PENDING, **self._start, wait=wait)
        except RefusedError as error:
            if error.code not in _LOST_POSITION:
                raise
            page = server.read("inbox.read", **_PENDING)
        self._end, self.more = {"cursor": page["cursor"]}, page["has_more"]
        self.items: list[Data] = page["items"]
        if self.more:  # the rest of a backlog is not news at every later tool
            newest = server.read("inbox.read", **_PENDING, newest_first=True)["items"]
            after = max((item["seq"] for item in self.items), default=0)
            self.items += [item for item in newest if item["seq"] > after]
            self._end = {"after": newest[0]["seq"]} if newest else self._end
            self.more = not newest or newest[-1]["seq"] > after

    def take_untold(self) -> list[Data]:
        untold = [item for item in self.items if self._session.is_first_to_tell(item["item_id"])]
        if self._end != self._start:
            self._session.set("position", json.dumps(self._end))
        return untold

    def news(self, tool_result: object = None) -> str:
        """What the model has just read in `tool_result` is no news."""
        shown = str(tool_result) if self.items else ""
        untold = [item for item in self.take_untold() if item["item_id"] not in shown]
        return f"Restante, new for you: {describe(untold, self.more)}" if untold else ""
