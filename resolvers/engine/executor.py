"""The one way in. Every transport ends here, and `Executor._serve` shows a request's whole way."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from restante.resolvers.access.authenticator import Authenticator, check_envelope
from restante.resolvers.access.caller import NOBODY, ROOT, Caller, Principal
from restante.resolvers.engine import pipeline, screening
from restante.resolvers.engine.binding import BINDINGS, LOADERS, bind_all
from restante.resolvers.engine.brakes import check_brakes
from restante.resolvers.engine.commits import Commits
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.heads import Heads
from restante.resolvers.engine.monitoring import Answered
from restante.resolvers.engine.pipeline import Request
from restante.resolvers.engine.preparing import Turns, UnpreparedError
from restante.resolvers.engine.projection import check_fields
from restante.resolvers.engine.rate import WriteRate
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.staging import AlreadyCommittedError, NeedsStagingError, Staging
from restante.resolvers.engine.submissions import (
    Submission,
    echo,
    fresh_request_id,
    read_packet,
    read_short,
)
from restante.resolvers.engine.transaction import SQL
from restante.resolvers.engine.unit import Unit
from restante.resolvers.engine.waiting import until_news
from restante.resolvers.scanning.arguments import texts_of
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.packet import Packet
from restante.schema.core.registry import AnyLink, AnyOperation, validate_arguments
from restante.schema.core.result import Result
from restante.schema.operations.files.file import RESERVATION_ENDED
from restante.storage.postgres.rows import RequestRow

T = TypeVar("T")

_STAGING_ATTEMPTS = 8
_PREPARATIONS = 70  # of one write. A batch may need one for each consumer that it creates.


def _require_proof(operation: AnyOperation, principal: Principal) -> None:
    if principal is NOBODY and operation.permission != "anyone":
        raise errors.AUTHENTICATION_REQUIRED()


class Executor:
    def __init__(self, services: Services) -> None:
        bind_all()
        self.services = services
        self.rate = WriteRate(services.rate_limit)
        self.commits = Commits(services)
        self._authenticator = Authenticator(services.database, services.principals)
        self._declared = {operation.name for operation in BINDINGS}
        self._turns = Turns(self.commits)
        self._heads = Heads(services.database)
        self._staging_queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def _serve(
        self, read: Callable[[], Submission], name: str, request_id: str | None
    ) -> Result:
        """`name` and `request_id` are for the answer to a request that cannot be read."""
        started, principal, seconds = perf_counter(), NOBODY, 0.0
        try:
            # 1. Read the envelope, validate the arguments and check the proof.
            submission = read()
            name, request_id = submission.operation.name, submission.request_id
            request = await self.open(submission)
            operation, principal = request.operation, request.principal
            binding = BINDINGS[operation]
            _require_proof(operation, principal)
            check_fields(request.return_fields)

            # 2. Find its space. So far it has taken no lock and no place in a queue.
            space = principal.space
            if space is None and binding.locate:
                space = await binding.locate(self.services.database, request.arguments)
            if operation.writes and principal is not ROOT:
                self.rate.spend(principal.subject)
            if binding.open_children:
                request.children = await binding.open_children(self, request)

            # 3. Authorize and resolve: a read at once, a write under the space's lock,
            # after its texts are scanned for secrets.
            attempt = partial(self._write if operation.writes else self._read, space or 0, request)

            # 4. A request that waits repeats step 3 on each wake-up, until it has a result.
            if (waits := binding.waits) and (seconds := waits.seconds(request.arguments)):
                watched = waits.watches(request.arguments) if waits.watches else principal.subject
                result = await until_news(self.services, space or 0, watched, seconds, attempt)
            else:
                result = await attempt(False)
        except Exception as cause:
            declared, subject = name if name in self._declared else None, principal.subject or None
            error = as_refusal(cause, operation=declared, request_id=request_id, subject=subject)
            known = subject if principal.credential and error.http_status != 401 else None
            result = Result.failure(error, request_id, name, known)

        # 5. Tell the logs and metrics.
        if self.services.monitors and principal is not ROOT:
            event = Answered(
                name if name in self._declared else None,
                request_id,
                principal.subject or None,
                result.error.code if result.error else "ok",
                perf_counter() - started,
                bool(seconds),
            )
            for monitor in self.services.monitors:
                monitor.answered(event)
        return result

    # Its steps

    async def open(self, submission: Submission) -> Request:
        operation, proof = submission.operation, submission.proof
        arguments = validate_arguments(operation.arguments, submission.arguments)
        if isinstance(proof, Principal):
            principal = proof
        elif isinstance(proof, Packet):
            check_envelope(proof, str(submission.service), operation.writes, self.services.clock())
            own_key = BINDINGS[operation].own_key
            principal = await self._authenticator.packet(proof, own_key and own_key(arguments))
        else:
            principal = await self._authenticator.bearer(proof)
        return Request(
            operation,
            arguments,
            submission.request_id,
            principal,
            submission.expected_generations,
            submission.return_fields,
            submission.service,
            submission.in_url,
            submission.body,
        )

    async def _read(self, space: int, request: Request, patient: bool) -> Result:
        request.patient = patient
        # A read takes no lock, so a sweep may remove a row between two of its statements.
        with suppress(LookupError, ValueError):
            return Result(await pipeline.read(await self.context(space), request))
        return Result(await pipeline.read(await self.context(space), request))

    async def _write(self, space: int, request: Request, patient: bool) -> Result:
        request.patient = patient
        try:
            await self._scan(space, request)
            with suppress(screening.PolicyChangedError):
                return await self._stage_if_needed(space, request)
            await self._scan(space, request)
            return await self._stage_if_needed(space, request)
        except RestanteError as error:
            if request.principal.credential:
                writer = request.principal.subject
                await screening.audit_refusal(
                    self.services, space, writer, request.operation, error
                )
            raise

    async def _scan(self, space: int, request: Request) -> None:
        for each in () if request.principal is ROOT else request.children or (request,):
            if texts := texts_of(each.arguments):
                policy = await screening.last_policy(self.services, space)
                each.verdict = await screening.judge(policy, each.operation, each.arguments, texts)

    async def _stage_if_needed(self, space: int, request: Request) -> Result:
        try:
            if BINDINGS[request.operation].prepares(request.arguments):
                return await self._stage_and_commit(space, request)
            return await self._commit(space, request)
        except NeedsStagingError as needed:
            queue = self._staging_queues.setdefault(needed.resource, asyncio.Lock())
        async with queue:  # one at a time, since each commit makes the others' staging stale
            for _ in range(_STAGING_ATTEMPTS):
                with suppress(NeedsStagingError):
                    return await self._stage_and_commit(space, request)
        raise errors.SERVER_BUSY("Others keep changing this. Retry with the same request_id.")

    async def _stage_and_commit(self, space: int, request: Request) -> Result:
        operation = request.operation
        prepare = BINDINGS[operation].prepare
        assert prepare
        context = await self.context(space)
        await context.admit(request.principal, operation)
        key = (space, context.caller.subject, request.request_id)
        pending = RequestRow(*key, operation.versioned_name, request.fingerprint(), [], b"")
        staging = request.staging = Staging(
            context, self.commits, pending, request.repeats, request.body
        )
        staging.in_url = request.in_url
        try:
            with suppress(AlreadyCommittedError):
                await staging.check_request_id(staging)
                try:
                    await check_brakes(context)  # before any bytes are stored
                    if request.verdict:
                        await request.verdict.enforce(context)
                    staging.value = await prepare(staging, request.redacted)
                except RestanteError:
                    # A concurrent request with the same id may have committed first.
                    await staging.check_request_id(staging)
                    raise
            return await self._commit(space, request)
        except RestanteError as refusal:
            # After any other failure the reservation stays, for a retry or for clean-up.
            if not refusal.retryable or refusal.code == RESERVATION_ENDED.name:
                await staging.release()
            raise

    async def _commit(self, space: int, request: Request) -> Result:
        request.prepared = {}
        for _ in range(_PREPARATIONS):
            try:
                return await self._commit_once(space, request)
            except UnpreparedError as needed:
                context = await self.context(space)
                await context.admit(request.principal, request.operation)
                request.prepared[needed.key] = await needed.prepare(context, self._turns)
        request.prepared = None  # others keep outdating it
        return await self._commit_once(space, request)

    async def _commit_once(self, space: int, request: Request) -> Result:
        request.fingerprint()  # now, so that it is not computed under the lock
        envelope, signed = await self.commits.submit(
            space,
            partial(pipeline.write, request=request),
            request.principal.subject,
            request.request_id,
            request.preload(),
            request.fits_one_statement(),
            request.staging.bulk if request.staging else None,
        )
        envelope["receipt"] = self.services.receipt_key.sign("receipt", signed)
        return Result(envelope)

    # Entries. Each answers with a Result, whatever goes wrong.

    async def call(
        self,
        operation: AnyOperation,
        arguments: dict[str, Any],
        *,
        token: str | None,
        request_id: str | None = None,
        expected_generations: Sequence[Sequence[Any]] = (),
    ) -> Result:
        body: dict[str, Any] = {"request_id": request_id, "arguments": arguments}
        if expected_generations:
            body["expected_generations"] = expected_generations
        return await self.call_short(operation.versioned_name, body, token=token)

    async def call_short(self, name: str, body: Any, *, token: str | None) -> Result:
        read = partial(read_short, name, body, token)
        return await self._serve(read, name.partition("@")[0][:128], echo(body, "request_id"))

    async def call_packet(
        self,
        packet: Any,
        *,
        service: str,
        writes: bool | None = None,
        name: str | None = None,
        in_url: bool = False,
    ) -> Result:
        read = partial(read_packet, packet, service, writes, name, in_url)
        named = echo(packet, "operation") or name or ""
        return await self._serve(read, named, echo(packet, "request_id"))

    async def call_stream(
        self,
        operation: AnyOperation,
        arguments: dict[str, Any],
        body: AsyncIterable[bytes],
        *,
        token: str | None,
    ) -> Result:
        """Run a write whose staging takes raw bytes from `Staging.body`."""
        read = partial(Submission, operation, arguments, fresh_request_id(), token, body=body)
        return await self._serve(read, operation.name, None)

    async def call_root(self, operation: AnyOperation, arguments: dict[str, Any]) -> Result:
        """Run a local-only operation. No transport calls this."""
        read = partial(Submission, operation, arguments, fresh_request_id(), ROOT)
        return await self._serve(read, operation.name, None)

    # Entries that raise RestanteError

    async def follow(
        self, link: AnyLink, parents: Sequence[Any], arguments: dict[str, Any], *, token: str | None
    ) -> list[Any]:
        try:
            valid = validate_arguments(link.arguments, arguments)
            context = await self.admit(link.operation, token=token)
            return list(await LOADERS[link](context, parents, valid))
        except Exception as error:
            raise as_refusal(error) from None

    async def admit(self, operation: AnyOperation, *, token: str | None) -> Context:
        """A read by the token's holder, who must be allowed to call `operation`."""
        principal = await self._authenticator.bearer(token)
        _require_proof(operation, principal)
        context = await self.context(principal.space or 0)
        await context.admit(principal, operation)
        return context

    # For work that the server does by itself

    async def context(self, space: int) -> Context:
        """A read of the space as it is now. It is anonymous until it admits a principal."""
        services = self.services
        at_least = services.ledger.highest_authority(space)
        if (head := await self._heads.current(space)) is None:
            raise services.forget_principals()
        services.ledger.note_authority(space, head.authority, at_least)
        cache = services.authority_caches.at(head)
        return Context(services, services.database, head, cache, services.clock())

    async def transact(self, space: int, work: Callable[[Unit], Awaitable[T]]) -> T:
        """Run `work` as Root under the space's lock, and commit."""

        async def as_root(unit: Unit) -> T:
            unit.caller = Caller(ROOT.subject, "root")
            return await work(unit)

        return await self.commits.submit(space, as_root, ROOT.subject)

    async def check_health(self) -> None:
        """Returns only if a write has just committed."""
        try:
            await self.transact(0, lambda unit: unit.fetch(SQL.writable))
        except Exception as error:
            raise as_refusal(error) from None
