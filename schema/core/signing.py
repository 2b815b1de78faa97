"""Making a signed packet. The models in `packet` check one that arrives."""

from datetime import datetime
from typing import Any

from restante.schema.codec import format_time
from restante.schema.keys import SigningKey
from restante.schema.wire import unsigned_packet


def make_packet(
    operation: str,
    arguments: dict[str, Any],
    *,
    request_id: str,
    target_service: str,
    subject: str | None,
    expires_at: datetime,
    key: SigningKey | None,
    contract_version: int = 1,
    expected_generations: list[tuple[str, int]] | None = None,
    return_fields: list[str] | None = None,
    source: str = "msg",
) -> dict[str, Any]:
    """A packet signed by `key`. Without one it has no proof; a token's goes into `proof`."""
    packet = unsigned_packet(
        request_id=request_id,
        operation=operation,
        contract_version=contract_version,
        target_service=target_service,
        subject=subject,
        arguments=arguments,
        expected_generations=[list(pair) for pair in expected_generations or ()],
        expires_at=format_time(expires_at),
        return_fields=return_fields or [],
        source=source,
    )
    if key:
        packet["proof"] = key.proof(packet)
    return packet
