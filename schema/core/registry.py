"""Declarations of operations and links, and the Registry that finds them."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache, cached_property
from importlib import import_module
from os.path import join
from pkgutil import iter_modules
from threading import RLock
from typing import Any, Generic, Literal, TypeVar, get_args

from pydantic import TypeAdapter

from restante.schema import operations
from restante.schema.codec import canonical_json, refuse_unstorable_text
from restante.schema.core.errors import INVALID_ARGUMENT, UNKNOWN_OPERATION, RestanteError, quoted
from restante.schema.core.models import Arguments
from restante.schema.core.outline import Outline, versioned_name
from restante.schema.core.validation import validate

A = TypeVar("A", bound=Arguments)
P = TypeVar("P")
R = TypeVar("R")

Effect = Literal["read", "transaction", "external"]
# Who may call at all; each resolver then authorizes the objects it touches. `root` is local only.
Permission = Literal["anyone", "member", "owner", "root"]


def _model_in(annotation: Any) -> type[Arguments] | None:
    if isinstance(annotation, type) and issubclass(annotation, Arguments):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


@cache
def _inner_models(model: type) -> dict[str, type[Arguments] | None]:
    assert issubclass(model, Arguments)
    return {name: _model_in(info.annotation) for name, info in model.model_fields.items()}


def _without_nulls(value: Any, model: type | None) -> Any:
    if model and isinstance(value, list):
        return [_without_nulls(item, model) for item in value]
    if not (model and isinstance(value, dict)):
        return value
    fields = _inner_models(model)
    return {
        name: _without_nulls(inner, fields.get(name))
        for name, inner in value.items()
        if inner is not None or name not in fields
    }


def validate_arguments(model: type[A], arguments: dict[str, Any]) -> A:
    refuse_unstorable_text(arguments)
    if None in arguments.values():  # null stands for "left out"
        known = model.model_fields
        arguments = {k: v for k, v in arguments.items() if v is not None or k not in known}
    try:
        return validate(model, arguments, INVALID_ARGUMENT)
    except RestanteError:  # only now, so that valid requests do not pay for the walk
        if (filled := _without_nulls(arguments, model)) == arguments:
            raise
    return validate(model, filled, INVALID_ARGUMENT)


@dataclass(frozen=True)
class AgentTool:
    """Offers an operation to models under a short name."""

    name: str
    description: str
    defaults: Mapping[str, Any] = field(default_factory=dict)
    # Arguments that the tool's schema leaves out to stay small. `call` still reaches them.
    omit: tuple[str, ...] = ()
    # A repeat under a new request id changes nothing, so the model need not supply one.
    repeatable: bool = False
    # The operation that takes over where `id` names another type of resource.
    otherwise: str | None = None


@dataclass(frozen=True, eq=False)
class Operation(Generic[A, R]):
    name: str
    arguments: type[A]
    result: type[R]
    effect: Effect
    description: str
    permission: Permission = "member"
    version: int = 1
    # Result fields that are delivered once, and never stored or signed.
    secret_results: tuple[str, ...] = ()
    secret_arguments: bool = False
    agent_tool: AgentTool | None = None

    @property
    def namespace(self) -> str:
        return self.name.partition(".")[0]

    @property
    def versioned_name(self) -> str:
        return versioned_name(self.name, self.version)

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def local_only(self) -> bool:
        return self.permission == "root"

    @property
    def carries_secret(self) -> bool:
        return self.secret_arguments or bool(self.secret_results)

    @property
    def outline(self) -> Outline:
        return Outline(
            self.name, self.version, self.writes, self.carries_secret, self.secret_results
        )

    @cached_property
    def result_adapter(self) -> TypeAdapter[R]:
        return TypeAdapter(self.result)

    def load_result(self, data: Any) -> R:
        """The record for a result's data, which is a plain object in replays and in clients."""
        return data if isinstance(data, self.result) else self.result_adapter.validate_python(data)

    def fingerprint(self, arguments: A, expected_generations: Iterable[tuple[str, int]]) -> bytes:
        """What makes two requests the same, however each was spelt and whoever signed it."""
        content = [self.name, self.version, sorted(expected_generations), arguments.content()]
        return hashlib.sha256(canonical_json(content)).digest()


@dataclass(frozen=True, eq=False)
class Link(Generic[P, A, R]):
    """A GraphQL field of `parent` that loads in batches. It replaces a field of the same name.

    Its value is null where the caller may not see it.
    """

    parent: type[P]
    name: str
    arguments: type[A]
    result: type[R]
    # Whoever may not call this operation may not follow the link.
    operation: Operation[Any, Any]
    description: str


AnyOperation = Operation[Any, Any]
AnyLink = Link[Any, Any, Any]


class Registry:
    """The declarations in `restante.schema.operations`, imported as they are needed."""

    def __init__(self) -> None:
        self._modules = [
            (feature.name, module.name)
            for feature in iter_modules(operations.__path__)
            for module in iter_modules([join(operations.__path__[0], feature.name)])
        ]
        self._unloaded = list(self._modules)
        self._loading = RLock()  # a client's threads may all make their first call at once
        self._operations: dict[tuple[str, int], AnyOperation] = {}
        self._links: dict[tuple[type, str], AnyLink] = {}

    def _load(self, wanted: tuple[str, int] | None = None) -> None:
        """Import every module, or only until the wanted operation is found.

        A command starts faster where a module or its feature is named after the namespace.
        """
        namespace = wanted and wanted[0].partition(".")[0]
        with self._loading:
            likely = {place[0] for place in self._modules if namespace in place}
            for place in sorted(
                self._unloaded, key=lambda p: (p[1] != namespace, p[0] not in likely)
            ):
                if wanted in self._operations:
                    return
                for value in vars(import_module(".".join([operations.__name__, *place]))).values():
                    if isinstance(value, Operation | Link):
                        self.add(value)
                self._unloaded.remove(place)

    def add(self, declaration: AnyOperation | AnyLink) -> None:
        first: object
        if isinstance(declaration, Link):
            first = self._links.setdefault((declaration.parent, declaration.name), declaration)
        else:
            key = (declaration.name, declaration.version)
            first = self._operations.setdefault(key, declaration)
        if first is not declaration:
            raise ValueError(f"{declaration.name} is declared twice.")

    def find(self, name: str, version: int = 1) -> AnyOperation:
        if (name, version) not in self._operations:
            self._load((name, version))
        if found := self._operations.get((name, version)):
            return found
        close = get_close_matches(name[:128], [op.versioned_name for op in self.catalogue()], 1)
        remedy = f"Did you mean {close[0]}?" if close else "/-/schema lists them."
        label = quoted(versioned_name(name, version))
        raise UNKNOWN_OPERATION(f"There is no operation {label}. {remedy}", field="operation")

    def find_versioned(self, name: str) -> AnyOperation:
        """Takes `name` (version 1) or `name@2`."""
        base, _, version = name.partition("@")
        numbered = version.isascii() and version.isdigit() and len(version) < 10
        return self.find(base, int(version)) if numbered else self.find(name)

    def operations(self) -> list[AnyOperation]:
        """Every version of every operation, local ones included."""
        self._load()
        return [self._operations[key] for key in sorted(self._operations)]

    def network_operations(self) -> list[AnyOperation]:
        return [operation for operation in self.operations() if not operation.local_only]

    def catalogue(self) -> list[AnyOperation]:
        """What network entries list: the newest version of each operation."""
        return list({op.name: op for op in self.network_operations()}.values())

    def links(self) -> list[AnyLink]:
        self._load()
        return list(self._links.values())


REGISTRY = Registry()
