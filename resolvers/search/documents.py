"""What can be found, as it stands now. The index is built from this, and hits are checked on it."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from restante.resolvers.access.cache import Resource
from restante.resolvers.engine.context import Context
from restante.schema.operations.search.lexical import HitType, TextField
from restante.storage.postgres.database import Row
from restante.storage.postgres.rows import ResourceRow
from restante.storage.postgres.sql import Queries

SQL = Queries("search/index")

Key = tuple[str, str]  # a resource, and the path of an item in it or ""

_COLUMNS = len(ResourceRow._fields)


@dataclass(frozen=True, slots=True)
class Document:
    resource: Resource
    item: str
    type: HitType
    version: int  # changes whenever anything that is indexed does
    revision: str
    author: str
    name: str
    title: str | None
    kind: str | None
    has_attachment: bool
    file: str | None  # holds its text, which `texts` lacks until that is fetched
    size: int
    created_at: datetime
    modified_at: datetime
    texts: dict[TextField, str]

    @property
    def key(self) -> Key:
        return self.resource.id, self.item

    @property
    def id(self) -> str:
        if self.type == "task":  # its newest text is a message in its thread
            return "r" + str(self.resource.row.thread)[1:]
        return "/".join(filter(None, self.key))

    @property
    def path(self) -> str:
        return "/".join(filter(None, [self.resource.path, self.item]))

    @property
    def caption(self) -> str:
        """What its author called it, if anything."""
        return self.texts["name"].replace("\n", ": ")

    @property
    def owner(self) -> str:
        return self.resource.row.owner or self.author


def _words_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _words_in([*value, *value.values()])
    elif isinstance(value, list):
        for member in value:
            yield from _words_in(member)
    elif value is not None:
        yield str(value)


def _document(resource: Resource, row: Row) -> Document:
    own, item, title = resource.row, row["item"], row["title"]
    name = item or (title if own.type == "file" else own.name)
    given_name = "" if name.startswith(own.id) else name.removesuffix(".md" * (own.type == "post"))
    title = None if own.type == "file" else title
    metadata = [row["kind"], own.tags, row["metadata"] and json.loads(row["metadata"])]
    return Document(
        resource=resource,
        item=item,
        type="memory" if item else "task" if row["is_task"] else own.type,  # type: ignore[arg-type]
        version=row["version"],
        revision=row["shown"],
        author=own.owner if own.type == "post" and own.owner else row["author"],
        name=name,
        title=title,
        kind=row["kind"],
        has_attachment=row["has_attachment"],
        file=row["file"],
        size=row["size"],
        created_at=row["first_at"],
        modified_at=row["last_at"],
        texts={
            "body": row["body"] or "",
            "name": "\n".join(filter(None, [given_name, title])),
            "metadata": "\n".join(_words_in(metadata)),
        },
    )


async def load_documents(
    context: Context, keys: Collection[Key], *, texts: bool = True
) -> dict[Key, Document]:
    """Those that exist and can be found. Without `texts`, only names. Not authorized."""
    if not keys:
        return {}
    rows = await context.fetch(SQL.documents, *zip(*keys, strict=True), texts)
    resources = await context.place([ResourceRow(*row[:_COLUMNS]) for row in rows])
    documents = map(_document, resources, rows)
    return {document.key: document for document in documents}
