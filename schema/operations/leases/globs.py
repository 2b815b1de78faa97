"""The patterns of leases: one spelling for each, and whether two can match the same path."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import pairwise
from operator import eq

from restante.schema.core.names import composed

_Same = Callable[[str, str], bool]


def normal_pattern(text: str) -> str:
    """`./src\\\\a.py` is `src/a.py`, and `src/` is `src/**`. Raises ValueError."""
    text = text.strip().replace("\\", "/")
    names = [name for name in text.split("/") if name not in ("", ".")]
    if not text:
        raise ValueError("is empty; give a name, a path or a glob")
    if ".." in names:
        raise ValueError("holds `..`; give the path from the top of the project")
    if re.search(r"\{[^/]*,.*\}", text):
        raise ValueError("holds {a,b}, which is not expanded; give a pattern for each")
    return "/".join([*names, "**"] if text.endswith("/") or not names else names)


def _runs(pattern: Sequence[str], star: str) -> list[Sequence[str]]:
    cuts = [-1, *(at for at, part in enumerate(pattern) if part == star), len(pattern)]
    return [pattern[start + 1 : end] for start, end in pairwise(cuts)]


def _meet(a: Sequence[str], b: Sequence[str], star: str, same: _Same) -> bool:
    """Whether some sequence matches both, where `star` stands for any run of parts."""
    if star not in a:
        a, b = b, a
    if star not in a:
        return len(a) == len(b) and all(map(same, a, b))
    (head, *middle, tail), others = _runs(a, star), _runs(b, star)
    if not (all(map(same, head, others[0])) and all(map(same, tail[::-1], others[-1][::-1]))):
        return False
    if star in b:  # each star can swallow the other pattern's middle
        return True
    at, end = len(head), len(b) - len(tail)
    for run in middle:
        while at + len(run) <= end and not all(map(same, run, b[at : at + len(run)])):
            at += 1
        at += len(run)
    return at <= end


def _same_name(a: str, b: str) -> bool:
    return _meet(a, b, "*", (lambda x, y: "?" in (x, y) or x == y) if "?" in a + b else eq)


def may_be_folder(pattern: str) -> bool:
    """`lib` and `.github` may be. `a.py` is taken for a file, and `db:users` for a mere name."""
    last = pattern.rpartition("/")[2]
    return not re.search(r"[*?]", pattern) and not re.search(r".\.|:", last)


def segments(pattern: str, *, is_file: bool = False) -> list[str]:
    """For comparing. Case and Unicode form are ignored, as some file systems ignore them."""
    names = composed(unicodedata.normalize("NFD", pattern).casefold()).split("/")
    return [*names, "**"] if may_be_folder(pattern) and not is_file else names


def overlap(a: list[str], b: list[str]) -> bool:
    """Whether some path matches both."""
    return _meet(a, b, "**", _same_name)
