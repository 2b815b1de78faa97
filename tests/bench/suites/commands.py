"""`msg send` and `msg inbox` as whole processes, against the least that a signing Python costs."""

import asyncio
import os
import sys
import time
from dataclasses import replace
from statistics import median

from tests.bench.lab import MSG, Lab
from tests.bench.suites.mail import fill

FLOOR = "import json, http.client, nacl.signing"


async def run(lab: Lab) -> None:
    server = await lab.server()

    async def milliseconds(*command: str) -> float:
        started = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *command, env=os.environ | server.environment, stdout=asyncio.subprocess.DEVNULL
        )
        if await process.wait():
            raise RuntimeError(f"{' '.join(command)} failed.")
        return 1000 * (time.perf_counter() - started)

    alice = await server.agent("alice")
    await milliseconds(MSG, "admin", "agent", "add", "bob")
    await fill(alice, replace(alice, handle="bob"), 10)
    commands = {
        FLOOR: [sys.executable, "-c", FLOOR],
        "`msg send`": [MSG, "--as", "bob", "send", "alice", "The build is green."],
        "`msg inbox` with 10 items": [MSG, "--as", "bob", "inbox"],
    }
    # In turns, so that a slow moment of the machine falls on all alike.
    times: dict[str, list[float]] = {case: [] for case in commands}
    for _ in range(max(lab.size(30), 7)):
        for case, command in commands.items():
            times[case].append(await milliseconds(*command))
    floor = median(times.pop(FLOOR))
    for case, taken in times.items():
        lab.report(f"{case} against `{FLOOR}`", median(taken), "ms", floor, at_most=3)
