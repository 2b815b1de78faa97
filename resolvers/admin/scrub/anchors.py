"""What the ledger keeps of a scrub: where the text stood, and nothing by which to learn it.

An older copy of the data has the text at one of those places. It is read from there, and scrubbed
from the whole copy.
"""

import hashlib
from collections import defaultdict
from typing import Any

from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.admin.scrub.tables import Fields, Table
from restante.resolvers.engine.context import Context
from restante.resolvers.files import contents
from restante.resolvers.files.contents import Content
from restante.storage.blobs import BlobStoreError

_OF_A_COLUMN = 50


def _hash(*parts: object, digits: int) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:digits]


def _check(tag: str, text: str) -> str:
    """16 bits: enough to notice that a place holds something else, and too few to test guesses."""
    return _hash(tag, text, digits=4)


def _surroundings(table: Table, row: Fields, column: str, text: str) -> str:
    parts = (*table.key_of(row), row[column])
    return _hash(*(str(part).replace(text, "") for part in parts), digits=8)


class Anchors:
    def __init__(self, secret: Secret) -> None:
        self._secret = secret
        self._rows: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._contents: list[tuple[str, int]] = []

    def add_row(self, table: Table, column: str, row: Fields) -> None:
        text, value = self._secret.text, row[column]
        if isinstance(value, str) and (offset := value.find(text)) >= 0:
            anchors = self._rows[f"{table.name}.{column}"]
            if len(anchors) < _OF_A_COLUMN:
                anchors.append((offset, _surroundings(table, row, column, text)))

    def add_content(self, id: str, offset: int) -> None:
        if len(self._contents) < _OF_A_COLUMN:
            self._contents.append((id, offset))

    def entry(self) -> dict[str, Any]:
        text, tag = self._secret.text, self._secret.tag
        sizes = {"characters": len(text), "bytes": len(text.encode())}
        places = {"rows": dict(self._rows), "contents": self._contents}
        return {"tag": tag, "check": _check(tag, text), **sizes, **places}


async def recover(context: Context, tables: dict[str, Table], entry: dict[str, Any]) -> str | None:
    """The text, if this copy has it at one of the places."""
    for id, offset in entry["contents"]:
        content = Content(context.space.id, id, offset + entry["bytes"], "")
        try:
            text = (await contents.read(context.services, content, offset)).decode()
        except (BlobStoreError, UnicodeDecodeError):
            continue
        if _check(entry["tag"], text) == entry["check"]:
            return text
    for place, anchors in entry["rows"].items():
        name, column = place.split(".")
        known, offsets = {*map(tuple, anchors)}, {offset for offset, _ in anchors}
        async for row in tables[name].rows(context):
            for offset in offsets if row[column] else ():
                text = row[column][offset : offset + entry["characters"]]
                if (
                    len(text) == entry["characters"]
                    and _check(entry["tag"], text) == entry["check"]
                    and (offset, _surroundings(tables[name], row, column, text)) in known
                ):
                    return str(text)
    return None
