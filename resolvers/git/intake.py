"""Checks a push in a scratch repository, and stores its pack where nothing serves it yet."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from pathlib import Path

from restante.resolvers.engine.staging import Staging
from restante.resolvers.git import program
from restante.resolvers.git.measure import count_objects, too_large
from restante.resolvers.git.repositories import Pack
from restante.resolvers.git.runner import GitRunner
from restante.schema.core import errors
from restante.schema.core.limits import MIB
from restante.schema.operations.git import repositories as git

# Flaws that old tools left in many real histories, and that harm no reader.
_TOLERATED = ("zeroPaddedFilemode", "badTimezone", "missingSpaceBeforeDate", "missingTaggerEntry")
_STRICT = "--strict=" + ",".join(f"{flaw}=ignore" for flaw in _TOLERATED)
_CHECKED = "objects/pack/pushed.pack"


async def _spool(body: AsyncIterable[bytes], path: Path) -> int:
    size = 0
    with path.open("wb") as file:
        async for chunk in body:
            size += len(chunk)
            if size > git.PACK_BYTES.default:
                raise too_large(f"{git.PACK_BYTES.default} bytes")
            await asyncio.to_thread(file.write, chunk)
    return size


async def take_pack(folder: Path, body: AsyncIterable[bytes]) -> Path | None:
    """Add a pushed pack to the scratch repository. None if it has no objects.

    A strict index-pack runs fsck on each object and requires all that it links to. The stored
    packs passed the same test, so whatever is in the repository has its whole history there.
    """
    sent = folder / "sent"
    if not await _spool(body, sent) or not await asyncio.to_thread(count_objects, sent):
        return None
    try:
        await program.run(
            folder, "index-pack", "--stdin", "--fix-thin", _STRICT, _CHECKED, given=sent
        )
    except program.GitError as error:
        incomplete = "did not receive expected object" in str(error)
        remedy = "If your clone is shallow, unshallow it." if incomplete else "Run `git fsck`."
        raise git.INVALID_PACK(f"The objects were refused ({error}). {remedy}") from None
    sent.unlink()
    return folder / _CHECKED


async def check_targets(folder: Path, updates: Sequence[git.RefUpdate]) -> dict[str, str]:
    """Require the objects that refs are to point at. Gives what each annotated tag leads to."""
    oids = list({update.new for update in updates if update.new})
    asked = "".join(f"{oid}\n{oid}^{{}}\n" for oid in oids).encode()
    told = await program.run(folder, "cat-file", "--batch-check", "--buffer", given=asked)
    lines = [line.split() for line in told.splitlines()]
    kinds = {oid: line[1] for oid, line in zip(oids, lines[::2], strict=True)}
    for index, update in enumerate(updates):
        kind, field = kinds.get(update.new or ""), f"updates.{index}.new"
        if kind == "missing":
            raise errors.NOT_FOUND(
                f"The repository has no object {update.new}. Push it with Git.", field=field
            )
        if kind not in (None, "commit") and update.name.startswith(git.BRANCHES):
            raise errors.INVALID_ARGUMENT(
                f"{update.new} is a {kind}. Point a branch at a commit.", field=field
            )
    return {oid: line[0] for oid, line in zip(oids, lines[1::2], strict=True) if line[0] != oid}


async def _blocks(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while block := await asyncio.to_thread(file.read, MIB):
            yield block


async def store_pack(staging: Staging, path: Path) -> Pack:
    files = (path, path.with_suffix(".idx"))
    blobs = await staging.store([_blocks(file) for file in files])
    cache = staging.services.part(GitRunner).cache
    await asyncio.gather(*map(cache.adopt, blobs, files))
    return Pack(*blobs)
