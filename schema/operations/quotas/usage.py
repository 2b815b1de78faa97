"""What a space and its subjects store, and their quotas."""

from typing import Annotated

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    NoArguments,
    Subject,
    SubjectName,
    doc,
    record,
)
from restante.schema.core.registry import Operation
from restante.schema.operations.admin.root import InSpace
from restante.schema.operations.identity.whoami import Quota

QUOTA_EXCEEDED = ErrorCode(
    "quota_exceeded", 409, "The write would pass a quota of bytes. Delete something, or raise it."
)

QuotaBytes = Annotated[Long, Field(ge=0, lt=2**53)]
_BYTES = "The most that it may store. 0 for no quota."


@record
class StoredBytes:
    """Texts, titles, metadata and files, without indexes. Shared bytes count once."""

    bytes: Long = doc("The sum of the rest, which is what a quota bounds.", default=0)
    mail: Long = doc("Messages and tasks.", default=0)
    posts: Long = doc("Posts, with their revisions.", default=0)
    memory: Long = doc("The newest texts of collections, and their files.", default=0)
    memory_history: Long = doc("Texts that a later revision has replaced.", default=0)
    files: Long = doc("Files, and uploads under way.", default=0)
    git: Long = doc("Packs and LFS objects.", default=0)
    trash: Long = doc("What is deleted and not yet removed.", default=0)


@record
class SubjectUsage:
    """What one subject has written. A repository counts for its owner."""

    subject: Subject = doc("The subject.")
    stored: StoredBytes = doc("By kind.")
    quota: Long | None = doc("Its quota.")


@record
class PlaceUsage:
    """What lies directly in a collection, topic, folder or repository."""

    resource: Id = doc("Its id.")
    type: str = doc("What it is.")
    path: str = doc("Its place in the resource tree.")
    bytes: Long = doc("What it holds.")


@record
class TableSize:
    """A table of the database, which all spaces share."""

    name: str = doc("Its name.")
    bytes: Long = doc("On disk, with its indexes.")


@record
class Usage:
    """Where a space's bytes are."""

    stored: StoredBytes = doc("The whole space, by kind.")
    quota: Long | None = doc("The space's quota.")
    subjects: list[SubjectUsage] = doc("The 200 that store most, in that order.")
    largest: list[PlaceUsage] = doc("The ten fullest places that the caller may read.")


@record
class ServerUsage(Usage):
    """The same, with what only the operator sees."""

    tables: list[TableSize] = doc("Largest first. Empty on Citus, whose workers hold the rows.")


class MemberQuotaArguments(Arguments):
    subject: SubjectName = Field(description="A handle or id.")
    bytes: QuotaBytes = Field(description=_BYTES)


class RootQuotaArguments(InSpace):
    subject: SubjectName | None = Field(None, description="Default: the space as a whole.")
    bytes: QuotaBytes = Field(description=_BYTES)


USAGE = Operation(
    "space.usage",
    NoArguments,
    Usage,
    "read",
    "Add up what the space stores, by kind, subject and place. It reads the whole space.",
    "owner",
)
SET_MEMBER_QUOTA = Operation(
    "member.set_quota",
    MemberQuotaArguments,
    Quota,
    "transaction",
    "Bound the bytes that a subject may store.",
    "owner",
)
ROOT_USAGE = Operation(
    "root.usage", InSpace, ServerUsage, "read", "Add up what a space stores.", "root"
)
SET_QUOTA = Operation(
    "root.quota_set",
    RootQuotaArguments,
    Quota,
    "transaction",
    "Bound the bytes that a space or a subject may store.",
    "root",
)
