"""Loads the named statements in `storage/queries/`."""

import re
from pathlib import Path


class Queries:
    """One file's statements, each under a `-- name: ...` line, as attributes."""

    def __init__(self, name: str) -> None:
        text = (Path(__file__).parents[1] / "queries" / f"{name}.sql").read_text(encoding="utf-8")
        _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
        vars(self).update(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))

    def __getattr__(self, name: str) -> str:
        raise AttributeError(f"There is no statement named {name}.")
