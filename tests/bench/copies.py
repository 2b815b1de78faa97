"""Large spaces, made by copying one item's rows in SQL."""

from functools import partial

from restante.resolvers.engine.executor import Executor
from restante.resolvers.engine.unit import Unit

# Each table, and its column with the id of the item.
_TABLES = {"feed": "resource", "resources": "id", "revisions": "resource", "deliveries": "resource"}
_COPY = """
insert into {table} select copy.* from (
    select * from {table} where space = $space and {column} = $1 {which}
) original, generate_series($2::bigint, $3) as number,
lateral (select md5(number || $1)) made (hex),
lateral jsonb_populate_record(null::{table}, to_jsonb(original)
|| jsonb_strip_nulls(jsonb_build_object(
    'id', 'v_' || hex, 'revision', {revision}, 'name', hex, 'seq', number, 'revision_seq', number,
    'text_seq', number, 'queued_seq', number, 'changed_seq', number,
    'digest', 'sha256:' || hex || hex, 'thread', {thread}
)) || jsonb_build_object('{column}', 'r_' || hex)) copy"""


async def multiply(
    executor: Executor, space: str, id: str, count: int, *, task: bool = False
) -> None:
    """Add `count` messages, posts, files or tasks like this one, in the same inboxes."""
    [(number,)] = await executor.services.database.fetch(
        "select id from spaces where name = $1", space
    )
    tables = _TABLES | ({"tasks": "id", "task_offers": "task"} if task else {})
    thread = "'t_' || hex" if task else "null::text"

    async def copy(count: int, unit: Unit) -> None:
        first, last = unit.next_seq, unit.space.seq + count
        for table, column in tables.items():
            revision = "'v_' || hex" if table == "resources" else "null::text"
            which = "order by seq desc limit 1" if table == "feed" else ""
            statement = _COPY.format(
                table=table, column=column, revision=revision, which=which, thread=thread
            )
            await unit.fetch(statement, id, first, last)
        await unit.fetch("update spaces set seq = $1 where id = $space", last)
        unit.transaction.seq = last

    for start in range(0, count, 10_000):
        await executor.transact(number, partial(copy, min(count - start, 10_000)))
