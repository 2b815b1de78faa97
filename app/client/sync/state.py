"""What a folder remembers from one command to the next."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from restante.flush import flush_file
from restante.schema.core.errors import RestanteError
from restante.schema.core.names import composed


class Entry(NamedTuple):
    """A version of an item, and a revision from which to read it."""

    digest: str
    revision: int
    executable: bool | None = False  # None until the item's metadata has been read
    path: str | None = None  # as that revision has it, if not as the entry is filed

    def moved_from(self, path: str) -> "Entry":
        return self._replace(path=self.path or path)


def _filed(stored: dict[str, Entry]) -> dict[str, Entry]:
    """Each entry under its composed path."""
    entries = {}
    for path, fields in stored.items():
        key, entry = composed(path), Entry(*fields)
        entries[key] = entry if key == path else entry.moved_from(path)
    return entries


@dataclass
class Link:
    """The folder's dealings with one collection. Its paths are composed."""

    collection: str
    names: list[str] = field(default_factory=list)  # what commands have called it
    revision: int = 0
    revision_ids: list[str] = field(default_factory=list)  # those seen last; `revision`'s ends it
    remote: dict[str, Entry] = field(default_factory=dict)  # the items of `revision`
    base: dict[str, Entry] = field(default_factory=dict)  # what each local file grew out of
    held: list[str] = field(default_factory=list)  # gone as if by a wipe, and so not deleted
    mounts: list[str] = field(default_factory=list)  # subfolders on other file systems
    lost_deletions: list[str] = field(default_factory=list)  # by a restored server; never held
    sending: dict[str, str | None] = field(default_factory=dict)  # may be in the next revision

    def __post_init__(self) -> None:
        self.remote, self.base = _filed(self.remote), _filed(self.base)
        self.held = [*map(composed, self.held)]
        self.lost_deletions = [*map(composed, self.lost_deletions)]
        self.sending = {composed(path): digest for path, digest in self.sending.items()}

    def set_base(self, path: str, entry: Entry | None) -> None:
        """For the bytes. The base of the executable bit stays, as that syncs on its own."""
        old = self.base.get(path)
        executable = bool(old and old.executable)
        set_entry(self.base, path, entry and entry._replace(executable=executable))


class Swap(NamedTuple):
    """A local file that is about to be added, replaced, moved or deleted."""

    path: str  # as the disk spells it
    name: str  # of its new bytes while they are staged, and of its old ones once set aside
    old: str | None  # the digest that the file has
    keeps_old: bool  # as a conflict copy
    collection: str
    entry: Entry | None  # its base afterwards; None deletes it
    other_item: str | None = None  # whose change this is, if the file was moved here
    target: str | None = None  # where the old file goes, in place of being deleted

    @property
    def file(self) -> str:
        return composed(self.path)

    @property
    def item(self) -> str:
        return self.other_item or self.file


class Aside(NamedTuple):
    """A file that was moved out of a swap's way."""

    path: str
    spent: str | None  # with this digest it may be dropped


@dataclass
class State:
    links: dict[str, Link] = field(default_factory=dict)
    # Path -> size, times, inode and digest, to spare reading files that have not changed.
    scanned: dict[str, list[Any]] = field(default_factory=dict)
    swaps: list[Swap] = field(default_factory=list)
    asides: dict[str, Aside] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._saved = b""

    @classmethod
    def load(cls, file: Path) -> "State":
        try:
            saved = file.read_bytes()
            data = orjson.loads(saved)
            swaps = [Swap(*swap) for swap in data["swaps"]]
            state = cls(
                {id: Link(**link) for id, link in data["links"].items()},
                dict(data["scanned"]),
                [swap._replace(entry=swap.entry and Entry(*swap.entry)) for swap in swaps],
                {name: Aside(*aside) for name, aside in data["asides"].items()},
            )
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError, LookupError, AttributeError):
            raise RestanteError(
                "invalid_sync_state",
                f"{file} is damaged. Delete it: the next sync then deletes nothing, "
                "and keeps both versions of files that differ.",
            ) from None
        state._saved = saved
        return state

    def save(self, file: Path) -> None:
        data = orjson.dumps(self, default=list)
        if data != self._saved:
            replace_file(file, data)
            self._saved = data


def replace_file(file: Path, data: bytes) -> None:
    """All or nothing, and flushed."""
    draft = file.with_suffix(".new")
    draft.write_bytes(data)
    flush(draft)
    draft.replace(file)
    flush(file.parent)


def flush(path: Path) -> None:
    """Make a file's bytes, or a folder's names, survive a power cut."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        flush_file(descriptor)
    finally:
        os.close(descriptor)


def set_entry(entries: dict[str, Entry], path: str, entry: Entry | None) -> None:
    if entry:
        entries[path] = entry
    else:
        entries.pop(path, None)
