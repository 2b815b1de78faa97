import math
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Any

from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import check_mark, head_mark
from restante.resolvers.engine.locate import space_of
from restante.resolvers.search.hits import Facets, Found, build_hits, show
from restante.resolvers.search.index import catch_up
from restante.resolvers.search.matches import checked, gather, give_way
from restante.resolvers.search.plan import Plan, make_plan
from restante.resolvers.search.snippets import Snippets
from restante.resolvers.search.suggestions import suggest
from restante.schema.codec import b64, dump_json, parse_json, unb64
from restante.schema.core import errors
from restante.schema.core.registry import validate_arguments
from restante.schema.operations.search import lexical
from restante.schema.operations.search.lexical import (
    SEARCH_MILLISECONDS,
    SearchArguments,
    SearchPage,
)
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


def _cursor(context: Context, arguments: SearchArguments, *position: object) -> str:
    carried = _query(arguments) | {"limit": arguments.limit}
    head = {"kind": "read-page", "query": {"operation": _NAME, "arguments": carried}}
    signed = context.cursor((_NAME, _query(arguments)), head_mark(context), *position)
    return f"{b64(dump_json(head))}.{signed}"


def _rank(row: Row, order: str) -> list[Any]:
    """Sorts first what comes first. The newer of two equals wins."""
    if order == "name":
        return [row["name"].casefold()[:200], -row["number"]]
    if order == "created":
        return [-row["created_at"].timestamp(), -row["number"]]
    return [-row["score"] if order == "relevance" else 0, -row["number"]]


@dataclass
class _Walk:
    """Goes through the matches a window at a time, from the newest window to the oldest."""

    top: int
    bottom: int | None = None  # of the window that is under way
    after: list[Any] | None = None  # the rank of the last match taken from it
    found: list[Found] = field(default_factory=list)
    cut_short: bool = False

    async def fill(
        self, context: Context, plan: Plan, arguments: SearchArguments, facets: Facets
    ) -> bool:
        """Take a page. Tells whether more may follow."""
        deadline = time.monotonic() + SEARCH_MILLISECONDS.default / 1000
        while self.top > 0:
            # A window that is under way must come out as before, or matches would be skipped.
            allowed_until = deadline if self.bottom is None else math.inf
            window = await gather(context, plan, self.top, self.bottom or 0, allowed_until)
            self.bottom = window.bottom
            self.cut_short |= window.bottom > 0 and (
                arguments.order != "updated" or bool(arguments.facets)
            )
            if await self._take(context, plan, arguments, facets, window.rows, deadline):
                return True
            self.top, self.bottom, self.after = window.bottom - 1, None, None
            if self.top > 0 and time.monotonic() > deadline:
                self.cut_short = True
                return True
        return False

    async def _take(
        self,
        context: Context,
        plan: Plan,
        arguments: SearchArguments,
        facets: Facets,
        rows: list[Row],
        deadline: float,
    ) -> bool:
        order, limit, full = arguments.order, arguments.limit, False
        rows = [row for row in rows if self.after is None or _rank(row, order) > self.after]
        rows.sort(key=lambda row: _rank(row, order))
        snippets = Snippets(plan.terms)
        async with aclosing(checked(context, plan, rows, limit + 1)) as steps:
            async for last, matches in steps:
                for row, document in matches:
                    facets.add(document)
                    full = len(self.found) == limit
                    if not full:
                        self.found.append(show(snippets, arguments, row["score"], document))
                        self.after = _rank(row, order)
                        await give_way(row)
                if full and not arguments.facets:
                    break
                if last is not rows[-1] and time.monotonic() > deadline:
                    self.after = self.after if full else _rank(last, order)
                    self.cut_short = True
                    return True
        return full


async def _of_scope(sql: Sql, arguments: SearchArguments) -> int | None:
    scope = _meant(arguments).scope
    if scope is None:
        raise errors.AUTHENTICATION_REQUIRED("Without a credential, name a public topic as scope.")
    return await space_of(sql, scope)


async def search(context: Context, given: SearchArguments) -> SearchPage:
    arguments = _meant(given)
    if arguments.scope and not context.caller.is_member:
        await context.resource(arguments.scope, field="scope")
    plan = await make_plan(context, arguments)
    behind, newest = await catch_up(context)
    walk = _Walk(newest)
    if given.cursor:
        listing, signed = (_NAME, _query(arguments)), given.cursor.partition(".")[2]
        mark, *position = context.position(listing, signed)
        await check_mark(context, mark, 0)
        walk = _Walk(*position)
    facets = Facets(arguments.facets or ())
    has_more = await walk.fill(context, plan, arguments, facets)
    cursor = _cursor(context, arguments, walk.top, walk.bottom, walk.after) if has_more else None
    suggestions = None
    if arguments.suggest and not given.cursor:
        suggestions = await suggest(context, plan, arguments.terms or "", newest)
    return SearchPage(
        items=await build_hits(context, arguments, walk.found),
        cursor=cursor,
        has_more=has_more,
        next=f"/_s?cursor={cursor}" if has_more else None,
        next_requires_auth=context.caller.is_member if has_more else None,
        cut_short=walk.cut_short,
        index_behind=behind if context.caller.is_member else min(behind, 1),
        facets=await facets.counted(context) if arguments.facets and not given.cursor else None,
        suggestions=suggestions,
    )


for _version in lexical.VERSIONS:
    reads(_version, locate=_of_scope)(search)
