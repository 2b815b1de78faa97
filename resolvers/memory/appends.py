"""A version that only adds to its note is stored as what it adds.

In the database, the macro `version_text` joins the pieces. A note that is a file shares its first
blobs with the version before.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files import contents
from restante.resolvers.files.records import stored_files
from restante.resolvers.memory.heads import SQL
from restante.resolvers.memory.versions import Version
from restante.schema.codec import digest, dump_json
from restante.storage.postgres.rows import ExtentRow

_WORTH_JOINING = 2048  # bytes
# A text is stored whole again after so many additions, or after one for each so many bytes.
_MOST_APPENDS, _BYTES_PER_APPEND = 200, 400
_SMALLEST_SHARED_BLOB = 2048
_MOST_BLOBS = 64

VersionKey = tuple[str, str, int]  # collection, path, revision


class Body(NamedTuple):
    """A version's text as the database holds it."""

    text: str | None
    weight: int = 0  # the size of the whole text as JSON
    appends: int | None = None  # set if `text` is only an addition: how many there then are


def _addition(before: Version, text: str) -> str | None:
    """What the text has beyond `before`, if it starts with all of that."""
    if before.text is not None:
        return text[len(before.text) :] if text.startswith(before.text) else None
    data = text.encode()
    return data[before.size :].decode() if digest(data[: before.size]) == before.digest else None


def body_of(before: Version, after: Version) -> Body:
    if after.text is None or after.file:
        return Body(None)
    weight, appends = len(dump_json(after.text)), (before.appends or 0) + 1
    if (
        not before.file
        and _WORTH_JOINING <= before.size <= after.size
        and appends <= min(after.size // _BYTES_PER_APPEND, _MOST_APPENDS)
        and (added := _addition(before, after.text)) is not None
    ):
        return Body(added, weight, appends)
    return Body(after.text, weight)


async def _shared_extents(staging: Staging, before: Version, after: Version) -> list[ExtentRow]:
    """Each is over twice as long as all that follows it, so a note never has many."""
    if not (before.file and before.text and (after.text or "").startswith(before.text)):
        return []
    found = await staging.find_ids({str(before.file)})
    [file] = await stored_files(staging, [found[str(before.file)]])
    rows = await staging.fetch(contents.SQL.extents, file.content.id, 0, before.size, _MOST_BLOBS)
    shared, end = [], 0
    for extent in (ExtentRow(*row) for row in rows):
        rest = after.size - end - extent.size
        if extent.start != end or extent.size < max(2 * rest, _SMALLEST_SHARED_BLOB) or not rest:
            break
        shared.append(extent)
        end += extent.size
    return shared


async def store_long_notes(
    staging: Staging, old: Mapping[str, Version], new: Mapping[str, Version]
) -> dict[str, list[ExtentRow]]:
    """Gives the extents of each, which are those of a new content."""
    shared = {path: await _shared_extents(staging, old[path], new[path]) for path in new}
    starts = {path: sum(extent.size for extent in shared[path]) for path in new}
    ends = [(new[path].text or "").encode()[starts[path] :] for path in new]
    return {
        path: [
            *(extent._replace(content=last.content) for extent in shared[path]),
            last._replace(start=starts[path]),
        ]
        for path, last in zip(new, await staging.store(ends) if ends else [], strict=True)
    }


async def release(unit: Unit, versions: Collection[VersionKey]) -> None:
    """Let no other version depend on these, so that they can be replaced."""
    followers = await unit.fetch(SQL.continuations, *zip(*versions, strict=True))
    for key in sorted({*map(tuple, followers)}.difference(versions), reverse=True):
        await unit.fetch(SQL.make_whole, *key)


async def detach(unit: Unit, versions: Collection[VersionKey]) -> None:
    """The same, and each of them then has its whole text."""
    await release(unit, versions)
    for key in sorted(versions, reverse=True):
        await unit.fetch(SQL.make_whole, *key)
