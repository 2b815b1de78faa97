"""How a write's result is stored for its retries.

An inbox item in a result, as a claim gives, loses its body and metadata. Its feed number leads to
the revision that has them, so a text is stored once, and a purge reaches every replay. A task's
texts are replaced by the numbers of their revisions in the same way.
"""

import json
from collections.abc import Mapping
from typing import Any

from restante.resolvers.engine.context import Context
from restante.resolvers.engine.result_format import stored_json
from restante.resolvers.engine.transaction import SQL
from restante.schema.codec import canonical_json
from restante.schema.operations.mail.terms import WITHDRAWN
from restante.storage.postgres.database import Row, Sql
from restante.storage.postgres.rows import RequestRow

_ID_FIELDS = ("id", "resource", "transfer_id", "collection")
_TASK_TEXTS = {"title": "title", "body": "body", "note": "body"}  # with their revisions' columns


def _objects(envelope: dict[str, Any]) -> list[dict[str, Any]]:
    """All that a result holds, except users' own JSON."""
    objects: list[dict[str, Any]] = []
    values: list[Any] = [envelope]
    for value in values:  # which grows meanwhile
        if type(value) is dict:
            objects.append(value)
            values += [member for name, member in value.items() if member and name != "metadata"]
        elif type(value) is list:
            values += value
    return objects


def _texts(objects: list[dict[str, Any]]) -> list[tuple[int, dict[str, Any]]]:
    """The messages and posts of inbox items, each with its feed number."""
    items = (each for each in objects if "item_id" in each)
    return [(i["seq"], text) for i in items if (text := i.get("message") or i.get("post"))]


def _task_texts(objects: list[dict[str, Any]]) -> list[tuple[dict[str, Any], str]]:
    """Each task, or notice of one, with each of its fields that has a text."""
    tasks = (each for each in objects if "blocked_by" in each or "task_id" in each)
    return [(task, field) for task in tasks for field in _TASK_TEXTS if task.get(field)]


def pack(signed: bytes, sources: Mapping[tuple[str, str, str], int]) -> tuple[bytes, list[str]]:
    """What to store of these bytes, and the ids by which a purge finds them."""
    objects = _objects(envelope := json.loads(signed))
    ids = {id for each in objects for name in _ID_FIELDS if isinstance(id := each.get(name), str)}
    texts = _texts(objects)
    for _, text in texts:
        text.update(dict.fromkeys(text.keys() & {"body", "metadata"}))
    for task, field in _task_texts(objects) if sources else ():
        task[field] = {"seq": sources[task.get("id") or task["task_id"], field, task[field]]}
    return canonical_json(envelope) if texts or sources else signed, sorted(ids)


async def _contents(sql: Sql, seqs: list[int]) -> dict[int, Row]:
    return {row["seq"]: row for row in await sql.fetch(SQL.contents, seqs)}


async def unpack(context: Context, row: RequestRow) -> tuple[dict[str, Any], bytes]:
    """The envelope, and the bytes that were signed."""
    stored = stored_json(row)
    objects = _objects(envelope := json.loads(stored))
    # The first format stored the texts themselves.
    texts = [(seq, text) for seq, text in _texts(objects) if text["body"] is None]
    task_texts = [(task[field]["seq"], task, field) for task, field in _task_texts(objects)]
    if not (texts or task_texts):
        return envelope, stored
    seqs = [seq for seq, _ in texts] + [seq for seq, _, _ in task_texts]
    found = await context.look_up(_contents, seqs)
    for seq, task, field in task_texts:
        task[field] = found[seq][_TASK_TEXTS[field]]
    for seq, text in texts:
        text["body"] = found[seq]["body"]
        if "metadata" in text:
            text["metadata"] = json.loads(found[seq]["metadata"] or "null")
        if "to" in text and text["title"] != found[seq]["title"] == WITHDRAWN:  # since the claim
            text.update(state="withdrawn", title=WITHDRAWN, attachments=[], options=None)
    return envelope, canonical_json(envelope)
