"""What happens to a validated request once it has a context: for a write, under the lock."""

import hashlib
from collections.abc import AsyncIterable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from restante.resolvers.access.caller import Principal
from restante.resolvers.engine import results
from restante.resolvers.engine.binding import BINDINGS
from restante.resolvers.engine.brakes import check_brakes, count_write
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.projection import project
from restante.resolvers.engine.quotas import check_charges
from restante.resolvers.engine.result_format import LASTING, SPENT, TRANSIENT, compressed, header
from restante.resolvers.engine.screening import Verdict, audit_redaction
from restante.resolvers.engine.staging import NeedsStagingError, Staging
from restante.resolvers.engine.unit import Unit
from restante.resolvers.engine.waiting import NothingYetError
from restante.schema.codec import canonical_json, format_time
from restante.schema.core import errors
from restante.schema.core.models import Arguments, Ref
from restante.schema.core.registry import AnyOperation
from restante.schema.core.result import result_signature_input
from restante.schema.operations.engine.request import RESULT_REMOVED
from restante.storage.postgres.rows import RequestRow

COMMITTED_BUT_CLOSED = (
    "This request has committed, but you may no longer see all that it used. Do not repeat it."
)


@cache
def _synonyms(operation: AnyOperation) -> list[AnyOperation]:
    """The versions that differ from this one only in their number, oldest first."""

    def meaning(of: AnyOperation) -> object:
        return of.name, of.arguments, of.result, BINDINGS[of].resolve

    versions = (other for other in BINDINGS if meaning(other) == meaning(operation))
    return sorted(versions, key=lambda version: version.version)


@dataclass(slots=True)
class Request:
    """Validated, and its proof checked."""

    operation: AnyOperation
    arguments: Arguments
    request_id: str
    principal: Principal
    expected_generations: Sequence[tuple[str, int]] = ()
    return_fields: Sequence[str] = ()
    service: str | None = None  # the URL that it was made for, if it came as a packet
    in_url: bool = False  # so the transport's URL limit binds what follows from it
    body: AsyncIterable[bytes] | None = None  # raw bytes, for staging
    staging: Staging | None = None  # set once the write has been staged
    patient: bool = False  # would rather wait than get nothing
    children: Sequence["Request"] = ()  # the requests inside it, once they are checked
    verdict: Verdict | None = None  # of the scan for secrets, if it has texts
    prepared: dict[object, Any] | None = None  # see `Context.prepared`
    _fingerprint: bytes = b""

    @property
    def redacted(self) -> Arguments:
        """What its resolver gets. The fingerprint stays that of the arguments as they came."""
        return (self.verdict and self.verdict.redacted) or self.arguments

    def fingerprint(self) -> bytes:
        """Shared by the versions of its operation that mean the same."""
        if not self._fingerprint:
            self._fingerprint = self._fingerprint_as(lambda operation: _synonyms(operation)[0])
        return self._fingerprint

    def repeats(self, stored: bytes) -> bool:
        """Requests from the first format have the fingerprint of the version that they named.

        Of a spent request only the start is stored.
        """
        return (
            self.fingerprint().startswith(stored)
            or self._fingerprint_as(lambda operation: operation).startswith(stored)
            or self._fingerprint_as(lambda operation: _synonyms(operation)[-1]).startswith(stored)
        )

    def _fingerprint_as(self, version_of: Callable[[AnyOperation], AnyOperation]) -> bytes:
        operation = version_of(self.operation)
        if not self.children:
            return operation.fingerprint(self.arguments, self.expected_generations)
        # The children count by id and meaning, not by their proofs or exact JSON.
        parts = [(c.request_id, c._fingerprint_as(version_of).hex()) for c in self.children]
        content = [operation.versioned_name, sorted(self.expected_generations), parts]
        return hashlib.sha256(canonical_json(content)).digest()

    def preload(self) -> Preload:
        if self.children:
            return [keys for child in self.children for keys in child.preload()]
        preload = BINDINGS[self.operation].preload
        return preload(self.principal.subject, self.arguments) if preload else ()

    def fits_one_statement(self) -> bool:
        fits = BINDINGS[self.operation].one_statement
        if self.verdict and self.verdict.findings:
            return False
        return bool(fits and not self.expected_generations and fits(self.arguments))

    def extra(self) -> tuple[Any, ...]:
        """What its resolver takes after the arguments."""
        if BINDINGS[self.operation].prepare:
            return (self.staging and self.staging.value,)
        return (self.children,) if self.children else ()


def _wire(ref: Ref) -> dict[str, str]:
    return {"id": ref.id, "revision": ref.revision} if ref.revision else {"id": ref.id}


async def _resolve(context: Context, request: Request) -> dict[str, Any]:
    """The envelope of a success, not yet signed."""
    for name, expected in request.expected_generations:
        row = (await context.resource(name, field="expected_generations")).row
        if row.generation != expected:
            raise errors.GENERATION_CONFLICT(
                f"{row.id} is at generation {row.generation}, not {expected}. Read it again.",
                field="expected_generations",
                data={"id": row.id, "generation": row.generation, "revision": row.revision},
            )
    operation, binding = request.operation, BINDINGS[request.operation]
    context.patient = request.patient
    envelope = {
        "request_id": request.request_id,
        "operation": operation.name,
        "status": "accepted" if operation.effect == "external" else "ok",
        "data": await binding.resolve(context, request.redacted, *request.extra()),
    }
    satisfied = request.patient and binding.waits and binding.waits.satisfied
    if satisfied and not satisfied(envelope["data"]):
        raise NothingYetError(context, context.changes_at if isinstance(context, Unit) else None)
    if context.caller.subject:
        envelope["actor"] = envelope["subject"] = context.caller.subject
    if context.refs:
        envelope["resources"] = [_wire(ref) for ref in context.refs]
    if context.output:
        envelope["output"] = _wire(context.output)
    return envelope


async def read(context: Context, request: Request) -> dict[str, Any]:
    await context.admit(request.principal, request.operation)
    envelope = await _resolve(context, request)
    if request.return_fields:
        await project(context, envelope, request.return_fields)
    return envelope


async def write(unit: Unit, request: Request) -> tuple[dict[str, Any], bytes]:
    """Current authority, then the request id, then the resolver.

    Gives the envelope and the bytes that its receipt will sign, once the commit is through.
    """
    await unit.admit(request.principal, request.operation)
    unit.prepared = request.prepared
    answer = await carry_out(unit, request, await unit.stored_request(request.request_id))
    if unit.bulk:  # another attempt has committed, so these rows must not
        raise NeedsStagingError(request.request_id)
    return answer


async def carry_out(
    unit: Unit, request: Request, stored: RequestRow | None, *, in_batch: bool = False
) -> tuple[dict[str, Any], bytes]:
    """The rest of `write`, for an admitted caller and what is stored under the request's id."""
    operation, fingerprint = request.operation, request.fingerprint()
    if stored and not request.repeats(stored.fingerprint):
        raise errors.IDEMPOTENCY_CONFLICT(field="request_id")
    if stored and stored.result == SPENT:
        raise RESULT_REMOVED(field="request_id")
    if stored and stored.result:  # without a result it is only reserved
        envelope, signed = await _replay(unit, request, stored)
    else:
        if braked := unit.caller.paused or unit.caller.daily_writes:
            await check_brakes(unit)
        if verdict := request.verdict:
            await verdict.enforce(unit)
        unit.expected_generations = request.expected_generations
        if staging := request.staging:
            await unit.recheck(operation, dict.fromkeys(staging.needs))
        envelope = await _resolve(unit, request)
        if verdict and verdict.redacted:
            await audit_redaction(unit, operation, verdict)
        if unit.charges and unit.caller.metered:
            await check_charges(unit)
        if staging:
            await staging.settle(unit, reserved=stored is not None)
        if braked and not (unit.took_nothing or request.children):  # children count singly
            await count_write(unit)
        envelope["committed_at"] = format_time(unit.now)
        signed = result_signature_input(envelope, operation.secret_results)
        # A batch's replay runs its requests again, so there each must be stored.
        if in_batch or not unit.took_nothing:
            key = (unit.space.id, unit.caller.subject, request.request_id, operation.versioned_name)
            json, about = (
                (signed, None)
                if BINDINGS[operation].answers_ids_only
                else results.pack(signed, unit.text_sources)
            )
            row = RequestRow(*key, fingerprint, list(dict.fromkeys(unit.needs)), b"", about)
            ends = None if in_batch else unit.effect_ends
            start = header(TRANSIENT, ends) if ends else header(LASTING, unit.now)
            unit.store_request(row._replace(result=start + compressed(row, json)))
        # An atomic batch has one unit for all its requests.
        unit.took_nothing, unit.effect_ends = False, None
    if request.return_fields:
        await project(unit, envelope, request.return_fields)
        signed = result_signature_input(envelope, operation.secret_results)
    return envelope, signed


async def _replay(unit: Unit, request: Request, stored: RequestRow) -> tuple[dict[str, Any], bytes]:
    if on_replay := BINDINGS[request.operation].on_replay:
        await on_replay(unit, request.arguments, *request.extra())
    try:
        await unit.recheck(request.operation, stored.needs)
    except errors.RestanteError as refusal:
        if refusal.code != errors.NOT_FOUND.name:
            raise
        raise errors.NOT_FOUND(COMMITTED_BUT_CLOSED, data={"committed": True}) from None
    envelope, signed = await results.unpack(unit, stored)
    if request.operation.secret_results:
        raise errors.TOKEN_DELIVERY_UNAVAILABLE(data=envelope["data"])
    return envelope | {"replayed": True}, signed
