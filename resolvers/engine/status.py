from restante.resolvers.engine import results
from restante.resolvers.engine.binding import reads
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.pipeline import COMMITTED_BUT_CLOSED
from restante.resolvers.engine.result_format import SPENT
from restante.resolvers.engine.transaction import SQL
from restante.schema.core import errors
from restante.schema.core.registry import REGISTRY
from restante.schema.operations.engine.request import STATUS, RequestState, StatusArguments
from restante.storage.postgres.rows import RequestRow


@reads(STATUS)
async def status(context: Context, arguments: StatusArguments) -> RequestState:
    for row in await context.fetch(
        SQL.stored_request, context.caller.subject, arguments.request_id
    ):
        stored = RequestRow(*row)
        if stored.result == SPENT:
            return RequestState(state="committed", result=None)
        try:
            await context.recheck(REGISTRY.find_versioned(stored.operation), stored.needs)
        except errors.RestanteError as refusal:
            if refusal.code != errors.NOT_FOUND.name:
                raise
            # To the caller, not_found would mean that the request never ran.
            raise errors.PERMISSION_DENIED(COMMITTED_BUT_CLOSED, field="request_id") from None
        if not stored.result:
            return RequestState(state="pending", result=None)
        result, signed = await results.unpack(context, stored)
        result["receipt"] = vars(context.services.receipt_key.sign("receipt", signed))
        return RequestState(state="committed", result=result)
    raise errors.NOT_FOUND(
        "No write with this request_id has committed. Send it again with the same id.",
        field="request_id",
    )
