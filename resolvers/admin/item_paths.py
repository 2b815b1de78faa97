"""Takes a path out of a collection's whole history, for a purge or a scrub."""

from collections.abc import Mapping

from restante.resolvers.engine.unit import Unit
from restante.resolvers.search.unindex import unindex_versions
from restante.schema.operations.memory.item_paths import fold
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/purge")


async def replace_paths(unit: Unit, collection: str, new: Mapping[str, str]) -> list[int]:
    """Gives the revisions of the versions that it moved.

    An old path leaves no tombstone. A sync notices that it has an item too many.
    """
    folded = [*map(fold, new.values())]
    moved = await unit.fetch(SQL.replace_paths, collection, [*new], [*new.values()], folded)
    await unindex_versions(unit, [(collection, path, revision) for path, revision in moved])
    return [revision for _, revision in moved]
