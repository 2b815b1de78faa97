"""What comes before the SDK, which takes one readable message at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from mcp_types import INVALID_REQUEST, PARSE_ERROR

from restante.schema.codec import dump_json
from restante.schema.core.errors import RestanteError

BATCH_MESSAGES = 32


class Reply(NamedTuple):
    """A JSON-RPC reply, or an empty body where none is due. Only HTTP uses the status."""

    body: bytes = b""
    status: int = 202


def refusal(code: int, message: str, rpc_id: Any = None, **more: Any) -> Reply:
    error = {"code": code, "message": message, **more}
    return Reply(dump_json({"jsonrpc": "2.0", "id": rpc_id, "error": error}), 400)


def unreadable(error: RestanteError) -> Reply:
    """The reply to bytes that are not an acceptable JSON document."""
    return refusal(PARSE_ERROR, str(error), data=error.to_dict())._replace(status=error.http_status)


async def answer_each(document: Any, answer: Callable[[Any], Awaitable[Reply]]) -> Reply:
    """Answers a message, or a batch of them: revision 2025-03-26 has batches, the SDK has none."""
    if not isinstance(document, list):
        return await answer(document)
    if not 0 < len(document) <= BATCH_MESSAGES:
        return refusal(INVALID_REQUEST, f"A batch holds 1 to {BATCH_MESSAGES} messages.")
    bodies = [reply.body for reply in await asyncio.gather(*map(answer, document)) if reply.body]
    return Reply(b"[%b]" % b",".join(bodies), 200) if bodies else Reply()
