"""The Executor as transports and generated fields see it."""

from collections.abc import Sequence
from typing import Any, Protocol

from restante.schema.core.registry import AnyLink, AnyOperation
from restante.schema.core.result import Result


class Calls(Protocol):
    async def call(
        self,
        operation: AnyOperation,
        arguments: dict[str, Any],
        *,
        token: str | None,
        request_id: str | None = None,
        expected_generations: Sequence[Sequence[Any]] = (),
    ) -> Result:
        """Validate and run one request for a Bearer token. Failures are results too."""

    async def call_packet(self, packet: Any, *, service: str, writes: bool | None = None) -> Result:
        """Validate and run a parsed packet that arrived at the URL `service`.

        With `writes` given, an operation of the other kind is an `effect_mismatch`.
        """

    async def follow(
        self, link: AnyLink, parents: Sequence[Any], arguments: dict[str, Any], *, token: str | None
    ) -> list[Any]:
        """The link's value for each parent record. Raises `RestanteError`."""
