"""How a write's result is stored for its retries.

An inbox item in a result, as a claim gives, loses its body and metadata. Its feed number leads to
the revision that has them, so a text is stored once, and a purge reaches every replay.
"""

import json
from collections.abc import Iterator
from typing import Any

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.transaction import SQL
from restante.schema.codec import canonical_json
from restante.storage.postgres.database import Row, Sql

_ID_FIELDS = ("id", "resource", "transfer_id", "collection")


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    """All that a result holds, except users' own JSON."""
    if isinstance(value, dict):
        yield value
        value = [member for name, member in value.items() if name != "metadata"]
    if isinstance(value, list):
        for member in value:
            if isinstance(member, dict | list):
                yield from _objects(member)


def _texts(objects: list[dict[str, Any]]) -> list[tuple[int, dict[str, Any]]]:
    """The messages and posts of inbox items, each with its feed number."""
    items = (each for each in objects if "item_id" in each)
    return [(i["seq"], text) for i in items if (text := i.get("message") or i.get("post"))]


def pack(signed: bytes) -> tuple[bytes, list[str]]:
    """What to store of these bytes, and the ids by which a purge finds them."""
    objects = list(_objects(envelope := json.loads(signed)))
    ids = {id for each in objects for name in _ID_FIELDS if isinstance(id := each.get(name), str)}
    texts = _texts(objects)
    for _, text in texts:
        text.update(dict.fromkeys(text.keys() & {"body", "metadata"}))
    return canonical_json(envelope) if texts else signed, sorted(ids)


async def _contents(sql: Sql, seqs: list[int]) -> dict[int, Row]:
    return {row["seq"]: row for row in await sql.fetch(SQL.contents, seqs)}


async def unpack(context: Context, stored: bytes) -> tuple[dict[str, Any], bytes]:
    """The envelope, and the bytes that were signed."""
    envelope = json.loads(stored)
    # The first format stored the texts themselves.
    texts = [(seq, text) for seq, text in _texts(list(_objects(envelope))) if text["body"] is None]
    if not texts:
        return envelope, stored
    found = await context.look_up(_contents, [seq for seq, _ in texts])
    for seq, text in texts:
        text["body"] = found[seq]["body"]
        if "metadata" in text:
            text["metadata"] = json.loads(found[seq]["metadata"] or "null")
    return envelope, canonical_json(envelope)
