"""Random sequences of everyday actions in three folders."""

import asyncio
import os
import random
import shutil
from contextlib import suppress
from itertools import count

import pytest

from restante.schema.core.names import composed
from restante.schema.operations.memory.item_paths import collisions, fold
from tests.support.memory import machine as machine
from tests.support.memory import share

# 47, 63 and 76 bring two spellings of a name together in one folder.
SEEDS = sorted({*range(int(os.environ.get("SYNC_SEEDS", "3"))), 47, 63, 76})
FOLDERS = ["", "docs/", "Docs/", "docs/old/", "log/", "todo/", "e\u0301/", "\u00e9/"]
NAMES = ["a.md", "A.md", "b.md", "run.sh", "todo", "log"]


def lines_of(files):
    return {line for content in files for line in content.splitlines(keepends=True)}


class Person:
    """Every line is unique, and stays in `alive` until someone who sees it removes it."""

    def __init__(self, side, rng, alive, numbers):
        self.side, self.rng, self.alive, self.numbers = side, rng, alive, numbers

    def new_lines(self, count):
        lines = [b"- %d\n" % next(self.numbers) for _ in range(count)]
        self.alive.update(lines)
        return lines

    def is_free(self, path):
        """As on a disk that disregards case and Unicode form."""
        return (
            path not in self.side.files
            and not collisions([*self.side.files, path])
            and (not (self.side.root / path).exists())
        )

    def free_path(self):
        path = self.rng.choice(FOLDERS) + self.rng.choice(NAMES)
        return path if self.is_free(path) else None

    def create(self, _):
        if path := self.free_path():
            self.side.write({path: b"".join(self.new_lines(self.rng.randint(1, 5)))})

    def edit(self, path):
        lines = self.side.files[path].splitlines(keepends=True)
        start = self.rng.randint(0, len(lines))
        span = slice(start, start + self.rng.choice([0, 0, 1]))
        self.alive.difference_update(lines[span])
        lines[span] = self.new_lines(self.rng.choice([0, 1, 1, 2]))
        self.side.write({path: b"".join(lines)})

    def delete(self, path):
        self.alive.difference_update(lines_of([self.side.files[path]]))
        self.side.write({path: None})

    def delete_folder(self, path):
        if folder := os.path.dirname(path):
            inside = (data for p, data in self.side.files.items() if p.startswith(f"{folder}/"))
            self.alive.difference_update(lines_of(inside))
            shutil.rmtree(self.side.root / folder)

    def rename(self, path):
        """Also onto another case of its name, into a folder of its name, and the reverse."""
        file, aside = self.side.root / path, self.side.root.with_name("aside")
        file.rename(aside)
        with suppress(OSError):
            os.removedirs(file.parent)
        target = self.rng.choice([self.free_path(), f"{path}/b.md", os.path.dirname(path)])
        target = self.side.root / (target if target and self.is_free(target) else path)
        target.parent.mkdir(parents=True, exist_ok=True)
        aside.rename(target)

    def rename_folder(self, path):
        if "/" in path:
            folder = path.partition("/")[0]
            target = self.rng.choice([folder.swapcase(), "docs", "moved"])
            if not (self.side.root / target).exists() and (
                fold(target) == fold(folder) or self.is_free(target)
            ):
                self.side.move(folder, target)

    def chmod(self, path):
        file = self.side.root / path
        file.chmod(file.stat().st_mode ^ 0o111)

    def act(self):
        paths = sorted(self.side.files.keys() - {"README.md", ".DS_Store"})
        weights = {
            self.create: 4, self.edit: 8, self.delete: 1, self.delete_folder: 0.5,
            self.rename: 3, self.rename_folder: 2, self.chmod: 1,
        }  # fmt: skip
        [action] = self.rng.choices(list(weights), list(weights.values()))
        action(self.rng.choice(paths)) if paths else self.create(None)


def tree(side):
    files = {composed(path): data for path, data in side.files.items() if path != ".DS_Store"}
    return files, {composed(path) for path in side.executables}


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
async def test_three_folders_converge_lose_no_line_and_need_no_flag(alice, bob, machine, seed):
    rng, alive, numbers = random.Random(seed), set(), count()
    sides = [machine(agent) for agent in (alice, alice, bob)]
    people = [Person(side, rng, alive, numbers) for side in sides]
    for side in sides:
        side.write({"README.md": "Notes\n", ".DS_Store": side.root.name})
    await sides[0].run("push")
    await share(alice, "*", "write")
    for _ in range(120):
        person = rng.choice(people)
        if rng.random() < 0.3:
            verb = rng.choice(["push", "pull", "sync", "sync", "sync"])
            done = await person.side.run(verb)
            assert verb != "sync" or not {"held", "refused", "behind"} & {*done.values()}, [
                str(event) for event in person.side.events if event.needs_attention
            ]
        else:
            person.act()
    for side in sides * 2:
        await side.run()
    assert await asyncio.gather(*(side.run() for side in sides)) == [{}] * 3
    assert all(tree(side) == tree(sides[0]) for side in sides)
    assert all(side.files[".DS_Store"] == side.root.name.encode() for side in sides)
    assert alive
    assert alive <= lines_of(sides[0].files.values())
