"""Writes every file that follows from the Registry or the migrations. `make generate` runs it."""

from collections.abc import Callable
from pathlib import Path

from restante.schema.generate import client_methods, dictionary, graphql, reference
from tests.tools import tables

ROOT = Path(__file__).resolve().parents[2]
SHORT_CODES = "docs/reference/short-codes.txt"


def short_codes() -> str:
    """The list only grows, so that a test notices a code that is no longer served."""
    path = ROOT / SHORT_CODES
    return dictionary.pinned(path.read_text(encoding="utf-8") if path.exists() else "")


# A function gives a file's text, or a whole folder as texts by name.
GENERATED: dict[str, Callable[[], str | dict[str, str]]] = {
    "app/client/methods.py": client_methods.source,
    "docs/reference": reference.pages,
    "docs/reference/schema.graphql": graphql.sdl,
    "docs/reference/tables.md": tables.page,
    SHORT_CODES: short_codes,
}


def expected() -> dict[Path, str | None]:
    """The text of each generated file, or None for one that should no longer exist."""
    files: dict[Path, str | None] = {}
    for name, generate in GENERATED.items():
        path, content = ROOT / name, generate()
        if isinstance(content, str):
            files[path] = content
        else:
            files |= dict.fromkeys(path.glob("*.md"))
            files |= {path / page: text for page, text in content.items()}
    return files


def outdated() -> dict[Path, str | None]:
    return {
        path: text
        for path, text in expected().items()
        if not path.exists() or path.read_text(encoding="utf-8") != text
    }


def main() -> None:
    for path, text in outdated().items():
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
        print("removed" if text is None else "wrote", path.relative_to(ROOT))


if __name__ == "__main__":
    main()
