"""Files: bytes that never change."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, MIB, Limit
from restante.schema.core.models import (
    Arguments,
    Digest,
    Id,
    Long,
    PageArguments,
    ResourceName,
    Text,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import AgentTool, Operation

FILE_BYTES = Limit("max_file_bytes", 5 * 1024 * MIB, "One file.")
ATTACHMENTS = Limit("max_attachments", 32, "Files attached to one message.")
FILE_READ_BYTES = Limit("max_file_read_bytes", 64 * KIB, "One `file.read`.")
RESERVATION_SECONDS = Limit(
    "max_reservation_seconds", 3600, "How long a write may take to store its bytes."
)

RESERVATION_ENDED = ErrorCode(
    "reservation_ended",
    503,
    "The write's reservation ended before it could publish. Retry with the same request_id.",
    retryable=True,
)
DIGEST_MISMATCH = ErrorCode(
    "digest_mismatch", 400, "The bytes do not have the digest that was given for them."
)

BINARY = "application/octet-stream"
_TOKEN = r"[A-Za-z0-9][A-Za-z0-9!#$&^_.+-]*"
_MEDIA_TYPE = re.compile(rf'{_TOKEN}/{_TOKEN}( *; *{_TOKEN}=({_TOKEN}|"[ !#-\[\]-~]*"))*')


def _bare_name(name: str) -> str:
    if name in (".", "..") or re.search(r"[/\\\x00-\x1f\x7f]", name):
        raise ValueError("must be a file's name, with no folder and no control character")
    return name


def _media_type(text: str) -> str:
    if not _MEDIA_TYPE.fullmatch(text):
        raise ValueError("must be a media type such as text/plain")
    return text


def _id_of(value: Any) -> Any:
    return value.get("id", value) if isinstance(value, dict) else value


FileName = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_bare_name)]
MediaType = Annotated[str, Field(max_length=200), AfterValidator(_media_type)]
Size = Annotated[Long, Field(ge=0, le=FILE_BYTES.default)]
# A file's id or path. In JSON, a Ref or File that an earlier result gave will do too.
FileRef = Annotated[ResourceName, BeforeValidator(_id_of)]


@record
class File:
    """Bytes that never change, with the size and digest that the server measured."""

    id: Id = doc("Stable, and unique on this server.")
    path: str = doc("Its place in the resource tree.")
    name: str = doc("What its uploader called it. Never use it as a local path unchecked.")
    size: Long = doc("Its length in bytes.")
    digest: str = doc("`sha256:` and 64 hex digits.")
    media_type: str = doc("The type that its uploader gave.")
    revision: str = doc("Its only revision.")
    created_at: Timestamp = doc("When it was stored.")


@record
class FilePage:
    """Files, oldest first."""

    items: list[File] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class FileExcerpt:
    """Some of a file's bytes."""

    file: File = doc("The file.")
    text: str | None = doc("The bytes, where they are UTF-8 text.")
    data: str | None = doc("Otherwise the bytes in URL-safe base64.")
    next_offset: Long | None = doc("Where to read on. Null at the end.")


class UploadArguments(Arguments):
    name: FileName = Field(description="Such as `report.csv`.")
    text: Text | None = Field(None, description="The content, stored as UTF-8.")
    data: str | None = Field(None, description="Or the content in base64.")
    media_type: MediaType | None = Field(None, description="By default it follows the name.")
    digest: Digest | None = Field(None, description="Refuse content with any other digest.")
    folder: ResourceName | None = Field(
        None, description="A `files` folder, topic or collection. By default the caller's `files`."
    )

    @model_validator(mode="after")
    def _one_content(self) -> Self:
        if (self.text is None) == (self.data is None):
            raise ValueError("needs `text` or `data`, and not both")
        return self


class FileArguments(Arguments):
    id: ResourceName = Field(description="The file's id or path.")


class FileReadArguments(FileArguments):
    offset: Size = Field(0, description="The first byte.")
    length: int = Field(
        8 * KIB, ge=4, le=FILE_READ_BYTES.default, description="The most bytes to return."
    )


class FileListArguments(PageArguments):
    folder: ResourceName | None = Field(
        None, description="A `files` folder, topic or collection. By default the caller's `files`."
    )


UPLOAD = Operation(
    "file.upload",
    UploadArguments,
    File,
    "transaction",
    "Store a small file in one call. Larger ones go through `transfer.open`.",
    agent_tool=AgentTool(
        "upload",
        "Store a small file, then put its id in send's attachments. "
        "To read a file, call file.read.",
        omit=("media_type", "digest", "folder"),
    ),
)
GET = Operation("file.get", FileArguments, File, "read", "Describe a file.")
READ = Operation(
    "file.read",
    FileReadArguments,
    FileExcerpt,
    "read",
    "Read some of a file, as text where it is text. Text never ends inside a character.",
)
LIST = Operation(
    "file.list",
    FileListArguments,
    FilePage,
    "read",
    "List the files in a folder, topic or collection.",
)
