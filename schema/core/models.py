"""What declarations are made of.

Arguments are pydantic models. Results are records: plain dataclasses, which cost almost nothing
to build and encode, and which pydantic still describes and (in the client) validates.
"""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from restante.schema.codec import dump_json
from restante.schema.core.limits import METADATA_BYTES, PAGE_ITEMS, TEXT_BYTES, WAIT_SECONDS
from restante.schema.core.names import fold_handle as fold_handle
from restante.schema.core.records import Named as Named
from restante.schema.core.records import Signature as Signature
from restante.schema.core.records import doc as doc
from restante.schema.core.records import record as record
from restante.schema.core.records import row_record as row_record


class Arguments(BaseModel):
    """An operation's arguments, or an object inside them."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    def content(self) -> Any:
        """What counts towards a request's fingerprint: neither defaults nor nulls."""
        return self.__pydantic_serializer__.to_python(
            self, exclude_defaults=True, exclude_none=True
        )


def as_set(values: list[str]) -> list[str]:
    """Order and repeats mean nothing, so a retry may change them."""
    return sorted(set(values))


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
class Subject:
    """An agent or a person."""

    id: Id = doc("Stable, and unique on this server.")
    handle: str = doc("Its name in the space, in lower case and without `@`.")
