"""Keeps a repository's packs few: now and then a push also merges the small ones."""

import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from restante.resolvers.engine.quotas import recount_soon
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.removal import GRACE
from restante.resolvers.git import program
from restante.resolvers.git.intake import store_pack
from restante.resolvers.git.repositories import SQL, Pack
from restante.resolvers.git.runner import GitRunner
from restante.schema.core.limits import MIB

log = logging.getLogger(__name__)

MERGE_FROM = 8  # packs
_MERGE_BYTES = 128 * MIB
_DELTA_SECONDS = 30


class Merge(NamedTuple):
    sources: list[str]
    merged: Pack


def mergeable(sizes: Sequence[int]) -> int:
    """How many of these ascending sizes to merge, so that each left is twice all below it.

    A byte is so rewritten a logarithmic number of times.
    """
    count = below = 0
    for index, size in enumerate(sizes):
        if size < 2 * below and below + size <= _MERGE_BYTES:
            count = index + 1
        below += size
    return count if count >= MERGE_FROM // 2 and len(sizes) >= MERGE_FROM else 0


async def _repack(folder: Path, packs: Sequence[Pack], *options: str) -> Path:
    names = "".join(f"{pack.name}.pack\n" for pack in packs).encode()
    arguments = ("pack-objects", "--stdin-packs", "--delta-base-offset", "-q", *options, "merged")
    return folder / f"merged-{(await program.run(folder, *arguments, given=names)).strip()}.pack"


async def _merge(folder: Path, packs: Sequence[Pack]) -> Path:
    try:
        async with asyncio.timeout(_DELTA_SECONDS):
            return await _repack(folder, packs, "--window=10")
    except TimeoutError:
        return await _repack(folder, packs, "--window=0")  # copies, and looks for no new deltas


async def prepare_merge(staging: Staging, packs: Sequence[Pack]) -> Merge | None:
    ascending = sorted(packs, key=lambda pack: pack.data.size)
    sources = ascending[: mergeable([pack.data.size for pack in ascending])]
    if not sources:
        return None
    # Without the other packs in sight, the work cannot grow with the whole history.
    async with staging.services.part(GitRunner).repository(sources) as folder:
        try:
            merged = await _merge(folder, sources)
        except program.GitError as error:  # the push itself is sound, and the next one tries again
            log.warning("Packs could not be merged: %s", error)
            return None
        return Merge([pack.data.content for pack in sources], await store_pack(staging, merged))


async def add_pack(unit: Unit, repository: str, pack: Pack) -> None:
    data, lookup = await contents.keep(unit, pack)
    await unit.fetch(SQL.add_pack, repository, data.id, lookup.id, data.size)


async def apply_merge(unit: Unit, repository: str, merge: Merge) -> None:
    """Swap the packs, unless another push has merged any of them meanwhile."""
    if await unit.fetch_value(SQL.count_packs, repository, merge.sources) == len(merge.sources):
        await unit.fetch(SQL.retire_packs, repository, merge.sources, unit.now + GRACE)
        await add_pack(unit, repository, merge.merged)
        await recount_soon(unit)
