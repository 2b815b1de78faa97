"""Removing the memory versions that no retained revision has."""

from collections.abc import Sequence
from functools import partial

from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.sweeping import ROWS_IN_A_TURN, Sweep
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.removal import remove_files
from restante.resolvers.search.unindex import unindex_versions
from restante.storage.postgres.sql import Queries

SQL = Queries("retention/history")

_BYTES_IN_A_TURN = 8 * 2**20


async def _remove(unit: Unit, collection: str, keys: Sequence[tuple[str, int]]) -> None:
    """A version never comes back into use, so nothing needs checking again."""
    paths, revisions = zip(*keys, strict=True)
    files = {
        file for (file,) in await unit.fetch(SQL.remove_versions, collection, paths, revisions)
    }
    await unit.fetch(SQL.remove_paths, collection, paths)
    await unindex_versions(unit, [(collection, *key) for key in keys])
    await remove_files(unit, [id for (id,) in await unit.fetch(SQL.unused, list(files - {None}))])
    await recount_soon(unit)


async def remove_versions(sweep: Sweep) -> None:
    for collection, oldest in await sweep.fetch(SQL.shortened):
        after = ("", 0)
        # In the order of the key, so that a tombstone outlasts what it hides.
        while rows := await sweep.fetch(SQL.versions, collection, oldest, *after, ROWS_IN_A_TURN):
            keys, size = [], 0
            for path, revision, stored, obsolete in rows:
                after = (path, revision)
                if obsolete:
                    keys.append(after)
                    if (size := size + stored) > _BYTES_IN_A_TURN:
                        break
            if keys:
                await sweep.turn(partial(_remove, collection=collection, keys=keys))
                sweep.removed["memory versions"] += len(keys)
