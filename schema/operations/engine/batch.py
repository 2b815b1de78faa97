"""Several writes that commit together or not at all."""

from typing import Annotated, Any

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.limits import Limit
from restante.schema.core.models import Arguments, Json, RequestId, doc, record
from restante.schema.core.packet import ShortRequest
from restante.schema.core.registry import AnyOperation, Operation

REQUESTS = Limit("max_batch_requests", 32, "Writes in one atomic batch.")

ABORTED = ErrorCode(
    "batch_aborted", 400, "A request of the batch failed, so none committed. `data` says which."
)
NOT_BATCHABLE = ErrorCode("not_batchable", 400, "The operation cannot join an atomic batch.")

USES_BLOBS = "it uses the blob store, which a transaction cannot roll back"
_BY_NAME = {
    "batch": "batches do not nest",
    "identity": "it manages identities or credentials",
    "member.add": "it registers a subject",
    "secrets": "it changes how the other requests are scanned",
    "file": USES_BLOBS,
    "transfer": USES_BLOBS,
    "git": USES_BLOBS,
}


def why_not_batchable(operation: AnyOperation) -> str | None:
    if not operation.writes:
        return "it is a read"
    if operation.effect == "external":
        return "its effect is outside the database"
    if operation.carries_secret:
        return "it carries a secret"
    if operation.permission not in ("member", "owner"):
        return "it is not a member's own write"
    return _BY_NAME.get(operation.name) or _BY_NAME.get(operation.namespace)


class ShortChild(ShortRequest):
    """A request that the batch's own proof covers."""

    operation: str = Field(min_length=1, max_length=128)
    request_id: RequestId


class AtomicArguments(Arguments):
    requests: Annotated[list[Json], Field(min_length=1, max_length=REQUESTS.default)] = Field(
        description="The writes, in order, each as `{operation, request_id, arguments}`. "
        "A batch that is a packet may also hold complete packets."
    )


@record
class AtomicBatch:
    """Writes that committed together."""

    results: list[dict[str, Any]] = doc("Each one's result envelope, with its receipt, in order.")
    atomic: bool = doc("Always true.")


ATOMIC = Operation(
    "batch.atomic",
    AtomicArguments,
    AtomicBatch,
    "transaction",
    "Commit several writes together, or none of them.",
)
