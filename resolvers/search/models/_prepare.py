"""Fetches, checks and converts one model: `python -m` this, with the model and the cache folder.

It is a process of its own because it needs several times the memory that running the model does.
Each line that it prints is `progress` or `failed`, and then some words for the operator.
"""

import shutil
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import hf_hub_download, list_repo_files
from tqdm import tqdm

from restante.flush import flush_file
from restante.resolvers.search.models import sources
from restante.resolvers.search.models._convert import convert


class _Progress(tqdm):  # type: ignore[type-arg]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.update(disable=False, mininterval=2)
        super().__init__(*arguments, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if self.total and self.total > 10_000_000:
            print(f"progress {self.n / self.total:.0%} of {self.total / 1e6:.0f} MB", flush=True)
        return False


def _fetch(model: str, folder: Path) -> None:
    repository, _, revision = model.partition("@")
    if model in sources.PINNED:
        revision = sources.PINNED[model][0]
    offered = list_repo_files(repository, revision=revision or None)
    for name in filter(offered.__contains__, sources.FILES):
        hf_hub_download(
            repository, name, revision=revision or None, local_dir=folder, tqdm_class=_Progress
        )


def _convert_checked(model: str, source: Path, target: Path) -> None:
    if missing := [name for name in sources.REQUIRED_FILES if not (source / name).is_file()]:
        raise ValueError(f"it has no {' or '.join(missing)}")
    digest = sources.digest(source)
    if model in sources.PINNED and digest != sources.PINNED[model][1]:
        raise ValueError("the fetched files do not have the pinned digest")
    print("progress converting", flush=True)
    unfinished = target.with_name(f"{target.name}.unfinished")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    convert(source, unfinished, model, digest)
    for file in unfinished.iterdir():
        with file.open("rb+") as written:
            flush_file(written.fileno())
    unfinished.rename(target)


def prepare(model: str, cache: Path) -> None:
    target = sources.converted_folder(model, cache)
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):  # servers and workers share the cache
        if target.exists():
            return
        fetched = Path(f"{target}.fetched")
        if not (source := sources.local_folder(model)):
            _fetch(model, fetched)
        try:
            _convert_checked(model, source or fetched, target)
        finally:
            shutil.rmtree(fetched, ignore_errors=True)


if __name__ == "__main__":
    try:
        prepare(sys.argv[1], Path(sys.argv[2]))
    except Exception as error:
        print("failed", str(error).strip().partition("\n")[0] or type(error).__name__)
        sys.exit(1)
