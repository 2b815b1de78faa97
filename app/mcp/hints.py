"""Tells a model why a page is empty, so that it does not take that for "there is nothing"."""

from typing import Any

from restante.app.mcp.toolbox import ToolCall
from restante.schema.core.registry import AnyOperation
from restante.schema.generate.json_schema import input_schema

# The filters whose descriptions do not start with "Only".
_OTHER_FILTERS = {
    *("after", "before", "created_after", "created_before", "updated_after", "updated_before"),
    *("exact", "not_terms", "title", "state", "depth", "revision", "since"),
}
_MOST_PROBES = 4


def _filters(operation: AnyOperation, arguments: dict[str, Any]) -> list[str]:
    return [
        name
        for name, schema in input_schema(operation)["properties"].items()
        if arguments.get(name) not in (None, schema.get("default"))
        and (name in _OTHER_FILTERS or schema.get("description", "").startswith("Only"))
    ]


def _listed(names: list[str], joint: str) -> str:
    return f" {joint} ".join(f"`{name}`" for name in names)


async def why_empty(call: ToolCall, operation: AnyOperation, given: dict[str, Any]) -> str | None:
    """It quotes no value, so it holds only the server's words."""
    if operation.name == "task.claim":
        return (
            "That task is not ready. Call task.get to see who holds it or what it waits for."
            if given.get("id")
            else "No task is ready for you. Set `wait` for one, or call task.list for the board."
        )
    filters = _filters(operation, given)
    if given.get("cursor"):
        return "Nothing follows this cursor. Leave it out to start again."
    if filters == ["pending"]:
        return "Nothing is pending. With pending: false you see what you have processed."
    filters = [name for name in filters if name != "pending"]
    if not filters:
        return None
    if operation.writes or len(filters) > _MOST_PROBES:
        return f"Nothing matches {_listed(filters, 'and')}."

    async def has_items_without(*names: str) -> bool:
        wider = {key: value for key, value in given.items() if key not in (*names, "wait")}
        result = await call.run(operation, wider | {"limit": 1})
        return not result.error and bool(operation.load_result(result.unwrap()).items)

    causes = [name for name in filters if await has_items_without(name)]
    if causes == ["after"] and given.get("wait"):
        return "No answer yet. Without `wait` you see the thread's earlier items."
    if causes:
        return f"Emptied by {_listed(causes, 'or')}: there are items without that filter."
    if len(filters) > 1 and await has_items_without(*filters):
        return f"Emptied by {_listed(filters, 'and')}: there are items without these filters."
    return f"There is nothing, also without {_listed(filters, 'and')}."
