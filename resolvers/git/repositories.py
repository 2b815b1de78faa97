"""Finding a repository, and what the database holds of it."""

from collections.abc import Sequence
from typing import NamedTuple

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.schema.core.errors import quoted
from restante.schema.operations.git import repositories as git
from restante.schema.operations.topics.content import ARCHIVED
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import ExtentRow
from restante.storage.postgres.sql import Queries

SQL = Queries("git/repositories")

TYPE = "repository"


class Ref(NamedTuple):
    name: str
    oid: str
    peeled: str | None


class Pack(NamedTuple):
    data: ExtentRow
    lookup: ExtentRow  # its index

    @property
    def name(self) -> str:
        return f"pack-{self.data.content}"


async def open_repository(context: Context, name: str, need: Need = Need.READ) -> Resource:
    """The repository with this id or path, whose `.git` may be left out."""
    name = git.with_suffix(name.removesuffix("/")) if name.startswith(("/", "@")) else name
    return await context.resource(name, need, types=(TYPE,))


async def open_for_push(context: Context, name: str) -> Resource:
    repository = await open_repository(context, name, Need.WRITE)
    if any(row.state != "active" for row in repository.lineage()):
        raise ARCHIVED(
            f"{quoted(repository.path)} or a topic above it is archived. Its owner can reopen it.",
            field="id",
        )
    return repository


async def details_of(context: Context, repositories: Sequence[Resource]) -> list[Row]:
    rows = await context.fetch(SQL.repositories, [each.id for each in repositories])
    by_id = {row["id"]: row for row in rows}
    return [by_id[each.id] for each in repositories]


async def refs_of(context: Context, repository: Resource) -> list[Ref]:
    rows = await context.fetch(SQL.refs, repository.id, "", "", git.REFS.default)
    return [Ref(*row) for row in rows]


async def packs_of(context: Context, repository: Resource) -> list[Pack]:
    """They hold the objects of every ref that was read before this call."""
    rows = await context.fetch(SQL.packs, repository.id)
    return [Pack(ExtentRow(*data), ExtentRow(*lookup)) for data, lookup in rows]
