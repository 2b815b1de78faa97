"""Ed25519 keys, their ids, and signatures bound to a purpose."""

import hashlib

from nacl import bindings
from nacl.exceptions import CryptoError

from restante.schema.codec import unb64
from restante.schema.core.records import Signature
from restante.schema.signer import Signer
from restante.schema.wire import key_id as key_id
from restante.schema.wire import signed_bytes as signed_bytes


def subject_id(public_key: bytes) -> str:
    """The id of a subject whose first credential is this key."""
    return "u_" + hashlib.sha256(b"msg-subject-v1\0" + public_key).hexdigest()[:32]


class SigningKey(Signer):
    def sign(self, purpose: str, content: bytes) -> Signature:
        return Signature(**self.signature(purpose, content))


def verify(public_key: bytes, purpose: str, content: bytes, signature: str) -> bool:
    try:
        raw = unb64(signature)
        bindings.crypto_sign_open(raw + signed_bytes(purpose, content), public_key)
    except (ValueError, CryptoError):
        return False
    return len(raw) == bindings.crypto_sign_BYTES
