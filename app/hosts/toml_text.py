"""Changes a TOML text one statement at a time, so that every comment stays where it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

Keys = tuple[str, ...]

_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^"'=\]])+""")


@dataclass(frozen=True)
class _Statement:
    """A table's header, or a key with its value."""

    start: int
    end: int
    table: Keys
    key: Keys  # empty for a header

    @property
    def path(self) -> Keys:
        return self.table + self.key


def _keys(line: str) -> Keys:
    written = _KEY.match(line.lstrip().lstrip("["))
    assert written
    keys, rest = [], tomlkit.parse(f"{written[0]}= 0").unwrap()
    while rest:
        [(key, rest)] = rest.items()
        keys.append(key)
    return tuple(keys)


def _statements(text: str) -> Iterator[_Statement]:
    """Of a valid text. A statement ends with the first line that makes it whole."""
    start = 0
    table: Keys = ()
    for line in re.finditer(r".*\n|.+", text):
        piece = text[start : line.end()]
        if start < line.start() and not re.search(r"[\]}]|\"{3}|'{3}", line[0]):
            continue
        with suppress(TOMLKitError):
            if tomlkit.parse(piece):
                is_header = piece.lstrip().startswith("[")
                table, key = (_keys(piece), ()) if is_header else (table, _keys(piece))
                yield _Statement(start, line.end(), table, key)
            start = line.end()


def _under(path: Keys, top: Keys) -> bool:
    return path[: len(top)] == top


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(each) for key, each in value.items()})
    return table


def _ended(text: str) -> str:
    return text if text.endswith("\n") or not text else text + "\n"


def put(text: str, path: Keys, value: Any) -> str:
    """Sets a value. The keys in `path` must need no quotes."""
    statements = list(_statements(text))
    for old in statements:
        if old.key and _under(path, old.path):
            holder: Any = tomlkit.parse(text[old.start : old.end])
            document, (*above, last) = holder, path[len(old.table) :]
            for key in above:
                if key not in holder:
                    holder[key] = tomlkit.inline_table()
                holder = holder[key]
            holder[last] = _inline(value)
            return text[: old.start] + tomlkit.dumps(document) + text[old.end :]
    for sibling in reversed(statements):
        if _under(sibling.path, path[:-1]) and _under(path[:-1], sibling.table):
            line = tomlkit.item(_inline(value)).as_string()
            key = ".".join(path[len(sibling.table) :])
            return f"{_ended(text[: sibling.end])}{key} = {line}\n{text[sibling.end :]}"
    gap = "\n" if text.strip() and not text.endswith("\n\n") else ""
    return put(f"{_ended(text)}{gap}[{'.'.join(path[:-1])}]\n", path, value)


def clear(text: str, path: Keys) -> str:
    """Empties a table. Its own header stays, and with that its place."""
    for old in reversed(list(_statements(text))):
        if old.key and _under(path, old.path):
            return put(text, path, {})
        if _under(old.path, path) and old.path != path:
            text = text[: old.start] + text[old.end :]
    return text


def remove(text: str, path: Keys) -> str:
    """Takes a table out, with the blank line that `put` left above it."""
    for old in reversed(list(_statements(text))):
        above, below = text[: old.start], text[old.end :]
        if _under(old.path, path):
            is_gap = above.endswith("\n\n") and not old.key and below[:1] in ("", "\n")
            text = (above[:-1] if is_gap else above) + below
        elif old.key and _under(path, old.path):
            holder: Any = tomlkit.parse(text[old.start : old.end])
            document, (*outer, last) = holder, path[len(old.table) :]
            for key in outer:
                holder = holder.get(key, {})
            holder.pop(last, None)
            text = above + tomlkit.dumps(document) + below
    return text
