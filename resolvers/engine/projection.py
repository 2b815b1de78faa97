"""The facts of a resource, for `discovery.*` and for `return_fields` alike.

A new type of resource adds a fact with a field on the `Resource` record and an `adds_facts`.
"""

import json
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.result import members
from restante.schema.operations.browse import discovery
from restante.storage.postgres.database import Row
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/projection")

Facts = dict[str, Any]
Describe = Callable[[Context, Sequence[Resource]], Awaitable[Sequence[Mapping[str, Any]]]]

# All but those that are large, or cost a statement of their own.
USUAL = tuple(name for name in discovery.FACTS if name not in ("content", "instructions"))


def revision_path(id: str, revision: str) -> str:
    return f"/_r/{id}/rev/{revision}"


_AS_STORED = "id type name parent owner state visibility generation thread reply_to revision"
_OF_RESOURCE: dict[str, Callable[[Resource], Any]] = {
    **{name: attrgetter(f"row.{name}") for name in _AS_STORED.split()},
    "path": attrgetter("path"),
    "stable_path": lambda r: f"/_r/{r.row.id}",
    "tags": lambda r: r.row.tags or [],
    "created_at": lambda r: format_time(r.row.created_at),
    "modified_at": lambda r: format_time(r.row.modified_at),
    "revision_path": lambda r: r.row.revision and revision_path(r.row.id, r.row.revision),
}
_DETAILS: dict[str, Callable[[Row], Any]] = {
    **{name: itemgetter(name) for name in ("title", "media_type", "size", "digest")},
    "revision_created_at": lambda v: format_time(v["revision_created_at"]),
    "metadata": lambda v: v["metadata"] and json.loads(v["metadata"]),
    "attachments": lambda v: v["attachments"] or [],
}
_OF_REVISION = _DETAILS | {
    "author": itemgetter("author"),
    "author_handle": itemgetter("author"),  # until `_name_authors`
    "content": itemgetter("body"),
}
_ADDED: list[tuple[frozenset[str], str | None, Describe]] = []


def adds_facts(*names: str, of_type: str | None = None) -> Callable[[Describe], Describe]:
    """Register what gives these facts for a list of readable resources, a mapping for each."""

    def register(describe: Describe) -> Describe:
        _ADDED.append((frozenset(names), of_type, describe))
        return describe

    return register


def revision_columns(fields: Collection[str]) -> str:
    """The columns of a revision `v` that give these fields. The author is always among them."""
    columns = ["v.author"]
    if not _DETAILS.keys().isdisjoint(fields):
        columns.append(SQL.details)
    if "content" in fields:
        columns.append("v.body")
    return ", ".join(columns)


async def revisions_of(
    context: Context, resources: Sequence[Resource], fields: Collection[str] = discovery.FACTS
) -> list[Row | None]:
    seqs = [resource.row.revision_seq for resource in resources]
    if not any(seqs):
        return [None] * len(seqs)
    statement = SQL.revisions.format(revision=revision_columns(fields))
    rows = await context.fetch(statement, seqs)
    by_seq = {row["seq"]: row for row in rows}
    return [by_seq.get(seq) for seq in seqs]


async def _name_authors(context: Context, ids: list[str | None]) -> list[str | None]:
    written = {id for id in set(ids) if id}
    authors = await context.members(written)  # Root is no member
    handles: dict[str | None, str] = {i: authors[i].subject.handle for i in written if i in authors}
    return list(map(handles.get, ids))


async def facts_of(
    context: Context,
    resources: Sequence[Resource],
    fields: Collection[str],
    revisions: Sequence[Row | None] | None = None,
) -> list[Facts]:
    """These fields of each resource, at the revision that its row names. Not authorized.

    A caller that has read those revisions, with the `revision_columns` of the fields, gives them.
    """
    if revisions is None and not _OF_REVISION.keys().isdisjoint(fields):
        revisions = await revisions_of(context, resources, fields)
    columns: dict[str, list[Any]] = {}
    for name in fields:
        if of_resource := _OF_RESOURCE.get(name):
            columns[name] = list(map(of_resource, resources))
        elif revisions and (of_revision := _OF_REVISION.get(name)):
            columns[name] = [revision and of_revision(revision) for revision in revisions]
        else:
            columns[name] = [None] * len(resources)
    types = set(map(_OF_RESOURCE["type"], resources))
    for names, of_type, describe in _ADDED:
        if (of_type in types if of_type else types) and (chosen := names.intersection(fields)):
            places = [i for i, r in enumerate(resources) if of_type in (None, r.row.type)]
            added = await describe(context, [resources[i] for i in places])
            for place, more in zip(places, added, strict=True):
                for name in chosen:
                    columns[name][place] = more[name]
    if "author_handle" in columns:
        columns["author_handle"] = await _name_authors(context, columns["author_handle"])
    facts = [columns.copy() for _ in resources]
    for name, column in columns.items():
        for each, value in zip(facts, column, strict=True):
            each[name] = value
    return facts


def as_record(facts: Facts) -> discovery.Resource:
    """A record whose JSON has just these keys. Its other fields read as None."""
    record = object.__new__(discovery.Resource)
    record.__dict__ = facts
    return record


async def records_of(
    context: Context,
    resources: Sequence[Resource],
    fields: Collection[str] = USUAL,
    revisions: Sequence[Row | None] | None = None,
) -> list[discovery.Resource]:
    chosen = dict.fromkeys(("id", *fields))
    return list(map(as_record, await facts_of(context, resources, chosen, revisions)))


def check_fields(fields: Sequence[str]) -> None:
    for name in fields:
        if name not in USUAL:
            raise errors.INVALID_REQUEST_ENVELOPE(
                f"{errors.quoted(name)} cannot be returned. Choose from: {', '.join(USUAL)}.",
                field="return_fields",
            )


async def project(context: Context, envelope: dict[str, Any], fields: Sequence[str]) -> None:
    """Add `data.projection`, as the resources stand now."""
    if "resources" not in envelope:
        raise errors.PROJECTION_UNAVAILABLE(field="return_fields")
    resources = [
        await context.resource(ref["id"], field="return_fields") for ref in envelope["resources"]
    ]
    projection = await facts_of(context, resources, fields)
    envelope["data"] = members(envelope["data"]) | {"projection": projection}
