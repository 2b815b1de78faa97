"""`discovery.lexical_search`: the exact search, of whole documents."""

from contextlib import suppress
from functools import partial
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.search.documents import Document
from restante.resolvers.search.hits import Facets, Found, build_hits, show
from restante.resolvers.search.plan import make_plan
from restante.resolvers.search.progress import Progress, when_caught_up
from restante.resolvers.search.snippets import Snippets
from restante.resolvers.search.suggestions import suggest
from restante.resolvers.search.visibility import find_scope, space_of_scope
from restante.resolvers.search.walk import Walk
from restante.schema.codec import b64, dump_json, parse_json, unb64
from restante.schema.core import errors
from restante.schema.core.registry import validate_arguments
from restante.schema.operations.search import lexical
from restante.schema.operations.search.lexical import SearchArguments, SearchPage
from restante.storage.postgres.database import Row, Sql

_NAME = lexical.SEARCH.name


def _query(arguments: SearchArguments) -> dict[str, Any]:
    """What a cursor binds. The size of a page may change."""
    return {k: v for k, v in arguments.content().items() if k not in ("cursor", "limit")}


def _meant(arguments: SearchArguments) -> SearchArguments:
    """A cursor starts with its search's arguments, so it can be sent alone."""
    if arguments.cursor is None:
        return arguments
    with suppress(ValueError, LookupError, TypeError, errors.RestanteError):
        carried = parse_json(unb64(arguments.cursor.partition(".")[0]))["query"]["arguments"]
        given = {name: getattr(arguments, name) for name in {"limit"} & arguments.model_fields_set}
        meant = validate_arguments(SearchArguments, carried | given)
        if _query(arguments) in ({}, _query(meant)):
            return meant
    raise errors.INVALID_CURSOR(field="cursor")


def _cursor(arguments: SearchArguments, signed: str) -> str:
    carried = _query(arguments) | {"limit": arguments.limit}
    head = {"kind": "read-page", "query": {"operation": _NAME, "arguments": carried}}
    return f"{b64(dump_json(head))}.{signed}"


async def _of_scope(sql: Sql, arguments: SearchArguments) -> int | None:
    return await space_of_scope(sql, _meant(arguments).scope)


async def _page(
    context: Context,
    arguments: SearchArguments,
    given_cursor: str | None,
    scope: Resource,
    progress: Progress,
) -> SearchPage:
    plan = await make_plan(context, arguments, scope, progress.topics)
    listing = (_NAME, _query(arguments))
    walk = await Walk.resume(context, listing, given_cursor and given_cursor.partition(".")[2])
    facets, snippets = Facets(arguments.facets or ()), Snippets(plan.terms)
    counting = bool(arguments.facets) and not given_cursor
    found: list[Found] = []

    def take(row: Row, document: Document) -> None:
        found.append(show(snippets, arguments, row["score"], document))

    more = await walk.page(context, plan, arguments.limit, take, facets.add if counting else None)
    cursor = _cursor(arguments, walk.cursor(context, listing)) if more else None
    suggestions = None
    if arguments.suggest and not given_cursor:
        suggestions = await suggest(context, plan, arguments.terms or "", context.space.seq)
    behind = progress.behind + progress.unread
    return SearchPage(
        items=await build_hits(context, arguments, found),
        cursor=cursor,
        has_more=more,
        next=f"/_s?cursor={cursor}" if more else None,
        next_requires_auth=context.caller.is_member if more else None,
        cut_short=walk.cut_short,
        index_behind=behind if context.caller.is_member else min(behind, 1),
        facets=await facets.counted(context) if counting else None,
        suggestions=suggestions,
    )


async def search(context: Context, given: SearchArguments) -> SearchPage:
    arguments = _meant(given)
    scope = await find_scope(context, arguments.scope)
    page = partial(_page, context, arguments, given.cursor, scope)
    return await when_caught_up(context, scope, arguments.type, page)


for _version in lexical.VERSIONS:
    reads(_version, locate=_of_scope)(search)
