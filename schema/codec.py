"""Bytes and JSON as the protocol spells them."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import orjson

from restante.schema.core import errors
from restante.schema.core.limits import JSON_DEPTH
from restante.schema.wire import b64 as b64
from restante.schema.wire import canonical_json as canonical_json
from restante.schema.wire import digest as digest
from restante.schema.wire import unb64 as unb64


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise errors.DUPLICATE_JSON_KEY(
                    f"The key {errors.quoted(key)} is in one object twice. Send it once."
                )
            seen.add(key)
    return members


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise errors.NON_FINITE_FLOAT("JSON numbers must be finite. Send this one as a string.")
    return number


_strict = json.JSONDecoder(object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(JSON_DEPTH.default):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def parse_json(data: bytes) -> Any:
    """Parse a caller's JSON, refusing whatever two parsers could read differently."""
    try:
        value = _strict.decode(data.removeprefix(codecs.BOM_UTF8).decode())
        too_deep = data.count(b"{") + data.count(b"[") > JSON_DEPTH.default and _too_deep(value)
    except RecursionError:
        too_deep = True
    except UnicodeDecodeError as error:
        raise errors.INVALID_JSON(f"Byte {error.start} is not UTF-8. Send JSON in UTF-8.") from None
    except ValueError as error:
        raise errors.INVALID_JSON(f"This is not valid JSON: {error}.") from None
    if too_deep:
        raise errors.JSON_TOO_DEEP(f"JSON may nest {JSON_DEPTH.default} deep. Flatten it.")
    return value


def dump_json(value: Any) -> bytes:
    """The fast spelling, for answers. Records count as objects."""
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:  # metadata may hold integers beyond 64 bits
        return json.dumps(value, separators=(",", ":"), default=vars).encode()


def format_time(moment: datetime) -> str:
    # Three times as fast as isoformat, which shows in a page, but it leaves out a zero fraction.
    text = orjson.dumps(moment.astimezone(UTC), option=orjson.OPT_UTC_Z)[1:-1].decode()
    return text if moment.microsecond else text[:-1] + ".000000Z"


def pasted_secret(text: str) -> str:
    """Without the spaces, quotes and punctuation around it, which no secret starts or ends with."""
    found = re.search(r"[A-Za-z0-9_-](.*[A-Za-z0-9_-])?", text, re.DOTALL)
    return found[0] if found else ""


def _strings(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(key, path)
            yield from _strings(child, f"{path}.{key}" if path else str(key))


def refuse_unstorable_text(arguments: Any) -> None:
    """PostgreSQL holds all of Unicode but NUL and lone surrogates."""
    try:
        if b"\\u0000" not in orjson.dumps(arguments):
            return
    except orjson.JSONEncodeError:
        pass  # a surrogate, or only a very large integer: the walk tells which
    for path, text in _strings(arguments, ""):
        for character in text:
            if character == "\0" or "\ud800" <= character <= "\udfff":
                raise errors.INVALID_ARGUMENT(
                    f"{errors.quoted(path)} holds U+{ord(character):04X}, which text cannot store. "
                    "Remove it, or send the bytes as a file.",
                    field=path[:200] or None,
                )
