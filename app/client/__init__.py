"""The typed client, blocking and asynchronous."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from restante.app.client.asynchronous import AsyncClient
    from restante.app.client.batch import Batch
    from restante.app.client.blocking import Client
    from restante.app.client.errors import CallError

__all__ = ["AsyncClient", "Batch", "CallError", "Client"]

_HOMES = {
    "Client": "blocking",
    "AsyncClient": "asynchronous",
    "Batch": "batch",
    "CallError": "errors",
}


def __getattr__(name: str) -> object:
    # Each driver loads its own HTTP library, so only the one that is asked for is imported.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
