"""A write with very many rows stores them first, and takes the space's lock only to commit them.

It has a transaction to itself, so nobody sees the rows early and a refusal leaves none. Its feed
items get numbers far past the head, which then leaps to them, so they still follow commit order.
"""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from restante.resolvers.access.caller import Caller
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.transaction import SQL as COMMIT
from restante.resolvers.engine.transaction import SharedTransaction
from restante.resolvers.engine.unit import Unit
from restante.storage.postgres.database import Transaction
from restante.storage.postgres.rows import SpaceRow
from restante.storage.postgres.sql import InSpace, Queries

SQL = Queries("engine/bulk")

_LEAP = 10**9  # the macro `items_after` and the statement `position_at` know this width


class Bulk(NamedTuple):
    """`store` may read what others change. It must lock that, or the write must check it again."""

    resource: str  # others who would change this wait outside the space's lock
    caller: Caller
    store: Callable[[Unit], Awaitable[object]]


async def store_bulk(services: Services, connection: Transaction, space: int, bulk: Bulk) -> Unit:
    await InSpace(connection, space).fetch(SQL.reserve, bulk.resource)
    [head] = await connection.fetch(COMMIT.heads, [space])
    transaction = SharedTransaction(services, connection, SpaceRow(*head))
    transaction.seq, transaction.moves_head = (transaction.seq // _LEAP + 2) * _LEAP, False
    unit = Unit(transaction)
    unit.caller = bulk.caller
    await bulk.store(unit)
    await transaction.flush()
    await services.hooks.reach("bulk_stored")
    return unit


def adopt_bulk(unit: Unit) -> bool:
    """Make the rows this write's, before it publishes anything. False if they no longer fit."""
    early, transaction = unit.bulk, unit.transaction
    assert early
    if unit.space.seq >= early.space.seq or unit.caller.metered != early.caller.metered:
        return False
    if early.transaction.seq > early.space.seq:
        transaction.seq = early.transaction.seq
    unit.charge(early.charges[unit.caller.subject])
    unit.bulk = None
    return True
