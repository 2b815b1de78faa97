"""A version that only adds to its note is stored as what it adds. `@version_text` joins them."""

from collections.abc import Collection

from restante.resolvers.engine.unit import Unit
from restante.resolvers.memory.heads import SQL
from restante.resolvers.memory.versions import Version
from restante.schema.codec import digest

_WORTH_JOINING = 2048  # bytes

VersionKey = tuple[str, str, int]  # collection, path, revision


def addition(before: Version, after: Version) -> str | None:
    """What `after` has beyond `before`, if it starts with all of that. The digest tells."""
    if after.text is None or after.file or before.file:
        return None
    if not _WORTH_JOINING <= before.size <= after.size:
        return None
    data = after.text.encode()
    return data[before.size :].decode() if digest(data[: before.size]) == before.digest else None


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
