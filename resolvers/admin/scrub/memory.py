"""Rewrites memory so that readers of its changes, as synced folders are, take the new text."""

import json
import os

from restante.resolvers.access.caller import Caller
from restante.resolvers.admin.item_paths import replace_paths
from restante.resolvers.admin.scrub.secret import Secret
from restante.resolvers.admin.scrub.tables import SQL, Fields, Table
from restante.resolvers.engine.unit import Unit
from restante.resolvers.memory.heads import heads_of
from restante.resolvers.memory.storing import revise
from restante.resolvers.memory.versions import versions_at
from restante.resolvers.search.unindex import reindex
from restante.schema.codec import canonical_json, digest

_NOTE = "Scrubbed by the server's operator"


async def rewrite_version(unit: Unit, table: Table, row: Fields, new: Fields) -> None:
    """Changes are found by comparing digests, and the rewritten version must equal no other.

    Its readers have other bytes than it now has. So it gets a random `metadata_digest`, which is
    never shown, and if it is current, a new revision repeats it with the true one.
    """
    key = collection, path, number = row["collection"], row["path"], row["revision"]
    await table.update(unit, key, new | {"metadata_digest": digest(os.urandom(16))})
    await unit.fetch(SQL.resize_revisions, *key, new.get("size", row["size"]) - row["size"])
    await unit.fetch(SQL.touch, [collection])
    await reindex(unit, [(collection, path)])
    [head] = (await heads_of(unit, (await unit.find_ids([collection])).values())).values()
    now = await versions_at(unit, head.revision, [path])
    if now[path].source == number:
        metadata = new.get("metadata", row["metadata"])
        true_digest = metadata and digest(canonical_json(json.loads(metadata)))
        # A revision's author is a subject, and Root is none.
        root, unit.caller = unit.caller, Caller(str(head.resource.row.owner), "root")
        await revise(
            unit, head, now, {path: now[path]._replace(metadata_digest=true_digest)}, _NOTE
        )
        unit.caller = root


async def rename(unit: Unit, secret: Secret, table: Table, collection: str, path: str) -> None:
    new = secret.name(path)
    numbers = await replace_paths(unit, collection, {path: new})
    row = await table.row(unit, (collection, new, max(numbers))) if numbers else None
    if row and row["digest"]:
        await rewrite_version(unit, table, row, {})
