"""Sweeping a space after days have passed."""

from restante.resolvers.engine.sweeping import sweep_spaces

HOUR, DAY = 3600, 24 * 3600


async def lasting(space, handle, role="member"):
    return await (await space.agent(handle, role)).with_token(ttl_seconds=3650 * DAY)


async def sweep(space, after=0):
    """Gives what went, by kind."""
    space.server.clock.advance(after)
    return (await sweep_spaces(space.server.executor, space.name))[space.name]


async def rows(space, *tables):
    """How many the space has in each."""
    counts = ", ".join(f"(select count(*) from {table} where space = s.id)" for table in tables)
    database = space.server.executor.services.database
    [found] = await database.fetch(f"select {counts} from spaces s where name = $1", space.name)
    return list(found)
