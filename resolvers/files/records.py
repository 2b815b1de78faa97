"""Files: immutable resources whose one revision names a content."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import weigh
from restante.resolvers.engine.unit import Unit
from restante.resolvers.files.contents import SQL, Content
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.models import Ref
from restante.schema.operations.browse.urls import RANGE_NOT_SATISFIABLE
from restante.schema.operations.files.file import File
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import ResourceRow, RevisionRow

_FILE = ("file",)


@dataclass(frozen=True, slots=True)
class StoredFile:
    """A file and where its bytes lie. `contents.stream` and `contents.read` give them."""

    resource: Resource
    content: Content
    name: str
    media_type: str

    @property
    def id(self) -> str:
        return self.resource.id

    @property
    def ref(self) -> Ref:
        return Ref(id=self.id, revision=self.resource.row.revision)

    def record(self) -> File:
        return File(
            id=self.id,
            path=self.resource.path,
            name=self.name,
            size=self.content.size,
            digest=self.content.digest,
            media_type=self.media_type,
            revision=revision_of(self.id),
            created_at=format_time(self.resource.row.created_at),
        )


def revision_of(file_id: str) -> str:
    return "v" + file_id[1:]


async def _revisions(sql: Sql, seqs: list[int]) -> dict[int, Row]:
    return {row["seq"]: row for row in await sql.fetch(SQL.revisions, seqs)}


async def stored_files(context: Context, resources: Sequence[Resource]) -> list[StoredFile]:
    """The files that these resources are. Not authorized."""
    revisions = await context.look_up(_revisions, [resource.row.seq for resource in resources])
    files = []
    for resource in resources:
        _, name, media_type, *content = revisions[resource.row.seq]
        files.append(StoredFile(resource, Content(resource.row.space, *content), name, media_type))
    return files


async def file_records(context: Context, ids: Collection[str]) -> dict[str, File]:
    """The records of files whose holder the caller may read. Not authorized."""
    resources = list((await context.find_ids(ids)).values())
    return {file.id: file.record() for file in await stored_files(context, resources)}


async def _as_attachment(context: Context, name: str) -> str | None:
    """The attachment that the caller was sent of the file that `name` means."""
    found = await context.find(name)
    original = found.id if found else name.rpartition("/")[2]  # its sender may have deleted it
    rows = await context.fetch(SQL.attached, context.caller.subject, original)
    return next(iter(await context.readable_ids([id for (id,) in rows])), None)


def has_name(resource: Resource, name: str) -> bool:
    """Whether `name` is its id or its path, which may start at a home."""
    path = resource.path
    below_space = path[1:].partition("/")[2]
    return name in (resource.id, path) or (
        below_space.startswith("@") and name.removeprefix("/") == below_space
    )


async def _usable(
    context: Context, name: str, guess: Resource | None, field: str, passing_on: bool
) -> Resource:
    try:
        found = guess if guess and has_name(guess, name) else await context.find(name)
        file = await context.authorize(found, name, types=_FILE, field=field)
        if passing_on:
            await context.require_passable(file, field)
        return file
    except RestanteError as refusal:
        if refusal.code == errors.NOT_FOUND.name and name.startswith("tr_"):
            raise errors.NOT_FOUND(
                f"{errors.quoted(name)} names a transfer. Seal it, and use the file that it gives.",
                field=field,
            ) from None
        if attachment := await _as_attachment(context, name):
            return await context.resource(attachment, types=_FILE, field=field)
        raise


async def usable_files(
    context: Context, names: Sequence[str], field: str, *, passing_on: bool
) -> list[StoredFile]:
    """The sealed files that arguments name, if the caller may read them all.

    `{}` in `field` stands for the index of the name at fault. With `passing_on` their
    bytes are to go into something new, which observing them does not allow.
    """
    ids = [name.rpartition("/")[2] for name in names]  # a file's path ends in its id
    found = await context.find_ids(set(ids))
    resources = [
        await _usable(context, name, found.get(id), field.format(index), passing_on)
        for index, (name, id) in enumerate(zip(names, ids, strict=True))
    ]
    return await stored_files(context, resources)


async def usable_file(
    context: Context,
    name: str,
    field: str = "id",
    revision: str | None = None,
    *,
    passing_on: bool = False,
) -> StoredFile:
    [file] = await usable_files(context, [name], field, passing_on=passing_on)
    if revision not in (None, revision_of(file.id), revision_of(name)):
        raise errors.NOT_FOUND(
            f"A file has one revision, and this one's is {revision_of(file.id)}.", field=field
        )
    return file


def check_offset(file: StoredFile, offset: int) -> None:
    if offset > file.content.size:
        raise RANGE_NOT_SATISFIABLE(
            f"The file has {file.content.size} bytes. Check the offset.", field="offset"
        )


def add_file(
    unit: Unit,
    parent: Resource,
    content: Content,
    name: str | None,
    media_type: str,
    *,
    id: str | None = None,
    owner: str | None = None,
    readers: list[str] | None = None,
) -> StoredFile:
    """Publish a file. It costs no statement.

    Rights to it follow `parent`, unless it has `readers`: then it is theirs alone. Its path ends
    in its id, so names may repeat.
    """
    id = id or new_id("r")
    name, revision = name or id, revision_of(id)
    space, author, now = unit.space.id, unit.caller.subject, unit.now
    seq = unit.publish("file", "created", id, parent)
    row = ResourceRow(
        id, space, "file", parent.id, id, owner, seq, now, now, revision, seq,
        readers=readers, visibility="private" if readers else None, team=parent.row.team,
    )  # fmt: skip
    unit.add(row)
    unit.add(
        RevisionRow(
            space, seq, revision, id, author, now, media_type, content.size, content.digest,
            weigh(name, media_type), title=name, content=content.id,
        )
    )  # fmt: skip
    return StoredFile(Resource(row, parent), content, name, media_type)


def share_file(
    unit: Unit,
    file: StoredFile,
    parent: Resource,
    *,
    name: str | None = None,
    readers: list[str] | None = None,
) -> StoredFile:
    """Publish a second file with the same bytes under `parent`."""
    assert file.resource.row.space == unit.space.id, "bytes never cross spaces"
    return add_file(unit, parent, file.content, name or file.name, file.media_type, readers=readers)


async def record_source(unit: Unit, resource: str, revision: int, name: str, field: str) -> None:
    """Note which file gave a revision its text, so that a purge of the text takes the file too."""
    file = await usable_file(unit, name, field, passing_on=True)
    await unit.fetch(SQL.add_source, resource, file.id, revision)
