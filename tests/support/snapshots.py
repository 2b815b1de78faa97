"""Takes a database back as a failover does: at once, and with no word to its servers."""

import asyncpg

from restante.resolvers.admin.ledger_replay import keep_ledger

_TABLES = "select tablename from pg_tables where schemaname = 'public'"
_SEQUENCES = "select sequencename, last_value from pg_sequences where schemaname = 'public'"


async def take_snapshot(server):
    """Gives the function that puts it back."""
    url, saved = server.settings.database_url, {}
    connection = await asyncpg.connect(url, statement_cache_size=0)
    async with connection.transaction(isolation="repeatable_read"):
        for (table,) in await connection.fetch(_TABLES):
            rows = await connection.fetch(f"select t::text from {table} t")
            saved[table] = [row for (row,) in rows]
        sequences = await connection.fetch(_SEQUENCES)
    await connection.close()

    async def put_back(catch_up=True):
        connection = await asyncpg.connect(url, statement_cache_size=0)
        async with connection.transaction():
            await connection.execute("set local citus.propagate_set_commands = local")
            await connection.execute("set local session_replication_role = replica")
            await connection.execute("set local citus.multi_shard_modify_mode = sequential")
            for table, rows in saved.items():
                await connection.execute(f"delete from {table}")
                await connection.execute(
                    f"insert into {table} select (row::{table}).* from unnest($1::text[]) row",
                    rows,
                )
            for name, last in sequences:
                await connection.execute("select setval($1, $2, $3)", name, last or 1, bool(last))
        spaces = await connection.fetch("select id from spaces")
        await connection.close()
        for (space,) in spaces if catch_up else ():  # spares the test a `server_busy`
            await server.executor.context(space)
            await keep_ledger(server.executor)

    return put_back
