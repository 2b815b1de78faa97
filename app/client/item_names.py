"""The names that search gives to memory items: a collection's id or path, a slash and a path."""

import re

from restante.schema.core import errors
from restante.schema.core.errors import RestanteError, quoted

_ID = "r_[0-9a-f]{32}"
# A collection's path followed by an id names a file that was uploaded to it.
_ITEM = re.compile(rf"({_ID}|(?:/[^/]+/|/)?@[^/]+/memory/[^/]+(?!/{_ID}$))/(.+)")


def item_selection(name: object) -> dict[str, object] | None:
    """The arguments of `memory.read`, if `name` is that of a memory item."""
    match = _ITEM.fullmatch(name) if isinstance(name, str) else None
    return {"collection": match[1], "paths": [match[2]]} if match else None


def no_such_item(name: str) -> RestanteError:
    return errors.NOT_FOUND(
        f"There is no memory item {quoted(name)}. List its collection to see what it holds.",
        field="id",
    )
