"""Getting a secret that the server delivers only once, even where that answer is lost."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from restante.app.client.blocking import Client
from restante.app.client.errors import CallError
from restante.app.client.journal import Entry, journal
from restante.app.client.protocol import new_request_id
from restante.schema.codec import b64, canonical_json
from restante.schema.core.errors import CREDENTIAL_REVOKED, TOKEN_DELIVERY_UNAVAILABLE

Data = dict[str, Any]

_LOST = TOKEN_DELIVERY_UNAVAILABLE.name
_ATTEMPTS = 4


def issue(client: Client, operation: str, arguments: Mapping[str, Any]) -> Data:
    """Make a token, invitation or link. One that is lost on its way is revoked and made again."""
    for _ in range(_ATTEMPTS):
        result = client.request(operation, arguments)
        if not (result.error and result.error.code == _LOST):
            break
        # A ceiling may forbid this. Nobody holds the lost secret, so that is no reason to stop.
        client.request(
            "identity.revoke", {"credential_id": result.envelope["data"]["credential_id"]}
        )
    data: Data = result.unwrap()
    return data


def _new_secret() -> str:
    return b64(os.urandom(32))


def _recover(server: str, entry: Entry, refusal: CallError) -> Data:
    """At most one of the saved secrets is bound to a live token: the last that got through."""
    with Client(server, anonymous=True, transport="http") as stranger:
        for _ in range(_ATTEMPTS):
            earlier, fresh = entry.values["secrets"], _new_secret()
            entry.save(secrets=[*earlier, fresh])
            for bound in reversed(earlier):
                arguments = {"recovery_secret": bound, "new_recovery_secret": fresh}
                result = stranger.request("identity.token_recover", arguments)
                if not (result.error and result.error.code == "invalid_recovery_secret"):
                    break
            else:
                raise refusal
            if not (result.error and result.error.code == _LOST):
                break
    replacement: Data = result.unwrap()
    return (refusal.data or {}) | replacement


@contextmanager
def _recoverable(client: Client, operation: str, arguments: Data, *intent: str) -> Iterator[Data]:
    content = canonical_json(arguments).decode()
    with journal(operation, client.server, content, *intent) as entry:
        request_id, secrets = entry.keep(request_id=new_request_id(), secrets=[_new_secret()])
        try:
            bound = arguments | {"recovery_secret": secrets[0]}
            data = client.call(operation, bound, request_id=request_id)
        except CallError as refusal:
            # A rotation that went through has revoked the token that repeats it.
            if refusal.code not in (_LOST, CREDENTIAL_REVOKED.name):
                raise
            data = _recover(client.server, entry, refusal)
        yield data


@contextmanager
def rotated_token(client: Client, *, keep_derived: bool = False) -> Iterator[Data]:
    """Replace the client's token. Store the new one in the block; if that fails, call again."""
    arguments = {"keep_derived": keep_derived}
    with _recoverable(client, "identity.token_rotate", arguments, client.bearer() or "") as data:
        yield data


@contextmanager
def temporary_subject(server: str | None, **arguments: Any) -> Iterator[Data]:
    """Run `identity.temporary`. Store the token in the block; if that fails, call again."""
    with (
        Client(server, anonymous=True, transport="http") as stranger,
        _recoverable(stranger, "identity.temporary", arguments) as data,
    ):
        yield data
