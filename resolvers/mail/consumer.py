from restante.resolvers.access.cache import IDENTITY
from restante.resolvers.engine.binding import reads, writes
from restante.resolvers.engine.context import Context
from restante.resolvers.engine.paging import fitting_records
from restante.resolvers.engine.sweeping import sweep_soon
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.drafts import SQL, Draft
from restante.schema.core import errors
from restante.schema.core.limits import CONSUMERS
from restante.schema.core.models import PageArguments
from restante.schema.operations.mail import consumer
from restante.schema.operations.mail.consumer import Consumer, ConsumerPage, Filter, FilterArguments
from restante.schema.operations.mail.inbox import DEFAULT_CONSUMER
from restante.storage.postgres.database import Row


def _consumer(row: Row) -> Consumer:
    return Consumer(name=row["name"], filter=Filter(**row["filter"]), disabled=row["disabled"])


async def _require_reach(context: Context) -> None:
    """Consumers are their subject's, so a ceiling must take in its home or else name them."""
    if context.caller.ceiling.consumers is None:
        await context.require_home()


async def _with_ids(unit: Unit, asked: FilterArguments) -> Filter:
    senders = await unit.named_members(asked.senders or (), "filter.senders")
    resources = [await unit.resource(n, field="filter.resources") for n in asked.resources or ()]
    return Filter(
        types=asked.types,
        senders=[sender.id for sender in senders] or None,
        kinds=asked.kinds,
        resources=[resource.id for resource in resources] or None,
    )


@writes(consumer.CREATE)
async def create(unit: Unit, arguments: consumer.CreateArguments) -> Consumer:
    unit.require_consumer(arguments.name, "name")
    await _require_reach(unit)
    me = await unit.me()
    if len(me.consumers) >= CONSUMERS.default:
        raise errors.LIMIT_EXCEEDED(
            f"A subject may have {CONSUMERS.default} active consumers. Disable one first."
        )
    chosen = await _with_ids(unit, arguments.filter or FilterArguments())
    if await unit.fetch(SQL.named, me.id, arguments.name):
        remedy = ". Use it, or pick" if arguments.name in me.consumers else ", disabled. Pick"
        raise errors.CONSTRAINT_CONFLICT(
            f"You already have a consumer {arguments.name!r}{remedy} another name.", field="name"
        )
    await Draft(me.consumers[DEFAULT_CONSUMER], arguments.name, chosen).adopt(unit)
    return Consumer(name=arguments.name, filter=chosen, disabled=False)


@reads(consumer.LIST)
async def list_consumers(context: Context, arguments: PageArguments) -> ConsumerPage:
    await _require_reach(context)
    caller, limit = context.caller, arguments.limit
    [after] = context.position("consumers", arguments.cursor, "")
    rows = await context.fetch(SQL.page, caller.subject, after, caller.ceiling.consumers, limit + 1)
    items = fitting_records([_consumer(row) for row in rows], limit)
    cursor = context.cursor("consumers", items[-1].name if items else after)
    return ConsumerPage(items=items, cursor=cursor, has_more=len(rows) > len(items))


async def end_consumer(unit: Unit, subject: str, name: str) -> Row | None:
    for row in await unit.change_authority(SQL.disable, subject, name):
        await unit.fetch(IDENTITY.end_work, subject, None, row["id"])
        await sweep_soon(unit)
        return row
    return None


@writes(consumer.DISABLE)
async def disable(unit: Unit, arguments: consumer.NameArguments) -> Consumer:
    if arguments.name == DEFAULT_CONSUMER:
        raise errors.INVALID_ARGUMENT(
            "The default consumer holds all your mail and cannot be disabled. Name another.",
            field="name",
        )
    unit.require_consumer(arguments.name, "name")
    await _require_reach(unit)
    if row := await end_consumer(unit, unit.caller.subject, arguments.name):
        await unit.record("consumer_disabled", unit.caller.subject, arguments.name)
        return _consumer(row)
    raise errors.NOT_FOUND(
        f"There is no consumer {arguments.name!r}. consumer.list shows yours.", field="name"
    )
