"""What the edits of one write make of their items. Nothing here does I/O."""

import re
from collections.abc import Mapping

from restante.resolvers.memory.versions import TOMBSTONE, Version
from restante.schema.core.errors import RestanteError, quoted
from restante.schema.operations.memory.revisions import ITEM_CONFLICT, Edit, WriteArguments

_LINE_END = re.compile(r"\r\n?|\n")


def apply_edits(arguments: WriteArguments, old: Mapping[str, Version]) -> dict[str, Version]:
    """The items in `old` that are edited in part must have their text."""
    new = dict(old)
    # A digest vouches for the stored item, also towards later edits of it in the same request.
    known = {path for path, version in old.items() if version.digest is None}
    for index, edit in enumerate(arguments.items):
        field, stored = f"items.{index}", old[edit.path]
        _check_digest(edit, stored, f"{field}.digest")
        edited = _apply(edit, new[edit.path], field, arguments.as_lines)
        if edit.digest:
            known.add(edit.path)
        if edit.path not in known and _overwrites(edit, new[edit.path], edited):
            raise _conflict(edit, f"{field}.digest", "exists. Read it, then give its digest")
        if stored.file and edited.digest == stored.digest:
            edited = stored
        new[edit.path] = edited.with_metadata_of(stored) if edited.digest else edited
    return new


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


def _overwrites(edit: Edit, before: Version, after: Version) -> bool:
    return (edit.delete or edit.text is not None) and before.digest != after.digest


def _apply(edit: Edit, version: Version, field: str, as_lines: bool) -> Version:
    if edit.delete:
        return TOMBSTONE
    if edit.text is not None:
        return Version.of_text(edit.text)
    if edit.old is not None:
        return Version.of_text(_replace_once(edit, version.text, f"{field}.old", as_lines))
    text, added = version.text or "", edit.append or ""
    if as_lines and added:
        ends_in_a_line = text[-1:] not in "\r\n\ufeff" and added[0] not in "\r\n"
        added = _with_line_ends_of(text, "\n" * ends_in_a_line + added)
    return Version.of_text(text + added)


def _with_line_ends_of(note: str, text: str) -> str:
    """With the line end that the note uses most, if it has any."""
    pairs = note.count("\r\n")
    counts = {"\n": note.count("\n") - pairs, "\r\n": pairs, "\r": note.count("\r") - pairs}
    end = max(counts, key=counts.__getitem__)
    return _LINE_END.sub(end, text) if counts[end] else text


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
