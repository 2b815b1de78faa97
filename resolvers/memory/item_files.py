"""The files of a revision's items."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from restante.resolvers.access.authorizer import only_observed
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.records import StoredFile, share_file, usable_files
from restante.resolvers.memory.heads import SQL, Head
from restante.resolvers.memory.rows import Change
from restante.resolvers.memory.versions import few_at_a_time
from restante.schema.core.names import composed
from restante.storage.postgres.rows import ResourceRow


async def named_files(context: Context, names: Iterable[str]) -> dict[str, StoredFile]:
    found: dict[str, StoredFile] = {}
    for some in few_at_a_time(list(set(names))):
        files = await usable_files(context, some, "items", passing_on=True)
        found.update(zip(some, files, strict=True))
    return found


def by_rights(files: Iterable[StoredFile]) -> list[list[ResourceRow]]:
    """In groups within which only a grant or a ceiling that names a file can make a difference."""
    groups: defaultdict[object, dict[str, ResourceRow]] = defaultdict(dict)
    for file in files:
        row = file.resource.row
        kind = row.id if row.readers or row.team else (row.parent, row.owner, row.visibility)
        groups[kind][row.id] = row
    return [list(group.values()) for group in groups.values()]


async def _passable(unit: Unit, rows: list[ResourceRow]) -> list[bool]:
    files, grants = await unit.place(rows), await unit.grants()
    return [
        bool(await unit.only_readable([file])) and not only_observed(unit.caller, grants, file)
        for file in files
    ]


async def still_passable(unit: Unit, groups: list[list[ResourceRow]]) -> bool:
    """Where a file that nothing names would do, so does its whole group."""
    nameless = await _passable(unit, [group[0]._replace(id="") for group in groups])
    doubtful = [group for group, passes in zip(groups, nameless, strict=True) if not passes]
    return all(await _passable(unit, [row for group in doubtful for row in group]))


async def hold_unchanged(unit: Unit, groups: list[list[ResourceRow]]) -> bool:
    """Whether the files' rows are as given. They then stay so until the commit."""
    for some in few_at_a_time([row for group in groups for row in group]):
        expected = {row.id: row for row in some}
        found = await unit.select(SQL.hold_files, list(expected))
        if expected != {row["id"]: tuple(row) for row in found}:
            return False
    return True


async def with_own_files(
    unit: Unit, head: Head, changes: Sequence[Change], files: Mapping[int, StoredFile]
) -> tuple[list[Change], list[str]]:
    """An item's file lies below its collection and has no owner, so just its readers gain it.

    Also gives the files that are in place but still their uploader's, for `adopt_uploads`.
    """
    changes, uploads = list(changes), dict[str, None]()
    for some in few_at_a_time(list(files)):
        for index in some:
            file, version = files[index], changes[index].version
            name, row = version.path.rpartition("/")[2], file.resource.row
            if (row.parent, composed(file.name)) != (head.id, composed(name)):
                id = share_file(unit, file, head.resource, name=name).id
                changes[index] = changes[index]._replace(version=version._replace(file=id))
            elif row.owner:
                uploads[row.id] = None
        await unit.flush()  # the event loop serves others meanwhile
    return changes, list(uploads)


async def adopt_uploads(unit: Unit, head: Head, uploads: list[str]) -> None:
    for some in few_at_a_time(uploads):
        for id in some:
            unit.publish("file", "created", id, head.resource)  # for all but its uploader
        await unit.fetch(SQL.adopt_files, some)
