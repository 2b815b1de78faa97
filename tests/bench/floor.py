"""The floor: bare handlers that parse a request and run one statement."""

import asyncio
import sys

import asyncpg
import orjson
import uvloop
from aiohttp import web

from tests.bench.text import prose

_TABLES = """
create table tasks (id bigserial primary key, title text, body text, state text default 'ready');
create index on tasks (id) where state = 'ready';
create table mail (id bigserial primary key, recipient text, body text, stage integer default 0);
create index on mail (recipient, id) where stage < 2;
create table notes (collection text, path text, body text, primary key (collection, path))
"""
_NEXT_MAIL = "from mail where recipient = $1 and stage < 2 order by id limit 1"
# For each step of an agent's work: its statement, and the arguments that this takes.
_STEPS = {
    "task.create": ("insert into tasks (title, body) values ($1, $2) returning id", "title body"),
    "task.claim": (
        """update tasks set state = 'working' where id = (
            select id from tasks where state = 'ready' order by id limit 1 for update skip locked
        ) returning *""",
        "",
    ),
    "task.update": ("update tasks set state = $2 where id = $1 returning *", "id state"),
    "send": ("insert into mail (recipient, body) values ($1, $2) returning id", "to body"),
    "claim": (f"update mail set stage = 1 where id = (select id {_NEXT_MAIL}) returning *", "me"),
    "reply": (
        """with done as (update mail set stage = 2 where id = $3)
        insert into mail (recipient, body) values ($1, $2) returning id""",
        "to body id",
    ),
    "read": (f"select * {_NEXT_MAIL}", "me"),
    "ack": ("update mail set stage = 2 where id = $1 returning id", "id"),
    "note": ("insert into notes values ($1, $2, $3) returning path", "me path body"),
}


async def _no_reset(connection: object) -> None:
    pass


async def main(database_url: str, port: int) -> None:
    pool = await asyncpg.create_pool(database_url, min_size=20, max_size=20, reset=_no_reset)
    await pool.execute("create table floor (id bigserial primary key, recipient text, body text)")
    await pool.execute(_TABLES)
    add = "insert into floor (recipient, body) values ($1, $2) returning id"
    await pool.executemany(add, [("bob", prose()) for _ in range(1000)])

    async def insert(request: web.Request) -> web.Response:
        arguments = orjson.loads(await request.read())["arguments"]
        id = await pool.fetchval(add, arguments["to"][0], arguments["body"])
        return web.Response(body=orjson.dumps({"id": id}), content_type="application/json")

    async def page(request: web.Request) -> web.Response:
        limit = orjson.loads(await request.read())["arguments"]["limit"]
        rows = await pool.fetch("select * from floor where id > 0 order by id limit $1", limit)
        items = [dict(row) for row in rows]
        return web.Response(body=orjson.dumps({"items": items}), content_type="application/json")

    async def step(request: web.Request) -> web.Response:
        arguments = orjson.loads(await request.read())["arguments"]
        statement, names = _STEPS[request.path[1:]]
        rows: list[asyncpg.Record] = []
        while not rows:  # a claim misses a task that is newer than its snapshot
            rows = await pool.fetch(statement, *(arguments[name] for name in names.split()))
        data = {"items": [dict(row) for row in rows]}
        return web.Response(body=orjson.dumps({"data": data}), content_type="application/json")

    async def health(request: web.Request) -> web.Response:
        return web.Response()

    app = web.Application()
    app.add_routes(
        [web.post("/insert", insert), web.post("/page", page), web.get("/-/health", health)]
    )
    app.add_routes(web.post(f"/{name}", step) for name in _STEPS)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1], int(sys.argv[2])))
