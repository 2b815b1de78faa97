"""How lists widen for an observer. The authorizer still judges each resource."""

from restante.resolvers.access.authorizer import ALL_MAIL, ALL_MEMORY
from restante.resolvers.engine.context import Context
from restante.resolvers.members.audience import SQL
from restante.resolvers.members.subjects import home_folder

_GRANTS = {"sent": ALL_MAIL, "memory": ALL_MEMORY}


async def mail_party(context: Context) -> str | None:
    """The subject whose mail the caller may read, or None where it may read everyone's."""
    return None if ALL_MAIL in await context.grants() else context.caller.subject


async def observed_folders(context: Context, name: str) -> list[str]:
    """Every subject's `sent` or `memory` folder, if the caller observes what is in it."""
    if _GRANTS[name] not in await context.grants():
        return []
    return [home_folder(id, name) for (id,) in await context.fetch(SQL.everyone)]
