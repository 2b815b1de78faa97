"""Rules that hold for every topic and post: names, archives and lists of what may be hidden."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import TypeVar

from restante.resolvers.access.cache import TREE, Resource
from restante.resolvers.engine.context import Context
from restante.schema.core import errors
from restante.schema.core.errors import quoted
from restante.schema.core.names import composed, normal_forms
from restante.schema.operations.topics.content import ARCHIVED
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import ResourceRow

P = TypeVar("P")  # a position in a list

TOPIC = ("topic",)
POST = ("post",)

Place = tuple[str, str]  # parent, name


async def occupants(sql: Sql, places: list[Place]) -> dict[Place, str]:
    rows = await sql.fetch(TREE.children_named, *zip(*places, strict=True))
    return {(parent, name): id for parent, name, id in rows}


async def require_free(
    context: Context,
    topic: Resource,
    names: Collection[str],
    field: str = "name",
    *,
    renamed: str | None = None,
) -> None:
    places = {(topic.id, form): name for name in names for form in normal_forms(name)}
    taken = await context.look_up(occupants, places)
    for place, name in places.items():
        if place in taken and taken[place] != renamed:
            raise errors.CONSTRAINT_CONFLICT(
                f"{quoted(topic.path)} already holds {quoted(name)}. Pick another name.",
                field=field,
            )


def stored_tags(tags: Collection[str] | None) -> list[str] | None:
    return sorted({*map(composed, tags or ())}) or None


def is_archived(resource: Resource) -> bool:
    return any(row.state == "archived" for row in resource.lineage())


def require_active(resource: Resource, field: str) -> None:
    node: Resource | None = resource
    while node:
        if node.row.state == "archived":
            raise ARCHIVED(
                f"{quoted(node.path)} is archived. Its owner can reopen it with content.unarchive.",
                field=field,
            )
        node = node.parent


async def readable_page(
    context: Context,
    rows_after: Callable[[P], Awaitable[Sequence[Row]]],
    key: Callable[[Row], P],
    after: P,
    limit: int,
    keep: Callable[[Resource], bool] = lambda _: True,
) -> tuple[list[Resource], bool]:
    """Up to `limit` readable resources, and whether more follow. Hidden ones leave no trace."""
    found: list[Resource] = []
    while len(found) <= limit and (rows := await rows_after(after)):
        found += filter(keep, await context.readable([ResourceRow(*row) for row in rows]))
        after = key(rows[-1])
        if len(rows) <= limit:  # `rows_after` gives more than that wherever it can
            break
    return found[:limit], len(found) > limit
