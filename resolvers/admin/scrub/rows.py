"""Finds and rewrites the text in rows."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from restante.resolvers.admin.scrub import memory
from restante.resolvers.admin.scrub.anchors import Anchors
from restante.resolvers.admin.scrub.columns import PATHS, ignores_case, rewrite_of
from restante.resolvers.admin.scrub.places import Place
from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.admin.scrub.tables import SQL, Fields, Table
from restante.resolvers.engine.result_format import stored_json, with_json
from restante.resolvers.engine.unit import Unit
from restante.resolvers.memory.appends import detach
from restante.resolvers.search.unindex import reindex
from restante.schema.codec import canonical_json, digest
from restante.schema.core import errors
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import RequestRow

_OURS = re.compile(r"[a-z]+_[0-9a-f]{32}|sha256:[0-9a-f]{64}")
_HOLDERS = ("resource", "collection", "message", "repository", "id", "subject")
_NOT_A_TEXT = "It is a name or a setting that others depend on. End or change what has it."
_LEFT = {
    "ledger": "The ledger has it in a name. That is kept for restores, and no request reads it.",
    "requests": "It is a request's id or part of its answer, which only its sender can read.",
}

Key = tuple[Any, ...]


@dataclass
class Found:
    places: Counter[Place] = field(default_factory=Counter)
    rows: list[tuple[Table, Key]] = field(default_factory=list)
    paths: set[tuple[str, str]] = field(default_factory=set)
    indexed: set[tuple[str, str]] = field(default_factory=set)


def _texts(table: Table, row: Fields) -> Iterator[tuple[str, str]]:
    for column in table.texts:
        if not (value := row[column]):
            continue
        if (table.name, column) == ("requests", "result"):
            value = stored_json(RequestRow(**row))
        if isinstance(value, bytes):
            value = value.decode(errors="replace")
        yield column, value if isinstance(value, str) else json.dumps(value)


def _changes(secret: Secret, table: Table, row: Fields) -> Fields:
    if table.name == "requests":
        if not (request := RequestRow(**row)).result:
            return {}
        old = json.loads(stored_json(request))
        new = old | {"data": secret.our_json(old["data"])}
        return {} if new == old else {"result": with_json(request, canonical_json(new))}
    return {
        column: new
        for column in table.texts
        if row[column]
        and (rewrite := rewrite_of(table.name, column, row))
        and (new := rewrite(secret, row[column])) != row[column]
    }


def _holding(secret: Secret, table: Table, row: Fields) -> Iterator[str]:
    for column, text in _texts(table, row):
        if secret.in_name(text) if ignores_case(table.name, column) else secret.in_text(text):
            if _OURS.fullmatch(text) and not rewrite_of(table.name, column, row):
                raise errors.INVALID_ARGUMENT(
                    "The text is part of an id or a digest of the server's, so it cannot be "
                    "replaced. To remove what has that id, use `msg admin purge`."
                )
            if secret.in_text(text) or table.name != "requests" or _changes(secret, table, row):
                yield column
        elif table.name == "requests" and secret.digests.keys() & _OURS.findall(text):
            yield column


async def find(sql: Sql, secret: Secret, table: Table, found: Found, anchors: Anchors) -> None:
    async for row in table.rows(sql):
        if not (columns := list(_holding(secret, table, row))):
            continue
        if table.name == "search_entries":  # it only repeats what is found elsewhere
            found.indexed.add((row["resource"], row["item"]))
            continue
        holder = next((str(row[name]) for name in _HOLDERS if row.get(name)), "")
        if changes := _changes(secret, table, row):
            found.rows.append((table, table.key_of(row)))
        for column in columns:
            if (table.name, column) in PATHS:
                found.paths.add((row["collection"], row["path"]))
            anchors.add_row(table, column, row)
            follows = (table.name, column) in PATHS or table.name == "revision_signatures"
            left = "" if follows or column in changes else _LEFT.get(table.name, _NOT_A_TEXT)
            if not (follows and table.name != "memory_versions"):
                place = Place(f"{table.name}.{column}", holder, row.get("path", ""), left)
                found.places[place] += 1


async def announce(unit: Unit, ids: list[str]) -> None:
    """Have the index, and whoever keeps a copy by sync, read these resources again."""
    await unit.fetch(SQL.touch, ids)
    await reindex(unit, [(id, "") for id in ids])
    for resource in (await unit.find_ids(ids)).values():
        if resource.row.type in ("message", "post", "file"):
            unit.publish(resource.row.type, "scrubbed", resource.id, resource.parent)


async def rewrite(unit: Unit, secret: Secret, rows: list[tuple[Table, Key]]) -> None:
    changed: set[str] = set()
    for table, key in rows:
        if table.name == "memory_versions":
            await detach(unit, [key])
        if not (row := await table.row(unit, key)) or not (new := _changes(secret, table, row)):
            continue
        if "body" in new:
            data = new["body"].encode()
            new |= {"digest": digest(data), "size": len(data)}
            secret.digests[row["digest"]] = new["digest"], new["size"]
        if table.name == "memory_versions":
            await memory.rewrite_version(unit, table, row, new)
            continue
        await table.update(unit, key, new)
        if table.name == "revisions":
            await unit.fetch(SQL.unsign, row["seq"])
        if table.name in ("revisions", "resources"):
            changed.add(row.get("resource") or row["id"])
    await announce(unit, sorted(changed))
