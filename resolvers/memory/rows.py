"""The rows of new revisions, which one statement stores for all the writes of a transaction."""

from datetime import datetime
from typing import NamedTuple

from restante.resolvers.engine.buffering import flushes
from restante.resolvers.memory.heads import Head
from restante.resolvers.memory.newest import SQL
from restante.resolvers.memory.versions import few_at_a_time
from restante.storage.postgres.sql import Sql


class VersionRow(NamedTuple):
    """A row of `memory_versions`."""

    space: int
    collection: str
    path: str
    revision: int
    digest: str | None
    size: int
    file: str | None
    metadata_digest: str | None
    weight: int
    body: str | None
    metadata: str | None
    base: int | None
    appends: int | None


class PathRow(NamedTuple):
    """A row of `memory_paths`."""

    space: int
    collection: str
    path: str
    live: bool
    folded: str


class Change(NamedTuple):
    version: VersionRow
    source: int | None  # the revision of a stored version that supplies what the row leaves out
    path: PathRow | None  # if the path comes or goes


class NewRevision(NamedTuple):
    head: Head  # with this revision
    changes: list[Change]


async def _store(sql: Sql, heads: list[Head], changes: list[Change]) -> None:
    last = {head.id: head for head in heads}
    now: datetime | None = heads[0].revision.created_at if heads else None
    paths = {(row.collection, row.path): row for _, _, row in changes if row}
    versions = list(zip(*(change.version for change in changes), strict=True))
    await sql.fetch(
        SQL.store,
        list(last),
        [head.revision.number for head in last.values()],
        [head.revision.id for head in last.values()],
        [head.resource.row.generation for head in last.values()],
        now,
        [(head.resource.row.space, *head.revision) for head in heads],
        list(paths.values()),
        *(versions or [()] * len(VersionRow._fields))[1:],
        [change.source for change in changes],
    )


async def store_changes(sql: Sql, changes: list[Change], heads: list[Head]) -> None:
    """In pieces, since the event loop waits while a statement's arguments are encoded."""
    for some in few_at_a_time(changes) if changes else [[]]:
        await _store(sql, heads, some)
        heads = []


@flushes(NewRevision)
async def store_revisions(sql: Sql, revisions: list[NewRevision]) -> None:
    changes = [change for revision in revisions for change in revision.changes]
    await store_changes(sql, changes, [revision.head for revision in revisions])
