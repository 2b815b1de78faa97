"""The executable bit, which travels in an item's metadata and merges apart from its bytes."""

import os
import stat
from pathlib import Path
from typing import Any

_KEY = "executable"


def is_marked(metadata: dict[str, Any] | None) -> bool:
    return (metadata or {}).get(_KEY) is True


def marked(metadata: dict[str, Any] | None, executable: bool) -> dict[str, Any]:
    others = {key: value for key, value in (metadata or {}).items() if key != _KEY}
    return others | {_KEY: True} if executable else others


def is_executable(status: os.stat_result) -> bool:
    return bool(status.st_mode & stat.S_IXUSR)


def set_executable(file: Path, executable: bool) -> None:
    """Whoever may read the file may run it."""
    mode = stat.S_IMODE(file.stat().st_mode)
    file.chmod(mode | (mode & 0o444) >> 2 if executable else mode & ~0o111)


def keeps_the_bit(folder: Path) -> bool:
    """Windows, FAT and many network drives show the same bit for every file."""
    probe = folder / "mode"
    try:
        probe.touch()
        before = is_executable(probe.stat())
        set_executable(probe, True)
        return is_executable(probe.stat()) and not before
    except OSError:
        return False
    finally:
        probe.unlink(missing_ok=True)
