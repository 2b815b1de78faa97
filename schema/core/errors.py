"""The one error type, and the codes that every namespace shares."""

from dataclasses import dataclass
from typing import Any


class RestanteError(Exception):
    """A refusal or failure, with a stable code and a message that names cause and remedy."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        field_path: str | None = None,
        data: dict[str, Any] | None = None,
        retryable: bool = False,
        retry_after_seconds: float | None = None,
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.field_path = field_path
        self.data = data
        self.retryable = retryable
        self.retry_after_seconds = retry_after_seconds

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def http_status(self) -> int:
        return CODES[self.code].http_status if self.code in CODES else 400

    def to_dict(self) -> dict[str, Any]:
        """The `error` member of a result envelope."""
        members = {
            "code": self.code,
            "retryable": self.retryable,
            "message": self.message,
            "field_path": self.field_path,
            "retry_after_seconds": self.retry_after_seconds,
        }
        return {name: value for name, value in members.items() if value is not None}


@dataclass(frozen=True)
class ErrorCode:
    """Declares a code. Calling it makes the error: `raise NOT_FOUND("...", field="id")`."""

    name: str
    http_status: int
    meaning: str
    retryable: bool = False

    def __post_init__(self) -> None:
        if CODES.setdefault(self.name, self) != self:
            raise ValueError(f"The error code {self.name} is declared twice.")

    def __call__(
        self,
        message: str | None = None,
        *,
        field: str | None = None,
        data: dict[str, Any] | None = None,
        retry_after: float | None = None,
    ) -> RestanteError:
        return RestanteError(
            self.name,
            message or self.meaning,
            field_path=field,
            data=data,
            retryable=self.retryable,
            retry_after_seconds=retry_after,
        )


CODES: dict[str, ErrorCode] = {}


def quoted(text: str) -> str:
    """A caller's text as it may stand in a message: short, and with no control characters."""
    return repr(text if len(text) <= 80 else text[:77] + "...")


# The request as a whole
INVALID_JSON = ErrorCode("invalid_json", 400, "The body is not JSON in UTF-8.")
DUPLICATE_JSON_KEY = ErrorCode("duplicate_json_key", 400, "A JSON object has one key twice.")
NON_FINITE_FLOAT = ErrorCode("non_finite_float", 400, "JSON numbers must be finite.")
JSON_TOO_DEEP = ErrorCode("json_too_deep", 400, "The JSON nests deeper than the limit.")
INVALID_REQUEST_ENVELOPE = ErrorCode(
    "invalid_request_envelope", 400, "A field around the arguments is missing or malformed."
)
UNKNOWN_OPERATION = ErrorCode("unknown_operation", 400, "No such operation or version.")
OPERATION_MISMATCH = ErrorCode(
    "operation_mismatch", 400, "The packet names another operation than its URL."
)
EFFECT_MISMATCH = ErrorCode("effect_mismatch", 405, "This entry only reads; write under /-/.")
INVALID_ARGUMENT = ErrorCode("invalid_argument", 400, "An argument is missing or malformed.")
WRONG_SERVICE = ErrorCode("wrong_service", 400, "The packet was made for another server.")
PAYLOAD_DIGEST_MISMATCH = ErrorCode(
    "payload_digest_mismatch",
    400,
    "payload_digest does not match the packet. Compute it over the canonical JSON.",
)
REQUEST_EXPIRED = ErrorCode("request_expired", 401, "The packet's expires_at has passed.")
REQUEST_EXPIRY_TOO_LONG = ErrorCode(
    "request_expiry_too_long", 400, "The packet's expires_at is too far ahead."
)
PROJECTION_UNAVAILABLE = ErrorCode(
    "projection_unavailable",
    400,
    "This result names no resource to project. Leave return_fields out.",
)

# HTTP
REQUEST_TOO_LARGE = ErrorCode("request_too_large", 413, "The request is over the size limit.")
PATH_TOO_LARGE = ErrorCode("path_too_large", 413, "The URL is over the size limit.")
METHOD_NOT_ALLOWED = ErrorCode("method_not_allowed", 405, "The route does not take this method.")
FORBIDDEN_HOST = ErrorCode("forbidden_host", 403, "The server does not answer to this host name.")
FORBIDDEN_ORIGIN = ErrorCode("forbidden_origin", 403, "Pages of other origins may not call here.")

# Who is calling
AUTHENTICATION_REQUIRED = ErrorCode(
    "authentication_required", 401, "This needs a proof: send a Bearer token or a signed packet."
)
CREDENTIAL_NOT_FOUND = ErrorCode(
    "credential_not_found", 400, "This server does not know the key. Have it added first."
)
INVALID_SIGNATURE = ErrorCode(
    "invalid_signature", 401, "The signature does not match the packet, its key and its subject."
)
INVALID_TOKEN = ErrorCode(
    "invalid_token", 401, "This server did not issue the token. Check it, or get a new one."
)
CREDENTIAL_REVOKED = ErrorCode(
    "credential_revoked", 401, "The credential was revoked. Use another one."
)
CREDENTIAL_EXPIRED = ErrorCode(
    "credential_expired", 401, "The credential has expired. Get a new one."
)

# What the caller may do
NOT_FOUND = ErrorCode("not_found", 404, "It does not exist, or the caller may not see it.")
PERMISSION_DENIED = ErrorCode(
    "permission_denied", 403, "The caller can see it but may not do this to it."
)
CREDENTIAL_CEILING = ErrorCode(
    "credential_ceiling", 403, "The credential's ceiling leaves this out. Use a wider credential."
)
LOCAL_ONLY = ErrorCode("local_only", 403, "Root operations run only through `msg admin`.")

# Conflicts
IDEMPOTENCY_CONFLICT = ErrorCode(
    "idempotency_conflict",
    409,
    "This request_id was used for other content. Use a fresh random id for each new intent.",
)
GENERATION_CONFLICT = ErrorCode(
    "generation_conflict", 409, "The resource changed. Read it again before you retry."
)
REVISION_CONFLICT = ErrorCode(
    "revision_conflict", 409, "There is a newer revision. Read it and merge before you retry."
)
CONSTRAINT_CONFLICT = ErrorCode("constraint_conflict", 409, "The name is already in use.")
LIMIT_EXCEEDED = ErrorCode("limit_exceeded", 400, "The request would pass a published limit.")
TOKEN_DELIVERY_UNAVAILABLE = ErrorCode(
    "token_delivery_unavailable",
    400,
    "The request committed earlier, and its secret is delivered only once. "
    "`data` holds the rest of the result.",
)

# Cursors
INVALID_CURSOR = ErrorCode(
    "invalid_cursor", 400, "The cursor is damaged or belongs to another read. Start without it."
)
CURSOR_SCOPE_CHANGED = ErrorCode(
    "cursor_scope_changed",
    400,
    "What the caller may see has changed since this cursor was made. Start without it.",
)
RESYNC_REQUIRED = ErrorCode(
    "resync_required", 400, "The position is not in this server's history. Start without it."
)

# The server
RATE_LIMITED = ErrorCode("rate_limited", 429, "Too many writes. Wait, then retry.", retryable=True)
SUBJECT_PAUSED = ErrorCode(
    "subject_paused", 403, "An owner has paused you. Stop until it resumes you; your mail is kept."
)
BUDGET_SPENT = ErrorCode(
    "budget_spent", 403, "You have made all of today's writes. `data` says when you may go on."
)
SERVER_BUSY = ErrorCode(
    "server_busy", 503, "The server is busy. Retry with the same request_id.", retryable=True
)
DEPENDENCY_UNAVAILABLE = ErrorCode(
    "dependency_unavailable",
    503,
    "Storage did not answer, so the outcome is unknown. Retry with the same request_id.",
    retryable=True,
)
STORAGE_CAPACITY_EXCEEDED = ErrorCode(
    "storage_capacity_exceeded",
    507,
    "The server's disk is full. Retry with the same request_id once it has room.",
    retryable=True,
)
INTERNAL_ERROR = ErrorCode("internal_error", 500, "A bug in the server. Its log has the details.")
