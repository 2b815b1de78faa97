"""What is hashed and signed, and how it is spelt.

Only the standard library is imported, so that a short-lived process can sign a request.
"""

import base64
import hashlib
import json
from typing import Any

_DIGESTED = (
    "arguments",
    "contract_version",
    "expected_generations",
    "operation",
    "protocol_version",
    "request_id",
    "return_fields",
    "subject",
    "target_service",
)
_SIGNED = (*_DIGESTED, "expires_at", "payload_digest", "source")
# Half of what a server accepts, so that the two clocks may differ as much either way.
PACKET_SECONDS = 150

_canonical = json.JSONEncoder(
    ensure_ascii=False,
    allow_nan=False,
    check_circular=False,
    sort_keys=True,
    separators=(",", ":"),
    default=vars,
)


def canonical_json(value: Any) -> bytes:
    """The spelling that is hashed and signed. Records count as objects."""
    return _canonical.encode(value).encode()


def b64(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def unb64(text: str) -> bytes:
    """Decode URL-safe base64 without padding. Any other spelling is a ValueError."""
    data = base64.urlsafe_b64decode(text + "==")
    if b64(data) != text:
        raise ValueError("expected URL-safe base64 without padding")
    return data


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def key_id(public_key: bytes) -> str:
    return "k_" + hashlib.sha256(public_key).hexdigest()


def signed_bytes(purpose: str, content: bytes) -> bytes:
    # The prefix is a constant of the protocol, whatever this server is called.
    return b"msg.lmm.best/v1/%s\0%s" % (purpose.encode(), content)


def digest_input(packet: dict[str, Any]) -> bytes:
    return canonical_json({key: packet[key] for key in _DIGESTED})


def signature_input(packet: dict[str, Any]) -> bytes:
    return canonical_json({key: packet[key] for key in _SIGNED})


def unsigned_packet(**members: Any) -> dict[str, Any]:
    """A packet with its digest. The members that most requests share may be left out."""
    packet = {
        "protocol_version": 1,
        "contract_version": 1,
        "expected_generations": [],
        "return_fields": [],
        "source": "msg",
        "proof": None,
    } | members
    return packet | {"payload_digest": digest(digest_input(packet))}
