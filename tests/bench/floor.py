"""The floor: a bare handler that parses a send and does one INSERT, or returns 50 rows."""

import asyncio
import sys

import asyncpg
import orjson
import uvloop
from aiohttp import web

from tests.bench.text import prose


async def _no_reset(connection: object) -> None:
    pass


async def main(database_url: str, port: int) -> None:
    pool = await asyncpg.create_pool(database_url, min_size=20, max_size=20, reset=_no_reset)
    await pool.execute("create table floor (id bigserial primary key, recipient text, body text)")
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

    async def health(request: web.Request) -> web.Response:
        return web.Response()

    app = web.Application()
    app.add_routes(
        [web.post("/insert", insert), web.post("/page", page), web.get("/-/health", health)]
    )
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=4096).start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1], int(sys.argv[2])))
