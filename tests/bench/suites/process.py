"""The server as a process: start-up, idle memory, further workers, and the disk under it."""

import asyncio
import os
import sys
import time

from tests.bench.lab import MSG, Case, Lab, healthy, reserve_port, stop
from tests.bench.load import load, repeat
from tests.bench.suites.mail import OK, fill, letter


async def flush_time(lab: Lab) -> None:
    with open(lab.folder / "flushed", "wb", buffering=0) as file:
        file.write(bytes(8192))

        async def overwrite() -> None:
            os.pwrite(file.fileno(), os.urandom(8192), 0)
            os.fdatasync(file.fileno())

        lab.report("The disk's flush of 8 KiB, p50", (await repeat(overwrite, 500)).p50, "ms")


async def start_up(lab: Lab) -> None:
    home, port = lab.folder / "embedded", reserve_port()
    environment = {"MSG_DATA": str(home / "data"), "MSG_CONFIG_DIR": str(home / "config")}

    async def import_aiohttp() -> None:
        await (await lab.start(sys.executable, "-c", "import aiohttp.web")).wait()

    seconds = []
    for _ in range(6):  # the first one creates the data
        started = time.perf_counter()
        process = await lab.start(MSG, "serve", "--port", str(port), **environment)
        await healthy(f"http://127.0.0.1:{port}", process)
        seconds.append(time.perf_counter() - started)
        await stop(process)
    baseline, median = await repeat(import_aiohttp, 5), sorted(seconds[1:])[2]
    case = "Start to healthy with the embedded PostgreSQL, against importing aiohttp.web"
    lab.report(case, 1000 * median, "ms", baseline.p50, at_most=8)


async def run(lab: Lab) -> None:
    await flush_time(lab)
    await start_up(lab)
    one, two = await lab.server(), await lab.server("--workers", "2")
    await asyncio.sleep(2)
    lab.report("Idle memory, without PostgreSQL", one.memory_mib(), "MiB", at_most=120)
    senders = [await server.agent("bob") for server in (one, two)]
    await load(one.url, [senders[0].graphql("{ identityWhoami { handle } }")], 1, b"bob")
    lab.report("The same once GraphQL is loaded", one.memory_mib(), "MiB", at_most=120)

    burst = lab.size(10_000)
    await fill(senders[0], senders[0], burst)
    started = time.monotonic()
    await one.indexed()
    lab.report(f"Index catches up after a burst of {burst:,}", time.monotonic() - started, "s")

    def sending(index: int) -> Case:
        bob = senders[index]
        return Case(bob.server.url, lambda: bob.signed("message.send", letter()), OK, 6000)

    single, double = await lab.time(sending(0), sending(1))
    lab.report("Signed sends with --workers 2, against one", double.rate, "/s", single.rate)
