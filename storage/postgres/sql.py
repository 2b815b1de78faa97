"""Loads the named statements in `storage/queries/`, and gives them their space."""

import re
from collections.abc import Coroutine
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Protocol

from asyncpg import Record

QUERIES = Path(__file__).parents[1] / "queries"


def _sections(file: str, heading: str) -> dict[str, str]:
    text = (QUERIES / f"{file}.sql").read_text(encoding="utf-8")
    _, *parts = re.split(rf"^-- {heading}: (\w+)\n", text, flags=re.MULTILINE)
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


@cache
def _macros() -> dict[str, str]:
    sections = _sections("macros", "macro").items()
    return {name: re.sub(r"(?m)^--.*\n", "", text) for name, text in sections}


def _expand(call: re.Match[str]) -> str:
    return _macros()[call[1]].format(*call[2].split(", "))


class Queries:
    """One file's statements, each under a `-- name: ...` line, as attributes."""

    def __init__(self, name: str) -> None:
        for key, text in _sections(name, "name").items():
            setattr(self, key, re.sub(r"@(\w+)\(([^()]*)\)", _expand, text))

    def __getattr__(self, name: str) -> str:
        raise AttributeError(f"There is no statement named {name}.")


class Sql(Protocol):
    """Runs statements: on any pooled connection, or inside one transaction."""

    def fetch(self, query: str, /, *arguments: Any) -> Coroutine[Any, Any, list[Record]]: ...


@lru_cache(maxsize=2048)
def number_space(query: str, place: int) -> str | None:
    """The statement with `$space` as the parameter at this place, or None if it has none."""
    return query.replace("$space", f"${place}::integer") if "$space" in query else None


@dataclass(frozen=True, slots=True)
class InSpace:
    """Runs statements with `$space` filled in, so that no caller can name another by mistake."""

    sql: Sql
    space: int

    def fetch(self, query: str, /, *arguments: Any) -> Coroutine[Any, Any, list[Record]]:
        if numbered := number_space(query, len(arguments) + 1):
            return self.sql.fetch(numbered, *arguments, self.space)
        return self.sql.fetch(query, *arguments)
