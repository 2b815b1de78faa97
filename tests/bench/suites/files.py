"""A large file up and down, against a direct transfer to the same store that also hashes it.

The store is a folder, or S3 where MSG_S3_ENDPOINT is set.
"""

import asyncio
import hashlib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from statistics import median

from restante.app.client import AsyncClient
from restante.schema.core.limits import MIB
from restante.storage.blobs import BlobStore
from tests.bench.lab import Lab, fresh_id


async def _blocks(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while block := await asyncio.to_thread(file.read, MIB):
            yield block


async def _get_directly(store: BlobStore, key: str, path: Path) -> None:
    sha256 = hashlib.sha256()
    with path.open("wb") as file:
        async for block in store.get(key):
            sha256.update(block)
            file.write(block)
        file.flush()
        os.fsync(file.fileno())


async def run(lab: Lab) -> None:
    s3 = {name: value for name, value in os.environ.items() if name.startswith("MSG_S3_")}
    server = await lab.server(like=None, **s3)
    alice, store = await server.agent("alice"), server.executor.services.blobs
    client = await lab.stack.enter_async_context(AsyncClient(server.url, token=alice.token))
    mib, source, copy = lab.size(1024), lab.folder / "source", lab.folder / "copy"
    with source.open("wb") as output:
        output.writelines(os.urandom(MIB) for _ in range(mib))
        os.fsync(output.fileno())
    speeds: dict[str, list[float]] = {}

    async def timed(case: str, work: Callable[[], Awaitable[object]]) -> None:
        start = time.perf_counter()
        await work()
        speeds.setdefault(case, []).append(mib / (time.perf_counter() - start))
        copy.unlink(missing_ok=True)

    async def one_round() -> None:
        key, name = f"bench/{fresh_id()}", fresh_id()  # under a new name it is a new upload
        await timed("direct upload", lambda: store.put(key, _blocks(source)))
        await timed("upload", lambda: client.upload(source, name=name))
        file = (await alice.call("file.list")).items[-1]
        await timed("warm-up", lambda: _get_directly(store, key, copy))  # of the page cache
        await timed("direct download", lambda: _get_directly(store, key, copy))
        await timed("download", lambda: client.download(file.id, copy))
        await store.delete(key)

    await client.upload(b"warm")
    before = server.memory_mib()
    for _ in range(1 if lab.quick else 3):
        await one_round()
    for case in ("upload", "download"):
        ours, direct = median(speeds[case]), median(speeds[f"direct {case}"])
        lab.report(f"{case} of {mib} MiB, verified", ours, "MiB/s", direct, at_least=0.5)
    lab.report("server memory growth", server.memory_mib("VmHWM") - before, "MiB", at_most=100)
