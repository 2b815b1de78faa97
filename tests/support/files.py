"""Uploads and downloads by hand, a request at a time."""

import asyncio
import random
from contextlib import asynccontextmanager

from yarl import URL

from restante.resolvers.files.cleanup import clean_up
from restante.schema.codec import b64, digest
from tests.support.agents import unwrap


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


async def upload(agent, data, name="data.bin", **arguments):
    return await agent.call("file.upload", name=name, data=b64(data), **arguments)


async def open_upload(agent, **arguments):
    return (await agent.call("transfer.open", direction="upload", **arguments))["transfer_id"]


async def put(agent, transfer, offset, data):
    part = {"offset": offset, "data": b64(data), "digest": digest(data)}
    return await agent.call("transfer.part_put", transfer_id=transfer, **part)


async def put_raw(agent, transfer, offset, data):
    url = f"/-/transfer/{transfer}/{offset}"
    async with agent.server.http.put(url, data=data, headers=agent.headers) as response:
        return unwrap(await response.json())


@asynccontextmanager
async def cut_put(agent, transfer, length, start):
    """A raw PUT that promises `length` bytes, sends `start`, and hangs up on leaving."""
    url = URL(agent.server.url)
    _, writer = await asyncio.open_connection(url.host, url.port)
    writer.write(
        f"PUT /-/transfer/{transfer}/0 HTTP/1.1\r\nHost: {url.host}:{url.port}\r\n"
        f"Authorization: Bearer {agent.token}\r\nContent-Length: {length}\r\n\r\n".encode()
        + start
    )
    await writer.drain()
    yield
    writer.close()
    await writer.wait_closed()


async def status(agent, transfer, **arguments):
    return await agent.call("transfer.status", transfer_id=transfer, **arguments)


async def seal(agent, transfer, data):
    whole = {"final_size": len(data), "final_digest": digest(data)}
    return (await agent.call("transfer.seal", transfer_id=transfer, **whole))["file"]


async def fetch(agent, file_id):
    async with agent.server.http.get(f"/_files/{file_id}", headers=agent.headers) as response:
        if not response.ok:
            unwrap(await response.json())
        return await response.read()


async def run_clean_up(server):
    while await clean_up(server.executor):
        pass


async def blob_sizes(server):
    return sorted(
        [
            entry.size
            async for entry in server.executor.services.blobs.list_blobs()
            if not entry.key.startswith("ledger/")
        ]
    )
