"""What the edits of one write make of their items. Nothing here does I/O."""

import re
from collections.abc import Iterable, Mapping

from restante.resolvers.memory.versions import TOMBSTONE, Version
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.core.limits import MIB
from restante.schema.operations.memory.revisions import ITEM_CONFLICT, Edit, WriteArguments

_LINE_END = re.compile(r"\r\n?|\n")
_QUICK_BYTES = MIB


def edited_in_part(arguments: WriteArguments) -> dict[str, int]:
    """The paths whose stored text is needed, each with the index of the edit that needs it."""
    first = {edit.path: index for index, edit in reversed(list(enumerate(arguments.items)))}
    edits = arguments.items
    return {path: i for path, i in first.items() if edits[i].text is None and not edits[i].delete}


def takes_long(edits: Iterable[Edit], old: Mapping[str, Version], writes: int) -> bool:
    """Whether so many writes like this would pass over too much text to run under the lock."""
    sizes, passed = {path: version.size for path, version in old.items()}, 0
    for edit in edits:
        if edit.path in sizes:
            passed += sizes[edit.path] if edit.text is None and not edit.delete else 0
            sizes[edit.path] += len(edit.text or edit.append or edit.new or "")
    return passed * writes > _QUICK_BYTES


def apply_edits(arguments: WriteArguments, old: Mapping[str, Version]) -> dict[str, Version]:
    """The edits of the items in `old`. Those that are edited in part must have their text."""
    edited: dict[str, Version | str] = dict(old)  # a text is hashed only when that is needed
    # A digest vouches for the stored item, also towards later edits of it in the same request.
    known = {path for path, version in old.items() if version.digest is None}
    for index, edit in enumerate(arguments.items):
        if edit.path not in old:
            continue
        field, before = f"items.{index}", edited[edit.path]
        _check_digest(edit, old[edit.path], f"{field}.digest")
        text = before if isinstance(before, str) else before.text
        after = edited[edit.path] = _apply(edit, text, field, arguments.as_lines)
        if edit.digest:
            known.add(edit.path)
        if edit.path not in known and _overwrites(edit, before, after):
            raise _conflict(edit, f"{field}.digest", "exists. Read it, then give its digest")
    return {path: _in_place_of(old[path], _as_version(edited[path])) for path in old}


def _as_version(item: Version | str) -> Version:
    return Version.of_text(item) if isinstance(item, str) else item


def _in_place_of(stored: Version, edited: Version) -> Version:
    if stored.file and edited.digest == stored.digest:
        return stored
    return edited.with_metadata_of(stored) if edited.digest else edited


def _conflict(edit: Edit, field: str, fault: str) -> RestanteError:
    # The current digest stays out of it: a model would retry with that, without reading.
    return ITEM_CONFLICT(f"{quoted(edit.path)} {fault}.", field=field, data={"path": edit.path})


def _check_digest(edit: Edit, stored: Version, field: str) -> None:
    if edit.digest is None or (stored.digest or "").startswith(edit.digest):
        return
    if stored.digest:
        raise _conflict(edit, field, "has changed since you read it. Read it again")
    if not edit.delete:
        raise _conflict(edit, field, "does not exist now. To write it anew, leave `digest` out")


def _overwrites(edit: Edit, before: Version | str, after: Version | str) -> bool:
    whole = edit.delete or edit.text is not None
    return whole and _as_version(before).digest != _as_version(after).digest


def _apply(edit: Edit, text: str | None, field: str, as_lines: bool) -> Version | str:
    if edit.delete:
        return TOMBSTONE
    if edit.text is not None:
        return edit.text
    if edit.old is not None:
        return _replace_once(edit, text, f"{field}.old", as_lines)
    text, added = text or "", edit.append or ""
    if as_lines and added:
        ends_in_a_line = text[-1:] not in "\r\n\ufeff" and added[0] not in "\r\n"
        added = _with_line_ends_of(text, "\n" * ends_in_a_line + added)
    return text + added


def _with_line_ends_of(note: str, text: str) -> str:
    """With the line end that the note uses most, if it has any."""
    if "\r" not in note:  # far quicker than counting
        return _LINE_END.sub("\n", text) if "\n" in note else text
    pairs = note.count("\r\n")
    counts = {"\n": note.count("\n") - pairs, "\r\n": pairs, "\r": note.count("\r") - pairs}
    end = max(counts, key=counts.__getitem__)
    return _LINE_END.sub(end, text)


def _replace_once(edit: Edit, text: str | None, field: str, as_lines: bool) -> str:
    if text is None:
        raise _conflict(edit, field, "does not exist. Check the path")
    # Searching with one kind of line end keeps to `find`, which takes linear time.
    passage, new = edit.old or "", edit.new or ""
    plain_text, plain_passage = _plain(text), _plain(passage)
    within, wanted = (plain_text, plain_passage) if as_lines else (text, passage)
    start = within.find(wanted)
    if start < 0:
        if plain_passage in plain_text:
            raise _conflict(edit, field, r"has that passage with other line ends (\r\n or \n)")
        raise _conflict(edit, field, "does not hold that passage. Read it, and quote it exactly")
    if within.find(wanted, start + 1) >= 0:
        raise _conflict(edit, field, "holds that passage more than once. Quote more around it")
    end = start + len(wanted)
    if as_lines:
        start, end, new = (
            _place_in(text, start),
            _place_in(text, end),
            _with_line_ends_of(text, new),
        )
    return text[:start] + new + text[end:]


def _plain(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _place_in(text: str, place: int) -> int:
    """Where a place in `_plain(text)` is in the text itself."""
    for pair in re.finditer("\r\n", text):
        if pair.start() >= place:
            break
        place += 1
    return place
