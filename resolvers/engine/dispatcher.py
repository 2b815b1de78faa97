"""Takes a validated request to its space: a read at once, a write through the commit queue."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from restante.resolvers.access.caller import NOBODY, ROOT, Caller, Principal
from restante.resolvers.engine import pipeline
from restante.resolvers.engine.binding import BINDINGS, bind_all
from restante.resolvers.engine.commits import Commits
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.heads import Heads
from restante.resolvers.engine.monitoring import Answered
from restante.resolvers.engine.pipeline import Request
from restante.resolvers.engine.projection import check_fields
from restante.resolvers.engine.rate import WriteRate
from restante.resolvers.engine.services import Services
from restante.resolvers.engine.signals import ANY_COMMIT
from restante.resolvers.engine.staging import AlreadyCommittedError, NeedsStagingError, Staging
from restante.resolvers.engine.transaction import SQL
from restante.resolvers.engine.unit import Unit
from restante.resolvers.engine.waiting import until_news
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError
from restante.schema.core.registry import AnyOperation
from restante.schema.core.result import Result
from restante.schema.operations.files.file import RESERVATION_ENDED
from restante.storage.postgres.rows import RequestRow

T = TypeVar("T")

_STAGING_ATTEMPTS = 8


def require_proof(operation: AnyOperation, principal: Principal) -> None:
    if principal is NOBODY and operation.permission != "anyone":
        raise errors.AUTHENTICATION_REQUIRED()


class Dispatcher:
    def __init__(self, services: Services) -> None:
        bind_all()
        self.services = services
        self.rate = WriteRate(services.rate_limit)
        self.commits = Commits(services)
        self._staging_queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._heads = Heads(services.database)

    async def execute(self, request: Request, started: float | None = None) -> Result:
        operation, principal, request_id = request.operation, request.principal, request.request_id
        started, subject = started or perf_counter(), principal.subject or None
        wait = vars(request.arguments).get("wait")
        try:
            require_proof(operation, principal)
            check_fields(request.return_fields)
            space = principal.space
            if space is None and (locate := BINDINGS[operation].locate):
                space = await locate(self.services.database, request.arguments)
            if operation.writes and principal is not ROOT:
                self.rate.spend(principal.subject)
            if open_children := BINDINGS[operation].open_children:
                request.children = await open_children(self, request)
            if wait:
                result = await self._wait(space or 0, request, wait)
            else:
                result = await self._attempt(space or 0, request, False)
        except Exception as cause:
            error = as_refusal(
                cause, operation=operation.name, request_id=request_id, subject=subject
            )
            known = subject if principal.credential and error.http_status != 401 else None
            result = Result.failure(error, request_id, operation.name, known)
        if self.services.monitors and principal is not ROOT:
            code, seconds = result.error.code if result.error else "ok", perf_counter() - started
            event = Answered(operation.name, request_id, subject, code, seconds, bool(wait))
            for monitor in self.services.monitors:
                monitor.answered(event)
        return result

    async def _wait(self, space: int, request: Request, seconds: float) -> Result:
        on_any = BINDINGS[request.operation].wakes_on_any_commit
        watched = ANY_COMMIT if on_any else request.principal.subject
        attempt = partial(self._attempt, space, request)
        for monitor in self.services.monitors:
            monitor.waiting(1)
        try:
            return await until_news(self.services, space, watched, seconds, attempt)
        finally:
            for monitor in self.services.monitors:
                monitor.waiting(-1)

    async def _attempt(self, space: int, request: Request, patient: bool) -> Result:
        request.patient = patient
        if not request.operation.writes:
            return Result(await pipeline.read(await self.context(space), request))
        try:
            if BINDINGS[request.operation].prepares(request.arguments):
                return Result(await self._prepare_and_commit(space, request))
            return Result(await self._commit(space, request))
        except NeedsStagingError as needed:
            queue = self._staging_queues.setdefault(needed.resource, asyncio.Lock())
        async with queue:  # side by side, all but one would stage in vain
            for _ in range(_STAGING_ATTEMPTS):
                with suppress(NeedsStagingError):
                    return Result(await self._prepare_and_commit(space, request))
        raise errors.SERVER_BUSY("Others keep changing this. Retry with the same request_id.")

    async def _prepare_and_commit(self, space: int, request: Request) -> dict[str, Any]:
        operation = request.operation
        prepare = BINDINGS[operation].prepare
        assert prepare
        context = await self.context(space)
        await context.admit(request.principal, operation)
        key = (context.caller.subject, request.request_id)
        pending = RequestRow(*key, operation.versioned_name, request.fingerprint(), [], b"")
        staging = request.staging = Staging(
            context, self.commits, pending, request.repeats, request.body
        )
        staging.in_url = request.in_url
        try:
            with suppress(AlreadyCommittedError):
                await staging.check_request_id(staging)
                try:
                    staging.value = await prepare(staging, request.arguments)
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

    async def _commit(self, space: int, request: Request) -> dict[str, Any]:
        request.fingerprint()  # now, so that it is not computed under the lock
        envelope, signed = await self.commits.submit(
            space,
            partial(pipeline.write, request=request),
            request.principal.subject,
            request.request_id,
            request.preload(),
        )
        envelope["receipt"] = self.services.receipt_key.sign("receipt", signed)
        return envelope

    # For work that the server does by itself

    async def context(self, space: int) -> Context:
        """A read of the space as it is now. It is by nobody until it admits a principal."""
        services = self.services
        at_least = services.ledger.highest_authority(space)
        if (head := await self._heads.current(space)) is None:
            raise services.forget_claims()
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
