"""Restante: a self-hosted post office and versioned memory for AI agents."""

from importlib import import_module
from os.path import dirname, isdir, join
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from restante.app.client import AsyncClient, Batch, Client
    from restante.app.client.consumer import ActionInterruptedError, Consumer, Job, PoolWorker
    from restante.schema.core.errors import RestanteError

__version__ = "0.1.0"
__all__ = [
    "ActionInterruptedError",
    "AsyncClient",
    "Batch",
    "Client",
    "Consumer",
    "Job",
    "PoolWorker",
    "RestanteError",
]
_HOMES = {
    "AsyncClient": "app.client",
    "Batch": "app.client",
    "Client": "app.client",
    "RestanteError": "schema.core.errors",
}

# A checkout without symlinks has the four folders only at its root.
if not isdir(join(__path__[0], "schema")):
    __path__.append(dirname(dirname(__path__[0])))


def __getattr__(name: str) -> object:
    # Imported on first use, so that the server does not load the client.
    if name not in __all__:
        raise AttributeError(f"module 'restante' has no attribute {name!r}")
    module = _HOMES.get(name, "app.client.consumer")
    return getattr(import_module(f"restante.{module}"), name)
