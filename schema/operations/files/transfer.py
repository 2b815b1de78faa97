"""Moving a file in parts, by any transport and in any order."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, Limit
from restante.schema.core.models import (
    Arguments,
    Digest,
    Id,
    Long,
    Named,
    Ref,
    ResourceName,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.files.file import FILE_BYTES, File, FileName, MediaType, Size

TRANSFER_SECONDS = Limit("max_transfer_seconds", 24 * 3600, "How long a transfer stays open.")
PART_BYTES = Limit("max_part_bytes", 764 * KIB, "A part in base64. A raw PUT has no such limit.")
TRANSFER_RANGES = Limit(
    "max_transfer_ranges", 10_000, "Separate received ranges of one upload, with gaps between."
)

CHUNK_CONFLICT = ErrorCode(
    "chunk_conflict",
    409,
    "The part overlaps one that was received, and is not a repeat of it. "
    "Send only what transfer.status lists as missing.",
)
PART_TOO_LARGE = ErrorCode("part_too_large", 413, "The part is over the size limit. Split it.")
TRANSFER_CLOSED = ErrorCode(
    "transfer_closed", 409, "The transfer is sealed, cancelled or expired. Open a new one."
)
TRANSFER_INCOMPLETE = ErrorCode(
    "transfer_incomplete", 409, "Bytes are missing. Send what transfer.status lists, then seal."
)
SIZE_MISMATCH = ErrorCode("size_mismatch", 400, "The upload does not have the size that was given.")

Direction = Annotated[
    Literal["upload", "download"], Named("TransferDirection", "Which way the bytes go.")
]
State = Annotated[
    Literal["open", "sealed", "cancelled", "expired"],
    Named("TransferState", "Only an open transfer moves bytes."),
]
ByteLimit = Annotated[Long, Field(ge=1, lt=2**53)]


class TransferTarget(Arguments):
    """A resource, and for a download its revision."""

    id: ResourceName = Field(description="Its id or path.")
    revision: Annotated[str, Field(max_length=160)] | None = Field(
        None, description="Refuse any other revision."
    )


class OpenArguments(Arguments):
    direction: Direction = Field(description="Which way the bytes go.")
    target: TransferTarget | None = Field(
        None,
        description="The file to download. For an upload, a `files` folder, topic or collection; "
        "by default the caller's own `files`.",
    )
    name: FileName | None = Field(None, description="What to call the uploaded file.")
    size: Size | None = Field(None, description="The size in bytes, if it is known.")
    digest: Digest | None = Field(None, description="The digest of the whole, if it is known.")
    media_type: MediaType | None = Field(None, description="By default it follows the name.")
    requested_part_bytes: ByteLimit | None = Field(None, description="The largest part wanted.")
    max_request_bytes: ByteLimit | None = Field(None, description="The caller's request limit.")
    max_response_bytes: ByteLimit | None = Field(None, description="The caller's answer limit.")
    max_path_bytes: ByteLimit | None = Field(
        None, description="The caller's URL limit, if it sends parts in URLs."
    )


class TransferArguments(Arguments):
    transfer_id: Annotated[Id, Field(min_length=1, max_length=160)] = Field(
        description="From `transfer.open`."
    )


class PartArguments(TransferArguments):
    offset: Size = Field(description="The part's first byte.")


class PartPutArguments(PartArguments):
    data: str = Field(min_length=1, description="The part in base64.")
    digest: Digest = Field(description="The digest of the part.")


class PartGetArguments(PartArguments):
    length: ByteLimit = Field(description="The most bytes to return.")


class StreamedPartArguments(PartArguments):
    """A part that comes as the body of a raw PUT."""

    length: Annotated[int, Field(ge=1, le=FILE_BYTES.default)]


class TransferStatusArguments(TransferArguments):
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,16}$")] | None = Field(
        None, description="List ranges from this offset, in decimal."
    )
    limit: int = Field(50, ge=1, le=500, description="The most ranges to return.")


class SealArguments(TransferArguments):
    final_size: Size = Field(description="The size of the whole in bytes.")
    final_digest: Digest = Field(description="The digest of the whole.")


@record
class OpenedTransfer:
    """A session that belongs to its subject, whatever connection or credential it uses."""

    transfer_id: Id = doc("Names it in the other transfer operations.")
    direction: Direction = doc("Which way the bytes go.")
    state: State = doc("It starts open.")
    target: Ref = doc("An upload's folder, or a download's file.")
    name: str | None = doc("The file's name.")
    media_type: str = doc("The file's type.")
    size: Long | None = doc("The size in bytes, where it is known.")
    digest: str | None = doc("The digest of the whole, where it is known.")
    expires_at: Timestamp = doc("When it ends, unless it is sealed by then.")
    part_bytes: int = doc("A part size that fits the limits.")
    max_request_bytes: int = doc("The lower of the caller's limit and the server's.")
    max_response_bytes: int = doc("The lower of the caller's limit and the server's.")
    max_path_bytes: int = doc("The lower of the caller's limit and the server's.")


@record
class ChunkContent:
    """What the server measured of a part."""

    digest: str = doc("The part's digest.")
    size: Long = doc("The part's length in bytes.")
    media_type: str = doc("The file's type.")


@record
class Chunk:
    """One part of a transfer."""

    transfer_id: Id = doc("The transfer.")
    offset: Long = doc("The part's first byte.")
    content: ChunkContent = doc("Its size and digest.")


@record
class StoredPart:
    """A part that is stored durably."""

    chunk: Chunk = doc("The part.")


@record
class FetchedPart:
    """A part with its bytes."""

    chunk: Chunk = doc("The part.")
    data: str = doc("Its bytes in URL-safe base64.")


@record
class TransferStatus:
    """Where a transfer stands. Ranges are half-open `[start, end]` pairs."""

    transfer_id: Id = doc("The transfer.")
    state: State = doc("Whether it still moves bytes.")
    direction: Direction = doc("Which way the bytes go.")
    generation: Long = doc("Grows with each change.")
    size: Long | None = doc("The size in bytes, where it is known.")
    digest: str | None = doc("The digest of the whole, where it is known.")
    missing: list[list[Long]] | None = doc("What an open upload lacks. Null if it has no size.")
    received: list[list[Long]] | None = doc("What an open upload of unknown size has.")
    next_cursor: str | None = doc("Continues after these ranges. Null at the end.")
    output: Ref | None = doc("The sealed file.")


@record
class SealedTransfer:
    """An upload that has become a file."""

    transfer_id: Id = doc("The transfer.")
    state: State = doc("Sealed.")
    size: Long = doc("The file's size in bytes.")
    digest: str = doc("The file's digest.")
    file: File = doc("The file.")


@record
class CancelledTransfer:
    """A transfer that moves no more bytes."""

    transfer_id: Id = doc("The transfer.")
    state: State = doc("Cancelled, or expired if that came first.")


OPEN = Operation(
    "transfer.open", OpenArguments, OpenedTransfer, "transaction", "Start an upload or a download."
)
PART_PUT = Operation(
    "transfer.part_put",
    PartPutArguments,
    StoredPart,
    "transaction",
    "Store one part of an upload. Parts come in any order, and a repeat is harmless.",
)
PART_GET = Operation(
    "transfer.part_get", PartGetArguments, FetchedPart, "read", "Read one part of a download."
)
STATUS = Operation(
    "transfer.status",
    TransferStatusArguments,
    TransferStatus,
    "read",
    "Tell where a transfer stands, and which ranges an upload still lacks.",
)
SEAL = Operation(
    "transfer.seal",
    SealArguments,
    SealedTransfer,
    "transaction",
    "Check an upload's gaps, size and digest, and publish it as a file. A repeat gives that file.",
)
CANCEL = Operation(
    "transfer.cancel",
    TransferArguments,
    CancelledTransfer,
    "transaction",
    "End a transfer that is not sealed, and let its parts go.",
)

OPERATIONS = (OPEN, PART_PUT, PART_GET, STATUS, SEAL, CANCEL)
