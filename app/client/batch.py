"""Builds a `batch.atomic` from the same typed methods that a client has."""

import hashlib
from typing import Any

from restante.app.client.binding import Deferred, Pending
from restante.app.client.methods import Methods
from restante.app.client.protocol import (
    Conversation,
    Protocol,
    generation_pairs,
    new_request_id,
    plain,
    split_keywords,
)
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.engine.batch import ATOMIC


class Batch(Methods, Deferred):
    """Collects writes for `client.commit(batch)`. Committing it again changes nothing more."""

    def __init__(self, request_id: str | None = None) -> None:
        """Its writes' ids follow from `request_id`, so a program may build it again to retry."""
        self.request_id = new_request_id() if request_id is None else request_id
        self._requests: list[dict[str, Any]] = []
        self._pending: list[Pending[Any]] = []

    def _typed(self, name: str, keywords: dict[str, Any]) -> Pending[Any]:
        operation = REGISTRY.find_versioned(name)
        arguments, options = split_keywords(operation, keywords)
        place = f"{len(self._requests)} {self.request_id}".encode()
        request_id = options.get("request_id") or hashlib.sha256(place).hexdigest()[:32]
        request = {
            "operation": name,
            "request_id": request_id,
            "arguments": arguments,
            "expected_generations": generation_pairs(options.get("expected_generations")),
        }
        self._requests.append(plain(request))
        self._pending.append(Pending(operation, request_id))
        return self._pending[-1]

    def _commit(self, protocol: Protocol) -> Conversation[list[Any]]:
        arguments = {"requests": self._requests}
        answer = yield from protocol.request(ATOMIC.name, arguments, request_id=self.request_id)
        for pending, envelope in zip(self._pending, answer.unwrap()["results"], strict=True):
            pending.envelope = envelope
        return [pending.result for pending in self._pending]
