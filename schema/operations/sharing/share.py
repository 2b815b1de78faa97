"""Share links: one thing, readable for a while by whoever holds a token."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import KIB, Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    Named,
    PageArguments,
    ResourceName,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.identity.registration import Secret
from restante.schema.operations.identity.temporary import DAY_SECONDS
from restante.schema.operations.identity.whoami import Label

SHARE_SECONDS = Limit("max_share_seconds", 365 * DAY_SECONDS, "How long a share link may last.")
SHARE_PART_BYTES = Limit("max_share_part_bytes", 512 * KIB, "Bytes in one answer of share.read.")

INVALID_SHARE = ErrorCode(
    "invalid_share",
    404,
    "The link is unknown, expired or revoked, or what it shows is archived or closed to its maker. "
    "Ask for a new one.",
)

SharedType = Annotated[
    Literal["message", "post", "file", "collection"], Named("SharedType", "What a link shows.")
]


class ShareArguments(Arguments):
    id: ResourceName = Field(description="A message, post, file or collection.")
    ttl_seconds: int = Field(
        DAY_SECONDS,
        ge=1,
        le=SHARE_SECONDS.default,
        description="How long it lasts. It ends no later than the credential that asks.",
    )
    label: Label | None = Field(None, description="Whom it is for.")


@record
class ShareLink:
    """A new share link."""

    credential_id: Id = doc("Names it, for identity.revoke.")
    token: str | None = doc("The secret. It is delivered only once.", default=None)
    resource: Id = doc("What it shows.")
    expires_at: Timestamp = doc("When it ends.")


class ReadShareArguments(PageArguments):
    token: Secret = Field(description="The link's secret.")
    item: str | None = Field(
        None, min_length=1, max_length=2048, description="Read this one of its `items`."
    )
    offset: Annotated[Long, Field(ge=0, lt=2**53)] = Field(
        0, description="The byte of a file at which to start."
    )


@record
class SharedItem:
    """An attachment, or an item of a collection."""

    item: str = doc("Pass it as `item` to read this.")
    name: str = doc("What its writer called it. Never use it as a local path unchecked.")
    size: Long = doc("Its length in bytes.")


@record
class SharedContent:
    """What a link shows now: a text, a part of a file, or a list of items."""

    type: SharedType = doc("What the link was made for.")
    name: str | None = doc("Its name or title.", default=None)
    text: str | None = doc("Its text.", default=None)
    data: str | None = doc("A file's bytes from `offset` on, in URL-safe base64.", default=None)
    size: Long | None = doc("The whole text's or file's length in bytes.", default=None)
    digest: str | None = doc("The whole text's or file's SHA-256.", default=None)
    items: list[SharedItem] = doc("Its attachments, or a page of its items.")
    cursor: str | None = doc("Continues a collection's items.", default=None)
    has_more: bool = doc("Whether more items follow.", default=False)


CREATE = Operation(
    "share.create",
    ShareArguments,
    ShareLink,
    "transaction",
    "Let whoever holds a token read one thing, for as long as the calling credential can.",
    secret_results=("token",),
)
READ = Operation(
    "share.read",
    ReadShareArguments,
    SharedContent,
    "read",
    "Read what a share link shows. Send it with no other proof.",
    "anyone",
    secret_arguments=True,
)
