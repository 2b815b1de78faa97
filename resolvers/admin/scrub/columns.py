"""The columns that hold users' texts, each with the way to rewrite it.

A scrub also reads every other column, and tells of a match there that it has to leave.
"""

import json
from collections.abc import Callable
from typing import Any

from restante.resolvers.admin.scrub.secret import Secret
from restante.schema.codec import dump_json

Rewrite = Callable[[Secret, Any], Any]


def _json_text(secret: Secret, text: str) -> str:
    value = json.loads(text)
    return text if (new := secret.users_json(value)) == value else dump_json(new).decode()


def _names(secret: Secret, names: list[str]) -> list[str]:
    return [*map(secret.name, names)]


_PROSE, _NAME = Secret.prose, Secret.name

COLUMNS: dict[str, dict[str, Rewrite]] = {
    "collections": {"description": _PROSE},
    "consumers": {"filter": Secret.our_json},
    "credentials": {"label": _PROSE},
    "deletions": {"name": _NAME},
    "deliveries": {"kind": _NAME},
    "git_repositories": {"description": _PROSE},
    "jobs": {"arguments": _json_text, "result": _json_text, "error": _PROSE},
    "leases": {"patterns": _names, "reason": _PROSE},
    "memory_revisions": {"note": _PROSE},
    "memory_versions": {"body": _PROSE, "metadata": _json_text},
    "message_terms": {"options": Secret.users_json, "choice": _PROSE, "answer_choice": _PROSE},
    "presence": {"status": _PROSE},
    "resources": {"name": _NAME, "tags": _names},
    "revisions": {"body": _PROSE, "title": _PROSE, "kind": _NAME, "metadata": _json_text},
    "saved_queries": {"name": _NAME, "query": _json_text},
    "secret_findings": {"findings": Secret.our_json},
    "transfers": {"name": _NAME},
    "webhook_attempts": {"problem": _PROSE},
}
# Parts of keys, which `memory.py` renames.
PATHS = {("memory_paths", "path"), ("memory_paths", "folded"), ("memory_versions", "path")}
# The others name a space or a subject.
_RENAMED_TYPES = ("post", "topic", "collection", "repository")


def rewrite_of(table: str, column: str, row: dict[str, Any]) -> Rewrite | None:
    if (table, column) == ("resources", "name") and not (
        row["parent"] and row["type"] in _RENAMED_TYPES
    ):
        return None
    if (table, column) == ("revisions", "title") and row["content"]:
        return _NAME  # of a file
    return COLUMNS.get(table, {}).get(column)


def ignores_case(table: str, column: str) -> bool:
    by_name = COLUMNS.get(table, {}).get(column) in (_NAME, _names, Secret.our_json)
    return by_name or (table, column) in PATHS or table in ("requests", "search_entries")
