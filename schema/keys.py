"""Ed25519 keys, their ids, and signatures bound to a purpose."""

import hashlib
import os

from nacl import bindings
from nacl.exceptions import CryptoError

from restante.schema.codec import b64, unb64
from restante.schema.core.records import Signature
from restante.schema.wire import key_id as key_id
from restante.schema.wire import signed_bytes as signed_bytes


def subject_id(public_key: bytes) -> str:
    """The id of a subject whose first credential is this key."""
    return "u_" + hashlib.sha256(b"msg-subject-v1\0" + public_key).hexdigest()[:32]


class SigningKey:
    def __init__(self, seed: bytes | None = None) -> None:
        self.seed = os.urandom(32) if seed is None else seed
        self.public_key, self._secret = bindings.crypto_sign_seed_keypair(self.seed)
        self.id = key_id(self.public_key)

    def sign(self, purpose: str, content: bytes) -> Signature:
        signed = bindings.crypto_sign(signed_bytes(purpose, content), self._secret)
        value = b64(signed[: bindings.crypto_sign_BYTES])
        return Signature(key_id=self.id, algorithm="ed25519", value=value)


def verify(public_key: bytes, purpose: str, content: bytes, signature: str) -> bool:
    try:
        raw = unb64(signature)
        bindings.crypto_sign_open(raw + signed_bytes(purpose, content), public_key)
    except (ValueError, CryptoError):
        return False
    return len(raw) == bindings.crypto_sign_BYTES
