"""Transfer sessions: whose they are, what state they are in, and which bytes they have."""

from dataclasses import dataclass
from typing import cast

from restante.resolvers.access.authorizer import Need
from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.schema.core import errors
from restante.schema.operations.files.transfer import TRANSFER_CLOSED, Direction, State
from restante.storage.postgres.rows import TransferRow
from restante.storage.postgres.sql import Queries

SQL = Queries("files/transfers")

Span = tuple[int, int]  # half-open


@dataclass(frozen=True, slots=True)
class Transfer:
    row: TransferRow
    state: State
    target: Resource

    @property
    def received(self) -> list[Span]:
        return [(span.lower, span.upper) for span in self.row.received]

    def missing(self, size: int) -> list[Span]:
        edges = [0, *(edge for span in self.received for edge in span), size]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return [(start, min(end, size)) for start, end in gaps if start < min(end, size)]

    def closed(self) -> errors.RestanteError:
        remedy = "Use its file." if self.state == "sealed" else "Open a new one."
        return TRANSFER_CLOSED(
            f"The transfer is {self.state}. {remedy}",
            field="transfer_id",
            data={"state": self.state},
        )

    def require_open(self) -> None:
        if self.state != "open":
            raise self.closed()


async def own_transfer(context: Context, id: str, direction: Direction | None = None) -> Transfer:
    """A transfer of the caller's, if the caller still has its rights to the target."""
    found = [TransferRow(*row) for row in await context.fetch(SQL.transfer, id)]
    if not found or found[0].subject != context.caller.subject:
        raise errors.NOT_FOUND(
            f"You have no transfer {errors.quoted(id)}. Check the id.", field="transfer_id"
        )
    [row] = found
    need = Need.WRITE if row.direction == "upload" else Need.READ
    target = await context.resource(row.target, need, field="transfer_id")
    if direction not in (None, row.direction):
        raise errors.INVALID_ARGUMENT(
            f"This transfer's direction is {row.direction}. Open one for {direction}.",
            field="transfer_id",
        )
    expired = row.state == "open" and row.expires_at <= context.now
    return Transfer(row, cast(State, "expired" if expired else row.state), target)
