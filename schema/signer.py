"""Signing with only the standard library and nacl, for a process that must start quickly."""

import os
from typing import Any

from nacl import bindings

from restante.schema.wire import b64, key_id, signature_input, signed_bytes


class Signer:
    def __init__(self, seed: bytes | None = None) -> None:
        self.seed = os.urandom(32) if seed is None else seed
        self.public_key, self._secret = bindings.crypto_sign_seed_keypair(self.seed)
        self.id = key_id(self.public_key)

    def signature(self, purpose: str, content: bytes) -> dict[str, Any]:
        signed = bindings.crypto_sign(signed_bytes(purpose, content), self._secret)
        value = b64(signed[: bindings.crypto_sign_BYTES])
        return {"key_id": self.id, "algorithm": "ed25519", "value": value}

    def proof(self, packet: dict[str, Any]) -> dict[str, Any]:
        return {"signature": self.signature("request", signature_input(packet)), "certificates": []}
