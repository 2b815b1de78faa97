"""Cuts the brief of any record down to size, and notes what was left out.

Records are walked field by field. A free-form object is one value, so a path holds only
declared names and numbers, and never another agent's text.
"""

from dataclasses import dataclass
from typing import Any

from restante.app.mcp.briefs import Brief
from restante.schema.codec import dump_json
from restante.schema.core import errors
from restante.schema.core.errors import quoted

# Ids and names are shorter than this, so they always stay whole.
LEAST_CHARACTERS = 200
_BYTES_PER_ENTRY = 8
_BODY_FIELDS = ("body", "text", "content")
# What a record's cursor continues, and the other fields that lead past all of it.
_CONTINUED = ("items", "text")
_LIKE_CURSORS = ("next_offset", "after", "checkpoint_ack")


@dataclass(frozen=True)
class Window:
    """The part of a result to show: `record`, found at `path`, with one field from `offset` on."""

    record: Any
    path: str = ""
    field: str | None = None
    offset: int = 0
    # Whether the record's `items` must all appear, and records within them that give way instead.
    every_item: bool = False
    left_out: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Cut:
    """Of `record`'s `field`, found at `path`, only `offset` to `end` is shown.

    Without a field, the whole record is left out.
    """

    record: Brief
    field: str | None
    path: str
    unit: str
    size: int
    offset: int
    end: int


def _sliceable(value: Any) -> Any:
    return dump_json(value).decode() if type(value) is dict else value


def find_window(data: Any, field: Any, offset: Any) -> Window:
    """Raises `RestanteError` unless `field` is a path to a text, a list or a free-form object."""
    if field is None:
        field = next((name for name in _BODY_FIELDS if name in data), "")
    *steps, last = str(field).split(".")
    record = data
    for step in steps:
        children = dict(enumerate(record)) if isinstance(record, list) else _fields(record)
        record = {str(key): child for key, child in children.items()}.get(step)
    value = _sliceable(_fields(record).get(last))
    if not isinstance(value, str | list):
        raise errors.INVALID_ARGUMENT(
            f"The result has no text or list at {quoted(str(field))}. "
            "Give the field that the cut result named.",
            field="field",
        )
    if last == "text" and "text_offset" in _fields(record):
        offset = 0  # a part of a file was read from the offset on
    if type(offset) is not int or not 0 <= offset <= len(value):
        raise errors.INVALID_ARGUMENT(
            f"'offset' must be a whole number from 0 to {len(value)}.", field="offset"
        )
    return Window(record, "".join(f"{step}." for step in steps), last, offset)


def _fields(value: Any) -> dict[str, Any]:
    return value if isinstance(value, Brief) else {}


def _count_within(whole: str | list[Any], offset: int, room: int) -> int:
    """About how many characters or entries from `offset` on take `room` bytes as JSON."""
    if isinstance(whole, list):
        return max(room // _BYTES_PER_ENTRY, 1)
    if len(whole) <= LEAST_CHARACTERS:
        return LEAST_CHARACTERS
    text = whole[offset : offset + room]
    size = len(dump_json(text)) - len('""')
    return max(len(text) if size <= room else len(text) * room // size, LEAST_CHARACTERS)


class Shortened:
    """A copy of a window's record in which each text or list takes about `room` bytes.

    What takes no more than `spared` bytes stays whole, even where there is less room.
    """

    def __init__(self, window: Window, room: int, spared: int = 0) -> None:
        self._spared = spared
        self.cuts: list[Cut] = []
        # What stands beside the field that is being read has been shown before.
        self._room = min(room, LEAST_CHARACTERS) if window.field else room
        self._window, self._window_room = window, room
        self.record = (self._record if window.field else self._copy)(window.record, window.path)

    def _copy(self, value: Any, path: str) -> Any:
        if len(dump_json(value)) <= max(self._room, self._spared):
            return value
        if isinstance(value, list):
            return [self._copy(item, f"{path}{index}.") for index, item in enumerate(value)]
        return self._record(value, path) if isinstance(value, Brief) else value

    def _record(self, record: Any, path: str) -> Any:
        fields, unfinished = dict(record), False
        for name in sorted(fields, key=lambda name: name not in _CONTINUED):
            if unfinished and (name.endswith("cursor") or name in _LIKE_CURSORS):
                fields[name] = None  # it would skip what was left out
            elif unfinished and name == "has_more":
                fields[name] = True
            else:
                place = len(self.cuts)
                fields[name] = self._field(record, name, path + name)
                if name in _CONTINUED and self.cuts[place:]:
                    cut = self.cuts[place]
                    unfinished |= cut.record is record and cut.end < cut.size
        return Brief(record.record, {k: v for k, v in fields.items() if v is not None})

    def _field(self, record: Any, name: str, path: str) -> Any:
        value = record[name]
        if any(value is content for content in self._window.left_out):
            self.cuts.append(Cut(value, None, path, "records", 1, 0, 0))
            return None
        if self._window.every_item and record is self._window.record and name == "items":
            return self._copy(value, f"{path}.")
        whole = _sliceable(value)
        if not isinstance(whole, str | list) or name.endswith("cursor"):
            return self._copy(value, f"{path}.") if isinstance(value, Brief) else value
        offset, room = 0, self._room
        if record is self._window.record and name == self._window.field:
            offset, room = self._window.offset, self._window_room
        if offset == 0 and _count_within(whole, 0, max(room, self._spared)) >= len(whole):
            return self._copy(value, f"{path}.") if isinstance(value, list) else value
        end = offset + _count_within(whole, offset, room)
        unit = "characters" if isinstance(whole, str) else "entries"
        self.cuts.append(Cut(record, name, path, unit, len(whole), offset, min(end, len(whole))))
        if isinstance(whole, str):
            return whole[offset:end]
        return [
            self._copy(item, f"{path}.{index}.")
            for index, item in enumerate(whole[offset:end], offset)
        ]
