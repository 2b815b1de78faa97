from restante.resolvers.engine.binding import writes
from restante.resolvers.engine.claims import is_claim_id
from restante.resolvers.engine.commits import Preload
from restante.resolvers.engine.history import item_times
from restante.resolvers.engine.unit import Unit
from restante.resolvers.mail.inbox_items import PROCESSED, STAGES, item_seq
from restante.resolvers.mail.inbox_stages import (
    Delivered,
    advance,
    check_claim,
    delivered,
    find_items,
)
from restante.resolvers.mail.inbox_view import SQL, InboxView
from restante.schema.core import errors
from restante.schema.operations.mail import inbox
from restante.schema.operations.mail.inbox import (
    SWEPT_ITEMS,
    AckArguments,
    Acknowledgement,
    ItemStage,
)
from restante.storage.postgres.rows import CheckpointRow


def _preload(subject: str, arguments: AckArguments) -> Preload:
    keys = [(subject, arguments.consumer, item_seq(item.item_id)) for item in arguments.items]
    return [(delivered, keys)]


async def _sweep(unit: Unit, view: InboxView, through: str, stage: int) -> tuple[int, bool]:
    """Advance the pending items up to a position. Gives their count and whether more remain."""
    if through.startswith("i_"):
        [last] = [item.seq for item in await find_items(view, [through], "through")]
    else:
        last = await view.checked_position(
            through, (view.tag(True), view.tag(False), ""), "through"
        )
    most, items = SWEPT_ITEMS.default, list[Delivered]()
    async for run in view.gaps.between(0):
        bounds = (view.consumer.id, run, last, stage, unit.now)
        found = [Delivered(*row) for row in await unit.select(SQL.sweep, *bounds)]
        hidden = await view.hidden([(item.type, item.resource) for item in found])
        items += [item for item in found if item.resource not in hidden]
        if len(items) > most or run[-1] >= last:
            break
    await advance(unit, view.consumer, [(item, stage) for item in items[:most]])
    return min(len(items), most), len(items) > most


@writes(inbox.ACK, preload=_preload, answers_ids_only=True)
async def acknowledge(unit: Unit, arguments: AckArguments) -> Acknowledgement:
    view = await InboxView.open(unit, arguments)
    if view.tag(False) and not arguments.through:
        raise errors.INVALID_ARGUMENT(
            "sender, thread and kind narrow what `through` takes. Add it, or leave them out.",
            field="through",
        )
    ids, field = [asked.item_id for asked in arguments.items], "items.{}.item_id"
    items = await find_items(view, ids, field)
    stages = [STAGES.index(asked.stage) for asked in arguments.items]
    for index, (item, id, stage) in enumerate(zip(items, ids, stages, strict=True)):
        if stage == PROCESSED and (item.attempt or is_claim_id(id)):
            check_claim(item, id, unit.now, field.format(index))
    if arguments.checkpoint:
        # The checkpoint is most often marked by one of these, and then costs no statement.
        unit.remember(item_times, {item.seq: item.created_at for item in items})
        seq = await view.checked_position(arguments.checkpoint, ("",), "checkpoint")
        unit.add(CheckpointRow(unit.space.id, view.consumer.id, view.scope, seq))
    reached = await advance(unit, view.consumer, list(zip(items, stages, strict=True)))
    swept, has_more = 0, False
    if arguments.through:
        swept, has_more = await _sweep(unit, view, arguments.through, STAGES.index(arguments.stage))
        reached = {item.seq: item.stage for item in await find_items(view, ids, field)}
    unit.effect_ends = unit.now
    return Acknowledgement(
        items=[
            ItemStage(item_id=id, stage=STAGES[reached[item.seq]])
            for id, item in zip(ids, items, strict=True)
        ],
        swept=swept,
        has_more=has_more,
    )
