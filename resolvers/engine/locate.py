"""Finds the space of a caller without a credential, from the id or path that it asks for."""

from collections import defaultdict
from collections.abc import Sequence
from functools import wraps
from typing import Any, TypeVar

from restante.resolvers.access.cache import IDENTITY, TREE
from restante.resolvers.engine.binding import Loader
from restante.resolvers.engine.context import Context
from restante.schema.core.models import Arguments
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import SpaceRow

A = TypeVar("A", bound=Arguments)
P = TypeVar("P")
R = TypeVar("R")


async def space_of(sql: Sql, name: str) -> int | None:
    """The space that holds this id or path. It says nothing of who may read there."""
    if name.startswith("/"):
        rows = await sql.fetch(IDENTITY.space_by_name, name.split("/")[1].lower())
    else:
        rows = await sql.fetch(TREE.spaces_of, [name])
    return int(rows[0]["id"]) if rows else None


async def by_id(sql: Sql, arguments: Any) -> int | None:
    """The `locate` of an operation whose `id` argument names a resource."""
    return await space_of(sql, arguments.id)


def public_link(load: Loader[P, A, R]) -> Loader[P, A, R]:
    """Lets anonymous callers follow a link: each parent, a resource, loads in its own space."""

    @wraps(load)
    async def located(context: Context, parents: Sequence[P], arguments: A) -> Sequence[R | None]:
        if context.space.id:
            return await load(context, parents, arguments)
        services, by_id = context.services, {vars(parent)["id"]: parent for parent in parents}
        ids_in: defaultdict[int, list[str]] = defaultdict(list)
        heads, found = {}, dict[str, R | None]()
        for resource, *head in await context.fetch(TREE.spaces_of, list(by_id)):
            heads[head[0]] = SpaceRow(*head)
            ids_in[head[0]].append(resource)
        for space, ids in ids_in.items():
            cache = services.authority_caches.at(heads[space])
            there = Context(services, services.database, heads[space], cache, context.now)
            found.update(
                zip(ids, await load(there, [by_id[i] for i in ids], arguments), strict=True)
            )
        return [found.get(vars(parent)["id"]) for parent in parents]

    return located
