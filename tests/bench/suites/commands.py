"""Commands and hooks as whole processes, against the least that a signing Python costs."""

import asyncio
import json
import os
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from dataclasses import replace
from statistics import median
from tempfile import TemporaryDirectory

from tests.bench.lab import MSG, Lab
from tests.bench.suites.mail import fill

FLOOR = "import json, http.client, nacl.signing"


async def run(lab: Lab) -> None:
    server = await lab.server()

    async def milliseconds(command: list[str], event: object = None) -> float:
        started = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *command, env=os.environ | server.environment, stdin=PIPE, stdout=DEVNULL, stderr=PIPE
        )
        _, complaint = await process.communicate(json.dumps(event).encode())
        if process.returncode or (event and complaint):  # a hook that fails still exits with 0
            raise RuntimeError(f"{' '.join(command)} failed: {complaint!r}")
        return 1000 * (time.perf_counter() - started)

    alice = await server.agent("alice")
    await milliseconds([MSG, "admin", "agent", "add", "bob"])
    await fill(alice, replace(alice, handle="bob"), 10)
    commands = {
        FLOOR: [sys.executable, "-c", FLOOR],
        "`msg send`": [MSG, "--as", "bob", "send", "alice", "The build is green."],
        "`msg inbox` with 10 items": [MSG, "--as", "bob", "inbox"],
    }
    await alice.call("lease.acquire", patterns=["src/"])
    edit = {"tool_name": "Edit", "tool_input": {"file_path": "docs/a.md"}}
    events: dict[str, dict[str, object]] = {
        "`msg hook` after a tool": {"hook_event_name": "PostToolUse"},
        "`msg hook` before an edit, beside a lease": {"hook_event_name": "PreToolUse", **edit},
    }
    commands |= {case: [MSG, "hook", "claude-code"] for case in events}
    times: dict[str, list[float]] = {case: [] for case in commands}
    with TemporaryDirectory() as project:
        connect = ["connect", "claude-code", "--agent", "bob", "--write", "--project", project]
        await milliseconds([MSG, *connect])
        # In turns, so that a slow moment of the machine falls on all alike.
        for _ in range(max(lab.size(30), 7)):
            for case, command in commands.items():
                event = events[case] | {"cwd": project} if case in events else None
                times[case].append(await milliseconds(command, event))
    floor = median(times.pop(FLOOR))
    for case, taken in times.items():
        most = 1.5 if case in events else 3
        lab.report(f"{case} against `{FLOOR}`", median(taken), "ms", floor, at_most=most)
