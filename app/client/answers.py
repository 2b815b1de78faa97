"""Reads what came back, and believes only an answer that belongs to the request."""

import json
import socket
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from restante.app.client import errors
from restante.schema.codec import unb64
from restante.schema.core.errors import RestanteError
from restante.schema.core.outline import Outline
from restante.schema.core.result import result_signature_holds

# What a proxy says while the server behind it is away or busy.
_PASSING_STATUSES = (408, 429, 502, 503, 504)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(slots=True)
class HttpAnswer:
    status: int
    body: bytes
    retry_after: str | None = None


def network_error(server: str, cause: BaseException, *, tls: bool = False) -> RestanteError:
    """Only the root cause is told: libraries' own messages repeat the URL, packet and all."""
    while inner := cause.__cause__:
        cause = inner
    reason = getattr(cause, "strerror", None) or "the connection broke"
    if isinstance(cause, TimeoutError):
        reason = "timed out"
    elif isinstance(cause, ConnectionRefusedError):
        reason = "connection refused"
    if tls:
        message = f"No TLS connection to {server} ({reason}). Check the URL and its certificate."
        return errors.NotSentError(errors.TLS_FAILED, message)
    message = f"No answer from {server} ({reason}). Check the URL, and that the server runs."
    unsent = isinstance(cause, ConnectionRefusedError | socket.gaierror)
    kind = errors.NotSentError if unsent else RestanteError
    return kind(errors.CONNECTION_FAILED, message, retryable=True)


def refuse_redirect(server: str, status: int) -> None:
    if 300 <= status < 400 and status != 304:
        raise RestanteError(
            errors.REDIRECT_REFUSED,
            f"{server} answered with a redirect, which a request with a credential never follows. "
            "Use the server's own URL.",
        )


def _unreadable(server: str, answer: HttpAnswer) -> RestanteError:
    if answer.status in _PASSING_STATUSES:
        delay = answer.retry_after or ""
        return RestanteError(
            errors.CONNECTION_FAILED,
            f"{server} answered HTTP {answer.status} and no result. Check that the server runs.",
            retryable=True,
            retry_after_seconds=float(delay) if delay.isdecimal() else None,
        )
    return RestanteError(
        errors.INVALID_ANSWER,
        f"{server} answered HTTP {answer.status} and no result. "
        "Check that it is a Restante server.",
    )


def _is_failure(value: Any) -> bool:
    error = value.get("error")
    return (
        isinstance(error, dict)
        and isinstance(error.get("code"), str)
        and isinstance(error.get("retry_after_seconds", 0), int | float)
    )


def _is_success(value: Any) -> bool:
    done = value["status"] in ("ok", "accepted")
    return done and "error" not in value and isinstance(value["data"], dict)


def read_envelope(server: str, answer: HttpAnswer, unwrap: Callable[[Any], Any]) -> dict[str, Any]:
    refuse_redirect(server, answer.status)
    try:
        value = json.loads(answer.body)
        # A refusal by the HTTP layer has the same form on every route.
        envelope: dict[str, Any] = value if _is_failure(value) else unwrap(value)
        if _is_failure(envelope) or _is_success(envelope):
            return envelope
    except _MALFORMED:
        pass
    raise _unreadable(server, answer)


def read_receipt_key(server: str, answer: HttpAnswer) -> bytes:
    refuse_redirect(server, answer.status)
    try:
        value = json.loads(answer.body)
        if _is_failure(value):
            raise errors.CallError.from_envelope(value)
        if len(key := unb64(value["receipt_key"]["public_key"])) == 32:
            return key
    except _MALFORMED:
        pass
    raise _unreadable(server, answer)


def check_echo(
    envelope: dict[str, Any], operation: Outline, request_id: str, subject: str | None
) -> None:
    expected = {"request_id": request_id, "operation": operation.name, "subject": subject}
    for name, value in expected.items():
        # A refusal may come before the server has read these.
        if value is None or ("error" in envelope and envelope.get(name) is None):
            continue
        if envelope.get(name) != value:
            raise RestanteError(
                errors.INVALID_ANSWER,
                f"The answer has another {name} than the request. "
                "Check for a cache or proxy in front of the server.",
            )


def check_receipt(envelope: dict[str, Any], operation: Outline, receipt_key: bytes) -> None:
    try:
        if result_signature_holds(envelope, receipt_key, operation.secret_results):
            return
    except _MALFORMED:
        pass
    raise RestanteError(
        errors.INVALID_RECEIPT,
        "The answer is not signed by the server's pinned receipt key, so the write is not proven. "
        "Check that the URL still leads to the same server.",
    )
