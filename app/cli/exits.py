"""Exit codes: what a script should do next."""

from restante.app.client import errors as client
from restante.schema.core import errors
from restante.schema.operations.browse.urls import SECURE_CHANNEL_REQUIRED

OK = 0
FAILED = 1
USAGE = 2
DENIED = 3
NOT_FOUND = 4
CONFLICT = 5
RETRY = 6
UNTRUSTED = 7
TIMED_OUT = 124  # as from timeout(1)
INTERRUPTED = 130
CLOSED_PIPE = 141

_BY_CODE = {
    "interrupted": INTERRUPTED,
    errors.CREDENTIAL_NOT_FOUND.name: DENIED,
    "invalid_invitation": DENIED,  # spelt out, since its declaration is slow to import
    **dict.fromkeys(
        [
            "usage",
            client.INVALID_SETTING,
            client.INSECURE_SERVER,
            client.PROFILE_REQUIRED,
            SECURE_CHANNEL_REQUIRED.name,
            errors.INVALID_ARGUMENT.name,
            errors.INVALID_REQUEST_ENVELOPE.name,
            errors.INVALID_JSON.name,
            errors.DUPLICATE_JSON_KEY.name,
            errors.NON_FINITE_FLOAT.name,
            errors.JSON_TOO_DEEP.name,
            errors.UNKNOWN_OPERATION.name,
        ],
        USAGE,
    ),
    **dict.fromkeys(
        [client.INVALID_ANSWER, client.INVALID_RECEIPT, client.REDIRECT_REFUSED, client.TLS_FAILED],
        UNTRUSTED,
    ),
}
_BY_STATUS = {401: DENIED, 403: DENIED, 404: NOT_FOUND, 409: CONFLICT, 413: USAGE}


def code_for(error: errors.RestanteError) -> int:
    if error.retryable:
        return RETRY
    return _BY_CODE.get(error.code) or _BY_STATUS.get(error.http_status, FAILED)
