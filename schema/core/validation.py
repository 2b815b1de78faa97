"""Turns pydantic's complaints into one error that names the field and the remedy."""

from difflib import get_close_matches
from itertools import islice
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from restante.schema.core.errors import ErrorCode, quoted

M = TypeVar("M", bound=BaseModel)

_LISTED_FAULTS = 5000
_SAMPLE = 50


def _start_of(value: Any) -> Any:
    """The value with only the first members of each array and object."""
    if isinstance(value, dict):
        return {key: _start_of(member) for key, member in islice(value.items(), _SAMPLE)}
    return [_start_of(member) for member in value[:_SAMPLE]] if isinstance(value, list) else value


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [model for part in get_args(annotation) for model in _models_in(part)]


def _instead_of(location: tuple[int | str, ...], model: type[BaseModel]) -> str:
    """Names the fields of that place, since a misspelt one may be a guard that must not go."""
    fields = model.model_fields
    for step in location[:-1]:
        if step in fields and (inner := _models_in(fields[str(step)].annotation)):
            fields = {name: field for each in inner for name, field in each.model_fields.items()}
    if close := get_close_matches(str(location[-1])[:200], list(fields), 1):
        return f"Did you mean {close[0]!r}?"
    return f"The fields are {', '.join(fields)}." if fields else "Leave it out."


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
                message = f"{name} is not a known field. {_instead_of(problem['loc'], model)}"
            case "value_error":
                message = f"{name} {problem['ctx']['error']}."
            case "model_type" | "dict_type":
                message = f"{name} must be a JSON object."
            case _:
                message = f"{name} is not valid: {problem['msg']}."
        raise code(message, field=path or None) from None
    return valid
