"""Blobs as files in a folder. A put is written aside, flushed, then linked into place."""

import asyncio
import hashlib
import os
import stat
import uuid
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import islice, takewhile
from pathlib import Path
from typing import BinaryIO, Self, TypeVar

from restante.flush import flush_file, flush_folder
from restante.storage.blobs.store import (
    BlobEntry,
    BlobExists,
    BlobNotFound,
    BlobStore,
    BlobStoreUnavailable,
    StoredBlob,
    check_prefix,
    check_range,
    checked_key,
)

T = TypeVar("T")

BLOCK_SIZE = 1 << 20
_LEAST_CHUNK = 4096  # a smaller chunk counts as this much, so that few are held at once
LIST_PAGE = 1000
LINK_ATTEMPTS = 20
UNFINISHED = ".unfinished"  # No key starts with a dot.
_ABSENT = (FileNotFoundError, NotADirectoryError, IsADirectoryError)


class _Draft:
    """A file that is being written and has no key yet."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / uuid.uuid4().hex
        self._file = open(  # noqa: SIM115
            self.path, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)
        )
        self._hash = hashlib.sha256()

    def write(self, *blocks: bytes) -> None:
        for block in blocks:
            self._hash.update(block)
            self._file.write(block)

    def flush(self) -> StoredBlob:
        self._file.flush()
        flush_file(self._file.fileno())
        return StoredBlob(self._file.tell(), self._hash.hexdigest())

    def close(self) -> None:
        # Never hides the put's own outcome; discard_unfinished collects what stays behind.
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):
            self.path.unlink()


class FolderBlobStore(BlobStore):
    def __init__(self, root: Path) -> None:
        self._root = root.absolute()
        self._unfinished = self._root / UNFINISHED
        self.place = os.path.realpath(root)

    @classmethod
    async def open(cls, root: Path) -> Self:
        store = cls(root)
        await store.create()
        return store

    async def create(self) -> None:
        await self._run(self._create_root)

    async def is_present(self) -> bool:
        return await self._run(self._root.exists)

    async def read_label(self, name: str) -> bytes | None:
        def read() -> bytes | None:
            with suppress(FileNotFoundError):
                return (self._root / f".{name}").read_bytes()
            return None

        return await self._run(read)

    async def write_label(self, name: str, value: bytes) -> None:
        def write() -> None:
            with closing(_Draft(self._unfinished)) as draft:
                draft.write(value)
                draft.flush()
                draft.path.replace(self._root / f".{name}")
            flush_folder(self._root)

        await self._run(write)

    async def put(self, key: str, chunks: AsyncIterable[bytes]) -> StoredBlob:
        checked_key(key)
        draft = await self._run(lambda: _Draft(self._unfinished))
        try:
            # Small chunks share a trip to the thread, but are not joined: that would copy them.
            gathered, size = [], 0
            async for chunk in chunks:
                gathered.append(chunk)
                size += max(len(chunk), _LEAST_CHUNK)
                if size >= BLOCK_SIZE:
                    await self._run(draft.write, *gathered)
                    gathered, size = [], 0
            await self._run(draft.write, *gathered)
            return await self._run(self._publish, draft, key)
        finally:
            await self._run(draft.close)

    async def put_bytes(self, key: str, data: bytes) -> StoredBlob:
        def write() -> StoredBlob:
            with closing(_Draft(self._unfinished)) as draft:
                draft.write(data)
                return self._publish(draft, key)

        checked_key(key)
        return await self._run(write)

    async def get(
        self, key: str, start: int = 0, length: int | None = None
    ) -> AsyncGenerator[bytes]:
        check_range(start, length)
        file, size = await self._run(self._open_at, key, start)
        with file:
            left = size - start if length is None else min(length, size - start)
            while left > 0:
                block = await self._run(file.read, min(left, BLOCK_SIZE))
                if not block:
                    raise BlobStoreUnavailable(f"The blob {key} was cut short while being read.")
                left -= len(block)
                yield block

    async def size(self, key: str) -> int:
        return await self._run(self._size, key)

    async def delete(self, key: str) -> None:
        await self._run(self._delete, key)

    async def list_blobs(self, prefix: str = "") -> AsyncGenerator[BlobEntry]:
        check_prefix(prefix)
        await self._run(self._require_root)
        folder, slash, name = prefix.rpartition("/")
        entries = self._walk(folder + slash, name)
        while page := await self._run(lambda: list(islice(entries, LIST_PAGE))):
            for entry in page:
                yield entry

    async def discard_unfinished(self, before: datetime) -> int:
        def discard() -> int:
            count = 0
            for path in self._unfinished.iterdir():
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime < before.timestamp():
                        path.unlink()
                        count += 1
            return count

        return await self._run(discard)

    async def check_health(self) -> None:
        def try_writing() -> None:
            with closing(_Draft(self._unfinished)) as draft:
                draft.path.write_bytes(b"\0")

        await self._run(try_writing)

    async def _run(self, work: Callable[..., T], *arguments: object) -> T:
        try:
            return await asyncio.to_thread(work, *arguments)
        except OSError as error:
            raise BlobStoreUnavailable(
                f"The blob folder {self._root} cannot be used: {error}. "
                "Check that it is mounted, writable and not full."
            ) from error

    def _create_root(self) -> None:
        missing = list(takewhile(lambda p: not p.exists(), (self._unfinished / "x").parents))
        for folder in reversed(missing):
            folder.mkdir(mode=0o700, exist_ok=True)
            flush_folder(folder.parent)

    def _require_root(self) -> None:
        """A folder that has gone, such as an unmounted disk, is an outage and not a lost blob."""
        self._unfinished.stat()

    def _folders_of(self, key: str) -> list[Path]:
        """The folders that hold a key, innermost first, without the root."""
        return [self._root / folder for folder in Path(key).parents[:-1]]

    def _publish(self, draft: _Draft, key: str) -> StoredBlob:
        stored = draft.flush()
        folders = self._folders_of(key)
        for attempts_left in reversed(range(LINK_ATTEMPTS)):
            try:
                for folder in reversed(folders):
                    with suppress(FileExistsError):
                        folder.mkdir(mode=0o700)
                os.link(draft.path, self._root / key)  # Unlike a rename, it never replaces.
                break
            except FileExistsError:
                self._flush(folders)  # Another put made the link, and may not have flushed it.
                raise BlobExists(key) from None
            except FileNotFoundError:  # A delete removed the folder, still empty.
                if not attempts_left:
                    raise
        self._flush(folders)
        return stored

    def _flush(self, folders: list[Path]) -> None:
        # All of them: a folder that exists may have been made a moment ago by another put.
        for folder in [*folders, self._root]:
            with suppress(FileNotFoundError):
                flush_folder(folder)

    def _size(self, key: str) -> int:
        with suppress(*_ABSENT):
            status = (self._root / checked_key(key)).stat()
            if stat.S_ISREG(status.st_mode):
                return status.st_size
        self._require_root()
        raise BlobNotFound(key)

    def _open_at(self, key: str, start: int) -> tuple[BinaryIO, int]:
        size = self._size(key)
        try:
            file = (self._root / key).open("rb", buffering=0)
        except FileNotFoundError:
            raise BlobNotFound(key) from None
        file.seek(min(start, size))
        return file, size

    def _delete(self, key: str) -> None:
        self._require_root()
        with suppress(*_ABSENT):
            (self._root / checked_key(key)).unlink()
        with suppress(OSError):  # Stops at the first folder that still holds something.
            for folder in self._folders_of(key):
                folder.rmdir()

    def _walk(self, folder: str, name_prefix: str = "") -> Iterator[BlobEntry]:
        with suppress(*_ABSENT), os.scandir(self._root / folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or not entry.name.startswith(name_prefix):
                    continue
                if entry.name == "lost+found":  # of a disk that is mounted here; only root's
                    continue
                if entry.is_dir():
                    yield from self._walk(f"{folder}{entry.name}/")
                    continue
                with suppress(FileNotFoundError):  # Deleted since the folder was read.
                    status = entry.stat()
                    modified = datetime.fromtimestamp(status.st_mtime, UTC)
                    yield BlobEntry(folder + entry.name, status.st_size, modified)
