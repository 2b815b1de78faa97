"""Reads any table's texts, as PostgreSQL's catalogue describes it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from restante.storage.postgres.database import Sql
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/scrub")

Fields = dict[str, Any]

_ROWS_AT_ONCE = 250
# They hold only numbers and hashes.
_UNREAD = ("search_vectors", "spent_requests")
# Its unique indexes are partial.
_KEYS = {"search_entries": ("number",)}


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]  # without the space
    texts: tuple[str, ...]
    has_space: bool

    def fill(self, template: str, **parts: str) -> str:
        places = ", ".join(f"${n}" for n in range(1, len(self.key) + 1))
        key = ", ".join(f'"{name}"' for name in self.key)
        space = "space = $space" if self.has_space else "true"
        if self.name == "search_entries":
            space += " and number > 0"
        return template.format(
            table=self.name, key=key or "null::integer", places=places, space=space, **parts
        )

    def key_of(self, row: Fields) -> tuple[Any, ...]:
        return tuple(row[name] for name in self.key)

    async def rows(self, sql: Sql) -> AsyncIterator[Fields]:
        """In the order of their keys. A memory version comes with its whole text."""
        first, onward = (self.fill(each, limit=str(_ROWS_AT_ONCE)) for each in _PAGES)
        page, row = await sql.fetch(first), Fields()
        while page:
            for stored in page:
                before, row = row, dict(stored)
                if self.name == "memory_versions" and row["base"] is not None:
                    row["body"] = (before.get("body") or "") + row["body"]
                yield row
            page = await sql.fetch(onward, *self.key_of(row)) if len(page) == _ROWS_AT_ONCE else []

    async def row(self, sql: Sql, key: tuple[Any, ...]) -> Fields | None:
        return next(map(dict, await sql.fetch(self.fill(SQL.row), *key)), None)

    async def update(self, sql: Sql, key: tuple[Any, ...], values: Fields) -> None:
        numbered = enumerate(values, len(key) + 1)
        changes = ", ".join(f'"{name}" = ${number}' for number, name in numbered)
        await sql.fetch(self.fill(SQL.update, changes=changes), *key, *values.values())


_PAGES = (SQL.first_rows, SQL.next_rows)


async def all_tables(sql: Sql) -> dict[str, Table]:
    return {
        name: Table(name, _KEYS.get(name) or tuple(key), tuple(texts), has_space)
        for name, key, texts, has_space in await sql.fetch(SQL.tables)
        if texts and name not in _UNREAD
    }
