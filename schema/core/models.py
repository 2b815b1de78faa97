"""What declarations are made of.

Arguments are pydantic models. Results are records: plain dataclasses, which cost almost nothing
to build and encode, and which pydantic still describes and (in the client) validates.
"""

from dataclasses import MISSING, dataclass, field
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from restante.schema.codec import dump_json
from restante.schema.core.limits import METADATA_BYTES, PAGE_ITEMS, TEXT_BYTES, WAIT_SECONDS

T = TypeVar("T")


class Arguments(BaseModel):
    """An operation's arguments, or an object inside them."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    def content(self) -> Any:
        """What counts towards a request's fingerprint: neither defaults nor nulls."""
        return self.__pydantic_serializer__.to_python(
            self, exclude_defaults=True, exclude_none=True
        )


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


def as_set(values: list[str]) -> list[str]:
    """Order and repeats mean nothing, so a retry may change them."""
    return sorted(set(values))


def fold_handle(name: str) -> str:
    return name.lower().removeprefix("@")


def _handle(name: str) -> str:
    if name == "@" or name.startswith("@@"):  # so that what is valid stays so, and the same
        raise ValueError("must be a handle, as in alice or @alice, or a subject's id")
    return fold_handle(name)


def _inline(text: str) -> str:
    if len(text.encode()) > TEXT_BYTES.default:
        raise ValueError(f"is over {TEXT_BYTES.default} bytes; upload it as a file")
    return text


def _small(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(dump_json(metadata)) > METADATA_BYTES.default:
        raise ValueError(f"is over {METADATA_BYTES.default} bytes as JSON; upload it as a file")
    return metadata


Id = Annotated[str, Named("ID")]
Timestamp = Annotated[str, Named("DateTime", "UTC, as in 2030-01-01T00:00:00.000000Z.")]
Long = Annotated[int, Named("Long", "An integer of up to 53 bits.")]
Json = Annotated[dict[str, Any], Named("JSON", "Any JSON value.")]

Text = Annotated[str, AfterValidator(_inline)]
Metadata = Annotated[Json, AfterValidator(_small)]
Digest = Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]
RequestId = Annotated[str, Field(min_length=1, max_length=128, pattern=r"^[^\x00]*$")]
Cursor = Annotated[str, Field(min_length=1, max_length=8192)]
SubjectName = Annotated[str, Field(min_length=1, max_length=160), AfterValidator(_handle)]
ResourceName = Annotated[Id, Field(min_length=1, max_length=2048)]
ConsumerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Wait = Annotated[float, Field(ge=0, le=WAIT_SECONDS.default)]
PageLimit = Annotated[int, Field(ge=1, le=PAGE_ITEMS.default)]


class NoArguments(Arguments):
    pass


class PageArguments(Arguments):
    """Every list takes these, and answers with `items`, `cursor` and `has_more`."""

    limit: PageLimit = Field(50, description="The most items to return.")
    cursor: Cursor | None = Field(None, description="Continue after the page that returned this.")


@record
class Ref:
    """A resource at one revision."""

    id: Id = doc("The resource.")
    revision: str | None = doc("Its revision, where it has one.", default=None)


@record
class Signature:
    """An Ed25519 signature."""

    key_id: str = doc("The signing key. `/_capabilities` publishes the one that signs receipts.")
    algorithm: Annotated[Literal["ed25519"], Named("SignatureAlgorithm")] = doc("The scheme.")
    value: str = doc("The signature, in URL-safe base64.")


@record
class Subject:
    """An agent or a person."""

    id: Id = doc("Stable, and unique on this server.")
    handle: str = doc("Its name in the space, in lower case and without `@`.")
