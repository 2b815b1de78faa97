"""The one way in. Every transport ends here: validate, authenticate, authorize, resolve."""

import os
from collections.abc import AsyncIterable, Sequence
from time import perf_counter
from typing import Any

from restante.resolvers.access.authenticator import Authenticator, check_envelope
from restante.resolvers.access.caller import ROOT
from restante.resolvers.engine.binding import BINDINGS, LOADERS
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.dispatcher import Dispatcher, require_proof
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.monitoring import Answered
from restante.resolvers.engine.pipeline import Request
from restante.resolvers.engine.services import Services
from restante.schema.core import errors
from restante.schema.core.packet import Packet, ShortRequest
from restante.schema.core.registry import REGISTRY, AnyLink, AnyOperation, validate_arguments
from restante.schema.core.result import Result
from restante.schema.core.validation import validate


def _echo(body: Any, key: str) -> str | None:
    """A field of a request that may not have passed validation, if an answer can repeat it."""
    value = body.get(key) if isinstance(body, dict) else None
    return value if isinstance(value, str) and 0 < len(value) <= 128 else None


class Executor(Dispatcher):
    """Opens a request in each form that it can arrive in, and dispatches it."""

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._declared = {operation.name for operation in BINDINGS}
        self._authenticator = Authenticator(services.database, services.claims)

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
        """Run `{request_id, arguments}` as the operation `name` or `name@version`."""
        request_id, started = _echo(body, "request_id"), perf_counter()
        try:
            short = validate(ShortRequest, body, errors.INVALID_REQUEST_ENVELOPE)
            version = short.contract_version
            operation = REGISTRY.find(name, version) if version else REGISTRY.find_versioned(name)
            name = operation.name
            if request_id is None and operation.writes:
                raise errors.INVALID_REQUEST_ENVELOPE(
                    "A write needs a request_id: fresh and random, and the same on each retry.",
                    field="request_id",
                )
            request_id = request_id or os.urandom(16).hex()
            _refuse_local(operation)
            arguments = validate_arguments(operation.arguments, short.arguments)
            principal = await self._authenticator.bearer(token)
            if BINDINGS[operation].own_key:
                raise errors.AUTHENTICATION_REQUIRED(
                    f"{name} takes a packet signed by the new key."
                )
            request = Request(
                operation,
                arguments,
                request_id,
                principal,
                short.expected_generations,
                short.return_fields,
            )
            return await self.execute(request, started)
        except Exception as error:
            return self._refuse(error, request_id, name[:128], started)

    async def call_packet(
        self,
        packet: Any,
        *,
        service: str,
        writes: bool | None = None,
        name: str | None = None,
        in_url: bool = False,
    ) -> Result:
        """Run a packet that arrived at the URL `service`, by a route for the operation `name`."""
        started = perf_counter()
        try:
            request = await self.open_packet(packet, service, writes, name)
            request.in_url = in_url
            return await self.execute(request, started)
        except Exception as error:
            operation = _echo(packet, "operation") or name or ""
            return self._refuse(error, _echo(packet, "request_id"), operation, started)

    async def call_stream(
        self,
        operation: AnyOperation,
        arguments: dict[str, Any],
        body: AsyncIterable[bytes],
        *,
        token: str | None,
    ) -> Result:
        """Run a write whose staging takes raw bytes from `Staging.body`."""
        request_id, started = os.urandom(16).hex(), perf_counter()
        try:
            valid = validate_arguments(operation.arguments, arguments)
            principal = await self._authenticator.bearer(token)
            return await self.execute(Request(operation, valid, request_id, principal, body=body))
        except Exception as error:
            return self._refuse(error, request_id, operation.name, started)

    async def call_root(self, operation: AnyOperation, arguments: dict[str, Any]) -> Result:
        """Run a local-only operation. No transport calls this."""
        request_id = os.urandom(16).hex()
        try:
            valid = validate_arguments(operation.arguments, arguments)
            return await self.execute(Request(operation, valid, request_id, ROOT))
        except Exception as error:
            return Result.failure(as_refusal(error), request_id, operation.name)

    # Entries that raise RestanteError.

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
        require_proof(operation, principal)
        context = await self.context(principal.space or 0)
        await context.admit(principal, operation)
        return context

    # The steps

    async def open_packet(
        self, body: Any, service: str, writes: bool | None = None, name: str | None = None
    ) -> Request:
        packet = validate(Packet, body, errors.INVALID_REQUEST_ENVELOPE)
        if name is not None and name != packet.operation:
            raise errors.OPERATION_MISMATCH(
                f"The URL is for {errors.quoted(name)}, but the packet is for {packet.operation}.",
                field="operation",
            )
        operation = REGISTRY.find(packet.operation, packet.contract_version)
        _refuse_local(operation)
        if writes is not None and writes != operation.writes:
            raise errors.EFFECT_MISMATCH(
                f"{operation.name} is a {'write' if operation.writes else 'read'}, "
                "which this entry does not take."
            )
        arguments = validate_arguments(operation.arguments, packet.arguments)
        check_envelope(packet, service, operation.writes, self.services.clock())
        own_key = BINDINGS[operation].own_key
        principal = await self._authenticator.packet(
            packet, own_key(arguments) if own_key else None
        )
        return Request(
            operation,
            arguments,
            packet.request_id,
            principal,
            packet.expected_generations,
            packet.return_fields,
            service=service,
        )

    def _refuse(
        self, cause: Exception, request_id: str | None, name: str, started: float
    ) -> Result:
        """The answer to a request that did not get as far as `execute`."""
        declared = name if name in self._declared else None
        error = as_refusal(cause, operation=declared, request_id=request_id)
        for monitor in self.services.monitors:
            seconds = perf_counter() - started
            monitor.answered(Answered(declared, request_id, None, error.code, seconds))
        return Result.failure(error, request_id, name)


def _refuse_local(operation: AnyOperation) -> None:
    if operation.local_only:
        raise errors.LOCAL_ONLY()
