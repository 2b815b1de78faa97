"""Git repositories. Their objects travel by Git's own protocol; their refs change here."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import MIB, Limit
from restante.schema.core.models import (
    Arguments,
    Id,
    Long,
    PageArguments,
    ResourceName,
    Subject,
    Timestamp,
    doc,
    record,
)
from restante.schema.core.registry import Link, Operation
from restante.schema.operations.files.file import FILE_BYTES
from restante.schema.operations.identity.whoami import Access
from restante.schema.operations.topics.content import State

GIB = 1024 * MIB
BRANCHES = "refs/heads/"

PACK_BYTES = Limit("max_git_pack_bytes", GIB, "The pack of one push, as it is sent.")
INFLATED_BYTES = Limit(
    "max_git_inflated_bytes", 16 * GIB, "The objects of one push, inflated and with deltas applied."
)
PACK_OBJECTS = Limit("max_git_pack_objects", 2_000_000, "Objects in one push.")
OBJECT_BYTES = Limit("max_git_object_bytes", 100 * MIB, "One Git object. Larger files go in LFS.")
REPOSITORY_BYTES = Limit("max_git_repository_bytes", 4 * GIB, "A repository's packs, without LFS.")
REFS = Limit("max_git_refs", 10_000, "Refs of one repository, and updates in one push.")
NEGOTIATION_BYTES = Limit(
    "max_git_negotiation_bytes", 8 * MIB, "A fetch request, or the commands of a push."
)
TRANSFERS = Limit(
    "max_git_transfers", 16, "Fetches and pushes at work in one process; one subject gets half."
)
QUEUE_SECONDS = Limit("max_git_queue_seconds", 20, "How long a fetch or push waits to start.")
TRANSFER_SECONDS = Limit("max_git_seconds", 900, "How long a fetch or push may take.")
LFS_BATCH_OBJECTS = Limit("max_lfs_batch_objects", 1000, "Objects in one LFS batch request.")

REF_CONFLICT = ErrorCode(
    "ref_conflict", 409, "A ref is not where the push expects it. Fetch, and push again."
)
INVALID_PACK = ErrorCode(
    "invalid_pack", 400, "The pushed objects are damaged, unsafe or incomplete. Run `git fsck`."
)
INVALID_GIT_REQUEST = ErrorCode(
    "invalid_git_request", 400, "The request does not follow the protocol of Git or of Git LFS."
)
PUSH_URL_REQUIRED = ErrorCode(
    "push_url_required", 403, "A repository's path is read-only. Push to its `push_url`."
)
GIT_UNAVAILABLE = ErrorCode(
    "git_unavailable", 503, "The server cannot run Git. Its operator finds the cause in the log."
)
GIT_TIMEOUT = ErrorCode(
    "git_timeout", 408, "The fetch or push took too long. Move fewer commits at a time."
)

# What git-check-ref-format(1) forbids, and the controls and line breaks beyond ASCII.
_BAD_REF = re.compile(r"[\x00-\x20\x7f-\x9f\u2028\u2029~^:?*\[\\]|\.\.|@\{|/[./]|\.lock(/|$)|[./]$")
_REF_BYTES, _REF_LEVELS = 255, 16


def _ref_name(name: str) -> str:
    if not name.startswith("refs/") or name.count("/") < 2:
        raise ValueError("must be a whole name, such as refs/heads/main")
    if _BAD_REF.search(name):
        raise ValueError("is no valid name for a ref; see `git help check-ref-format`")
    if len(name.encode()) > _REF_BYTES or name.count("/") >= _REF_LEVELS:
        raise ValueError(f"is over {_REF_BYTES} bytes or {_REF_LEVELS} levels; shorten it")
    return name


def _branch_name(name: str) -> str:
    return _ref_name(BRANCHES + name.removeprefix(BRANCHES)).removeprefix(BRANCHES)


def with_suffix(name: str) -> str:
    """A repository's name or path with its `.git`, whether or not it came with one."""
    return (name[:-4] if name.lower().endswith(".git") else name) + ".git"


def _repository_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}\.git", name := with_suffix(name)):
        raise ValueError(
            "must be up to 100 letters, digits and . _ -, starting with a letter or a digit"
        )
    return name


def push_url(id: str) -> str:
    return f"/-/git/{id}"


RefName = Annotated[str, AfterValidator(_ref_name)]
BranchName = Annotated[str, AfterValidator(_branch_name)]
RepositoryName = Annotated[str, AfterValidator(_repository_name)]
Description = Annotated[str, Field(max_length=500)]
ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
LfsOid = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


@record
class Repository:
    """A Git repository."""

    id: Id = doc("Stable, whatever the repository is called.")
    name: str = doc("Its name, with `.git`.")
    path: str = doc("Its place in the tree. After the server's URL, it serves clone and fetch.")
    push_url: str = doc("Where pushes and LFS uploads go, relative to the server's URL.")
    owner: Subject = doc("Who created it.")
    access: Access = doc("What the caller may do.")
    description: str | None = doc("What it is for.")
    default_branch: str = doc("The branch that a clone checks out.")
    state: State = doc("An archived repository takes no pushes.")
    ref_count: int = doc("How many refs it has.")
    size: Long = doc("The bytes of its packs.")
    lfs_size: Long = doc("The bytes of its LFS objects.")
    generation: Long = doc("Rises with every push and every other change.")
    modified_at: Timestamp = doc("When it last changed.")


@record
class RepositoryPage:
    """Repositories that the caller may read, oldest first."""

    items: list[Repository] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class GitRef:
    """A branch, a tag or another ref."""

    name: str = doc("Its whole name.")
    oid: str = doc("The object that it points at.")
    peeled: str | None = doc("For an annotated tag, the object that it leads to.")


@record
class GitRefPage:
    """Refs, by name."""

    items: list[GitRef] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class GitRefChange:
    """What one push did to one ref."""

    seq: Long = doc("The push's number in the feed.")
    name: str = doc("The ref.")
    old: str | None = doc("Where it was. Null if the push created it.")
    new: str | None = doc("Where it went. Null if the push deleted it.")
    actor: Subject = doc("Who pushed.")
    created_at: Timestamp = doc("When.")


@record
class GitRefChangePage:
    """Changes of refs, newest first."""

    items: list[GitRefChange] = doc("This page.")
    cursor: str = doc("Continues after this page.")
    has_more: bool = doc("Whether another page follows now.")


@record
class GitPush:
    """A push that was accepted whole."""

    repository: Id = doc("The repository.")
    changed: int = doc("How many refs it created, moved or deleted.")
    seq: Long | None = doc("Its number in the feed. Null if it changed nothing.")


class CreateRepositoryArguments(Arguments):
    name: RepositoryName = Field(description="Its name; `.git` is added if it is missing.")
    parent: ResourceName | None = Field(None, description="A topic. The default is one's home.")
    description: Description | None = Field(None, description="What it is for.")


class RepositoryArguments(Arguments):
    id: ResourceName = Field(description="The repository's id or path.")


class ConfigureRepositoryArguments(RepositoryArguments):
    name: RepositoryName | None = Field(None, description="A new name. `push_url` stays.")
    description: Description | None = Field(None, description="A new description; empty for none.")
    default_branch: BranchName | None = Field(None, description="A branch that exists.")
    state: State | None = Field(None, description="`archived` closes it to pushes.")


class ListRepositoriesArguments(PageArguments):
    under: ResourceName | None = Field(None, description="Only those below this topic or home.")


class RefFilter(PageArguments):
    prefix: str = Field("", max_length=_REF_BYTES, description="Such as `refs/tags/`.")


class ListRefsArguments(RefFilter, RepositoryArguments):
    pass


class RefHistoryArguments(PageArguments, RepositoryArguments):
    pass


class RefUpdate(Arguments):
    """Moves a ref if, and only if, it is at `old`."""

    name: RefName = Field(description="The ref's whole name.")
    old: ObjectId | None = Field(None, description="Where it is now; none if it must not exist.")
    new: ObjectId | None = Field(None, description="Where it is to point; none deletes it.")


def _few_enough(updates: object) -> object:
    """Git shows these words to its user, who has seen no list."""
    if isinstance(updates, list) and len(updates) > REFS.default:
        raise ValueError(f"names over {REFS.default} refs ({REFS.name}); push fewer")
    return updates


def _each_once(updates: list[RefUpdate]) -> list[RefUpdate]:
    if len({update.name for update in updates}) < len(updates):
        raise ValueError("names a ref twice; keep one")
    return updates


class PushArguments(RepositoryArguments):
    updates: Annotated[
        list[RefUpdate], AfterValidator(_each_once), BeforeValidator(_few_enough)
    ] = Field(min_length=1, max_length=REFS.default, description="All of them apply, or none.")


class LfsUploadArguments(RepositoryArguments):
    oid: LfsOid = Field(description="The SHA-256 of the bytes.")
    size: int = Field(ge=0, le=FILE_BYTES.default, description="Their length.")


CREATE = Operation(
    "git.create",
    CreateRepositoryArguments,
    Repository,
    "transaction",
    "Create an empty repository in a topic or in the caller's home.",
)
GET = Operation(
    "git.get",
    RepositoryArguments,
    Repository,
    "read",
    "Describe a repository. A ceiling counts clones, fetches and LFS downloads as this.",
    permission="anyone",
)
LIST = Operation(
    "git.list",
    ListRepositoriesArguments,
    RepositoryPage,
    "read",
    "List the space's repositories that the caller may read.",
)
CONFIGURE = Operation(
    "git.configure",
    ConfigureRepositoryArguments,
    Repository,
    "transaction",
    "Rename, describe, archive or reopen one's repository, or choose its default branch.",
)
LIST_REFS = Operation(
    "git.refs", ListRefsArguments, GitRefPage, "read", "List a repository's refs.", "anyone"
)
HISTORY = Operation(
    "git.history",
    RefHistoryArguments,
    GitRefChangePage,
    "read",
    "Tell who moved which ref from where to where, forced pushes included.",
    permission="anyone",
)
PUSH = Operation(
    "git.push",
    PushArguments,
    GitPush,
    "transaction",
    "Create, move or delete refs by compare-and-swap, among the objects that the repository has. "
    "A ceiling counts pushes by Git and LFS uploads as this.",
)

REPOSITORY_REFS = Link(Repository, "refs", RefFilter, GitRefPage, LIST_REFS, "Its refs.")
