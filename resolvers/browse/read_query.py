from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.browse import continuations
from restante.resolvers.browse.listing import Listing, Position, Scope
from restante.resolvers.engine.binding import loads, reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import check_mark
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.locate import public_link
from restante.resolvers.engine.paging import fitting_records
from restante.resolvers.engine.projection import USUAL
from restante.resolvers.engine.unit import Unit
from restante.resolvers.members.subjects import home_folder
from restante.schema.codec import dump_json, format_time
from restante.schema.core import errors
from restante.schema.core.models import Arguments, PageArguments
from restante.schema.core.registry import AnyOperation
from restante.schema.core.selection import SELECTED, SelectingArguments
from restante.schema.operations.browse import discovery
from restante.schema.operations.browse import read_query as queries
from restante.schema.operations.browse.discovery import ResourcePage
from restante.schema.operations.browse.read_query import ReadQuery, SavedQuery, SavedQueryPage
from restante.schema.operations.engine.graphql_limits import ANSWER_CHARACTERS
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.sql import Queries

SAVED = Queries("browse/saved_queries")

_QUERY_REF_SECONDS = 3600
_LINK_NODES = 10_000  # GraphQL has a cost limit of its own
_LISTED = {*USUAL, "content"}


def _given(arguments: Arguments) -> dict[str, Any]:
    """What the caller said, in the terms of a ReadQuery."""
    given = {name: getattr(arguments, name) for name in arguments.model_fields_set}
    for name in ("cursor", "nested_first", SELECTED):
        given.pop(name, None)
    if isinstance(arguments, queries.NestedArguments) and arguments.expand is not None:
        level = queries.QueryLevel(limit=arguments.nested_first, fields=arguments.fields)
        given["expand"] = queries.QueryExpansion(**dict.fromkeys(arguments.expand, level))
    return given


def _check_order(query: ReadQuery, parent: Resource | None) -> None:
    if parent is None and query.collection == "replies":
        raise errors.INVALID_ARGUMENT("Name what the replies answer in 'parent'.", field="parent")
    if query.sort != "time" and (
        parent is None
        or query.collection == "replies"
        or parent.id == home_folder(str(parent.row.owner), "sent")
    ):
        raise errors.INVALID_ARGUMENT(
            "Replies, sent messages and a whole space are listed by time. Leave 'sort' out.",
            field="sort",
        )


async def _with_ids(context: Context, given: dict[str, Any]) -> dict[str, Any]:
    """The same with an id for `author`, so that cursors outlive a change of handle."""
    if not (author := given.get("author")):
        return given
    if context.caller.is_member:  # a stranger is not told who is a member
        await context.named_members([author], "author")
    member = (await context.members([author])).get(author)
    return given | {"author": member.id if member else author}


async def _resumed(
    context: Context, operation: AnyOperation, given: dict[str, Any], cursor: str
) -> tuple[Scope, ReadQuery, int, Position | None]:
    """A cursor's list, query, boundary and position. Only `limit` may change between pages."""
    scope, stored, mark, boundary, position = continuations.resume(context, operation, cursor)
    await check_mark(context, mark, boundary)
    query = ReadQuery.model_validate(
        stored | {"limit": given.get("limit", stored.get("limit", 50))}
    )
    for name in given.keys() - {"parent"}:
        if given[name] != getattr(query, name):
            raise errors.INVALID_CURSOR(
                f"The cursor was made with another {name!r}. Give the cursor alone.", field=name
            )
    if isinstance(position, str):
        position = context.services.cursors.reveal(position)
    return scope, query, boundary, position


async def list_page(
    context: Context,
    operation: AnyOperation,
    given: dict[str, Any],
    cursor: str | None,
    parent: Resource | None = None,
    usual: Collection[str] = USUAL,
) -> ResourcePage:
    """One page of a query. `parent`, if it is at hand and authorized, stands in for its name."""
    given = await _with_ids(context, given)
    if parent is None and "parent" in given:
        parent = await context.resource(given["parent"], field="parent")
    if cursor is None:
        if parent is None and not context.caller.is_member:
            raise errors.AUTHENTICATION_REQUIRED("Without a proof, name a public 'parent'.")
        query, boundary, position = ReadQuery.model_validate(given), context.space.seq, None
    else:
        scope, query, boundary, position = await _resumed(context, operation, given, cursor)
        if parent and parent.id != scope:
            raise errors.INVALID_CURSOR("The cursor continues another list.", field="cursor")
        if parent is None and scope:
            parent = await context.resource(scope, field="cursor")
    _check_order(query, parent)
    scope = parent.id if parent else None
    listing = Listing(context, operation, boundary, usual=usual)
    return (await listing.pages(query, {scope: position}))[scope]


async def _locate(sql: Sql, arguments: Any) -> int | None:
    return await continuations.locate(sql, arguments.parent, arguments.cursor)


def _bind(operation: AnyOperation) -> None:
    @reads(operation, locate=_locate)
    async def read_query(context: Context, arguments: queries.Continued) -> ResourcePage:
        return await list_page(context, operation, _given(arguments), arguments.cursor)


for _version in (queries.FLAT, queries.NESTED, queries.TREE):
    _bind(_version)


def _facts_for(selected: list[str] | None) -> Collection[str]:
    """Those that GraphQL will show, and those by which the items' own links find theirs."""
    return USUAL if selected is None else _LISTED.intersection(selected) | {"type", "revision"}


async def _linked_pages(
    context: Context, ids: Collection[str], arguments: SelectingArguments, collection: str
) -> list[ResourcePage | None]:
    parents, given = await context.readable_ids(set(ids)), _given(arguments)
    given["collection"], facts = collection, _facts_for(arguments.selected)
    pages: dict[Scope, ResourcePage] = {}
    if arguments.cursor:  # it fits one parent only, so a second one is refused
        for parent in parents.values():
            pages[parent.id] = await list_page(
                context, queries.TREE, given, arguments.cursor, parent, facts
            )
    elif parents:
        query = ReadQuery.model_validate(given)
        for parent in parents.values():
            _check_order(query, parent)
        room = (_LINK_NODES, ANSWER_CHARACTERS.default)
        listing = Listing(context, queries.TREE, context.space.seq, *room, facts)
        pages = await listing.pages(query, dict.fromkeys(parents))
    return [pages.get(id) for id in ids]


@loads(queries.CHILDREN)
@public_link
async def children(
    context: Context, parents: Sequence[discovery.Resource], arguments: queries.ChildrenArguments
) -> list[ResourcePage | None]:
    return await _linked_pages(context, [each.id for each in parents], arguments, "children")


@loads(queries.REPLIES)
@public_link
async def replies(
    context: Context, parents: Sequence[discovery.Resource], arguments: SelectingArguments
) -> list[ResourcePage | None]:
    return await _linked_pages(context, [each.id for each in parents], arguments, "replies")


def _saved(row: Row) -> SavedQuery:
    return SavedQuery(
        id=row["id"],
        name=row["name"],
        path=f"/_r/q/{row['id']}",
        query=row["query"],
        created_at=format_time(row["created_at"]),
        expires_at=row["expires_at"] and format_time(row["expires_at"]),
    )


async def _find_saved(context: Context, name: str, *, to_run: bool = False) -> SavedQuery:
    me = context.caller
    for row in await context.fetch(SAVED.find, me.subject, me.reach, name, context.now, to_run):
        return _saved(row)
    raise errors.NOT_FOUND(
        f"You have no saved query {errors.quoted(name)}, or it has expired. "
        "discovery.query_list shows yours.",
        field="id",
    )


@writes(queries.SAVE)
async def save(unit: Unit, arguments: queries.SaveArguments) -> SavedQuery:
    query, me, parent = await _with_ids(unit, arguments.query.content()), unit.caller, None
    if arguments.query.parent:
        parent = await unit.resource(arguments.query.parent, field="query.parent")
        query["parent"] = parent.id
    _check_order(arguments.query, parent)
    kept = await unit.fetch_value(SAVED.make_room, me.subject, me.reach, arguments.name, unit.now)
    if kept >= queries.SAVED.default:
        raise errors.LIMIT_EXCEEDED(
            f"You may keep {queries.SAVED.default} queries. Delete one first."
        )
    seconds = arguments.ttl_seconds or (None if arguments.name else _QUERY_REF_SECONDS)
    expires_at = unit.now + timedelta(seconds=seconds) if seconds else None
    values = (arguments.name, dump_json(query).decode(), unit.now, expires_at)
    [row] = await unit.fetch(SAVED.add, new_id("q"), me.subject, *values, me.reach)
    return _saved(row)


@reads(queries.RUN)
async def run(context: Context, arguments: queries.RunArguments) -> ResourcePage:
    saved = await _find_saved(context, arguments.id, to_run=True)
    query = ReadQuery.model_validate_json(saved.query)
    return await list_page(context, queries.TREE, _given(query), arguments.cursor)


@reads(queries.LIST)
async def list_saved(context: Context, arguments: PageArguments) -> SavedQueryPage:
    [after] = context.position("saved queries", arguments.cursor, "")
    me, limit = context.caller, arguments.limit
    rows = await context.fetch(SAVED.page, me.subject, me.reach, after, context.now, limit + 1)
    items = fitting_records([_saved(row) for row in rows], limit)
    return SavedQueryPage(
        items=items,
        cursor=context.cursor("saved queries", items[-1].id if items else after),
        has_more=len(rows) > len(items),
    )


@writes(queries.DELETE)
async def delete(unit: Unit, arguments: queries.SavedArguments) -> SavedQuery:
    saved = await _find_saved(unit, arguments.id)
    await unit.fetch(SAVED.delete, unit.caller.subject, saved.id)
    return saved
