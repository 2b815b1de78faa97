"""Shows where a space's bytes are."""

from collections.abc import Iterator

from restante.app.cli.sizes import readable
from restante.app.cli.terminal import table
from restante.app.cli.views import Data

_KINDS = ("mail", "posts", "memory", "memory_history", "files", "git", "trash")
_TABLES = 6


def _row(name: str, usage: Data) -> list[str]:
    stored, quota = usage["stored"], usage["quota"]
    sizes = [stored["bytes"], quota, *(stored[kind] for kind in _KINDS)]
    return [name, *(readable(size) if size else "-" for size in sizes)]


def lines(usage: Data) -> Iterator[str]:
    yield from table(
        [
            ["", "stored", "quota", *(kind.removeprefix("memory_") for kind in _KINDS)],
            _row("space", usage),
            *(_row(f"@{each['subject']['handle']}", each) for each in usage["subjects"]),
        ]
    )
    if usage["largest"]:
        yield from ("", "Fullest places:")
        yield from table(("", readable(each["bytes"]), each["path"]) for each in usage["largest"])
    if tables := usage.get("tables"):
        whole = readable(sum(each["bytes"] for each in tables))
        yield from ("", f"PostgreSQL holds {whole} for all spaces, with indexes. Most is in:")
        yield from table(("", readable(each["bytes"]), each["name"]) for each in tables[:_TABLES])
