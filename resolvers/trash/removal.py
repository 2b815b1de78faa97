"""Removes what has been in the trash for its time: leaves first, and a little in each commit."""

from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.timer import when_due
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.removal import discard_contents, remove_files
from restante.resolvers.search.documents import SQL as INDEX
from restante.resolvers.search.lanes import Lane
from restante.storage.postgres.rows import ResourceRow
from restante.storage.postgres.sql import Queries

SQL, DELETIONS = Queries("trash/removal"), Queries("trash/deletions")

# Other writers wait for the space's lock meanwhile.
_RESOURCES_AT_ONCE = 100
_ROWS_AT_ONCE = 1000


async def _leaves(unit: Unit, top: ResourceRow) -> list[ResourceRow]:
    """Some resources at or below this one that hold no other."""
    rows = [top]
    while below := await unit.fetch(SQL.children, [row.id for row in rows], _RESOURCES_AT_ONCE):
        rows = [ResourceRow(*row) for row in below]
    return rows


async def _empty_some(unit: Unit, rows: list[ResourceRow]) -> bool:
    """Delete part of what may be too much for one commit. False if there was none."""
    if await unit.fetch(SQL.unindex, [row.id for row in rows], _ROWS_AT_ONCE):
        return True
    for row in rows:
        if row.type == "collection":
            return bool(await unit.fetch_value(SQL.empty_collection, row.id, _ROWS_AT_ONCE))
        if row.type == "repository" and (
            gone := await unit.fetch(SQL.empty_repository, row.id, _ROWS_AT_ONCE)
        ):
            await discard_contents(unit, [content for (content,) in gone if content])
            return True
    return False


async def _remove(unit: Unit, rows: list[ResourceRow]) -> None:
    if delivered := [row for row in rows if row.type in ("post", "collection")]:
        ids = [row.id for row in delivered]
        first = min(row.seq for row in delivered)
        last = max(row.revision_seq or unit.space.seq for row in delivered)
        if items := await unit.fetch(SQL.stop_pending, ids, first, last):
            await unit.fetch(
                SQL.drop_claims, *(list(set(each)) for each in zip(*items, strict=True))
            )
        await unit.fetch(SQL.remove_posts, ids)
    await remove_files(unit, [row.id for row in rows if row.type == "file"])
    cached = any(row.type == "topic" for row in rows)
    await (unit.change_authority if cached else unit.fetch)(SQL.remove, [row.id for row in rows])
    await recount_soon(unit)


@when_due(SQL.spaces_due)
async def remove_some(unit: Unit) -> bool:
    if not (id := await unit.fetch_value(SQL.next_due, unit.now)):
        return False
    await unit.fetch(DELETIONS.give_up, id)
    top = (await unit.find_ids([id]))[id]
    # An indexer at work may have read the text, and would store it after this. Come back later.
    lane = Lane.MAIL if top.parent and top.parent.row.type == "message" else Lane.NOTES
    if not await unit.fetch(INDEX.try_lane, lane, lane.first_number):
        return False
    rows = await _leaves(unit, top.row)
    if not await _empty_some(unit, rows):
        await _remove(unit, rows)
    return True
