"""The examples, run as their readers run them."""

import asyncio
import os
import sys
from pathlib import Path

from tests.support.cli import msg as msg

HANDOFF = Path(__file__).parents[2] / "docs/examples/handoff.py"


async def test_handoff(msg, space):
    planner, worker = await space.agent("planner"), await space.agent("worker")
    msg.add_profile(planner)
    msg.add_profile(worker)

    async def step(name):
        process = await asyncio.create_subprocess_exec(
            sys.executable, HANDOFF, name, env=os.environ | msg.env, stdout=-1, stderr=-1
        )
        out, err = await process.communicate()
        assert (process.returncode, err) == (0, b"")
        return out.decode()

    await step("plan")
    assert await step("work") == "Done: test_export takes 12.5 s.\n"
    await step("plan")
    assert await step("work") == ""
    assert await step("review") == (
        "@worker says: test_export takes 12.5 s.\nfindings.md:\n- test_export takes 12.5 s.\n"
    )
    assert await worker.inbox(pending=True) == []
    assert (await worker.call("lease.list"))["items"] == []
