"""Deltas and pages at two sizes of collection, and folder sync against Git."""

import asyncio
import os
import time
from pathlib import Path

from tests.bench.lab import MSG, Agent, Case, Lab, fresh_id
from tests.bench.text import prose

OK = b'"status":"ok"'


async def fill(agent: Agent, name: str, count: int) -> None:
    await agent.call("memory.create", name=name)
    for revision, start in enumerate(range(0, count, 5000)):
        numbers = range(start, min(start + 5000, count))
        items = [{"path": f"{n % 100}/{n}.md", "text": prose(100)} for n in numbers]
        await agent.call(
            "memory.publish", collection=name, expected_revision=revision, mode="delta", items=items
        )


async def by_size(lab: Lab, alice: Agent) -> None:
    url, large = alice.server.url, lab.size(100_000)
    sizes = {"large": large - 1, "small": 99}  # the deltas add one
    for name, count in sizes.items():
        await fill(alice, name, count)

    async def delta(name: str) -> Case:
        revision = (await alice.call("memory.get", collection=name)).revision - 1

        def request() -> bytes:
            nonlocal revision
            revision += 1
            # Every other delta adds the item, which is the costlier kind of change.
            item = {"path": "50/new.md", "text": fresh_id()}
            change = {"delete": [item["path"]]} if (revision - first) % 2 else {"items": [item]}
            arguments = {"collection": name, "expected_revision": revision, "mode": "delta"}
            return alice.rest("memory.publish", arguments | change)

        first = revision + 1
        return Case(url, request, b'"changed":true', 500, 1)

    def page(name: str) -> Case:
        return Case(url, lambda: alice.rest("memory.read", {"collection": name}), OK, 500, 1)

    for what, cases in [
        ("one-item delta", [await delta(name) for name in sizes]),
        ("page of 50", [page(name) for name in sizes]),
    ]:
        big, small = await lab.time(*cases)
        case = f"{what} on {large:,} items, against 100"
        lab.report(case, 1000 / big.rate, "ms", 1000 / small.rate, at_most=2)


async def seconds(*command: str | Path, **environment: str) -> float:
    start = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *command, env=os.environ | environment, stdout=asyncio.subprocess.DEVNULL
    )
    if await process.wait():
        raise RuntimeError(f"{command} ended with status {process.returncode}.")
    return time.perf_counter() - start


async def folders(lab: Lab, alice: Agent) -> None:
    count, folder = lab.size(10_000), lab.folder / "notes"
    for number in range(count):
        (folder / str(number % 100)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number % 100}/{number}.md").write_text(f"{number} {prose(500)}")
    git = ("git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid")
    git_folders = {
        "GIT_DIR": str(lab.folder / "git"),
        "GIT_WORK_TREE": str(folder),
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    await seconds(*git, "init", "-q", **git_folders)
    by_git = await seconds(*git, "add", "-A", **git_folders)
    by_git += await seconds(*git, "-c", "gc.auto=0", "commit", "-qm", "First", **git_folders)

    async def memory(*words: str | Path) -> float:
        environment = alice.server.environment | {"MSG_TOKEN": alice.token}
        return await seconds(MSG, "memory", *words, **environment)

    pushed = await memory("push", folder, "notes")
    lab.report(f"first push of {count:,} files, against Git", pushed, "s", by_git, at_most=10)
    lab.report("first pull of them", await memory("pull", "notes", lab.folder / "copy"), "s")
    lab.report("sync with nothing changed", await memory("sync", folder, "notes"), "s")


async def run(lab: Lab) -> None:
    alice = await (await lab.server()).agent("alice")
    await by_size(lab, alice)
    await folders(lab, alice)
