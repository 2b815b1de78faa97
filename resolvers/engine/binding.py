"""Binds declarations to the functions that resolve them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pkgutil import walk_packages
from typing import Any, Generic, TypeVar, overload

from restante import resolvers
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.staging import Staging
from restante.resolvers.engine.unit import Unit
from restante.schema.core.models import Arguments
from restante.schema.core.registry import REGISTRY, AnyLink, AnyOperation, Link, Operation
from restante.schema.core.result import members
from restante.storage.postgres.database import Sql

A = TypeVar("A", bound=Arguments)
P = TypeVar("P")
R = TypeVar("R")
T = TypeVar("T")

Reader = Callable[[Context, A], Awaitable[R]]
Writer = Callable[[Unit, A], Awaitable[R]]
Prepare = Callable[[Staging, A], Awaitable[T]]
PreparedWriter = Callable[[Unit, A, T], Awaitable[R]]
Loader = Callable[[Context, Sequence[P], A], Awaitable[Sequence[R | None]]]
# Finds the space of a caller who has no credential to give one. None is the empty space 0.
Locate = Callable[[Sql, A], Awaitable[int | None]]


def _has_items(data: Any) -> bool:
    page = members(data)
    return bool(page["items"] or page["has_more"])


@dataclass(frozen=True)
class Waits(Generic[A]):
    """Declares that an operation runs again, on news, until it is satisfied or its time is up."""

    seconds: Callable[[A], float]
    # Judges the resolver's result. None where the resolver itself raises NothingYetError.
    satisfied: Callable[[Any], bool] | None = _has_items
    # In place of news for the caller: ANY_COMMIT, or a name that writers give to `Unit.wake`.
    watches: Callable[[A], str] | None = None


@dataclass(frozen=True)
class Binding:
    resolve: Callable[..., Awaitable[Any]]
    locate: Locate[Any] | None = None
    preload: Callable[[str, Any], Preload] | None = None
    own_key: Callable[[Any], bytes] | None = None
    waits: Waits[Any] | None = None
    one_statement: Callable[[Any], object] | None = None
    answers_ids_only: bool = False
    prepare: Prepare[Any, Any] | None = None
    prepare_when: Callable[[Any], object] | None = None
    # Optional preparation: it only shortens the time under the space's lock.
    prepare_also_when: Callable[[Any], object] | None = None
    # `(executor, request)` checks the requests inside one, before it is queued.
    open_children: Callable[..., Awaitable[Sequence[Any]]] | None = None
    on_replay: Callable[..., Awaitable[object]] | None = None

    def uses_blobs(self, arguments: Arguments) -> bool:
        """Whether the write must be staged first. If so, it cannot join an atomic batch."""
        return self.prepare is not None and bool(
            self.prepare_when is None or self.prepare_when(arguments)
        )

    def prepares(self, arguments: Arguments) -> bool:
        also = self.prepare_also_when
        return self.uses_blobs(arguments) or bool(also and also(arguments))


BINDINGS: dict[AnyOperation, Binding] = {}
LOADERS: dict[AnyLink, Loader[Any, Any, Any]] = {}


def reads(
    operation: Operation[A, R],
    *,
    locate: Locate[A] | None = None,
    waits: Waits[A] | None = None,
) -> Callable[[Reader[A, R]], Reader[A, R]]:
    def bind(resolve: Reader[A, R]) -> Reader[A, R]:
        assert not operation.writes, f"{operation.name} is a write"
        BINDINGS[operation] = Binding(resolve, locate, waits=waits)
        return resolve

    return bind


def writes(
    operation: Operation[A, R],
    *,
    locate: Locate[A] | None = None,
    preload: Callable[[str, A], Preload] | None = None,
    own_key: Callable[[A], bytes] | None = None,
    waits: Waits[A] | None = None,
    one_statement: Callable[[A], object] | None = None,
    answers_ids_only: bool = False,
) -> Callable[[Writer[A, R]], Writer[A, R]]:
    """Bind a write.

    `preload(subject, arguments)` names the keys that it will look up.
    `own_key(arguments)` gives the key with which a newcomer must have signed.
    `one_statement(arguments)` is true where it only buffers rows, given a warm authority cache.
    Such writes commit in one round trip.
    `answers_ids_only` says that its result holds no user's text, so a purge need not find it.
    """

    def bind(resolve: Writer[A, R]) -> Writer[A, R]:
        assert operation.writes, f"{operation.name} is a read"
        BINDINGS[operation] = Binding(
            resolve, locate, preload, own_key, waits, one_statement, answers_ids_only
        )
        return resolve

    return bind


@overload
def writes_after(
    prepare: Prepare[A, T], operation: Operation[A, R]
) -> Callable[[PreparedWriter[A, T, R]], PreparedWriter[A, T, R]]: ...
@overload
def writes_after(
    prepare: Prepare[A, T],
    operation: Operation[A, R],
    *,
    when: Callable[[A], object],
    also_when: Callable[[A], object] | None = None,
    one_statement: Callable[[A], object] | None = None,
    locate: Locate[A] | None = None,
    preload: Callable[[str, A], Preload] | None = None,
) -> Callable[[PreparedWriter[A, T | None, R]], PreparedWriter[A, T | None, R]]: ...
def writes_after(
    prepare: Prepare[A, T],
    operation: Operation[A, R],
    *,
    when: Callable[[A], object] | None = None,
    also_when: Callable[[A], object] | None = None,
    one_statement: Callable[[A], object] | None = None,
    locate: Locate[A] | None = None,
    preload: Callable[[str, A], Preload] | None = None,
) -> Callable[[PreparedWriter[A, Any, R]], PreparedWriter[A, Any, R]]:
    """Bind a write that uses the blob store: `resolve(unit, arguments, prepared)`.

    `prepare` runs first, outside any transaction, and not for a replay. Where `when(arguments)`
    is false it is left out, and the resolver gets None. `also_when` names arguments for which it
    runs anyway, to hold the space's lock for less time, except in an atomic batch.
    """

    def bind(resolve: PreparedWriter[A, Any, R]) -> PreparedWriter[A, Any, R]:
        assert operation.writes, f"{operation.name} is a read"
        BINDINGS[operation] = Binding(
            resolve,
            locate,
            preload,
            prepare=prepare,
            prepare_when=when,
            prepare_also_when=also_when,
            one_statement=one_statement,
        )
        return resolve

    return bind


def loads(link: Link[P, A, R]) -> Callable[[Loader[P, A, R]], Loader[P, A, R]]:
    """Bind a link. Its loader gives a value, or None, for each parent."""

    def bind(load: Loader[P, A, R]) -> Loader[P, A, R]:
        LOADERS[link] = load
        return load

    return bind


def bind_all() -> None:
    for module in walk_packages(resolvers.__path__, f"{resolvers.__name__}."):
        if "._" not in module.name:  # those are slow to import, and loaded on demand
            import_module(module.name)
    unbound = [op.versioned_name for op in REGISTRY.operations() if op not in BINDINGS]
    unbound += [f"{k.parent.__name__}.{k.name}" for k in REGISTRY.links() if k not in LOADERS]
    if unbound:
        raise RuntimeError(f"Declared, but bound to no resolver: {', '.join(unbound)}")
