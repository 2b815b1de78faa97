"""Changing a folder so that neither a kill nor an edit at the same moment loses a byte.

No file is ever overwritten. The old one is moved aside, the new one takes its name only if that
is free, and the old one is dropped only once it proves to be what the scan saw. A journal that
is written first lets the next command finish what a killed one began.
"""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath, PureWindowsPath

from filelock import FileLock, Timeout

from restante.app.client.sync.ignore import WITHHELD_FILE
from restante.app.client.sync.modes import keeps_the_bit
from restante.app.client.sync.scan import Scan, digest_of, scan
from restante.app.client.sync.state import Aside, State, Swap, flush, replace_file
from restante.schema.core.errors import RestanteError
from restante.schema.operations.memory.item_paths import STATE_FOLDER, fold, folders_of, path_fault

_LOCK_SECONDS = 30
_STEM_BYTES = 160


def conflict_path(path: str, digest: str, attempt: int = 1) -> str:
    """The same content gets the same name on every machine, so copies do not multiply."""
    name = PurePosixPath(path)
    stem = name.stem.encode()[:_STEM_BYTES].decode(errors="ignore")
    mark = digest.removeprefix("sha256:")[:8] + (f"-{attempt}" if attempt > 1 else "")
    copy = name.with_name(f"{stem}.conflict-{mark}{name.suffix[:16]}")
    return copy.name if path_fault(str(copy)) else str(copy)  # the path may have no room left


def local_path(root: Path, path: str) -> Path:
    """Where an item lies below `root`. Neither its name nor a link can lead elsewhere."""
    if fault := path_fault(path):
        raise OSError(errno.EINVAL, f"It {fault}", path)
    if os.name == "nt" and any(
        ":" in n or PureWindowsPath(n).is_reserved() for n in path.split("/")
    ):
        raise OSError(errno.EINVAL, "Windows does not allow this name", path)
    for folder in folders_of(path):
        if (root / folder).is_symlink():
            raise OSError(errno.ELOOP, f"{folder} is a link", path)
    return root / path


def _move_to_free(source: Path, target: Path) -> None:
    """Raises FileExistsError rather than replace anything."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # empty folders hold nothing to lose
        for folder, _, _ in () if target.is_symlink() else os.walk(target, topdown=False):
            os.rmdir(folder)
    try:
        os.link(source, target)
    except OSError:  # also on file systems without hard links
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, "Something else has this name", target) from None
        source.rename(target)
    else:
        source.unlink()


class Folder:
    def __init__(self, root: Path, on_step: Callable[[str], None]) -> None:
        self.root = root
        self._on_step = on_step
        self._work = root / STATE_FOLDER
        self.staging = self._work / "new"
        self._aside = self._work / "old"
        self._state_file = self._work / "state.json"
        self.state = State()
        self.keeps_modes = os.name != "nt"

    def load(self) -> None:
        self.state = State.load(self._state_file)

    def save(self) -> None:
        self.state.save(self._state_file)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One command at a time. A failure is cleared up in the same way as a kill."""
        for folder in (self._work, self.staging, self._aside):
            if folder.is_symlink():
                raise OSError(errno.ELOOP, "This is a link. Delete it", str(folder))
            folder.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError), (self._work / ".gitignore").open("x") as ignore:
            ignore.write("*\n")
        try:
            with FileLock(self._work / "lock", timeout=_LOCK_SECONDS):
                self.load()
                self.keeps_modes = keeps_the_bit(self.staging)
                try:
                    yield
                except BaseException:
                    self.load()
                    self.settle(last=True)
                    raise
                self.save()
        except Timeout:
            message = f"Another command is syncing {self.root}. Try again when it has ended."
            raise RestanteError("folder_busy", message, retryable=True) from None

    def scan(self) -> Scan:
        found = scan(self.root, self.state.scanned)
        self.state.scanned = found.facts
        return found

    def set_withheld(self, paths: Iterable[str]) -> None:
        lines = "".join(f"{path}\n" for path in sorted(paths))
        replace_file(self.root / WITHHELD_FILE, lines.encode(errors="surrogateescape"))

    def apply(self, swaps: list[Swap]) -> dict[str, OSError | None]:
        """Gives the paths that stay as they were, each with an error, or None if it was edited."""
        flush(self.staging)
        self.state.swaps = swaps
        self.save()
        self._on_step("journalled")
        failed: dict[str, OSError | None] = {}
        for swap in sorted(swaps, key=lambda swap: swap.entry is not None):  # deletions free names
            try:
                if not self._swap(swap):
                    failed[swap.path] = None
            except OSError as error:
                failed[swap.path] = error
        self._respell_folders(swaps)
        return failed

    def _respell_folders(self, swaps: list[Swap]) -> None:
        """Where the disk disregards case, a folder that did not empty has kept its old name."""
        old = {fold(f): f for swap in swaps if not swap.entry for f in folders_of(swap.path)}
        new = (swap.path if swap.entry else swap.target for swap in swaps)
        for folder in sorted({f for path in new if path for f in folders_of(path)}):
            if (before := old.get(fold(folder), folder)) != folder:
                with suppress(OSError):
                    source, target = local_path(self.root, before), local_path(self.root, folder)
                    if os.path.samestat(source.lstat(), target.lstat()):
                        source.rename(target)

    def _swap(self, swap: Swap) -> bool:
        file, new, old = local_path(self.root, swap.path), *self._spares(swap.name)
        if swap.old:
            if not file.exists() or digest_of(file) != swap.old:
                return False
            self._on_step("checked")
            if swap.entry:
                shutil.copymode(file, new)
            file.rename(old)
            self._on_step("set_aside")
        if swap.entry:
            try:
                _move_to_free(new, file)
            except FileExistsError:
                if file.is_file() and not file.is_symlink():
                    return False
                raise
        else:
            with suppress(OSError):
                for folder in folders_of(swap.path):
                    (self.root / folder).rmdir()
        self._on_step("swapped")
        return True

    def _spares(self, name: str) -> tuple[Path, Path]:
        return self.staging / name, self._aside / name

    def settle(self, *, last: bool) -> dict[str, str]:
        """Record the swaps that happened, and bring back what was set aside but is not spent.

        Gives each such file's path and the path that it now has. A spent file waits for the `last`
        call of a command, since a program that has it open may still write to it.
        """
        self._record_swaps()
        moved = {}
        for name, aside in list(self.state.asides.items()):
            old = self._aside / name
            if old.exists():
                if (digest := digest_of(old)) != aside.spent:
                    moved[aside.path] = self._bring_back(old, aside.path, digest)
                    self._on_step("brought_back")
                elif not last:
                    continue
                old.unlink(missing_ok=True)
            del self.state.asides[name]
        for leftover in self.staging.iterdir():
            leftover.unlink()
        return moved

    def _record_swaps(self) -> None:
        state = self.state
        if not state.swaps:
            return
        for swap in state.swaps:
            new, old = self._spares(swap.name)
            done = (not new.exists() or new.stat().st_nlink > 1) if swap.entry else old.exists()
            if done:
                state.links[swap.collection].set_base(swap.item, swap.entry)
            if swap.old:
                spent = swap.old if done and not swap.keeps_old else None
                state.asides[swap.name] = Aside(swap.target or swap.path, spent)
        for folder in {"", *(above for swap in state.swaps for above in folders_of(swap.path))}:
            with suppress(OSError):  # it may be gone
                flush(self.root / folder)
        state.swaps = []
        self.save()
        self._on_step("recorded")

    def _bring_back(self, old: Path, path: str, digest: str) -> str:
        """To its own name if that is free, or else to a conflict copy's."""
        above = (self.root / folder for folder in folders_of(path))
        if any(folder.is_symlink() or folder.is_file() for folder in above):
            path = conflict_path(PurePosixPath(path).name, digest)  # its folder cannot be made
        for attempt in count():
            name = conflict_path(path, digest, attempt) if attempt else path
            file = local_path(self.root, name)
            with suppress(FileExistsError):
                _move_to_free(old, file)
                flush(file.parent)
                break
            if file.is_file() and not file.is_symlink() and digest_of(file) == digest:
                break
        return name
