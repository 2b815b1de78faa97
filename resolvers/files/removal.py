"""Removing files for good. Whoever calls this sees to the search index."""

from collections.abc import Collection
from datetime import timedelta

from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.unit import Unit
from restante.storage.postgres.sql import Queries

SQL = Queries("files/removal")

# Long enough for a download, and for a backup that has listed the blobs.
GRACE = timedelta(hours=24)


async def discard_contents(unit: Unit, contents: Collection[str]) -> None:
    """Except those that a file still has."""
    await unit.fetch(SQL.discard_unshared, list(contents), unit.now + GRACE)
    await recount_soon(unit)


async def remove_files(unit: Unit, ids: Collection[str]) -> None:
    if ids:
        await discard_contents(
            unit, {id for (id,) in await unit.fetch(SQL.remove_files, list(ids))}
        )
