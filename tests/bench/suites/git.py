"""Clones of 5,000 commits, against `git clone --no-local` of the same repository from disk."""

import asyncio
import os
import shutil
import time
from collections.abc import Iterator
from statistics import median

from tests.bench.lab import Lab, fresh_id
from tests.bench.text import prose

_FILES, _LINES = 500, 40


def _history(commits: int) -> Iterator[str]:
    """For `git fast-import`: each commit changes a line in each of two files."""
    files = [[prose(70) for _ in range(_LINES)] for _ in range(_FILES)]
    for number in range(commits):
        yield f"commit refs/heads/main\ncommitter B <b@example.invalid> {10**9 + number} +0000\n"
        yield f"data <<END\n{prose(60)}\nEND\n"
        for file in number % _FILES, number * 7 % _FILES:
            files[file][number // 13 % _LINES] = prose(70)
            text = "\n".join(files[file])
            yield f"M 100644 inline {file % 20}/{file}.md\ndata <<END\n{text}\nEND\n"


async def run(lab: Lab) -> None:
    cache, source = lab.folder / fresh_id(), lab.folder / fresh_id()
    server = await lab.server(MSG_GIT_CACHE=str(cache))
    alice, commits, pushes = await server.agent("alice"), lab.size(5000), lab.size(500)
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "http.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Bearer {alice.token}",
    }

    async def git(*arguments: str, given: bytes = b"") -> float:
        start = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            "git", *arguments, cwd=source, env=environment, stdin=asyncio.subprocess.PIPE
        )
        await process.communicate(given)
        assert process.returncode == 0, f"git {arguments[0]} failed"
        return (time.perf_counter() - start) * 1000

    async def clone(*arguments: str) -> float:
        copy = lab.folder / fresh_id()
        taken = await git("clone", "-q", *arguments, str(copy))
        shutil.rmtree(copy)
        return taken

    async def compare(case: str, path: str, *, cold: bool = False) -> None:
        ours, direct = [], []
        for _ in range(3 if lab.quick else 7):
            if cold:
                shutil.rmtree(cache / "packs")
            ours.append(await clone(server.url + path))
            direct.append(await clone("--no-local", str(source)))
        lab.report(case, median(ours), "ms", median(direct), at_most=None if cold else 2)

    source.mkdir()
    await git("init", "-q", "--bare", "--initial-branch=main")
    await git("fast-import", "--quiet", given="".join(_history(commits)).encode())
    await git("repack", "-adfq")

    whole = await alice.call("git.create", name="whole")
    pushed = await git("push", "-q", server.url + whole.push_url, "main")
    lab.report(f"first push of {commits:,} commits", pushed, "ms")
    await compare(f"warm clone of {commits:,} commits", whole.path)
    await compare("the same with an empty cache", whole.path, cold=True)

    grown = await alice.call("git.create", name="grown")
    times = [
        await git("push", "-q", server.url + grown.push_url, f"main~{behind}:refs/heads/main")
        for behind in range(pushes, -1, -1)
    ]
    lab.report("push of one commit", median(times), "ms")
    await compare(f"warm clone after {pushes} pushes of one commit", grown.path)
