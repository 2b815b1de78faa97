"""The forms in which a request arrives, each read into the one that the Executor takes."""

import os
from collections.abc import AsyncIterable, Sequence
from dataclasses import dataclass
from typing import Any

from restante.resolvers.access.caller import Principal
from restante.resolvers.engine.binding import BINDINGS
from restante.schema.core import errors
from restante.schema.core.packet import Packet, ShortRequest
from restante.schema.core.registry import REGISTRY, AnyOperation
from restante.schema.core.validation import validate


@dataclass(slots=True)
class Submission:
    """A request whose envelope is sound. Its arguments and its proof are not yet checked."""

    operation: AnyOperation
    arguments: dict[str, Any]
    request_id: str
    proof: Packet | Principal | str | None  # a string is a Bearer token
    expected_generations: Sequence[tuple[str, int]] = ()
    return_fields: Sequence[str] = ()
    service: str | None = None  # the URL at which a packet arrived
    in_url: bool = False
    body: AsyncIterable[bytes] | None = None


def fresh_request_id() -> str:
    return os.urandom(16).hex()


def echo(body: Any, key: str) -> str | None:
    """A field of a request that may not have passed validation, if an answer can repeat it."""
    value = body.get(key) if isinstance(body, dict) else None
    return value if isinstance(value, str) and 0 < len(value) <= 128 else None


def read_short(name: str, body: Any, token: str | None) -> Submission:
    """`{request_id, arguments}`, for the operation `name` or `name@version`."""
    short = validate(ShortRequest, body, errors.INVALID_REQUEST_ENVELOPE)
    version = short.contract_version
    operation = REGISTRY.find(name, version) if version else REGISTRY.find_versioned(name)
    if short.request_id is None and operation.writes:
        raise errors.INVALID_REQUEST_ENVELOPE(
            "A write needs a request_id: fresh and random, and the same on each retry.",
            field="request_id",
        )
    _refuse_local(operation)
    if BINDINGS[operation].own_key:
        raise errors.AUTHENTICATION_REQUIRED(
            f"{operation.name} takes a packet signed by the new key."
        )
    return Submission(
        operation,
        short.arguments,
        short.request_id or fresh_request_id(),
        token,
        short.expected_generations,
        short.return_fields,
    )


def read_packet(
    body: Any,
    service: str,
    writes: bool | None = None,
    name: str | None = None,
    in_url: bool = False,
) -> Submission:
    """A packet that arrived at the URL `service`, by a route for the operation `name`."""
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
    return Submission(
        operation,
        packet.arguments,
        packet.request_id,
        packet,
        packet.expected_generations,
        packet.return_fields,
        service,
        in_url,
    )


def _refuse_local(operation: AnyOperation) -> None:
    if operation.local_only:
        raise errors.LOCAL_ONLY()
