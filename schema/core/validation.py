"""Turns pydantic's complaints into one error that names the field and the remedy."""

from collections.abc import Iterator
from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from restante.schema.core.errors import INVALID_ARGUMENT, ErrorCode, quoted

M = TypeVar("M", bound=BaseModel)

_LISTED_FAULTS = 5000
_SAMPLE = 50


def _start_of(value: Any) -> Any:
    """The value with only the first members of each array and object."""
    if isinstance(value, dict):
        return {key: _start_of(member) for key, member in islice(value.items(), _SAMPLE)}
    return [_start_of(member) for member in value[:_SAMPLE]] if isinstance(value, list) else value


def _instead_of(path: str, model: type[BaseModel]) -> str:
    known = list(model.model_fields)
    if close := get_close_matches(path, known, 1):
        return f"Did you mean {close[0]!r}?"
    if "." in path or not known:  # the fields at hand are only those of the top level
        return "Leave it out."
    return f"The fields are {', '.join(known)}."


def validate(model: type[M], value: Any, code: ErrorCode) -> M:
    try:
        valid: M = model.__pydantic_validator__.validate_python(value)
    except ValidationError as error:
        if (count := error.error_count()) > _LISTED_FAULTS:
            # Listing them would take longer than finding them did, and the first tells as much.
            if (sample := _start_of(value)) != value:
                validate(model, sample, code)
            raise code(f"{count} values are not valid. Send fewer to learn which.") from None
        # Inputs stay out of the message: they may be secrets.
        problems = error.errors(include_url=False, include_input=False)
        # A misspelt field explains the missing one, so it goes first.
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        path = ".".join(map(str, problem["loc"]))[:200]
        name = quoted(path) if path else "The value"
        match problem["type"]:
            case "missing":
                message = f"{name} is required. Add it."
            case "extra_forbidden":
                message = f"{name} is not a known field. {_instead_of(path, model)}"
            case "value_error":
                message = f"{name} {problem['ctx']['error']}."
            case "model_type" | "dict_type":
                message = f"{name} must be a JSON object."
            case _:
                message = f"{name} is not valid: {problem['msg']}."
        raise code(message, field=path or None) from None
    return valid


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
                raise INVALID_ARGUMENT(
                    f"{quoted(path)} holds U+{ord(character):04X}, which text cannot store. "
                    "Remove it, or send the bytes as a file.",
                    field=path[:200] or None,
                )
