"""Standard Webhooks signatures, for webhook deliveries and tool calls alike."""

import base64
import os
from collections.abc import Iterable
from datetime import datetime

from standardwebhooks import Webhook


def new_secret() -> bytes:
    return os.urandom(32)


def show_secret(secret: bytes) -> str:
    return "whsec_" + base64.b64encode(secret).decode()


def signed_headers(secrets: Iterable[bytes], id: str, now: datetime, body: bytes) -> dict[str, str]:
    return {
        "webhook-id": id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(Webhook(secret).sign(id, now, body) for secret in secrets),
    }


def answers_challenge(secrets: Iterable[bytes], challenge: str, answer: str | None) -> bool:
    # A challenge is used once, so the time that this comparison takes tells nothing.
    return any(Webhook(s).endpoint_verification_response(challenge) == answer for s in secrets)
