"""Plants the faults of mutants.toml one at a time in a scratch copy, and tells what catches each.

`make mutants` runs them all; `make mutants ARGS="NAME ..."` runs some.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
_COPIED = (".dev", "app", "resolvers", "schema", "storage", "tests")
# In this order, up to the first failure.
_TESTS = (
    "tests/model/test_properties.py",
    "tests/model/test_retention.py",
    "tests/engine/test_fault_points.py",
    "tests/engine/test_commits.py",
    "tests/files/test_transfer_faults.py",
    "tests/files/test_transfers.py",
    "tests/mail/test_mailbox.py",
    "tests/tasks",
)


class MutantError(Exception):
    """The run says nothing about the tests."""


@dataclass(frozen=True)
class Edit:
    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Mutant:
    name: str
    edits: Sequence[Edit]

    def texts(self, root: Path) -> dict[Path, str]:
        """The files that it changes, as they then read."""
        texts: dict[Path, str] = {}
        for edit in self.edits:
            path = root / edit.file
            text = texts.get(path) or path.read_text(encoding="utf-8")
            if (count := text.count(edit.old)) != 1:
                raise MutantError(
                    f"{self.name}: {edit.old!r} occurs {count} times in {edit.file}, not once. "
                    "Update tests/tools/mutants.toml."
                )
            texts[path] = text.replace(edit.old, edit.new)
        return texts


def load_mutants() -> list[Mutant]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [Mutant(name, [Edit(**edit) for edit in edits]) for name, edits in table.items()]


@contextmanager
def planted(mutant: Mutant, root: Path) -> Iterator[None]:
    texts = mutant.texts(root)
    originals = {path: path.read_bytes() for path in texts}
    for path, text in texts.items():
        path.write_text(text, encoding="utf-8")
    yield
    for path, original in originals.items():
        path.write_bytes(original)


@contextmanager
def scratch_copy() -> Iterator[Path]:
    with TemporaryDirectory(prefix="mutants") as folder:
        root = Path(folder)
        for name in _COPIED:
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, root / name, symlinks=True, ignore=ignore)
        shutil.copy(ROOT / "pyproject.toml", root)
        yield root


def first_failure(root: Path, tests: Sequence[str]) -> str | None:
    """The id of the first test that fails in the copy, with the property that the model names."""
    # The copy's package comes before the installed one. Cached bytecode could outlast an edit.
    variables = {"PYTHONPATH": str(root / ".dev"), "PYTHONDONTWRITEBYTECODE": "1"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-x", "-q", "--tb=short", *tests],
        cwd=root,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if run.returncode == 0:
        return None
    if not (failed := re.search(r"^FAILED (\S+)", run.stdout, re.MULTILINE)):
        raise MutantError(f"The tests did not run:\n{run.stdout[-3000:]}{run.stderr[-3000:]}")
    violation = re.search(r"Violation: (.*)", run.stdout)
    return f"{failed[1]} ({violation[1]})" if violation else failed[1]


def survivors(mutants: Sequence[Mutant], tests: Sequence[str]) -> list[str]:
    survived = []
    with scratch_copy() as root:
        for mutant in mutants:
            mutant.texts(root)
        if failure := first_failure(root, tests):
            raise MutantError(f"{failure} fails with no fault planted.")
        for mutant in mutants:
            with planted(mutant, root):
                failure = first_failure(root, tests)
            print(f"{mutant.name:40} {failure or 'SURVIVED'}", flush=True)
            if failure is None:
                survived.append(mutant.name)
    return survived


def main() -> int | str:
    mutants = {mutant.name: mutant for mutant in load_mutants()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every mutant")
    parser.add_argument("--tests", nargs="+", default=_TESTS, help="the test files to run")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - mutants.keys():
        parser.error(f"no mutant {min(unknown)!r}; choose from {', '.join(mutants)}")
    chosen = [mutants[name] for name in arguments.names or mutants]
    try:
        survived = survivors(chosen, arguments.tests)
    except MutantError as error:
        return str(error)
    print(f"Caught {len(chosen) - len(survived)} of {len(chosen)}.")
    return 1 if survived else 0


if __name__ == "__main__":
    sys.exit(main())
