"""`batch.atomic`: its children are checked before it is queued, and then run as one write."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from restante.resolvers.engine import pipeline
from restante.resolvers.engine.binding import BINDINGS, Binding
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.paging import PAGE_WEIGHT
from restante.resolvers.engine.pipeline import Request
from restante.resolvers.engine.projection import check_fields
from restante.resolvers.engine.submissions import read_packet
from restante.resolvers.engine.unit import Unit
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.models import Ref
from restante.schema.core.packet import Packet
from restante.schema.core.registry import REGISTRY, AnyOperation, validate_arguments
from restante.schema.core.validation import validate
from restante.schema.operations.engine import batch
from restante.schema.operations.engine.batch import AtomicArguments, AtomicBatch
from restante.storage.postgres.database import Sql
from restante.storage.postgres.rows import RequestRow
from restante.storage.postgres.sql import Queries

SQL = Queries("engine/batch")

_NOTHING_COMMITTED = "failed, so nothing was committed"
_NOT_REPLAYED = "was sent before and cannot be replayed, so this attempt changed nothing"


@contextmanager
def _aborting(index: int, outcome: str = _NOTHING_COMMITTED) -> Iterator[None]:
    try:
        yield
    except RestanteError as error:
        if error.retryable:
            raise
        details = {"error_field": error.field_path, "error_data": error.data}
        raise batch.ABORTED(
            f"Request {index} {outcome}. {error.message}",
            field=f"requests.{index}",
            data={"index": index, "error_code": error.code}
            | {name: value for name, value in details.items() if value is not None},
        ) from None


def _refuse(operation: AnyOperation, reason: str | None) -> None:
    if reason:
        raise batch.NOT_BATCHABLE(
            f"{operation.name} cannot join a batch: {reason}. Call it by itself.", field="operation"
        )


def _open_short(parent: Request, body: dict[str, Any]) -> Request:
    child = validate(batch.ShortChild, body, errors.INVALID_REQUEST_ENVELOPE)
    name, version = child.operation, child.contract_version
    operation = REGISTRY.find(name, version) if version else REGISTRY.find_versioned(name)
    _refuse(operation, batch.why_not_batchable(operation))
    arguments = validate_arguments(operation.arguments, child.arguments)
    around = (child.expected_generations, child.return_fields)
    return Request(operation, arguments, child.request_id, parent.principal, *around)


async def _open_packet(executor: Executor, parent: Request, body: dict[str, Any]) -> Request:
    if parent.service is None:
        raise errors.INVALID_REQUEST_ENVELOPE(
            "With a Bearer token, give each request as {operation, request_id, arguments}."
        )
    packet = validate(Packet, body, errors.INVALID_REQUEST_ENVELOPE)
    operation = REGISTRY.find(packet.operation, packet.contract_version)
    _refuse(operation, batch.why_not_batchable(operation))
    child = await executor.open(read_packet(body, parent.service))
    if child.principal.subject != parent.principal.subject:
        raise errors.PERMISSION_DENIED(
            "Each request needs a proof by the batch's own subject.", field="subject"
        )
    return child


async def _open_children(executor: Executor, parent: Request) -> list[Request]:
    assert isinstance(parent.arguments, AtomicArguments)
    bodies, rate = parent.arguments.requests, executor.services.rate_limit
    if 0 < rate < len(bodies):
        raise errors.LIMIT_EXCEEDED(
            f"A subject may write {rate} times a second here, so a batch holds no "
            "more than that. Split it.",
            field="requests",
        )
    for _ in bodies[1:]:  # the batch's own request has counted as one write
        executor.rate.spend(parent.principal.subject)
    children, ids = [], {parent.request_id}
    for index, body in enumerate(bodies):
        with _aborting(index):
            whole = "proof" in body or "payload_digest" in body
            child = (
                await _open_packet(executor, parent, body) if whole else _open_short(parent, body)
            )
            if BINDINGS[child.operation].uses_blobs(child.arguments):
                _refuse(child.operation, f"with these arguments {batch.USES_BLOBS}")
            check_fields(child.return_fields)
            if child.request_id in ids:
                raise errors.INVALID_REQUEST_ENVELOPE(
                    "The batch and each of its requests need a request_id of their own.",
                    field="request_id",
                )
        ids.add(child.request_id)
        children.append(child)
    return children


async def _stored(sql: Sql, keys: list[tuple[str, str]]) -> dict[tuple[str, str], RequestRow]:
    rows = await sql.fetch(SQL.stored_requests, *zip(*keys, strict=True))
    return {(row["subject"], row["request_id"]): RequestRow(*row) for row in rows}


async def _run_children(unit: Unit, _: AtomicArguments, children: Sequence[Request]) -> AtomicBatch:
    """If one fails, the whole batch fails, and the unit undoes all that came before."""
    parent, needs, size = unit.caller, unit.needs, 0
    results: list[dict[str, Any]] = []
    unit.batch = [child.redacted for child in children]
    keys = [(parent.subject, child.request_id) for child in children]
    found = await unit.look_up(_stored, keys)
    earlier = [found.get(key) for key in keys]
    for index, (child, stored) in enumerate(zip(children, earlier, strict=True)):
        unit.refs, unit.output, unit.needs = [], None, []
        unit.space = unit.space._replace(seq=unit.next_seq - 1)
        with _aborting(index, _NOT_REPLAYED if stored else _NOTHING_COMMITTED):
            await unit.admit(child.principal, child.operation)
            envelope, signed = await pipeline.carry_out(unit, child, stored, in_batch=True)
            size += len(signed)
            if size > PAGE_WEIGHT:
                raise errors.LIMIT_EXCEEDED(
                    f"The results pass {PAGE_WEIGHT} bytes in all. Split the batch."
                )
            used = list(stored.needs if stored else dict.fromkeys(unit.needs))
            if unit.caller.credential != parent.credential:  # the batch's caller sees it too
                unit.caller = parent
                await unit.recheck(child.operation, used)
        needs += [f"operation {child.operation.versioned_name}", *used]
        results.append(
            envelope | {"receipt": vars(unit.services.receipt_key.sign("receipt", signed))}
        )
    refs = {(r["id"], r.get("revision")): 0 for each in results for r in each.get("resources", ())}
    unit.refs = [Ref(id=id, revision=revision) for id, revision in refs]
    unit.output, unit.needs = None, needs
    return AtomicBatch(results=results, atomic=True)


# When the batch is replayed so are its children, each with its own authority checked again.
BINDINGS[batch.ATOMIC] = Binding(
    _run_children, open_children=_open_children, on_replay=_run_children
)
