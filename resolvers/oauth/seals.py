"""What an app holds is encrypted and signed, so the server needs no record of it.

So nothing is stored for a registration, a consent page, an access token or a refresh token, and
every server on the database can read them. None of them is enough to get in: that also takes the
app's row of `credentials`, and a secret of which the database has only the hash.
"""

import hashlib
import hmac
from typing import NamedTuple, TypeVar

import orjson
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from restante.schema.codec import b64, unb64


class Registration(NamedTuple):
    """The client id of an app that registered itself."""

    name: str
    redirect_uris: list[str]
    auth_method: str | None
    secret: str | None


class AuthorizationRequest(NamedTuple):
    """A checked request, on its way through the consent page."""

    client: str  # see `client_key`
    name: str
    document: str | None  # the URL of its metadata, if it has one
    redirect_uri: str
    names_redirect: bool  # so the token request must too
    state: str | None
    challenge: str
    issuer: str
    resource: str
    until: float


class Code(NamedTuple):
    credential: str


class Access(NamedTuple):
    credential: str
    bearer: str  # the credential's own token, which the app never sees
    until: float


class Refresh(NamedTuple):
    credential: str
    bearer: str
    generation: int


Sealable = TypeVar("Sealable", Registration, AuthorizationRequest, Code, Access, Refresh)

_PREFIXES = {
    Registration: "app_",
    AuthorizationRequest: "oar_",
    Code: "oac_",
    Access: "oat_",
    Refresh: "ort_",
}


def client_key(client_id: str) -> str:
    """Stands for a client id, which may be long."""
    return b64(hashlib.sha256(client_id.encode()).digest())


class Seals:
    def __init__(self, secret: bytes) -> None:
        self._boxes = {
            kind: SecretBox(hmac.digest(secret, prefix.encode(), "sha256"))
            for kind, prefix in _PREFIXES.items()
        }

    def seal(self, value: Sealable) -> str:
        sealed = self._boxes[type(value)].encrypt(orjson.dumps(tuple(value)))
        return _PREFIXES[type(value)] + b64(sealed)

    def open(self, kind: type[Sealable], text: str) -> Sealable | None:
        """None unless this installation sealed the text, and as that kind."""
        if not text.startswith(prefix := _PREFIXES[kind]):
            return None
        try:
            return kind(*orjson.loads(self._boxes[kind].decrypt(unb64(text[len(prefix) :]))))
        except (CryptoError, ValueError):
            return None
