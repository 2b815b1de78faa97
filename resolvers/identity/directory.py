from collections.abc import Mapping
from typing import Any

from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import format_time
from restante.schema.core.models import PageArguments
from restante.schema.operations.identity import directory
from restante.schema.operations.identity.directory import Peer, PeerPage
from restante.storage.postgres.sql import Queries

SQL = Queries("identity/directory")


def _peer(row: Mapping[str, Any]) -> Peer:
    times = {name: row[name] and format_time(row[name]) for name in ("status_at", "wrote_at")}
    return Peer(**{**row, **times})


@reads(directory.LIST)
async def list_peers(context: Context, arguments: PageArguments) -> PeerPage:
    await context.require_space()
    [after] = context.position("peers", arguments.cursor, "")
    rows = await context.fetch(SQL.peers, after, arguments.limit + 1)
    items = [_peer(dict(row)) for row in rows[: arguments.limit]]
    cursor = context.cursor("peers", items[-1].handle if items else after)
    return PeerPage(items=items, cursor=cursor, has_more=len(rows) > len(items))


@writes(directory.SET_STATUS)
async def set_status(unit: Unit, arguments: directory.StatusTextArguments) -> Peer:
    me = unit.caller
    await unit.require_home()
    [row] = await unit.fetch(SQL.set_status, me.subject, arguments.status, unit.now)
    return _peer({"id": me.subject, "handle": me.handle, "role": me.role, **row})
