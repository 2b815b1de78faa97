"""Telling which of the files that went are those that came, perhaps with edits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping

from restante.schema.codec import digest
from restante.schema.operations.memory.item_paths import fold

Texts = Callable[[Collection[str]], Iterable[tuple[str, bytes]]]  # leaves out what is no text

_EMPTY = digest(b"")
# A line in more files than this is boilerplate. Passing it over also keeps the search linear.
_COMMON = 20


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _folder(path: str) -> str:
    return path.rpartition("/")[0]


def _lines(text: bytes) -> set[int]:
    return {hash(stripped) for line in text.splitlines() if (stripped := line.strip())}


def find_moves(
    gone: Mapping[str, str], came: Mapping[str, str], old_texts: Texts, new_texts: Texts
) -> dict[str, str]:
    """Old path -> new path, given the digests. The surest signs are tried first."""
    moves: dict[str, str] = {}
    old, new = dict(gone), dict(came)

    def pair(source: str, target: str) -> None:
        if source in old and target in new:
            moves[source] = target
            del old[source], new[target]

    def pair_equal(mark: Callable[[str, str], Hashable]) -> None:
        targets = defaultdict(list)
        for path in sorted(new, reverse=True) if old else ():
            targets[mark(path, new[path])].append(path)
        for path in sorted(old):
            if (sign := mark(path, old[path])) and targets[sign]:
                pair(path, targets[sign].pop())

    def pair_in_moved_folders() -> None:
        folders = Counter((_folder(source), _folder(target)) for source, target in moves.items())
        went = {source: target for (source, target), _ in reversed(folders.most_common())}
        for path in sorted(old):
            if (folder := went.get(_folder(path))) is not None:
                pair(path, f"{folder}/{_name(path)}".removeprefix("/"))

    pair_equal(lambda path, _: fold(path))
    pair_equal(lambda path, content: (_name(path), content))
    pair_equal(lambda _, content: content != _EMPTY and content)
    if old and new:
        for source, target in _similar(old_texts(list(old)), new_texts, list(new)):
            pair(source, target)
        pair_in_moved_folders()
    return moves


def _similar(
    old_texts: Iterable[tuple[str, bytes]], new_texts: Texts, new: list[str]
) -> list[tuple[str, str]]:
    """Pairs that share at least half of their lines, the most alike first."""
    sizes, holders = {}, defaultdict(list)
    for path, text in old_texts:
        sizes[path] = len(lines := _lines(text))
        for line in lines:
            holders[line].append(path)
    found = []
    for target, text in new_texts(new) if holders else ():
        lines = _lines(text)
        sharing = (holders.get(line, ()) for line in lines)
        shared = Counter(path for paths in sharing if len(paths) <= _COMMON for path in paths)
        for source, count in shared.most_common(_COMMON):
            if (likeness := 2 * count / (sizes[source] + len(lines))) >= 0.5:
                found.append((-likeness, _name(source) != _name(target), source, target))
    return [(source, target) for *_, source, target in sorted(found)]
