"""For writes that remove or rewrite stored text without the feed's telling, or sooner than it."""

from collections.abc import Collection

from restante.resolvers.engine.unit import Unit
from restante.resolvers.search.documents import SQL, Key
from restante.resolvers.search.entries import placeholder
from restante.resolvers.search.lanes import Lane
from restante.resolvers.search.store import put, remove
from restante.storage.postgres.database import Row


async def _wait_for_indexers(unit: Unit) -> dict[Lane, Row]:
    """One that has read the old text must not store it after this write has removed it."""
    lanes = (Lane.NOTES, Lane.MAIL)
    return {lane: (await unit.fetch(SQL.take_lane, lane, lane.first_number))[0] for lane in lanes}


async def unindex(unit: Unit, resources: Collection[str]) -> None:
    """Remove the words, passages and vectors of these resources, and of all their items."""
    if resources:
        await _wait_for_indexers(unit)
        await unit.fetch(SQL.remove_resources, list(resources))


async def unindex_versions(unit: Unit, versions: Collection[tuple[str, str, int]]) -> None:
    """The same for memory items, where the index is at that collection, path and revision."""
    if versions:
        await _wait_for_indexers(unit)
        rows = await unit.fetch(SQL.at_versions, *zip(*versions, strict=True))
        await remove(unit, [(row["resource"], row["item"]) for row in rows])


async def reindex(unit: Unit, keys: Collection[Key]) -> None:
    """Remove these documents' text from the index, and have it read again."""
    if keys:
        progress = await _wait_for_indexers(unit)
        rows = await unit.fetch(SQL.at_versions, *zip(*keys, strict=True), [None] * len(keys))
        await remove(unit, keys)
        for lane, (seq, part, number) in progress.items():
            if made := [placeholder(row) for row in rows if Lane.of(row["number"]).lock is lane]:
                await put(unit, lane, number, made)
                await unit.fetch(SQL.advance, lane, seq, part, number + len(made))
