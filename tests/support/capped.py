"""A real `msg serve` under a cap on memory, processor time and open files."""

import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from restante.app.server.settings import Settings
from tests.chaos.processes import ServerProcess
from tests.chaos.stage import enrol
from tests.support.agents import fresh_id

FILES = 256
CAPS = ("prlimit", f"--data={512 << 20}", "--cpu=60", f"--nofile={FILES}")


@dataclass
class Capped:
    server: ServerProcess
    http: aiohttp.ClientSession
    tokens: dict

    def headers(self, handle="alice"):
        return {"Authorization": f"Bearer {self.tokens[handle]}"}

    async def call(self, operation, /, *, by="alice", request_id=None, **arguments):
        body = {"request_id": request_id or fresh_id(), "arguments": arguments}
        async with self.http.post(f"/-/p/{operation}", json=body, headers=self.headers(by)) as r:
            return await r.json()

    async def health(self):
        async with self.http.get("/-/health") as response:
            return response.status, (await response.json()).get("error", {}).get("message")


@asynccontextmanager
async def run_capped(folder, database_url=None, **environment):
    """With alice and bob in /main, and without a URL on its own embedded PostgreSQL."""
    environment |= {"MSG_DATA": str(folder / "data"), "MSG_CONFIG_DIR": str(folder / "config")}
    environment["MSG_DATABASE_URL"] = database_url or ""
    server = ServerProcess(folder / "server.log", environment, CAPS)
    settings = Settings(data=folder / "data", database_url=database_url)
    try:
        await server.start()
        tokens = await enrol(settings, ["alice", "bob"])
        async with aiohttp.ClientSession(server.url) as http:
            yield Capped(server, http, tokens)
        assert server.bugs() == []
    finally:
        await server.end(15)


class Wire:
    """A connection that sends just the bytes it is given."""

    def __init__(self, url, reader, writer):
        self.host, self.reader, self.writer = url.removeprefix("http://"), reader, writer

    @classmethod
    async def open(cls, url):
        return cls(url, *await asyncio.open_connection("127.0.0.1", int(url.rpartition(":")[2])))

    async def begin(self, operation, headers, **arguments):
        """Send a request up to its last byte, which is given back, and see that it has arrived."""
        body = json.dumps({"request_id": fresh_id(), "arguments": arguments}).encode()
        fields = {"Host": self.host, "Content-Length": len(body), "Expect": "100-continue"}
        head = "".join(f"{name}: {value}\r\n" for name, value in (fields | headers).items())
        self.writer.write(f"POST /-/p/{operation} HTTP/1.1\r\n{head}\r\n".encode() + body[:-1])
        assert b" 100 " in await self.reader.readuntil(b"\r\n\r\n")
        return body[-1:]

    async def answer(self):
        head = (await self.reader.readuntil(b"\r\n\r\n")).lower()
        size = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        return json.loads(await self.reader.readexactly(size))

    async def is_closed(self):
        try:
            return await self.reader.read() == b""
        except ConnectionResetError:
            return True
