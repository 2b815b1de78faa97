"""Stored request results repeat what they answered: a claim holds whole messages.

They are rewritten and not deleted, so that a retry still replays and cannot bring the secret back.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from restante.resolvers.admin.purge.targets import SQL
from restante.resolvers.engine.result_format import stored_json, with_json
from restante.resolvers.engine.transaction import SQL as COMMIT
from restante.resolvers.engine.unit import Unit
from restante.schema.codec import canonical_json, digest
from restante.schema.operations.admin.purge import PURGED
from restante.storage.postgres.rows import RequestRow

NO_BYTES = digest(b"")

# A replay goes through the same result types, so each field keeps a value that it may have.
_TOMBSTONE: dict[str, Any] = {
    **dict.fromkeys(("title", "summary", "name"), PURGED),
    **dict.fromkeys(("body", "content", "text"), ""),
    **dict.fromkeys(("kind", "metadata", "note", "description", "options", "choice")),
    "size": 0,
    "tags": [],
}


@dataclass
class Traces:
    """What marks a part of a result as being about something purged."""

    ids: set[str] = field(default_factory=set)
    post_ids: set[str] = field(default_factory=set)
    choices: set[str] = field(default_factory=set)  # replies that chose a purged option
    digests: set[str] = field(default_factory=set)
    collections: set[str] = field(default_factory=set)
    revisions: set[tuple[str, int]] = field(default_factory=set)  # whose notes are gone
    paths: dict[str, dict[str, str]] = field(default_factory=dict)  # by collection: old to new

    def _wipe(self, members: dict[str, Any], id: str = "") -> None:
        def text(name: str) -> str:
            return value if isinstance(value := members.get(name), str) else ""

        id = id or text("id") or text("resource") or text("transfer_id")
        if id in self.ids:
            for name in members.keys() & _TOMBSTONE.keys():
                if name == "metadata" or not isinstance(members[name], dict | None):
                    members[name] = _TOMBSTONE[name]
            if isinstance(answer := members.get("answer"), dict):
                answer["choice"] = PURGED
        if id in self.choices and text("choice"):
            members["choice"] = PURGED
        if id in self.post_ids and text("path"):
            members["path"] = f"{text('path').rpartition('/')[0]}/{id}.md"
            for file in members.get("attachments") or ():
                if isinstance(file, dict):  # a projection has only their ids
                    file["path"] = f"{members['path']}/{file['id']}"
        if new := self.paths.get(text("collection")):
            for item in members.get("items") or ():
                item["path"] = new.get(item["path"], item["path"])
        if text("digest") in self.digests:
            members["digest"] = NO_BYTES
        if text("note") and (
            text("collection") in self.ids
            or (text("collection"), members.get("revision")) in self.revisions
        ):
            members["note"] = None

    def wipe(self, value: Any) -> None:
        if isinstance(value, dict):
            self._wipe(value)
            match value:  # a projection, which a batch stores, need not say what it is about
                case {"receipt": _, "resources": [*refs], "data": {"projection": [*projection]}}:
                    for ref, facts in zip(refs, projection, strict=True):
                        self._wipe(facts, ref["id"])
            value = [member for name, member in value.items() if name != "metadata"]
        if isinstance(value, list):
            for member in value:
                self.wipe(member)


async def rewrite_results(unit: Unit, traces: Traces) -> int:
    rewritten, named = 0, list(traces.ids | traces.collections | traces.choices | {*traces.paths})
    for key in await unit.fetch(SQL.results_naming, named):
        row = RequestRow(*(await unit.fetch(COMMIT.stored_request, *key))[0])
        traces.wipe(envelope := json.loads(stored := stored_json(row)))
        if (result := canonical_json(envelope)) != stored:
            await unit.fetch(SQL.rewrite_result, *key, with_json(row, result))
            rewritten += 1
    return rewritten
