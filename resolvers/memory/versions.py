"""The versions of items."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple, TypeVar

from restante.resolvers.engine.context import Context
from restante.resolvers.files.records import StoredFile
from restante.resolvers.memory.heads import SQL, Revision
from restante.schema.codec import digest
from restante.schema.operations.memory.collections import ChangeKind
from restante.storage.postgres.database import Row

T = TypeVar("T")

# Work on more items than this should hold up neither the event loop nor the space.
FEW_ITEMS = 500


class Version(NamedTuple):
    """What a path holds. The fields from `text` on only say where its content is."""

    digest: str | None
    size: int = 0
    file: str | StoredFile | None = None
    metadata_digest: str | None = None
    text: str | None = None
    metadata: str | None = None
    source: int | None = None  # the revision of a stored version that supplies what is left out
    base: int | None = None  # these two are a stored version's columns
    appends: int | None = None

    @classmethod
    def stored(cls, row: Row, text: str | None = None) -> "Version":
        if not row["digest"]:
            return TOMBSTONE
        facts = row["digest"], row["size"], row["file"], row["metadata_digest"]
        return cls(*facts, text, None, row["revision"], row["base"], row["appends"])

    @classmethod
    def of_text(cls, text: str) -> "Version":
        data = text.encode()
        return cls(digest(data), len(data), text=text)

    @property
    def identity(self) -> tuple[str | None, bool, str | None]:
        """The `changes` statement compares the same three."""
        return self.digest, self.file is None, self.metadata_digest

    def with_metadata_of(self, old: "Version") -> "Version":
        if old.metadata_digest is None or self.metadata_digest is not None:
            return self
        return self._replace(metadata_digest=old.metadata_digest, source=old.source)


TOMBSTONE = Version(None)


def change_kind(old_digest: str | None, new_digest: str | None) -> ChangeKind:
    return "added" if old_digest is None else "modified" if new_digest else "deleted"


async def computed(items: int, work: Callable[[], T]) -> T:
    return await asyncio.to_thread(work) if items > FEW_ITEMS else work()


def few_at_a_time(items: list[T]) -> Iterator[list[T]]:
    return (items[first : first + FEW_ITEMS] for first in range(0, len(items), FEW_ITEMS))


async def versions_at(
    context: Context, revision: Revision, paths: Collection[str] | None = None
) -> dict[str, Version]:
    """What these paths hold, or else every item of what must be the newest revision."""
    named = None if paths is None else list(paths)
    rows = await context.select(SQL.versions, revision.collection, revision.number, named)
    found = await computed(len(rows), lambda: {row["path"]: Version.stored(row) for row in rows})
    return dict.fromkeys(paths or (), TOMBSTONE) | found
