"""Usage and quotas, for the operator."""

from restante.resolvers.admin.root import in_space
from restante.resolvers.engine.binding import reads, writes_after
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.unit import Unit
from restante.resolvers.quotas.counting import change_quota, count_first
from restante.resolvers.quotas.usage import SQL, Count, usage
from restante.schema.core.models import NoArguments
from restante.schema.operations.admin.root import InSpace
from restante.schema.operations.identity.whoami import Quota
from restante.schema.operations.quotas import usage as declared


@reads(declared.ROOT_USAGE, locate=in_space)
async def server_usage(context: Context, _: InSpace) -> declared.ServerUsage:
    tables = [] if context.services.database.on_citus else await context.fetch(SQL.tables)
    return declared.ServerUsage(
        **vars(await usage(context, NoArguments())),
        tables=[declared.TableSize(**row) for row in tables],
    )


@writes_after(
    count_first,
    declared.SET_QUOTA,
    when=lambda _: False,
    also_when=lambda arguments: arguments.bytes,
    locate=in_space,
)
async def set_quota(
    unit: Unit, arguments: declared.RootQuotaArguments, count: Count | None
) -> Quota:
    return await change_quota(unit, arguments.subject, arguments.bytes, count)
