"""Tools follow from any declaration: these use operations that the product does not have."""

import json

import pytest

from restante.app.mcp.agent import AgentTools
from restante.app.mcp.operations import AllTools, PacketTools, PublicTools
from restante.app.mcp.toolbox import Caller, ToolCall
from restante.schema.codec import dump_json
from restante.schema.core.models import Arguments, record
from restante.schema.core.registry import AgentTool, Operation, Registry
from restante.schema.core.result import Result


class ShelfArguments(Arguments):
    revision: int | None = None


@record
class Note:
    text: str


@record
class Shelf:
    revision: int
    items: list[Note]
    cursor: str


OLD = Operation("shelf.read", ShelfArguments, Shelf, "read", "Old.", "anyone")
NEW = Operation(
    "shelf.read",
    ShelfArguments,
    Shelf,
    "read",
    "New.",
    "anyone",
    2,
    agent_tool=AgentTool("shelf", "A."),
)
FILL = Operation("shelf.fill", ShelfArguments, Shelf, "transaction", "Fill.", "anyone")


@pytest.fixture
def registry():
    registry = Registry()
    for operation in OLD, NEW, FILL:
        registry.add(operation)
    return registry


async def call(tools, name, arguments, texts=(), meta=None):
    async def run(operation, arguments, *, request_id, expected_generations):
        data = {"revision": 3, "items": [{"text": text} for text in texts], "cursor": "end"}
        envelope = {"request_id": request_id, "operation": operation.versioned_name}
        return Result(envelope | {"status": "ok", "data": data})

    result = dump_json(await tools.call(ToolCall(name, arguments, meta or {}, Caller(run))))
    assert len(result) < 16_000
    return json.loads(result)["structuredContent"]


@pytest.mark.parametrize(
    ("view", "names"),
    [
        (PublicTools, ["shelf_read"]),
        (PacketTools, ["shelf.fill", "shelf.read@2"]),
        (AllTools, ["shelf.fill", "shelf.read@2"]),
        (AgentTools, ["shelf"]),
    ],
)
def test_views_list_the_newest_version(registry, view, names):
    assert [t["name"] for t in view(registry).definitions() if "shelf" in t["name"]] == names


@pytest.mark.parametrize(
    ("view", "name", "arguments", "ran"),
    [
        (PublicTools, "shelf_read", {}, "shelf.read@2"),
        (PublicTools, "shelf.read", {}, "shelf.read"),
        (AllTools, "shelf.read", {}, "shelf.read"),
        (AllTools, "shelf.read@2", {}, "shelf.read@2"),
        (AgentTools, "call", {"operation": "shelf.read"}, "shelf.read@2"),
        (AgentTools, "call", {"operation": "shelf.read@1"}, "shelf.read"),
    ],
)
async def test_older_versions_stay_callable(registry, view, name, arguments, ran):
    meta = {"msg/whole_envelope": True}
    assert (await call(view(registry), name, arguments, meta=meta))["operation"] == ran


async def test_any_long_text_can_be_read_whole(registry):
    tools, texts = AgentTools(registry), ["short", "".join(map(str, range(9000)))]
    result = await call(tools, "shelf", {}, texts)
    first, second = result["data"]["items"]
    text = second["text"]
    while read_on := result["shortened"][0].get("read_on"):
        assert read_on["arguments"]["arguments"] == {"revision": 3}
        result = await call(tools, read_on["tool"], read_on["arguments"], texts)
        text += result["data"]["text"]
    assert [first["text"], text] == texts


async def test_a_list_that_cannot_be_read_shorter_withholds_its_cursor(registry):
    tools, texts = AgentTools(registry), [f"note {number}" for number in range(2000)]
    result = await call(tools, "shelf", {}, texts)
    assert "cursor" not in result["data"]
    items = result["data"]["items"]
    while read_on := result["shortened"][0].get("read_on"):
        result = await call(tools, read_on["tool"], read_on["arguments"], texts)
        items += result["data"]["items"]
    assert [item["text"] for item in items] == texts
    assert result["data"]["cursor"] == "end"


async def test_a_long_result_of_a_write_is_read_from_its_status(registry):
    arguments = {"operation": "shelf.fill", "request_id": "one"}
    result = await call(AgentTools(registry), "call", arguments, ["x" * 50_000])
    read_on = result["shortened"][0]["read_on"]["arguments"]
    assert (read_on["operation"], read_on["arguments"]) == ("request.status", {"request_id": "one"})
