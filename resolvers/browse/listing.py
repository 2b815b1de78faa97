"""Runs a ReadQuery a level at a time, so its statements follow its shape and not its rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.browse import continuations
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import head_mark
from restante.resolvers.engine.paging import PAGE_WEIGHT
from restante.resolvers.engine.projection import SQL, USUAL, records_of, revision_columns
from restante.schema.codec import dump_json
from restante.schema.core.names import composed
from restante.schema.core.registry import AnyOperation
from restante.schema.operations.browse import discovery
from restante.schema.operations.browse import read_query as queries
from restante.schema.operations.browse.discovery import PageInfo, ResourceCollections, ResourcePage
from restante.schema.operations.browse.read_query import ReadQuery
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import ResourceRow

# A place in a list's order: a seq, and an id or a name.
Position = tuple[int, str]
# The resource whose list it is. None stands for the whole space.
Scope = str | None

_STARTS: dict[str, Position] = {"asc": (-1, ""), "desc": (2**62, "\U0010ffff" * 64)}
_ROW_COLUMNS = len(ResourceRow._fields)
_PLAIN_WEIGHT = 768  # of a resource that has no revision
_FACTS_WEIGHT = 512  # what facts add to a revision's weight, but for path and tags


@cache
def list_statement(name: str, direction: str, revision: str) -> str:
    order = {"direction": direction, "beyond": ">" if direction == "asc" else "<"}
    listed = getattr(SQL, name).format(by_time=SQL.by_time.format(**order), **order)
    return SQL.lists.format(listed=listed, revision=revision)


def _position(row: ResourceRow, sort: str) -> Position:
    return row.seq, row.name if sort == "name" else row.id


def _matching(query: ReadQuery, rows: list[ResourceRow]) -> list[ResourceRow]:
    if (state := query.state) != "any":
        rows = [row for row in rows if row.state == state]
    if query.type:
        rows = [row for row in rows if row.type == query.type]
    if query.author:
        rows = [row for row in rows if row.owner == query.author]
    if query.tag:
        tag = composed(query.tag.lower().removeprefix("#"))
        rows = [row for row in rows if tag in map(composed, row.tags or ())]
    if query.query:
        part = composed(query.query).casefold()
        rows = [row for row in rows if part in composed(row.name).casefold()]
    return rows


@dataclass
class _Scan:
    """One list, as far as it has been looked through."""

    start: Position | None
    reached: Position
    found: list[tuple[Resource, Row]] = field(default_factory=list)  # with their rows of `lists`
    ended: bool = False
    taken: int = 0


@dataclass
class Listing:
    """One answer, and what is left of its room."""

    context: Context
    operation: AnyOperation
    boundary: int  # the feed number at the first page; what is created later stays out
    nodes: int = field(default_factory=lambda: queries.NODES.default)
    weight: int = PAGE_WEIGHT - 32 * 1024  # the rest is for the outermost page's cursors
    # The facts of a query that chooses none. Unlike its `fields`, they go into no cursor.
    usual: Collection[str] = USUAL

    async def pages(
        self, query: ReadQuery, starts: Mapping[Scope, Position | None], *, nested: bool = False
    ) -> dict[Scope, ResourcePage]:
        """A page of each of these lists, whose resources the caller must be able to read."""
        scans = {s: _Scan(start, start or _STARTS[query.direction]) for s, start in starts.items()}
        await self._scan(query, scans)
        below = {
            name: ReadQuery.model_validate(vars(level) | {"collection": name})
            for name, level in (query.expand.levels() if query.expand else {}).items()
        }
        records = await self._records(query, self._take(query, scans, below, nested))
        if below and records:
            await self._expand(records, below)
        stored = query.content()
        stored.pop("parent", None)
        pages, first = {}, 0
        for scope, scan in scans.items():
            cursor = self._cursor(query, stored, scope, scan)
            pages[scope] = ResourcePage(
                items=records[first : first + scan.taken],
                cursor=cursor,
                has_more=cursor is not None,
                next=continuations.path_of(cursor),
                next_requires_auth=bool(cursor and self.context.caller.subject),
                pageInfo=PageInfo(hasNextPage=cursor is not None, endCursor=cursor),
            )
            first += scan.taken
        return pages

    async def _records(
        self, query: ReadQuery, taken: list[tuple[Resource, Row]]
    ) -> list[discovery.Resource]:
        resources, fields = [resource for resource, _ in taken], query.fields or self.usual
        revisions = [row if row["author"] else None for _, row in taken]
        if all(row["author"] or not row["weight"] for _, row in taken):  # all came along
            return await records_of(self.context, resources, fields, revisions)
        if not query.fields and "content" in fields:  # these bodies were not weighed
            fields = {*fields, "size"} - {"content"}
        return await records_of(self.context, resources, fields)

    async def _expand(
        self, records: list[discovery.Resource], below: Mapping[str, ReadQuery]
    ) -> None:
        starts: dict[Scope, None] = {record.id: None for record in records}
        lists = {name: await self.pages(each, starts, nested=True) for name, each in below.items()}
        for record in records:
            record.collections = ResourceCollections(
                **{name: pages[record.id] for name, pages in lists.items()}
            )

    async def _scan(self, query: ReadQuery, scans: dict[Scope, _Scan]) -> None:
        """Look through each list until it has one item too many, in at most three rounds."""
        wanted = query.limit + 1
        for round in range(3):
            open = {s: x for s, x in scans.items() if not x.ended and len(x.found) < wanted}
            if not open:
                return
            await self._check_time()
            share = queries.SCANNED.default // len(open)
            count = max(wanted, (0, min(4 * wanted, share), share)[round])
            # Most of the first round is shown, so it brings its revisions along.
            await self._look(query, open, count, 0 if round else PAGE_WEIGHT)

    async def _check_time(self) -> None:
        services = self.context.services
        await services.hooks.reach("before_query_scan")
        if services.clock() - self.context.now > timedelta(seconds=queries.SECONDS.default):
            raise queries.QUERY_TIMEOUT()

    async def _look(
        self, query: ReadQuery, scans: dict[Scope, _Scan], count: int, room: int
    ) -> None:
        context = self.context
        by_key = {scope or "": scan for scope, scan in scans.items()}
        name = f"{'space' if None in scans else query.collection}_by_{query.sort}"
        seqs, keys = zip(*(scan.reached for scan in scans.values()), strict=True)
        columns = revision_columns(query.fields or self.usual)
        statement = list_statement(name, query.direction, columns)
        bounds = (self.boundary, count, "content" in (query.fields or ()), room)
        listed = await context.fetch(statement, list(by_key), seqs, keys, *bounds)
        rows = [ResourceRow._make(each[:_ROW_COLUMNS]) for each in listed]
        for scan in scans.values():
            scan.ended = True
        end = 0
        for key, group in groupby(listed, itemgetter("scope")):
            end += (length := len(list(group)))
            if length == count:
                by_key[key].ended, by_key[key].reached = False, _position(rows[end - 1], query.sort)
        by_id = {each["id"]: each for each in listed}
        for resource in await context.readable(_matching(query, rows)):
            each = by_id[resource.row.id]
            by_key[each["scope"]].found.append((resource, each))

    def _take(
        self,
        query: ReadQuery,
        scans: dict[Scope, _Scan],
        below: Mapping[str, ReadQuery],
        nested: bool,
    ) -> list[tuple[Resource, Row]]:
        """As much as fits. A level leaves half of the room to those below it."""
        # Each item pays for its nested pages, in which a cursor stands three times in base64.
        shells = sum(4 * (len(dump_json(each.content())) + 320) for each in below.values())
        kept_nodes, kept_weight = (self.nodes // 2, self.weight // 2) if below else (0, 0)
        nodes, room, fixed = self.nodes, self.weight, _FACTS_WEIGHT + shells
        taken: list[tuple[Resource, Row]] = []
        for scan in scans.values():
            before = len(taken)
            for found in scan.found[: query.limit]:
                resource, listed = found
                place = dump_json((resource.path, resource.row.name, resource.row.tags))
                weight = (listed["weight"] or _PLAIN_WEIGHT) + fixed + len(place)
                if (nodes <= kept_nodes or room - weight < kept_weight) and (nested or taken):
                    break
                nodes, room = nodes - 1, room - weight
                taken.append(found)
            scan.taken = len(taken) - before
        self.nodes, self.weight = nodes, room
        return taken

    def _cursor(
        self, query: ReadQuery, stored: dict[str, Any], scope: Scope, scan: _Scan
    ) -> str | None:
        context = self.context
        position: Position | str | None
        if scan.taken < len(scan.found):
            last = scan.found[scan.taken - 1][0].row
            position = _position(last, query.sort) if scan.taken else scan.start
        elif scan.ended:
            return None
        else:  # the scan gave up, perhaps at something that the caller may not see
            position = context.services.cursors.conceal(scan.reached)
        state = (stored, head_mark(context), self.boundary, position)
        return continuations.issue(context, self.operation, scope, *state)
