"""What a command tells of each path."""

from dataclasses import dataclass
from typing import Literal

from restante.app.client.sync.folder import conflict_path
from restante.app.client.sync.scan import Scan
from restante.app.client.sync.state import Link, Swap

Action = Literal[
    "sent", "received", "deleted_remote", "deleted_local", "moved", "merged", "kept",
    "conflict", "behind", "held", "refused",
]  # fmt: skip

_UNDONE = ("behind", "held", "refused")  # each round finds these anew


@dataclass(frozen=True)
class Event:
    """What became of one path."""

    path: str
    action: Action
    detail: str | None = None

    @property
    def needs_attention(self) -> bool:
        return self.action == "conflict" or self.action in _UNDONE


@dataclass(frozen=True)
class Ignored:
    """A file, or a folder with a slash at its end, that was left out."""

    path: str
    reason: str
    on_server: bool


class Report:
    def __init__(self) -> None:
        self.events: dict[str, Event] = {}
        self.ignored: list[Ignored] = []

    def begin_round(self) -> None:
        self.events = {p: e for p, e in self.events.items() if e.action not in _UNDONE}

    def tell(self, path: str, action: Action, detail: str | None = None) -> None:
        if (told := self.events.get(path)) is None or told.action != "conflict":
            self.events[path] = Event(path, action, detail)

    def tell_if_untold(self, path: str, action: Action) -> None:
        self.events.setdefault(path, Event(path, action))

    def refused(self, faults: dict[str, str]) -> None:
        for path, fault in faults.items():
            self.tell(path, "refused", fault)

    def conflict(self, path: str, copy: str) -> None:
        self.tell(path, "conflict", f"now has the server's version; yours is {copy}")

    def swapped(self, swap: Swap, *, on_both_sides: bool) -> None:
        if swap.target:
            self.tell(swap.file, "moved", f"is now {swap.target}, as on the server")
        elif swap.keeps_old and swap.old:
            self.conflict(swap.file, conflict_path(swap.path, swap.old))
        elif not on_both_sides:
            self.tell(swap.file, "received" if swap.entry else "deleted_local")
        elif swap.old:
            self.tell(swap.file, "merged")
        else:
            self.tell(swap.file, "kept", "was deleted here, but edited on the server")

    def left_out(self, link: Link, scan: Scan) -> None:
        self.refused(scan.refused)
        there = {path: why for path in link.remote if (why := scan.why_ignored(path))}
        found = sorted((scan.ignored | there).items())
        self.ignored = [Ignored(path, why, path in there) for path, why in found]
