"""Whether this server could take a write now."""

import asyncio

from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.schema.core import errors
from restante.schema.core.errors import RestanteError

DEADLINE_SECONDS = 5.0


class Health:
    """Callers need no token, so all who ask at once share one probe."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._probe: asyncio.Task[RestanteError | None] | None = None

    async def fault(self) -> RestanteError | None:
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._find_fault())
        return await asyncio.shield(self._probe)

    async def _find_fault(self) -> RestanteError | None:
        services, part = self._executor.services, "PostgreSQL"
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                if services.database.was_just_full():
                    raise errors.STORAGE_CAPACITY_EXCEEDED()
                await self._executor.check_health()
                part = "The blob store"
                await services.blobs.check_health()
        except Exception as error:
            code = errors.CODES[as_refusal(error).code]
            state = "is full" if code is errors.STORAGE_CAPACITY_EXCEEDED else "takes no writes"
            return code(f"{part} {state}. The server's log has the details.")
        return None
