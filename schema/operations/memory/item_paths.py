"""Which paths a collection may hold, so that it fits in a folder on any machine."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from restante.schema.core.errors import quoted
from restante.schema.core.limits import Limit

ITEM_PATH_BYTES = Limit("max_item_path_bytes", 1024, "The path of a memory item, as UTF-8.")
NAME_BYTES = 255
STATE_FOLDER = ".restante"
# Files in these would steer the tools that own them.
RESERVED_NAMES = frozenset({STATE_FOLDER, ".git"})

_UNFIT = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_ROOTED = re.compile(r"/|[A-Za-z]:(/|$)")
# Code points that HFS+ leaves out when it compares names.
_IGNORED = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
# Sorts below every character of a name, so a folder's paths follow its own name directly.
_SEPARATOR = "\x01"


def fold(path: str) -> str:
    """Equal for two paths that some file system takes for the same."""
    if not path.isascii():
        path = unicodedata.normalize("NFD", _IGNORED.sub("", path)).casefold()
        path = unicodedata.normalize("NFC", path)
    return path.lower().replace("/", _SEPARATOR)


def path_fault(path: str) -> str | None:
    """Why no item may have this path, if so."""
    if unfit := _UNFIT.search(path):
        if unfit[0] == "\\":
            return "holds a backslash; put / between folders"
        if unfit[0] >= "\ud800":
            return "is not UTF-8; rename it"
        return f"holds the control character U+{ord(unfit[0]):04X}; rename it"
    if _ROOTED.match(path):
        return "is absolute; give it relative to the collection"
    most = ITEM_PATH_BYTES.default  # before folding too, which is slow on a long run of accents
    if len(path.encode()) > most or len((folded := fold(path)).encode()) // 2 > most:
        return f"is over {most} bytes; shorten it"
    for name, folded_name in zip(path.split("/"), folded.split(_SEPARATOR), strict=True):
        if folded_name in ("", ".", ".."):
            return "has an empty, `.` or `..` part; write it as in notes/today.md"
        if folded_name.rstrip(". ") in RESERVED_NAMES:
            return f"has the reserved name {name}; rename it"
        if len(name.encode()) > NAME_BYTES:
            return f"has a name of over {NAME_BYTES} bytes; shorten it"
    return None


def check_path(path: str) -> str:
    if fault := path_fault(path):
        raise ValueError(f"is {quoted(path)}, which {fault}")
    return path


def folders_of(path: str) -> Iterator[str]:
    """The folders that hold a path, innermost first, without the top one."""
    while path := path.rpartition("/")[0]:
        yield path


def collisions(paths: Iterable[str]) -> dict[str, str]:
    """Each path that cannot share a folder tree with another, and one such other.

    Names collide if they differ only in case or Unicode form, or as a file and a folder.
    """
    found = {}
    folders = [(0, list(dict.fromkeys(paths)))]  # each with where the names in it start
    while folders:
        start, inside = folders.pop()
        users: defaultdict[str, list[str]] = defaultdict(list)  # a folder's name ends in a slash
        for path in inside:
            users[path[start : path.find("/", start) + 1 or None]].append(path)
        spellings: defaultdict[str, list[str]] = defaultdict(list)
        for name in users:
            spellings[fold(name.removesuffix("/"))].append(name)
        for names in spellings.values():
            if len(names) > 1:
                for place, name in enumerate(names):
                    found.update(dict.fromkeys(users[name], users[names[place - 1]][0]))
            elif len(users[names[0]]) > 1:
                folders.append((start + len(names[0]), users[names[0]]))
    return found


def collision_fault(other: str) -> str:
    return (
        f"collides with {quoted(other)} by letter case, by Unicode form, or as file and folder; "
        "rename one of them"
    )
