from datetime import datetime
from itertools import islice
from typing import cast

from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.quotas import tightest_quota
from restante.resolvers.engine.unit import Unit
from restante.resolvers.identity import directory
from restante.resolvers.leases.lease import list_leases
from restante.resolvers.mail.claims import live_claims
from restante.resolvers.mail.inbox_read import count_pending
from restante.resolvers.members.subjects import home_folder, issue_token
from restante.resolvers.tasks.board import held_tasks
from restante.schema.codec import dump_json, format_time
from restante.schema.core import limits
from restante.schema.core.models import NoArguments, PageArguments
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.identity import whoami as identity
from restante.schema.operations.identity.whoami import (
    Access,
    Grant,
    HeldLease,
    HeldTask,
    Identity,
    IssuedToken,
    Role,
    covers_operation,
)
from restante.schema.operations.leases.lease import ListLeasesArguments
from restante.schema.operations.mail.inbox import DEFAULT_CONSUMER, ConsumerArguments
from restante.storage.postgres.rows import ResourceRow

_MOST_MET = (limits.TEXT_BYTES, limits.RECIPIENTS, limits.PAGE_ITEMS, limits.WAIT_SECONDS)
_DATA_BYTES = 1700  # with its envelope, 2 kB
_LISTED = 50
_TITLE = 80
_LISTS = ("tasks", "claims", "leases", "peers", "collections", "grants", "consumers")


async def _add_surroundings(context: Context, me: Identity) -> None:
    """Each part is what its own operation would tell, so a ceiling leaves it out alike."""

    def may(name: str) -> bool:
        return covers_operation(me.ceiling.operations, name)

    whole_space = me.ceiling.resources is None or context.space.root in me.ceiling.resources
    if DEFAULT_CONSUMER in me.consumers and (may("inbox.pending") or may("inbox.read")):
        me.pending = (await count_pending(context, ConsumerArguments())).count
    if may("inbox.claim"):
        consumers = (await context.me()).consumers
        me.claims = await live_claims(
            context, map(consumers.__getitem__, me.consumers), _LISTED + 1
        )
    if may("task.list") and (whole_space or me.subject in (me.ceiling.resources or ())):
        me.tasks = [
            HeldTask(id=task.id, title=task.title[:_TITLE], state=task.state, claim=task.claim)
            for task in await held_tasks(context, _LISTED + 1)
            if task.claim
        ]
    if whole_space and may("lease.list"):
        mine = await list_leases(context, ListLeasesArguments(holder=me.subject, limit=_LISTED + 1))
        me.leases = [
            HeldLease(id=held.id, patterns=held.patterns, expires_at=held.expires_at)
            for held in mine.items
        ]
    if whole_space and may("directory.list"):
        peers = await directory.list_peers(context, PageArguments(limit=_LISTED + 2))
        me.peers = [peer.handle for peer in peers.items if peer.id != me.subject]
    if may("memory.list"):
        folder = home_folder(me.subject, "memory")
        rows = await context.fetch(directory.SQL.children, folder, _LISTED + 1)
        me.collections = [
            r.row.name for r in await context.readable([ResourceRow(*r) for r in rows])
        ]


def _shorten(me: Identity) -> None:
    lists = {name: getattr(me, name) for name in _LISTS}
    cut = {name for name, values in lists.items() if len(values) > _LISTED}
    for values in lists.values():
        del values[_LISTED:]
    while len(dump_json(me)) > _DATA_BYTES and any(lists.values()):
        longest = max(lists, key=lambda name: len(dump_json(lists[name])))
        lists[longest].pop()
        cut.add(longest)
    me.shortened = sorted(cut)


@reads(identity.WHOAMI)
async def whoami(context: Context, _: NoArguments) -> Identity:
    caller, grants = context.caller, await context.grants()
    assert caller.credential
    ceiling = caller.ceiling
    reachable = [op for op in REGISTRY.catalogue() if covers_operation(ceiling.operations, op.name)]
    me = Identity(
        subject=caller.subject,
        handle=caller.handle,
        space=context.space.name,
        role=cast(Role, caller.role),
        credential_id=caller.credential,
        expires_at=format_time(caller.expires_at) if caller.expires_at else None,
        ceiling=ceiling,
        paused=caller.paused,
        quota=await tightest_quota(context),
        pending=None,
        tasks=[],
        claims=[],
        leases=[],
        peers=[],
        collections=[],
        grants=[
            Grant(resource=id, access=cast(Access, grants[id]))
            for id in await context.readable_ids(list(islice(grants, _LISTED + 1)))
        ],
        consumers=[
            name
            for name in (await context.me()).consumers
            if ceiling.consumers is None or name in ceiling.consumers
        ],
        limits={limit.name: limit.default for limit in _MOST_MET}
        | {limits.WRITE_RATE.name: context.services.rate_limit},
        capabilities=sorted({operation.namespace for operation in reachable}),
        shortened=[],
    )
    await _add_surroundings(context, me)
    _shorten(me)
    return me


@writes(identity.TOKEN_CREATE)
async def create_token(unit: Unit, arguments: identity.TokenArguments) -> IssuedToken:
    issued = await issue_token(
        unit,
        unit.caller.subject,
        arguments.ttl_seconds,
        arguments.ceiling,
        arguments.label,
        arguments.recovery_secret,
    )
    unit.effect_ends = datetime.fromisoformat(issued.expires_at)
    return issued
