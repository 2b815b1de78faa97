"""The contract that every blob store keeps."""

import asyncio
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterable, Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import TypeVar

T = TypeVar("T")

MAX_KEY_LENGTH = 512
LEDGER_PREFIX = "ledger/"  # Records that the database does not refer to, and that must be kept.
_AT_ONCE = 8
_SEGMENT = r"(?!\.)[A-Za-z0-9._:=@+-]{1,200}"
_KEY = re.compile(rf"{_SEGMENT}(?:/{_SEGMENT})*")


class BlobStoreError(Exception):
    pass


class BlobStoreUnavailable(BlobStoreError):
    """The back end failed or did not answer in time. A write may or may not have happened."""


class BlobNotFound(BlobStoreError):
    def __init__(self, key: str) -> None:
        super().__init__(f"No blob is stored at {key}.")
        self.key = key


class BlobExists(BlobStoreError):
    def __init__(self, key: str) -> None:
        super().__init__(f"A blob is already stored at {key}, and blobs never change.")
        self.key = key


@dataclass(frozen=True, slots=True)
class StoredBlob:
    size: int
    sha256: str  # Lower-case hex, computed here and never taken from the back end.


@dataclass(frozen=True, slots=True)
class BlobEntry:
    key: str
    size: int
    modified: datetime


class BlobStore(ABC):
    """Immutable bytes by key. A blob is whole and durable, or absent.

    A key is a path such as `files/ab/cd`: letters, digits and `._:=@+-`, with no segment starting
    with a dot. Anything else is a ValueError. Callers choose keys so that none is another's
    folder and no two differ only in case.

    A store also keeps a few labels: small values that can be replaced and are not listed.
    """

    place: str  # A folder's absolute path, or a bucket's URL.

    @abstractmethod
    async def create(self) -> None:
        """Make the folder or bucket if it is missing."""

    @abstractmethod
    async def is_present(self) -> bool:
        """Whether the folder or bucket exists."""

    @abstractmethod
    async def read_label(self, name: str) -> bytes | None:
        """None if the label, or the whole store, is missing."""

    @abstractmethod
    async def write_label(self, name: str, value: bytes) -> None:
        """Set or replace a label, in one durable step."""

    @abstractmethod
    async def put(self, key: str, chunks: AsyncIterable[bytes]) -> StoredBlob:
        """Store a stream in bounded memory, or raise BlobExists.

        An exception from `chunks` passes through unchanged and nothing is stored.
        """

    @abstractmethod
    async def put_bytes(self, key: str, data: bytes) -> StoredBlob:
        """Store a small value in one step, or raise BlobExists."""

    @abstractmethod
    def get(self, key: str, start: int = 0, length: int | None = None) -> AsyncGenerator[bytes]:
        """Stream what a slice would give. The first step raises BlobNotFound.

        Use `contextlib.aclosing` where the loop can end early.
        """

    @abstractmethod
    async def size(self, key: str) -> int:
        """The size in bytes, or BlobNotFound."""

    @abstractmethod
    async def delete(self, key: str) -> None:
        """Remove a blob if it is there."""

    @abstractmethod
    def list_blobs(self, prefix: str = "") -> AsyncGenerator[BlobEntry]:
        """Every blob whose key starts with `prefix`, in no particular order."""

    @abstractmethod
    async def discard_unfinished(self, before: datetime) -> int:
        """Free what puts begun before that time left when their process died; count them."""

    @abstractmethod
    async def check_health(self) -> None:
        """Raise BlobStoreUnavailable unless a blob can be stored and deleted."""

    async def erase(self, key: str) -> None:
        """Delete a blob, and any earlier versions that the back end keeps of it."""
        await self.delete(key)

    async def get_bytes(self, key: str, start: int = 0, length: int | None = None) -> bytes:
        return b"".join([chunk async for chunk in self.get(key, start, length)])

    async def exists(self, key: str) -> bool:
        try:
            await self.size(key)
        except BlobNotFound:
            return False
        return True


def checked_key(key: str) -> str:
    if len(key) > MAX_KEY_LENGTH or not _KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not a valid blob key.")
    return key


def check_prefix(prefix: str) -> None:
    if not _KEY.fullmatch(prefix + "x"):
        raise ValueError(f"{prefix!r} is not the start of a valid blob key.")


def check_range(start: int, length: int | None) -> None:
    if start < 0 or (length or 0) < 0:
        raise ValueError("A range's start and length cannot be negative.")


async def blocks_of(size: int, chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytes]:
    """Regroup a stream into blocks of exactly `size` bytes; only the last can be shorter."""
    block = BytesIO()
    async for chunk in chunks:
        rest = memoryview(chunk)
        while rest:
            rest = rest[block.write(rest[: size - block.tell()]) :]
            if block.tell() == size:
                yield block.getvalue()
                block = BytesIO()
    if block.tell():
        yield block.getvalue()


async def digest_of(store: BlobStore, key: str) -> str:
    """Reads the whole blob."""
    hash = hashlib.sha256()
    async for block in store.get(key):
        hash.update(block)
    return f"sha256:{hash.hexdigest()}"


async def for_each(values: Iterable[T], work: Callable[[T], Awaitable[None]]) -> None:
    """A few at once, since each costs a round trip to S3 or a flush."""
    waiting = iter(values)

    async def worker() -> None:
        for value in waiting:
            await work(value)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(_AT_ONCE):
                group.create_task(worker())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
