"""Some hosts send arrays, objects, numbers and booleans as strings of JSON."""

from typing import Any

from restante.schema.codec import parse_json
from restante.schema.core.errors import RestanteError
from restante.schema.generate.json_schema import Schema

_TYPES: dict[str, tuple[type, ...]] = {
    "array": (list,),
    "object": (dict,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
}


def _parsed(text: str, kind: str) -> Any:
    try:
        value = parse_json(text.encode(errors="surrogatepass"))
    except RestanteError:
        value = text
    if value is None or type(value) in _TYPES[kind]:
        return value
    # A lone name stands for a list of one.
    return [text] if kind == "array" and not text.startswith("[") else text


def type_of(schema: Schema) -> str | None:
    """Its type, without the null that an optional argument also takes."""
    kind: str | list[str] | None = schema.get("type")
    return kind[0] if isinstance(kind, list) else kind


def coerce(value: Any, schema: Schema) -> Any:
    """Read such strings as the schema means them. Validation refuses what still does not fit."""
    kind = type_of(schema)
    if kind not in _TYPES:
        return value
    if isinstance(value, str):
        value = _parsed(value, kind)
    if isinstance(value, dict) and (properties := schema.get("properties")):
        return {k: coerce(v, properties[k]) if k in properties else v for k, v in value.items()}
    if isinstance(value, list) and (items := schema.get("items")):
        return [coerce(item, items) for item in value]
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return value
