"""Edits JSON that may hold comments and trailing commas, leaving every other byte as it is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
# The comments that share a line with what precedes them.
_REMARK = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}
_scalar = json.JSONDecoder().raw_decode

# Names in objects, and positions in lists.
Keys = Sequence[str | int]


@dataclass
class Node:
    """A value's place in the text."""

    start: int
    end: int = 0
    # Where its name starts, if it is a member of an object. Otherwise `start`.
    name_at: int = 0
    members: dict[str | int, "Node"] = field(default_factory=dict)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


def _value(text: str, at: int) -> Node:
    closer = _CLOSERS.get(text[at : at + 1])
    if closer is None:
        return Node(at, _scalar(text, at)[1], at)
    node = Node(at, name_at=at)
    at = _skip(text, at + 1)
    while not text.startswith(closer, at):
        if closer == "}":
            child = _member(text, at, node.members)
        else:
            child = node.members[len(node.members)] = _value(text, at)
        at = _skip(text, child.end)
        if text.startswith(",", at):
            at = _skip(text, at + 1)
        elif not text.startswith(closer, at):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
    node.end = at + 1
    return node


def _member(text: str, at: int, members: dict[str | int, Node]) -> Node:
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
    name, end = _scalar(text, at)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    members.pop(name, None)  # of two with one name the last counts, as it does for the hosts
    members[name] = _value(text, _skip(text, colon + 1))
    members[name].name_at = at
    return members[name]


def _parse(text: str) -> Node:
    root = _value(text, _skip(text, 0))
    if (end := _skip(text, root.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return root


def _walk(text: str, path: Keys) -> tuple[Node, Keys]:
    """The last node on the path that exists, and the names that are missing below it."""
    node = _parse(text)
    for depth, name in enumerate(path):
        opener, kind = ("{", "an object") if isinstance(name, str) else ("[", "a list")
        if text[node.start] != opener:
            what = f'"{path[depth - 1]}"' if depth else "the file"
            raise json.JSONDecodeError(f"Expecting {what} to hold {kind}", text, node.start)
        if name not in node.members:
            return node, path[depth:]
        node = node.members[name]
    return node, ()


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _spelt(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False).replace("\n", "\n" + indent)


def _step(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _insert(text: str, node: Node, name: str | int, value: Any) -> str:
    outer = _indent_at(text, node.start)
    last = next(reversed(node.members.values()), None)
    indent, at, after = outer + _step(text), node.start + 1, ""
    if last:
        indent = max(indent, _indent_at(text, last.name_at), key=len)
        if text.startswith(",", comma := _skip(text, last.end)):
            at, after = comma + 1, ","
        else:
            text, at = f"{text[: last.end]},{text[last.end :]}", last.end + 1
    remark = _REMARK.match(text, at)
    at = remark.end() if remark else at
    if text[at:].lstrip(" \t").startswith(("}", "]")):
        after += "\n" + outer
    label = f"{json.dumps(name)}: " if isinstance(name, str) else ""
    member = f"\n{indent}{label}{_spelt(text, value, indent)}{after}"
    return text[:at] + member + text[at:]


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def _plain(text: str, node: Node) -> Any:
    if text[node.start] not in _CLOSERS:
        return _scalar(text, node.start)[0]
    members = {name: _plain(text, member) for name, member in node.members.items()}
    return members if text[node.start] == "{" else list(members.values())


def get(text: str, path: Keys = ()) -> Any:
    """The value at `path`, or None."""
    if is_blank(text):
        return None
    node, missing = _walk(text, path)
    return None if missing else _plain(text, node)


def put(text: str, path: Keys, value: Any) -> str:
    """The text with `value` at `path`. Raises ValueError, which names the line, if it cannot."""
    if is_blank(text):
        text = (text.rstrip() + "\n{}\n").lstrip("\n")
    node, missing = _walk(text, path)
    if not missing:
        spelt = _spelt(text, value, _indent_at(text, node.name_at))
        return text[: node.start] + spelt + text[node.end :]
    for name in reversed(missing[1:]):
        value = {name: value} if isinstance(name, str) else [value]
    return _insert(text, node, missing[0], value)


def remove(text: str, path: Keys) -> str:
    """The text without the value at `path`, and without the objects and lists that this empties."""
    if get(text, path) is None:
        return text
    holder, _ = _walk(text, path[:-1])
    node, siblings = holder.members[path[-1]], list(holder.members.values())
    start, end = node.name_at, node.end
    if text.startswith(",", comma := _skip(text, end)):
        text = text[:comma] + text[comma + 1 :]
    elif siblings[1:]:
        comma = _skip(text, siblings[-2].end)
        text, start, end = text[:comma] + text[comma + 1 :], start - 1, end - 1
    above = text[:start].rstrip(" \t")
    if above.endswith("\n") and text.startswith("\n", end):
        start = len(above) - 1
    text = text[:start] + text[end:]
    holder, _ = _walk(text, path[:-1])
    if text[holder.start + 1 : holder.end - 1].strip():
        return text
    return (
        remove(text, path[:-1]) if path[1:] else text[: holder.start + 1] + text[holder.end - 1 :]
    )
