"""What a URL may hold, and the refusals of routes that take their request from one."""

from typing import Any

from restante.schema.core.errors import ErrorCode

INVALID_PATH = ErrorCode(
    "invalid_path", 400, "The URL is malformed, or two programs could read it differently."
)
SECURE_CHANNEL_REQUIRED = ErrorCode(
    "secure_channel_required",
    400,
    "A token or secret may not travel in a URL, since URLs end up in logs. Send it by POST.",
)
PASSIVE_CLIENT_FORBIDDEN = ErrorCode(
    "passive_client_forbidden",
    403,
    "A browser, crawler or link preview may not write by GET. Use a client, or POST.",
)
REPRESENTATION_MISMATCH = ErrorCode(
    "representation_mismatch", 400, "The packet in X-Msg-Request has other arguments than its URL."
)
UNKNOWN_SHORT_CODE = ErrorCode("unknown_short_code", 400, "/-/d lists no such name or code.")
OPERATION_RETIRED = ErrorCode(
    "operation_retired", 410, "The operation no longer runs. `data.replaced_by` names what does."
)
NOT_ACCEPTABLE = ErrorCode(
    "not_acceptable", 406, "Accept text/markdown or application/json, or add /raw for the bytes."
)
RANGE_NOT_SATISFIABLE = ErrorCode(
    "range_not_satisfiable", 416, "The range starts past the end of the content."
)

_SECRET_NAMES = {
    *("token", "accesstoken", "refreshtoken", "recoverysecret", "newrecoverysecret", "privatekey"),
    *("secret", "clientsecret", "bootstrapclaim", "password", "apikey", "authorization"),
    "invitation",
}


def names_a_secret(value: Any) -> bool:
    """Whether a key at any depth reads as the name of a secret."""
    if isinstance(value, dict):
        names = {key.lower().replace("_", "").replace("-", "") for key in value}
        return bool(names & _SECRET_NAMES) or names_a_secret(list(value.values()))
    return isinstance(value, list) and any(map(names_a_secret, value))
