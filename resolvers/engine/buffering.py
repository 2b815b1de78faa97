"""How features have their own rows buffered, and stored with one statement for many writes."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

# Takes the transaction's `Sql`, then a list for each of its row types, in the order added.
Flush = Callable[..., Awaitable[Any]]
F = TypeVar("F", bound=Flush)

FLUSHES: dict[Flush, tuple[type, ...]] = {}


def flushes(*types: type) -> Callable[[F], F]:
    """Let `Unit.add` take rows of these types.

    The function runs after the engine's own rows are stored, if there is any row for it. Features'
    functions run in no set order, and more than once in a transaction whose writes run statements.
    """

    def register(flush: F) -> F:
        FLUSHES[flush] = types
        return flush

    return register
