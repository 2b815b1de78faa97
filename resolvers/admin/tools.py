from restante.resolvers.admin.root import in_space
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.ids import new_id
from restante.resolvers.engine.paging import fitting
from restante.resolvers.engine.unit import Unit
from restante.resolvers.outbound import targets
from restante.resolvers.outbound.signing import new_secret, show_secret
from restante.resolvers.outbound.tool_access import SQL, describe, validator
from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.models import PageArguments
from restante.schema.operations.admin import tools as root
from restante.schema.operations.outbound.tool import Tool
from restante.schema.operations.sharing.grant import WHOLE_SPACE
from restante.storage.postgres.database import Row


async def _named(unit: Unit, name: str) -> Row:
    for row in await unit.fetch(SQL.named, name):
        return row
    raise errors.NOT_FOUND(
        f"There is no tool {name!r}. `msg admin tool list` shows them.", field="name"
    )


@writes(root.TOOL_ADD)
async def add_tool(unit: Unit, arguments: root.AddToolArguments) -> root.AddedTool:
    url, origin = await targets.check_target(unit, arguments.url)
    schema = dump_json(arguments.input_schema).decode()
    validator(schema)
    earlier = await unit.fetch(SQL.named, arguments.name)
    if earlier and not arguments.replace:
        raise errors.CONSTRAINT_CONFLICT(
            f"The tool {arguments.name!r} exists. Replace it, or pick another name.", field="name"
        )
    keep_secret = bool(earlier) and not arguments.new_secret
    secret = earlier[0]["secret"] if keep_secret else new_secret()
    identity = (new_id("tool"), arguments.name, new_id("v"), arguments.description)
    endpoint = (url, origin, arguments.idempotent, arguments.timeout_seconds, secret)
    [row] = await unit.fetch(SQL.put, *identity, schema, *endpoint)
    return root.AddedTool(
        **vars(describe(row)), secret=None if keep_secret else show_secret(secret)
    )


@writes(root.TOOL_REMOVE)
async def remove_tool(unit: Unit, arguments: root.ToolNameArguments) -> Tool:
    row = await _named(unit, arguments.name)
    await unit.fetch(SQL.remove, arguments.name)
    await unit.record("tool_removed", arguments.name)
    return describe(row)


@writes(root.TOOL_GRANT, locate=in_space)
async def grant_tool(unit: Unit, arguments: root.ToolGrantArguments) -> root.ToolGrant:
    await _named(unit, arguments.name)
    grantee = shown = WHOLE_SPACE
    if arguments.to != WHOLE_SPACE:
        [member] = await unit.active_members([arguments.to], "to")
        grantee, shown = member.id, f"@{member.subject.handle}"
    statement = SQL.grant if arguments.granted else SQL.ungrant
    await unit.fetch(statement, grantee, arguments.name)
    if not arguments.granted:
        await unit.record("tool_grant_taken", grantee, arguments.name)
    return root.ToolGrant(
        name=arguments.name, grantee=f"/{unit.space.name}/{shown}", granted=arguments.granted
    )


@reads(root.TOOL_LIST)
async def list_tools(context: Context, arguments: PageArguments) -> root.RegisteredToolPage:
    [after] = context.position("all tools", arguments.cursor, "")
    rows = await context.fetch(SQL.all, after, arguments.limit + 1)
    items = [
        root.RegisteredTool(
            **vars(describe(row)),
            url=row["url"],
            grantees=sorted(name for (name,) in await context.fetch(SQL.grantees, row["name"])),
        )
        for row in fitting(rows, arguments.limit)
    ]
    cursor = context.cursor("all tools", items[-1].name if items else after)
    return root.RegisteredToolPage(items=items, cursor=cursor, has_more=len(rows) > len(items))


def _origin(arguments: root.TargetArguments) -> str:
    url = targets.parse_url(arguments.origin, "origin")
    if url.raw_path_qs != "/":
        raise errors.INVALID_ARGUMENT(
            f"A whole origin is allowed or not, so leave out the path: {url.origin()}",
            field="origin",
        )
    return str(url.origin())


@writes(root.OUTBOUND_ALLOW)
async def allow_target(unit: Unit, arguments: root.TargetArguments) -> root.AllowedTarget:
    origin = _origin(arguments)
    await unit.fetch(targets.SQL.allow, origin)
    return root.AllowedTarget(origin=origin)


@writes(root.OUTBOUND_REMOVE)
async def remove_target(unit: Unit, arguments: root.TargetArguments) -> root.AllowedTarget:
    for (origin,) in await unit.fetch(targets.SQL.forbid, _origin(arguments)):
        await unit.record("origin_removed", origin)
        return root.AllowedTarget(origin=origin)
    raise errors.NOT_FOUND(
        "That origin is not on the list. `msg admin outbound list` shows it.", field="origin"
    )


@reads(root.OUTBOUND_LIST)
async def list_targets(context: Context, arguments: PageArguments) -> root.AllowedTargetPage:
    [after] = context.position("targets", arguments.cursor, "")
    rows = await context.fetch(targets.SQL.page, after, arguments.limit + 1)
    items = [root.AllowedTarget(origin=origin) for (origin,) in rows[: arguments.limit]]
    cursor = context.cursor("targets", items[-1].origin if items else after)
    return root.AllowedTargetPage(items=items, cursor=cursor, has_more=len(rows) > len(items))
