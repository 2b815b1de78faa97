"""The `describe` tool: what a caller may run, by purpose, and how to call one operation."""

import re
from collections.abc import Iterable

from restante.app.mcp.present import RESULT_BYTES
from restante.app.mcp.toolbox import ToolResult, tool_result
from restante.schema.codec import dump_json
from restante.schema.core.registry import AnyOperation
from restante.schema.generate.json_schema import input_schema
from restante.schema.generate.mcp_tools import lean, needs_request_id
from restante.schema.operations.identity.whoami import Identity, covers_operation

# The namespaces of each purpose, the most used first. Any other is a purpose of its own.
_PURPOSES = {
    "mail": ("message", "inbox", "consumer"),
    "tasks": ("task", "lease"),
    "memory": ("memory",),
    "files": ("file", "transfer"),
    "team": ("directory", "group", "identity", "grant", "observe"),
    "topics": ("content", "discussion"),
    "requests": ("request", "batch"),
    "browsing": ("search", "discovery", "activity", "communication"),
    "outbound": ("tool", "job", "webhook"),
}
_PURPOSE_OF = {
    namespace: name for name, namespaces in _PURPOSES.items() for namespace in namespaces
}
# The end of a first sentence, or the start of a detail at its end.
_GIST_END = re.compile(r"[.;:] |\.$|, (?:with|so|which|the|newest|oldest|among) ")
_MORE = "Give `operation` one name for its arguments, or a purpose for whole descriptions."


def purpose(operation: AnyOperation) -> str:
    return _PURPOSE_OF.get(operation.namespace, operation.namespace)


def may_run(me: Identity, operation: AnyOperation) -> bool:
    """Whether the caller gets as far as the objects that it names, which may still refuse it."""
    return (
        covers_operation(me.ceiling.operations, operation.name)
        and (operation.permission != "owner" or me.role == "owner")
        # The writes that are open to anyone are ways to become a member.
        and not (operation.writes and (me.paused or operation.permission == "anyone"))
    )


def _listed(groups: dict[str, dict[str, str] | list[str]]) -> ToolResult:
    lines = []
    for name, group in groups.items():
        lines.append(f"# {name}")
        lines += map(": ".join, group.items()) if isinstance(group, dict) else [" ".join(group)]
    return tool_result({"status": "ok", "data": groups, "hint": _MORE}, "\n".join([*lines, _MORE]))


def listing(operations: Iterable[AnyOperation], *, whole: bool) -> ToolResult:
    """A line for each. If they do not all fit, the last purposes give only names."""
    lines: dict[str, dict[str, str]] = {name: {} for name in _PURPOSES}
    for operation in operations:
        line = operation.description if whole else _GIST_END.split(operation.description)[0]
        lines.setdefault(purpose(operation), {})[operation.name] = line
    groups: dict[str, dict[str, str] | list[str]] = {k: v for k, v in lines.items() if v}
    for name in reversed(groups):
        if len(dump_json(_listed(groups))) > RESULT_BYTES:
            groups[name] = list(groups[name])
    return _listed(groups)


def description(operation: AnyOperation) -> ToolResult:
    data = {
        "name": operation.name,
        "description": operation.description,
        "needs_request_id": needs_request_id(operation),
        "input": lean(input_schema(operation)),
    }
    return tool_result({"status": "ok", "data": data}, dump_json(data).decode())
