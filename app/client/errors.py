"""Errors that arise on the caller's side, and errors read back from an envelope."""

from contextvars import ContextVar
from typing import Any

from restante.schema.core.errors import RestanteError

INVALID_SETTING = "invalid_setting"
INSECURE_SERVER = "insecure_server"
PROFILE_REQUIRED = "profile_required"
INVALID_PROFILE = "invalid_profile"
CONNECTION_FAILED = "connection_failed"
TLS_FAILED = "tls_failed"
REDIRECT_REFUSED = "redirect_refused"
INVALID_ANSWER = "invalid_answer"
INVALID_RECEIPT = "invalid_receipt"

# If a list is set, it gets the request id of each attempt at a write that may have arrived.
WRITES_SENT: ContextVar[list[str] | None] = ContextVar("writes_sent", default=None)


class NotSentError(RestanteError):
    """No connection came about, so this attempt has not reached the server."""


class CallError(RestanteError):
    """A call that did not succeed. To resume a write, repeat it with this `request_id`."""

    request_id: str | None = None

    @classmethod
    def from_envelope(cls, envelope: dict[str, Any]) -> "CallError":
        members = envelope["error"]
        error = cls(
            members["code"],
            str(members.get("message", "The server gave no reason.")),
            field_path=members.get("field_path"),
            data=envelope.get("data"),
            retryable=members.get("retryable") is True,
            retry_after_seconds=members.get("retry_after_seconds"),
        )
        error.request_id = envelope.get("request_id")
        return error
