"""The one cursor codec: a few JSON values and a MAC.

A cursor grants nothing, and hides only what went through `conceal`.
"""

import hmac
from typing import Any

import orjson
from nacl.secret import SecretBox

from restante.schema.codec import b64, unb64
from restante.schema.core import errors

_MAC_BYTES = 9


class Cursors:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self._box = SecretBox(hmac.digest(secret, b"conceal", "sha256"))

    def _mac(self, binding: object, payload: bytes) -> bytes:
        return hmac.digest(self._secret, orjson.dumps(binding) + payload, "sha256")[:_MAC_BYTES]

    def encode(self, binding: object, *values: object) -> str:
        """`binding` is any JSON that names the read. It is not stored, but must match later."""
        payload = orjson.dumps(values)
        return b64(payload + self._mac(binding, payload))

    def decode(self, binding: object, cursor: str, field: str = "cursor") -> list[Any]:
        try:
            raw = unb64(cursor)
        except ValueError:
            raise errors.INVALID_CURSOR(field=field) from None
        payload, mac = raw[:-_MAC_BYTES], raw[-_MAC_BYTES:]
        if not hmac.compare_digest(mac, self._mac(binding, payload)):
            raise errors.INVALID_CURSOR(field=field)
        values: list[Any] = orjson.loads(payload)
        return values

    def conceal(self, value: object) -> str:
        """For a position that the caller may not learn, such as a name it may not see."""
        return b64(self._box.encrypt(orjson.dumps(value)))

    def reveal(self, concealed: str) -> Any:
        return orjson.loads(self._box.decrypt(unb64(concealed)))


def peek(cursor: str) -> list[Any]:
    """A cursor's values before its MAC is checked: only for finding out who should check it."""
    try:
        values = orjson.loads(unb64(cursor)[:-_MAC_BYTES])
    except ValueError:
        return []
    return values if isinstance(values, list) else []
