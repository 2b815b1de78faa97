from collections.abc import Sequence
from operator import itemgetter

from restante.resolvers.access.authorizer import Need, allowed
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.binding import loads, reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.history import feed_cursor, feed_position
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.locate import by_id, public_link
from restante.resolvers.engine.projection import Facts, adds_facts
from restante.resolvers.engine.unit import Unit
from restante.resolvers.git.repositories import SQL, TYPE, details_of, open_repository
from restante.resolvers.topics.rules import readable_page, require_active, require_free
from restante.schema.codec import format_time
from restante.schema.core import errors
from restante.schema.core.models import Ref
from restante.schema.operations.git import repositories as git
from restante.schema.operations.git.repositories import GitRef, GitRefChange, GitRefPage, Repository
from restante.storage.postgres.rows import ResourceRow

_PLACES = ("topic", "user")
_STEP = 256  # rows fetched at a time, which is more than any page holds
_NEWEST = 2**62


async def _records(context: Context, repositories: Sequence[Resource]) -> list[Repository]:
    caller, grants = context.caller, await context.grants()
    owners = await context.members({str(each.row.owner) for each in repositories})
    return [
        Repository(
            id=each.id,
            name=each.row.name,
            path=each.path,
            push_url=git.push_url(each.id),
            owner=owners[str(each.row.owner)].subject,
            access="write" if allowed(caller, grants, each) >= Need.WRITE else "read",
            description=details["description"],
            default_branch=details["default_branch"],
            state="archived" if each.row.state == "archived" else "active",
            ref_count=details["ref_count"],
            size=details["size"],
            lfs_size=details["lfs_size"],
            generation=each.row.generation,
            modified_at=format_time(each.row.modified_at),
        )
        for each, details in zip(repositories, await details_of(context, repositories), strict=True)
    ]


async def _described(context: Context, repository: Resource) -> Repository:
    context.refs.append(Ref(id=repository.id))
    return (await _records(context, [repository]))[0]


@writes(git.CREATE)
async def create(unit: Unit, arguments: git.CreateRepositoryArguments) -> Repository:
    me, id, now = unit.caller.subject, new_id("r"), unit.now
    parent = await unit.resource(arguments.parent or me, Need.WRITE, types=_PLACES, field="parent")
    if parent.row.type == "user":  # its owner could never take the repository from its maker
        await unit.require(parent, Need.OWN, "parent")
    require_active(parent, "parent")
    await require_free(unit, parent, [arguments.name])
    seq = unit.publish(TYPE, "created", id, parent)
    row = ResourceRow(id, unit.space.id, TYPE, parent.id, arguments.name, me, seq, now, now)
    unit.add(row)
    await unit.fetch(SQL.add, id, arguments.description or None, "main")
    return await _described(unit, Resource(row, parent))


@reads(git.GET, locate=by_id)
async def get(context: Context, arguments: git.RepositoryArguments) -> Repository:
    return await _described(context, await open_repository(context, arguments.id))


@reads(git.LIST)
async def list_all(
    context: Context, arguments: git.ListRepositoriesArguments
) -> git.RepositoryPage:
    top = context.space.root
    if arguments.under:
        top = (await context.resource(arguments.under, types=_PLACES, field="under")).id
    listing = ("repositories", top)
    [after] = context.position(listing, arguments.cursor, "")
    found, has_more = await readable_page(
        context,
        lambda after: context.fetch(SQL.page, after, _STEP),
        itemgetter("id"),
        after,
        arguments.limit,
        lambda repository: repository.within((top,)),
    )
    return git.RepositoryPage(
        items=await _records(context, found),
        cursor=context.cursor(listing, found[-1].id if found else after),
        has_more=has_more,
    )


@writes(git.CONFIGURE)
async def configure(unit: Unit, arguments: git.ConfigureRepositoryArguments) -> Repository:
    repository = await open_repository(unit, arguments.id, Need.OWN)
    [details], row, parent = await details_of(unit, [repository]), repository.row, repository.parent
    assert parent
    require_active(parent, "id")
    name, state = arguments.name or row.name, arguments.state or row.state
    branch = arguments.default_branch or details["default_branch"]
    description = details["description"] if arguments.description is None else arguments.description
    if name != row.name:
        await require_free(unit, parent, [name])
    if branch != details["default_branch"] and not await unit.fetch(
        SQL.named_refs, row.id, [git.BRANCHES + branch]
    ):
        raise errors.NOT_FOUND(
            f"There is no branch {errors.quoted(branch)}. Push it first.", field="default_branch"
        )
    was = (row.name, row.state, details["description"], details["default_branch"])
    if (name, state, description or None, branch) != was:
        closed = state == "archived" != row.state
        unit.publish(TYPE, "archived" if closed else "configured", row.id, parent)
        await unit.fetch(SQL.configure, row.id, name, state, unit.now, description or None, branch)
        row = row._replace(
            name=name, state=state, modified_at=unit.now, generation=row.generation + 1
        )
    return await _described(unit, Resource(row, parent))


async def _ref_page(context: Context, id: str, arguments: git.RefFilter) -> GitRefPage:
    listing = ("refs", id, arguments.prefix)
    [after] = context.position(listing, arguments.cursor, "")
    found = await context.fetch(SQL.refs, id, after, arguments.prefix, arguments.limit + 1)
    items = [GitRef(**row) for row in found[: arguments.limit]]
    return GitRefPage(
        items=items,
        cursor=context.cursor(listing, items[-1].name if items else after),
        has_more=len(found) > len(items),
    )


@reads(git.LIST_REFS, locate=by_id)
async def list_refs(context: Context, arguments: git.ListRefsArguments) -> GitRefPage:
    return await _ref_page(context, (await open_repository(context, arguments.id)).id, arguments)


@loads(git.REPOSITORY_REFS)
@public_link
async def refs(
    context: Context, repositories: Sequence[Repository], arguments: git.RefFilter
) -> list[GitRefPage | None]:
    readable = await context.readable_ids({each.id for each in repositories})
    pages = {id: await _ref_page(context, id, arguments) for id in readable}
    return [pages.get(each.id) for each in repositories]


@reads(git.HISTORY, locate=by_id)
async def history(context: Context, arguments: git.RefHistoryArguments) -> git.GitRefChangePage:
    repository = await open_repository(context, arguments.id)
    listing = ("ref changes", repository.id)
    before = await feed_position(context, listing, arguments.cursor, _NEWEST, "")
    found = await context.fetch(SQL.history, repository.id, *before, arguments.limit + 1)
    rows = found[: arguments.limit]
    actors = await context.members({row["actor"] for row in rows})
    return git.GitRefChangePage(
        items=[
            GitRefChange(
                seq=seq,
                name=name,
                old=old,
                new=new,
                actor=actors[actor].subject,
                created_at=format_time(created_at),
            )
            for seq, name, old, new, actor, created_at in rows
        ],
        cursor=feed_cursor(context, listing, *(rows[-1][:2] if rows else before)),
        has_more=len(found) > len(rows),
    )


@adds_facts("push_url", "title", "size", "content", of_type=TYPE)
async def repository_facts(context: Context, repositories: Sequence[Resource]) -> list[Facts]:
    return [
        {
            "push_url": (url := git.push_url(details["id"])),
            "title": details["description"],
            "size": details["size"],
            "content": f"A Git repository. Clone it from its path, and push to `{url}`.\n",
        }
        for details in await details_of(context, repositories)
    ]
