"""Merging a note's YAML front matter by key. It moves lines, so comments and quoting stay."""

import re

from restante.app.client.sync.line_merge import Lines, changed, merge_lines

_KEY = re.compile(rb"""( *)(?:"([^"]*)"|'([^']*)'|((?!- )[^\s#"'\[{][^:]*)):(?:\s|$)""")
_FLOW_LIST = re.compile(rb"([^:]+: *\[)([^][{}#]*)(\]\s*)")
_DEEPEST = 16

_Entries = dict[bytes, Lines]


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" "))


def _is_filler(line: bytes) -> bool:
    return line.lstrip()[:1] in (b"", b"#")


def _entries(lines: Lines) -> _Entries | None:
    """Each key's lines, or None if this is no mapping. Opening comments have the empty key."""
    depth = next((_indent(line) for line in lines if not _is_filler(line)), 0)
    entries: dict[bytes, list[bytes]] = {}
    key = b""
    for line in lines:
        if (found := _KEY.match(line)) and len(found[1]) == depth:
            if (key := (found[2] or found[3] or found[4] or b"").strip()) in entries:
                return None
        elif not _is_filler(line):
            continues = _indent(line) > depth or line[depth:].startswith((b"- ", b"]", b"}"))
            if not key or not continues:
                return None
        entries.setdefault(key, []).append(line)
    return {key: tuple(entry) for key, entry in entries.items()}


def split_front_matter(lines: Lines) -> tuple[Lines, Lines]:
    """The front matter with its two rules, if there is any, and the rest."""
    if lines and lines[0].rstrip() == b"---":
        ends = (at for at, line in enumerate(lines) if at and line.rstrip() in (b"---", b"..."))
        if (end := next(ends, 0)) and _entries(lines[1:end]) is not None:
            return lines[: end + 1], lines[end + 1 :]
    return (), lines


def _merge_items(base: Lines, ours: Lines, theirs: Lines) -> Lines:
    """A list as a set: what either side added, without what either removed."""
    removed = {*base} - ({*ours} & {*theirs})
    return tuple(item for item in dict.fromkeys(theirs + ours) if item not in removed)


def _merge_flow_lists(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    """As in `tags: [a, b]`."""
    lists: list[Lines] = []
    for side in (base or (b"key: []",), ours, theirs):
        if not (found := _FLOW_LIST.fullmatch(b"".join(side))):
            return None
        lists.append(tuple(filter(None, map(bytes.strip, found[2].split(b",")))))
        if any(item[:1] in b"\"'" and item[:1] != item[1:][-1:] for item in lists[-1]):
            return None  # a comma between quotes
        opening, closing = found[1], found[3]
    return (opening + b", ".join(_merge_items(*lists)) + closing,)


def _merge_entry(base: Lines, ours: Lines, theirs: Lines, depth: int) -> Lines | None:
    if ours == theirs or base in (ours, theirs):
        return changed(base, ours, theirs)
    if not ours or not theirs:
        return None
    if ours[0] != theirs[0] or not ours[0].rstrip().endswith(b":"):
        return _merge_flow_lists(base, ours, theirs) or (
            merge_lines(base, ours, theirs) if base and ours[0] == theirs[0] else None
        )
    values = base[1:], ours[1:], theirs[1:]
    lines = [line for value in values for line in value]
    if len({_indent(line) for line in lines}) == 1 and all(
        line.lstrip().startswith(b"- ") for line in lines
    ):
        return ours[:1] + _merge_items(*values)
    if len({_indent(value[0]) for value in values[1:] if value}) > 1 or depth > _DEEPEST:
        return None
    merged = _merge_mappings(*values, depth + 1)
    return None if merged is None else ours[:1] + merged


def _merge_mappings(base: Lines, ours: Lines, theirs: Lines, depth: int = 0) -> Lines | None:
    old, mine, others = map(_entries, (base, ours, theirs))
    if old is None or mine is None or others is None:
        return None
    lines: list[bytes] = []
    for key in others | mine:
        entry = _merge_entry(old.get(key, ()), mine.get(key, ()), others.get(key, ()), depth)
        if entry is None:
            return None
        lines += entry
    return tuple(lines)


def merge_front_matter(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    """None where both sides gave one key different values."""
    if ours == theirs or base in (ours, theirs):
        return changed(base, ours, theirs)
    merged = _merge_mappings(base[1:-1], ours[1:-1], theirs[1:-1])
    rules = theirs or ours
    return None if merged is None else (rules[0], *merged, rules[-1])
