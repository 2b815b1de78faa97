"""The steps of a scrub."""

import os
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from restante.resolvers.admin.purge.targets import SQL as PURGE
from restante.resolvers.admin.scrub import blobs, memory, rows
from restante.resolvers.admin.scrub.anchors import Anchors, recover
from restante.resolvers.admin.scrub.places import Place, describe
from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.admin.scrub.tables import SQL, Table, all_tables
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.transaction import SQL as COMMIT
from restante.resolvers.engine.unit import Unit
from restante.resolvers.search.unindex import reindex

_ROWS_PER_TURN = 10  # which is how long the space's writers wait
_PASSES = 4
_STILL_WRITTEN = "It was written again during the scrub. Stop its writer, and scrub again."


class _SpaceScrub:
    def __init__(
        self, executor: Executor, context: Context, secret: Secret, tables: dict[str, Table]
    ) -> None:
        self._executor, self._context, self._secret, self._tables = (
            executor,
            context,
            secret,
            tables,
        )
        self._anchors = Anchors(secret)
        self._seen: set[str] = set()
        self._rows, self._blobs = rows.Found(), blobs.Found()

    async def find(self, *, with_git: bool) -> Counter[Place]:
        context, secret = self._context, self._secret
        self._rows, self._blobs = rows.Found(), blobs.Found()
        for table in self._tables.values():
            if table.has_space == bool(context.space.id):
                await rows.find(context, secret, table, self._rows, self._anchors)
        await blobs.find_in_files(context, secret, self._blobs, self._anchors, self._seen)
        await blobs.find_in_uploads(context, secret, self._blobs)
        if with_git:
            await blobs.find_in_git(context, secret, self._blobs)
        return self._rows.places + self._blobs.places

    @property
    def has_work(self) -> bool:
        found = self._rows
        return any((found.rows, found.paths, found.indexed, self._blobs.files, self._blobs.uploads))

    async def _turn(self, work: Callable[[Unit], Awaitable[object]]) -> None:
        await self._executor.transact(self._context.space.id, work)

    async def _record(self) -> None:
        await self._turn(lambda unit: unit.record("scrub", self._anchors.entry()))

    async def _rewrite(self) -> None:
        secret, versions = self._secret, self._tables["memory_versions"]
        found = self._rows.rows[::-1]  # the newest first, so that no append builds on the text
        for first in range(0, len(found), _ROWS_PER_TURN):
            some = found[first : first + _ROWS_PER_TURN]
            await self._turn(partial(rows.rewrite, secret=secret, rows=some))
        for content, encoding in self._blobs.files:
            await blobs.rewrite_file(self._executor, secret, content, encoding, versions)
        rename = partial(memory.rename, secret=secret, table=versions)
        for collection, path in self._rows.paths:
            await self._turn(partial(rename, collection=collection, path=path))
        await self._turn(self._finish)

    async def _finish(self, unit: Unit) -> None:
        for id in self._blobs.uploads:
            await unit.fetch(SQL.end_upload, id, unit.now)
        await reindex(unit, self._rows.indexed)
        await unit.fetch(PURGE.hasten_discarded, unit.now)
        await unit.fetch(COMMIT.bump_authority)  # servers have cached the names of topics
        await recount_soon(unit)

    async def replace(self, places: Counter[Place], *, record: bool) -> Counter[Place]:
        """Until a pass finds nothing, as writers go on. Gives the places with what was left."""
        if record:  # now for a scrub that is cut short, and again for a backup made meanwhile
            await self._record()
        for _ in range(_PASSES):
            await self._rewrite()
            ended = self._blobs.uploads
            again = await self.find(with_git=False)
            if self._rows.rows or self._rows.paths or self._blobs.files:
                places |= again
            elif set(self._blobs.uploads) <= set(ended):
                places |= Counter({place: n for place, n in again.items() if place.left})
                break
        else:
            places += {place._replace(left=place.left or _STILL_WRITTEN): 1 for place in again}
        if record:
            await self._record()
        return places


async def scrub(executor: Executor, text: str, *, dry_run: bool) -> list[dict[str, object]]:
    """Gives the places that hold or held the text."""
    database, secret = executor.services.database, Secret(text, os.urandom(3).hex())
    tables, found, described = await all_tables(database), [], []
    for space in [0, *(id for (id,) in await database.fetch(SQL.spaces))]:  # 0: server-wide rows
        context = await executor.context(space)
        in_space = _SpaceScrub(executor, context, secret, tables)
        found.append((context, in_space, await in_space.find(with_git=True)))
    for context, in_space, places in found:
        if not dry_run and context.space.id and in_space.has_work:
            places = await in_space.replace(places, record=True)
        described += await describe(context, secret, places)
    return described


async def scrub_again(executor: Executor, space: int, entry: dict[str, Any]) -> bool:
    """In an older copy. False if that has the text at none of the places on record."""
    context, tables = await executor.context(space), await all_tables(executor.services.database)
    if (text := await recover(context, tables, entry)) is None:
        return False
    in_space = _SpaceScrub(executor, context, Secret(text, entry["tag"]), tables)
    await in_space.replace(await in_space.find(with_git=False), record=False)
    return True
