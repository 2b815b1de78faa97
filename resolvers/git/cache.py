"""Local copies of packs, named by their digests, and the scratch folders that use them.

A scratch folder holds hard links to the copies. Any process may so evict any copy at any time,
with no lock, and nothing on this disk says which objects or refs a repository has.
"""

import asyncio
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from restante.flush import flush_file
from restante.schema.core.limits import KIB
from restante.schema.operations.git.repositories import TRANSFER_SECONDS
from restante.storage.blobs import BlobStore, BlobStoreError
from restante.storage.postgres.rows import ExtentRow

_LEAST_WEIGHT = 64 * KIB  # so that the budget also bounds the number of files
_TRIMS_PER_BUDGET = 32
_DOWNLOADS_AT_ONCE = 8


class PackCache:
    def __init__(self, folder: Path, budget: int, blobs: BlobStore) -> None:
        self._folder, self._budget, self._blobs = folder, budget, blobs
        self._copies, self._scratch = folder / "packs", folder / "scratch"
        self._downloading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._added = 0
        self._trim_at = 0.0

    def _new_scratch(self) -> Path:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        for folder in self._copies, self._scratch:
            folder.mkdir(0o700, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._scratch))

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[Path]:
        folder = await asyncio.to_thread(self._new_scratch)
        try:
            yield folder
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
            if self._added * _TRIMS_PER_BUDGET > self._budget or time.monotonic() > self._trim_at:
                self._added, self._trim_at = 0, time.monotonic() + TRANSFER_SECONDS.default
                await asyncio.to_thread(self._trim)

    def _copy_of(self, blob: ExtentRow) -> Path:
        return self._copies / blob.digest.removeprefix("sha256:")

    def _link(self, blob: ExtentRow, target: Path) -> bool:
        copy = self._copy_of(blob)
        with suppress(FileNotFoundError):
            if copy.stat().st_size == blob.size:
                os.utime(copy)
                target.hardlink_to(copy)
                return True
            copy.unlink()
        return False

    async def provide(self, wanted: Mapping[Path, ExtentRow]) -> None:
        """Put each blob at its path in a scratch folder."""
        missing = await asyncio.to_thread(
            lambda: [path for path, blob in wanted.items() if not self._link(blob, path)]
        )
        for first in range(0, len(missing), _DOWNLOADS_AT_ONCE):
            some = missing[first : first + _DOWNLOADS_AT_ONCE]
            downloads = (self._download(wanted[path], path) for path in some)
            for failure in await asyncio.gather(*downloads, return_exceptions=True):
                if failure:
                    raise failure

    async def _download(self, blob: ExtentRow, target: Path) -> None:
        async with self._downloading.setdefault(blob.digest, asyncio.Lock()):
            if self._link(blob, target):  # another request has just fetched it
                return
            sha256 = hashlib.sha256()
            with target.open("wb") as file:
                async with aclosing(self._blobs.get(blob.key)) as blocks:
                    async for block in blocks:
                        sha256.update(block)
                        await asyncio.to_thread(file.write, block)
            if f"sha256:{sha256.hexdigest()}" != blob.digest:
                raise BlobStoreError(f"The blob {blob.key} is not what was stored.")
            await self.adopt(blob, target)

    async def adopt(self, blob: ExtentRow, file: Path) -> None:
        """Keep a file of a scratch folder as the copy of a blob."""

        def flush_and_link() -> None:
            with file.open("rb") as opened:
                flush_file(opened.fileno())  # or a power cut could leave a copy with wrong bytes
            with suppress(FileExistsError, FileNotFoundError):
                self._copy_of(blob).hardlink_to(file)

        await asyncio.to_thread(flush_and_link)
        self._added += max(blob.size, _LEAST_WEIGHT)

    def digests(self) -> list[str]:
        return [f"sha256:{copy.name}" for copy in self._copies.glob("*")]

    def evict(self, digests: Iterable[str]) -> None:
        for digest in digests:
            (self._copies / digest.removeprefix("sha256:")).unlink(missing_ok=True)

    def _trim(self) -> None:
        """Evict the copies that were used longest ago, and what killed processes left."""
        room = self._budget
        for path, status in reversed(_oldest_first(self._copies)):
            room -= max(status.st_size, _LEAST_WEIGHT)
            if room < 0:
                path.unlink(missing_ok=True)
        for path, status in _oldest_first(self._scratch):
            if status.st_mtime < time.time() - 2 * TRANSFER_SECONDS.default:
                shutil.rmtree(path, ignore_errors=True)


def _oldest_first(folder: Path) -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):
            found.append((path, path.stat()))
    return sorted(found, key=lambda entry: entry[1].st_mtime)
