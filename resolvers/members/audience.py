"""Who may read a resource now, for delivering its feed items."""

from collections import defaultdict
from collections.abc import Collection

from restante.resolvers.access.authorizer import allowed
from restante.resolvers.access.cache import Member, Resource
from restante.resolvers.access.caller import Caller
from restante.resolvers.engine.context import Context
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.postgres.sql import Queries

SQL = Queries("access/grants")


async def audience(
    context: Context, resource: Resource, among: Collection[str] | None = None
) -> list[Member]:
    """The active subjects that may read it: all of them, or those among the given ids."""
    lineage = resource.lineage()
    grants: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for grantee, id, access in await context.select(SQL.on_resources, [row.id for row in lineage]):
        grants[grantee][id] = access
    shared = grants.pop(WHOLE_SPACE, {})
    if among is None and (shared or all(row.visibility != "private" for row in lineage)):
        among = [id for (id,) in await context.select(SQL.everyone)]
    elif among is None:
        among = {*grants, *(resource.row.readers or ()), *(r.owner for r in lineage if r.owner)}
    members = await context.members(among)
    return [
        member
        for member in map(members.__getitem__, among)
        if not member.retired
        and allowed(Caller(member.id, member.role), shared | grants[member.id], resource)
    ]


async def followers(context: Context, topic: Resource) -> list[Member]:
    """Those who follow the topic or one above it, and may read it."""
    known = context.cache.followers
    if topic.id not in known:
        rows = await context.select(SQL.followers, [row.id for row in topic.lineage()])
        known[topic.id] = await audience(context, topic, [id for (id,) in rows]) if rows else []
    return known[topic.id]


async def readers_of(context: Context, collection: Resource) -> list[Member]:
    """Its audience, which only a change of authority can alter."""
    known = context.cache.followers
    if collection.id not in known:
        known[collection.id] = await audience(context, collection)
    return known[collection.id]
