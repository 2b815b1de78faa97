"""Models and proxies fill the arguments that they do not use. Such a value means "left out"."""

from typing import Any

from restante.app.mcp.coerce import coerce, type_of
from restante.schema.generate.json_schema import Schema

_PLACEHOLDERS: tuple[object, ...] = (None, "", "null", 0, [], {})
# Where an empty value says something that leaving it out does not.
_MEANT = {
    "content.post_edit attachments": [],
    "discovery.query_save query.expand.children": {},
    "discovery.query_save query.expand.replies": {},
    "discovery.read_query expand.children": {},
    "discovery.read_query expand.replies": {},
    "git.configure description": "",
    "inbox.renew seconds": 0,
    "member.set daily_writes": 0,
    "memory.diff from_revision": 0,
    "memory.publish items.metadata": {},
    "transfer.open size": 0,
}
# A call needs one of each group, so "" or "null" is its content where no other is given.
_ALTERNATIVES = (
    ("text", "append", "old", "delete"),
    ("text", "data"),
    ("text", "file"),
    ("body", "source"),
    ("items", "delete", "manifest"),
    ("terms", "exact", "title", "cursor"),
)
_CONTENT_TYPES = {"text": str, "append": str, "old": str, "body": str, "terms": str, "items": list}


def is_placeholder(value: Any) -> bool:
    return value in _PLACEHOLDERS  # and so is False, which equals 0


def _is_blank(value: Any, schema: Schema) -> bool:
    if isinstance(value, bool) and type_of(schema) == "boolean":
        return False
    if isinstance(value, dict) and schema.get("required"):
        return all(map(is_placeholder, value.values()))
    return is_placeholder(value)


def _contents(given: dict[str, Any], properties: dict[str, Schema]) -> set[str]:
    """The arguments that hold what the call is about, however empty they look."""
    contents = set()
    for group in _ALTERNATIVES:
        if properties.keys() >= set(group) and all(is_placeholder(given.get(n)) for n in group):
            values = [given.get(name) for name in group]
            offered = [n for n in group if isinstance(given.get(n), _CONTENT_TYPES.get(n, ()))]
            # A filler repeats itself, so the value that stands out is the one that was meant.
            meant = [name for name in offered if values.count(given[name]) == 1]
            contents.update((meant or [name for name in offered if not given[name]])[:1])
    if isinstance(given.get("new"), str) and (
        "old" in contents or not is_placeholder(given.get("old"))
    ):
        contents.add("new")
    return contents


def _cleaned(value: Any, schema: Schema, prefix: str) -> Any:
    if isinstance(value, dict) and "properties" in schema:
        return _without(value, schema, prefix)
    if isinstance(value, list) and (items := schema.get("items")):
        # In a list of names, "null" may well be one.
        kept = [item for item in value if item == "null" or not _is_blank(item, items)]
        return [_cleaned(item, items, prefix) for item in kept]
    return value


def _without(given: dict[str, Any], schema: Schema, prefix: str) -> dict[str, Any]:
    properties = schema["properties"]
    kept = {*schema.get("required", ()), *_contents(given, properties)}
    arguments = {}
    for name, value in given.items():
        if name not in properties:  # for validation to refuse
            arguments[name] = value
            continue
        cleaned = _cleaned(value, properties[name], f"{prefix}{name}.")
        meant = _MEANT.get(prefix + name)
        if meant is not None and type(cleaned) is type(meant):
            blank = cleaned == "null"
        else:
            blank = _is_blank(cleaned, properties[name])
        if name in kept or not blank:
            arguments[name] = cleaned
    return arguments


def without_placeholders(given: dict[str, Any], schema: Schema, operation: str) -> dict[str, Any]:
    return _without(coerce(given, schema), schema, f"{operation} ")
