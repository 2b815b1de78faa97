"""The examples, run as their readers run them."""

import asyncio
import os
import re
import sys
from pathlib import Path

from tests.support.cli import msg as msg

EXAMPLES = Path(__file__).parents[2] / "docs/examples"
HANDOFF, TEAM = EXAMPLES / "handoff.py", EXAMPLES / "team.py"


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


async def test_team(msg, space):
    owner = await space.agent("owner", role="owner")
    await msg("--as", msg.add_profile(owner), "member", "set", "owner", "--person")
    for handle in ("planner", "w1", "w2", "reviewer"):
        msg.add_profile(await space.agent(handle))
    process = await asyncio.create_subprocess_exec(
        sys.executable, TEAM, env=os.environ | msg.env, stdout=-1, stderr=-1
    )
    said = []
    async for line in process.stdout:
        text = re.sub(r"^@w[12]", "@worker", line.decode().rstrip())
        if command := text.partition("Answer with: msg ")[2]:
            assert "working, by @reviewer" in (await msg("--as", "owner", "task", "list")).out
            (await msg(*command.split())).ok()
        else:
            said.append(text)
    assert (await process.stderr.read(), await process.wait()) == (b"", 0)
    assert said[-1] == "@planner: Review the release: done. Approved."
    assert sorted(said[:-1]) == [
        "@planner: Build the package: done. Finished in attempt 1.",
        "@planner: Run the tests: done. Finished in attempt 2.",
        "@planner: Run the tests: failed. The disk was full.",
        "@planner: Write the release notes: done. Finished in attempt 2.",
        "@planner: Write the release notes: returned. Needs a version.",
        "@worker: Restarted, and going on with: Build the package",
    ]
    assert [task["state"] for task in (await owner.call("task.list"))["items"]] == ["done"] * 5
    assert (await owner.call("lease.list"))["items"] == []
