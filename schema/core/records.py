"""Declaring records. It imports no pydantic, so that signing a request need not."""

from dataclasses import MISSING, dataclass, field
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform

T = TypeVar("T")


def doc(description: str, *, default: Any = MISSING) -> Any:
    """Describes a field of a record."""
    return field(default=default, metadata={"description": description})


@dataclass_transform(kw_only_default=True, field_specifiers=(doc,))
def record(cls: type[T]) -> type[T]:
    """Declares a result type. Its class name is its GraphQL name."""
    return dataclass(kw_only=True)(cls)


@dataclass_transform(field_specifiers=(doc,))
def row_record(cls: type[T]) -> type[T]:
    """A record that pages hold many of. It may be built by position, which takes half as long."""
    return dataclass(cls)


@dataclass(frozen=True)
class Named:
    """Inside `Annotated`: the GraphQL name of a `Literal` (an enum) or of a scalar."""

    name: str
    description: str | None = None


@record
class Signature:
    """An Ed25519 signature."""

    key_id: str = doc("The signing key. `/_capabilities` publishes the one that signs receipts.")
    algorithm: Annotated[Literal["ed25519"], Named("SignatureAlgorithm")] = doc("The scheme.")
    value: str = doc("The signature, in URL-safe base64.")
