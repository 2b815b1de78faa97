"""Reading a folder without following a link."""

import errno
import hashlib
import os
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from restante.app.client.sync.ignore import Ignores
from restante.app.client.sync.modes import is_executable
from restante.app.client.sync.spelling import Spellings
from restante.schema.core.names import composed
from restante.schema.operations.memory.item_paths import RESERVED_NAMES, folders_of, path_fault

# A file that changed this recently could change again without its times moving.
_SETTLED_NS = 2_000_000_000
_NO_LINK_OR_WAIT = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
_BLOCK_BYTES = 64 * 1024


def open_plain(file: Path | str) -> BinaryIO:
    opened = open(  # noqa: SIM115
        file, "rb", opener=lambda name, flags: os.open(name, flags | _NO_LINK_OR_WAIT)
    )
    if not stat.S_ISREG(os.fstat(opened.fileno()).st_mode):
        opened.close()
        raise OSError(errno.EINVAL, "Not a plain file")
    return opened


def digest_of(file: Path | str) -> str:
    hasher = hashlib.sha256()
    with open_plain(file) as opened:
        while block := opened.read(_BLOCK_BYTES):
            hasher.update(block)
    return "sha256:" + hasher.hexdigest()


@dataclass
class Scan:
    """What a folder holds, by composed path."""

    root: Path
    ignores: Ignores
    files: dict[str, str] = field(default_factory=dict)  # path -> digest
    unfit: dict[str, str] = field(default_factory=dict)  # the same, where no item can have the path
    refused: dict[str, str] = field(default_factory=dict)  # path -> why
    unreadable: set[str] = field(default_factory=set)  # some of those
    ignored: dict[str, str] = field(default_factory=dict)  # path -> why; a folder's ends in a slash
    executables: set[str] = field(default_factory=set)
    empty: set[str] = field(default_factory=set)  # folders
    mounts: set[str] = field(
        default_factory=set
    )  # folders on another file system than their parent
    spellings: Spellings = field(default_factory=Spellings)
    facts: dict[str, list[Any]] = field(default_factory=dict)  # for the next scan

    def why_ignored(self, path: str) -> str | None:
        """For a file, which need not be here."""
        if path in self.files:
            return None
        return self.ignored.get(f"{path}/") or self.ignores.reason(path, is_folder=False)

    def hides(self, path: str) -> bool:
        """Whether nothing is known of a path, so that it must not pass for deleted."""
        if self.refused and not self.refused.keys().isdisjoint([path, *folders_of(path)]):
            return True
        return bool(self.why_ignored(path))

    def exists(self, path: str) -> bool:
        return os.path.lexists(self.root / self.spellings.of(path))


def scan(root: Path, known: dict[str, list[Any]]) -> Scan:
    """Every file's digest. One whose size, times and inode are `known` is not read again."""
    found, settled = Scan(root, Ignores(root)), time.time_ns() - _SETTLED_NS
    folders = [("", root.stat().st_dev, True)]  # each with its device, and whether its path is fit

    def visit_file(path: str, entry: os.DirEntry[str]) -> None:
        status = entry.stat(follow_symlinks=False)
        marks = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        *old_marks, digest = known.get(path, [None])
        found.files[path] = digest = digest if marks == old_marks else digest_of(entry.path)
        if max(status.st_mtime_ns, status.st_ctime_ns) < settled:
            found.facts[path] = [*marks, digest]
        if is_executable(status):
            found.executables.add(path)

    def visit(spelled: str, entry: os.DirEntry[str], device: int, fit: bool) -> None:
        path, is_folder = composed(spelled), entry.is_dir(follow_symlinks=False)
        if path not in found.files:
            found.spellings.set(spelled)
        if reason := found.ignores.reason(path, is_folder):
            found.ignored[path + "/" * is_folder] = reason
        elif fault := not fit or (path not in known and path_fault(spelled)):
            if isinstance(fault, str):
                found.refused[path] = fault
            # It is read all the same, since a synced file may have been moved there.
            if is_folder:
                folders.append((spelled, device, False))
            elif entry.is_file(follow_symlinks=False):
                found.unfit[path] = digest_of(entry.path)
        elif entry.is_symlink():
            found.refused[path] = "is a link; links are neither followed nor stored"
        elif path in found.files and not is_folder:
            found.refused[path] = "is here twice, in two Unicode forms; rename one of them"
        elif is_folder:
            folders.append((spelled, its_device := os.lstat(entry.path).st_dev, True))
            if its_device != device:
                found.mounts.add(path)
        elif entry.is_file():
            visit_file(path, entry)
        else:
            found.refused[path] = "is neither a file nor a folder"

    def fail(spelled: str, error: OSError) -> None:
        found.refused.setdefault(composed(spelled), unreadable(error))
        found.unreadable.add(composed(spelled))

    while folders:
        folder, device, fit = folders.pop()
        try:
            with os.scandir(root / folder) as listing:
                entries = [entry for entry in listing if entry.name not in RESERVED_NAMES]
        except OSError as error:
            if not folder:
                raise
            fail(folder, error)
            continue
        if not entries:
            found.empty.add(composed(folder))
        for entry in entries:
            spelled = f"{folder}/{entry.name}" if folder else entry.name
            try:
                visit(spelled, entry, device, fit)
            except OSError as error:
                fail(spelled, error)
    return found


def unreadable(error: OSError) -> str:
    return f"cannot be read: {error.strerror}"
