"""Spells local paths as leases do: from the top of their Git work tree."""

import codecs
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from restante.schema.operations.leases.globs import overlap, segments


def listed_paths(data: bytes) -> list[str]:
    """Paths with NUL between them, or one to a line, where Git may have quoted them."""
    if b"\0" in data:
        names = data.split(b"\0")
    else:
        lines = data.removeprefix(codecs.BOM_UTF8).splitlines()
        names = [_unquoted(line) for line in lines]
    return [os.fsdecode(name) for name in names if name.strip()]


def _unquoted(line: bytes) -> bytes:
    if re.fullmatch(rb'"([^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])+"', line):
        return line[1:-1].decode("unicode_escape").encode("latin-1")
    return line


def _is_top(folder: Path) -> bool:
    """A submodule is no top: its files have one name, from inside it and from outside."""
    marker = folder / ".git"
    if os.path.isfile(marker):
        return b"/modules/" not in marker.read_bytes()
    return os.path.isdir(marker)


class WorkTrees:
    """Outside any work tree, `here` or the current folder stands for the top."""

    def __init__(self, here: str = ".") -> None:
        self._here = Path(os.path.realpath(here))
        self._top_of = cache(self._find_top)
        self._real = cache(lambda folder: Path(os.path.realpath(folder)))

    def _find_top(self, folder: Path) -> Path | None:
        if _is_top(folder):
            return folder
        return None if folder.parent == folder else self._top_of(folder.parent)

    def spell(self, text: str, *, from_top: bool = False) -> str | None:
        """None for a path that lies in no work tree and not below the current folder."""
        text = text.replace("\\", "/")
        if from_top and not os.path.isabs(text):
            return os.path.normpath(text) + "/" * text.endswith("/")
        path = self._here / text
        is_folder = text.endswith("/") or path.name == ".." or os.path.isdir(path)
        folder = self._real(path if is_folder else path.parent)
        top = self._top_of(folder) or self._here
        if not folder.is_relative_to(top):
            return None
        return (folder.relative_to(top) / ("**" if is_folder else path.name)).as_posix()

    def pattern(self, text: str, *, from_top: bool = False) -> str | None:
        """What to lease for a name, a path or a glob."""
        if is_bare_name(text):
            return text
        return self.spell(os.path.expanduser(text), from_top=from_top)


def is_bare_name(text: str) -> bool:
    """`deploy` or `db:users`: it has nothing of a path, and no file here is called that."""
    return not re.search(r"[/\\*?.]", text) and not os.path.lexists(text)


def held_paths(paths: dict[str, bool], leases: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each path that a lease covers, with the first such. `paths` tells which are surely files."""
    patterns = [(segments(pattern), lease) for lease in leases for pattern in lease["patterns"]]
    for path, is_file in paths.items():
        names = segments(path, is_file=is_file)
        if lease := next((lease for held, lease in patterns if overlap(names, held)), None):
            yield {"path": path, "lease": lease}
