"""Runs the git program on a scratch repository, cut off from all other configuration."""

import asyncio
import errno
import logging
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from restante.schema.operations.git.repositories import GIT_UNAVAILABLE

log = logging.getLogger(__name__)

CONFIG = """\
[core]
repositoryformatversion = 0
bare = true
fsync = none
[pack]
threads = 2
# A fetch looks for deltas only across packs, where more candidates cost time and save little.
window = 3
windowMemory = 64m
writeReverseIndex = false
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[uploadpackfilter "sparse:oid"]
allow = false
"""
_ENVIRONMENT = {
    "GIT_DIR": ".",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
_COMPLAINT_BYTES = 600


class GitError(Exception):
    """Git gave up. The text is the last that it said."""


@asynccontextmanager
async def running(
    folder: Path, *arguments: str, given: bytes | Path, version: int = 0
) -> AsyncIterator[asyncio.StreamReader]:
    """Git's output, to be read to its end. Leaving by an exception ends Git and its children.

    `arguments` are constants: whatever a user wrote goes in `given`, which is the input.
    """
    complaints, source = folder / "errors", given if isinstance(given, Path) else folder / "input"
    if isinstance(given, bytes):
        source.write_bytes(given)
    own = {"PATH": os.environ.get("PATH", os.defpath), "GIT_PROTOCOL": f"version={version}"}
    with source.open("rb") as stdin, complaints.open("wb") as stderr:
        try:
            process = await asyncio.create_subprocess_exec(
                "git", *arguments, cwd=folder, env=_ENVIRONMENT | own, start_new_session=True,
                stdin=stdin, stdout=asyncio.subprocess.PIPE, stderr=stderr,
            )  # fmt: skip
        except FileNotFoundError:
            log.error("Repositories need the git program, 2.32 or newer, on the server's PATH.")
            raise GIT_UNAVAILABLE() from None
    assert process.stdout
    try:
        yield process.stdout
        await process.wait()
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()
    if process.returncode:
        with complaints.open("rb") as file:
            file.seek(max(complaints.stat().st_size - _COMPLAINT_BYTES, 0))
            said = " ".join(file.read().decode(errors="replace").split())
        if os.strerror(errno.ENOSPC) in said:
            raise OSError(errno.ENOSPC, said)
        raise GitError(said or f"git {arguments[0]} ended with {process.returncode}")


async def run(folder: Path, *arguments: str, given: bytes | Path) -> str:
    async with running(folder, *arguments, given=given) as output:
        return (await output.read()).decode()
