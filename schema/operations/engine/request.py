"""Finding out what became of a request whose answer was lost."""

from typing import Annotated, Literal

from pydantic import Field

from restante.schema.core.errors import ErrorCode
from restante.schema.core.models import Arguments, Json, Named, RequestId, doc, record
from restante.schema.core.registry import Operation

RESULT_REMOVED = ErrorCode(
    "result_removed",
    410,
    "This request committed long ago, and retention has removed its result. Nothing was done "
    "again. Treat it as done.",
)


class StatusArguments(Arguments):
    request_id: RequestId = Field(description="The id that the caller gave the write.")


@record
class RequestState:
    """What became of a write."""

    state: Annotated[
        Literal["pending", "committed"], Named("CommitState", "Whether a write has committed.")
    ] = doc("`pending` while its bytes are on their way to the blob store.")
    result: Json | None = doc(
        "Its result envelope with the receipt, less any secret. Null once retention has removed it."
    )


STATUS = Operation(
    "request.status",
    StatusArguments,
    RequestState,
    "read",
    "Look up one of the caller's writes. `not_found` means: send it again with the same id.",
)
