"""Makes one generated signature a method of both clients, and of a batch."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

if TYPE_CHECKING:
    from restante.schema.core.registry import Operation

P = ParamSpec("P")
R = TypeVar("R")
Generations = Mapping[str, int] | Iterable[tuple[str, int]]


@dataclass
class Pending(Generic[R]):
    """A write in a batch. Its `envelope` and `result` are there once the batch has committed."""

    operation: "Operation[Any, R]"
    request_id: str
    envelope: dict[str, Any] | None = None

    @property
    def result(self) -> R:
        if self.envelope is None:
            raise RuntimeError("The batch has not committed. Pass it to the client's `commit`.")
        return self.operation.load_result(self.envelope["data"])


class Blocking:
    """Its methods give their results."""


class Awaited:
    """Its methods give coroutines."""


class Deferred:
    """Its methods give a `Pending`."""


class Method(Generic[P, R]):
    """Returns the result on a `Client`, and a coroutine for it on an `AsyncClient`."""

    def __init__(self, name: str, signature: Callable[..., R]) -> None:
        @wraps(signature)
        def method(client: Any, /, **keywords: Any) -> Any:
            signature(client, **keywords)  # its body is empty: Python only checks the keywords
            return client._typed(name, keywords)

        self._method = method

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, client: Awaited, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, client: Deferred, owner: type) -> Callable[P, Pending[R]]: ...
    @overload
    def __get__(self, client: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method if client is None else MethodType(self._method, client)


def operation(name: str) -> Callable[[Callable[Concatenate[Any, P], R]], Method[P, R]]:
    return lambda signature: Method(name, signature)
