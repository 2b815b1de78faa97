"""Stored results are compressed, so a search of the table's bytes would find nothing in them."""

from restante.resolvers.engine.result_format import stored_json
from restante.storage.postgres.rows import RequestRow


async def stored_results(server, *agents):
    rows = await server.executor.services.database.fetch(
        "select * from requests where subject = any($1) and result <> ''",
        [agent.subject for agent in agents],
    )
    assert rows
    return [stored_json(RequestRow(*row)) for row in rows]
