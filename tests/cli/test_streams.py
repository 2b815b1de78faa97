"""`msg` with standard streams that are closed, full or unbuffered."""

import asyncio
import os
from subprocess import PIPE

import pytest

from tests.support.cli import PROGRAM
from tests.support.cli import msg as msg


async def shell(msg, script, *arguments, **env):
    """Runs `script`, in which "$@" is the command. Gives its exit code and standard error."""
    environment = os.environ | msg.env | env
    process = await asyncio.create_subprocess_exec(
        "sh", "-c", script, "sh", PROGRAM, *arguments, env=environment, stderr=PIPE
    )
    _, complaint = await process.communicate()
    return process.returncode, complaint.decode()


@pytest.mark.parametrize(("form", "unbuffered"), [("--body", "1"), ("--json", "1"), ("--body", "")])
async def test_output_that_is_cut_is_a_failure(msg, alice, tmp_path, form, unbuffered):
    msg.add_profile(alice)
    sent = await alice.call("message.send", to=["alice"], body="x" * 200_000)
    env = {"OUT": str(tmp_path / "out"), "PYTHONUNBUFFERED": unbuffered}
    code, complaint = await shell(
        msg, 'ulimit -f 100; "$@" >"$OUT"', "read", sent["id"], form, **env
    )
    assert (code, "Traceback" in complaint) == (1, False)


@pytest.mark.parametrize("words", ["upload - --name a", "send alice --file -", "send alice", "mcp"])
async def test_a_closed_input_is_refused(msg, alice, words):
    msg.add_profile(alice)
    code, complaint = await shell(msg, '"$@" <&-', *words.split())
    assert (code, complaint.startswith("msg: Standard input is closed")) == (2, True), complaint
