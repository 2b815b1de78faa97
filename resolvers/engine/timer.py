"""Work that falls due at a stored time. The space's lock lets only one server do each piece."""

from collections.abc import Awaitable, Callable

from restante.resolvers.engine.background import periodic
from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.unit import Unit

# Does a bounded piece of a space's due work, as Root, and tells whether more is due.
DueStep = Callable[[Unit], Awaitable[bool]]

_SOURCES: list[tuple[str, DueStep]] = []


def when_due(spaces: str) -> Callable[[DueStep], DueStep]:
    """`spaces` is a statement that takes the time, and gives the spaces that have work due."""

    def register(step: DueStep) -> DueStep:
        _SOURCES.append((spaces, step))
        return step

    return register


@periodic(every=0.5)
async def run_due(executor: Executor) -> bool:
    services, more = executor.services, False
    if services.ledger.behind:  # something that is due may have been withdrawn in a lost history
        return False
    for spaces, step in _SOURCES:
        for (space,) in await services.database.fetch(spaces, services.clock()):
            try:
                more |= await executor.transact(space, step)
            except Exception as error:
                as_refusal(error)  # logs it; the other spaces go on
    return more
