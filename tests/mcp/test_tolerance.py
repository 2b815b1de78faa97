"""The agent tools take what models and their hosts really send."""

import asyncio
import copy

import pytest

from restante.app.mcp.agent import AgentTools
from restante.app.mcp.toolbox import Caller, ToolCall
from restante.schema.core.errors import NOT_FOUND
from restante.schema.core.registry import REGISTRY
from restante.schema.core.result import Result
from restante.schema.generate.json_schema import input_schema
from tests.mcp.test_agent import tool  # noqa: F401
from tests.support.agents import fresh_id, refused
from tests.support.posts import post, topic

# ruff: noqa: F811

PLACEHOLDERS = ["", 0, [], {}, None, "null"]
TOOLS = {tool["name"]: tool["inputSchema"] for tool in AgentTools().definitions()}
OPERATIONS = {op.agent_tool.name: op for op in REGISTRY.catalogue() if op.agent_tool}


def filled(arguments, schema, placeholder):
    """With the placeholder in every optional argument that is not given, at any depth."""
    if isinstance(arguments, list):
        return [filled(item, schema["items"], placeholder) for item in arguments]
    if not isinstance(arguments, dict) or "properties" not in schema:
        return arguments
    return {
        name: filled(arguments[name], inner, placeholder) if name in arguments else placeholder
        for name, inner in schema["properties"].items()
    }


async def passed_on(name, arguments):
    """What a tool hands to its operation."""
    seen = []

    async def run(operation, given, **_):
        seen.append(given)
        return Result.failure(NOT_FOUND())

    call = ToolCall(name, arguments, {}, Caller(run))
    result = await AgentTools().call(call)
    return seen[-1] if seen else result["structuredContent"]


def plain_calls(sent, item, task):
    return {
        "whoami": {},
        "describe": {},
        "call": {"operation": "memory.list"},
        "search": {"terms": "hello"},
        "inbox": {},
        "read": {"id": sent},
        "memory_read": {"collection": "notes"},
        "memory_write": {"collection": "notes", "items": [{"path": "a", "append": "x"}]},
        "upload": {"name": "a.txt", "text": "x"},
        "send": {"to": ["alice"], "body": "x"},
        "lease": {"patterns": [fresh_id()]},
        "claim": {},
        "task_create": {"title": "x", "to": ["alice"]},
        "task_claim": {},
        "task_update": {"id": task, "note": "x"},
        "ack": {"items": [{"item_id": item, "stage": "received"}]},
    }


@pytest.mark.parametrize("placeholder", PLACEHOLDERS, ids=repr)
async def test_every_optional_argument_takes_every_placeholder(tool, alice, bob, placeholder):
    sent = await alice.send(bob)
    await alice.send(bob)
    await bob.call("memory.write", collection="notes", items=[{"path": "a", "text": "hello"}])
    item = (await bob.inbox())[0]["item_id"]
    task = await bob.call("task.create", to=["bob"], tasks=[{"title": "x"}] * 2)
    for name, listed in TOOLS.items():
        routes = [(name, listed)]
        if operation := OPERATIONS.get(name):
            routes.append(("call", input_schema(operation)))
        for route, schema in routes:
            plain = plain_calls(sent["id"], item, task["id"])[name]
            full = filled(plain, schema, placeholder)
            if route != name:
                plain = {"operation": operation.versioned_name, "arguments": plain}
                full = filled(plain | {"arguments": full}, TOOLS["call"], placeholder)
            if "request_id" in listed.get("required", ()):
                plain["request_id"] = full["request_id"] = fresh_id()
            full |= {"wait_for_previous": True, "toolCallId": "call_1"}
            assert await passed_on(route, full) == await passed_on(route, plain), (route, name)
            result = await tool(bob, route, **full)
            assert result["status"] == "ok", (route, name, result)
            assert result["data"].get("items") != [], (route, name)


@pytest.mark.parametrize("placeholder", PLACEHOLDERS, ids=repr)
async def test_call_passes_a_placeholder_on_only_where_it_has_a_meaning(placeholder):
    passed = set()
    for operation in REGISTRY.catalogue():
        schema = input_schema(operation)
        required = schema.get("required", ())
        optional = {name: placeholder for name in schema["properties"] if name not in required}
        if not operation.carries_secret:
            given = {"operation": operation.name, "arguments": optional, "request_id": "1"}
            got = await passed_on("call", given)
            passed |= {
                f"{operation.name} {name}" for name in optional if got.get(name, 1) == placeholder
            }
    posts = {"content.post_create body", "content.post_edit body", "discussion.reply body"}
    texts = {"file.upload text", "discovery.lexical_search terms", "git.configure description"}
    assert passed - {"memory.read file_offset"} == {
        "''": posts | texts,
        "0": {
            "inbox.renew seconds",
            "member.set daily_writes",
            "memory.diff from_revision",
            "transfer.open size",
        },
        "[]": {"content.post_edit attachments", "memory.publish items"},
        "'null'": posts,
    }.get(repr(placeholder), set())


@pytest.mark.parametrize("placeholder", PLACEHOLDERS, ids=repr)
@pytest.mark.parametrize(
    "edit",
    [{"text": ""}, {"old": "a", "new": ""}, {"old": "a", "new": "null"}, {"delete": True}],
    ids=repr,
)
async def test_an_edit_keeps_its_empty_content(edit, placeholder):
    plain = {"collection": "c", "request_id": "1", "items": [{"path": "p"} | edit]}
    full = filled(plain, TOOLS["memory_write"], placeholder)
    assert (await passed_on("memory_write", full))["items"] == plain["items"]


async def test_null_can_be_content():
    assert (await passed_on("search", {"terms": "null", "cursor": ""}))["terms"] == "null"
    letter = {"to": ["bob"], "body": "null", "metadata": {"a": "", "b": None}}
    assert await passed_on("send", copy.deepcopy(letter) | {"request_id": "1"}) == letter


async def test_a_placeholder_is_no_request_id_and_unknown_arguments_are_refused(tool, alice):
    for placeholder in PLACEHOLDERS:
        result = await tool(alice, "send", to="alice", body="x", request_id=placeholder)
        assert result["error"]["field_path"] == "request_id"
    for name in "whoami", "inbox", "describe":
        for unknown in {"colour": ""}, {"action": "delete"}:
            assert (await tool(alice, name, **unknown))["error"]["field_path"] in unknown


async def test_a_nested_null_is_left_out_by_rest_too(alice):
    edit = {"path": "a", "text": "x", "delete": None}
    assert (await alice.call("memory.write", collection="notes", items=[edit]))["changed"]
    with refused("invalid_argument", "items.0.colour"):
        await alice.call("memory.write", collection="notes", items=[edit | {"colour": None}])


async def test_an_empty_result_names_the_filter_that_emptied_it(tool, alice, bob):
    assert "Nothing is pending" in (await tool(bob, "inbox"))["text"]
    assert "also without `kind`" in (await tool(bob, "inbox", kind="task"))["text"]
    await alice.send(bob)
    await bob.call("memory.write", collection="notes", items=[{"path": "a", "text": "x"}])
    for name, arguments, cause in (
        ("inbox", {"sender": "alice", "kind": "task"}, "`kind`:"),
        ("inbox", {"sender": "bob", "kind": "task"}, "`sender` and `kind`:"),
        ("memory_read", {"collection": "notes", "path": "b"}, "`paths`:"),
        ("search", {"terms": "hello", "author": "alice", "type": "post"}, "`type`:"),
    ):
        result = await tool(bob, name, **arguments)
        assert result["hint"].startswith(f"Emptied by {cause}")
        assert result["hint"] in result["text"]
    assert "`kind`" in (await tool(bob, "claim", kind="task", request_id="1"))["hint"]
    assert "hint" not in await tool(bob, "inbox")


async def test_recipients_as_a_model_writes_them(tool, alice, bob, carol):
    async def recipients(sender, **arguments):
        sent = await tool(sender, "send", body="x", request_id=fresh_id(), **arguments)
        found = await sender.call("message.get", id=sent["data"]["id"])
        return sorted(each["handle"] for each in found["to"])

    for to in "carol,bob", "@carol, @bob", ["carol; bob"], '["carol", "bob", ""]':
        assert await recipients(alice, to=to) == ["bob", "carol"]
    first = (await bob.inbox())[0]["message"]["id"]
    for to in {}, *({"to": placeholder} for placeholder in PLACEHOLDERS):
        assert await recipients(bob, reply_to=first, **to) == ["alice"]
    assert await recipients(alice, reply_to=first) == ["bob", "carol"]
    for arguments, field in ({}, "to"), ({"reply_to": "r_" + "0" * 32}, "reply_to"):
        result = await tool(bob, "send", body="x", request_id="1", **arguments)
        assert result["error"]["field_path"] == field


async def test_either_id_names_a_message(tool, alice, bob, carol):
    sent = [(await alice.send(bob))["id"] for _ in range(6)]
    ids = [item["item_id"] for item in await bob.inbox()]
    assert (await tool(bob, "read", id=ids[0]))["data"]["id"] == sent[0]
    for stranger, id in (carol, ids[0]), (bob, ids[0][:-1] + "x"):
        assert (await tool(stranger, "read", id=id))["error"]["code"] == "not_found"
    assert (await tool(carol, "ack", items=[sent[0]]))["error"]["code"] == "not_found"
    await tool(bob, "ack", items=[{"item_id": sent[0], "stage": "processed"}, sent[1]])
    await tool(bob, "ack", message_id=sent[2])
    await tool(bob, "ack", through=sent[3])
    await tool(bob, "send", reply_to=ids[4], done=True, body="x", request_id="1")
    [claimed] = (await tool(bob, "claim", request_id="2"))["data"]["items"]
    assert claimed["message"]["id"] == sent[5]
    assert (await tool(bob, "ack", id=sent[5]))["error"]["code"] == "item_claimed"
    claim = claimed["item_id"]
    answered = await tool(bob, "send", reply_to=claim, done=True, body="x", request_id="3")
    assert "error" not in answered, answered["text"]
    assert await bob.inbox(pending=True) == []


async def test_a_post_is_acked_by_its_id(tool, alice, bob):
    place = await topic(alice)
    await bob.call("discussion.follow", id=place)
    written = await post(alice, place)
    assert (await tool(bob, "ack", items=written["id"]))["status"] == "ok"
    assert await bob.inbox(pending=True) == []


async def test_a_thread_by_the_names_that_models_guess(tool, alice, bob):
    sent = await alice.send(bob)
    for name in "thread", "thread_id", "message_id":
        arguments = {name: sent["thread"]}
        result = await tool(bob, "call", operation="message.thread", arguments=arguments)
        assert [found["id"] for found in result["data"]["items"]] == [sent["id"]]


async def test_a_wait_in_a_thread_is_for_an_answer(tool, alice, bob):
    task = await alice.send(bob, "the task")

    async def awaited(seconds):
        result = await tool(bob, "inbox", thread=task["thread"], wait=seconds)
        return [item["message"]["body"] for item in result["data"]["items"]]

    assert await awaited(0.01) == []
    await alice.send(bob, "a detail", reply_to=task["id"])
    assert await awaited(20) == ["a detail"]
    question = await bob.send(alice, "which?", reply_to=task["id"])
    found, _ = await asyncio.gather(awaited(20), alice.send(bob, "this", reply_to=question["id"]))
    assert found == ["this"]
    assert await awaited(0) == ["the task", "a detail", "this"]


async def test_a_read_that_skips_gives_no_checkpoint(alice, bob):
    sent = await alice.send(bob)
    with refused("invalid_argument", "after"):
        await bob.inbox(after=sent["seq"])
    for arguments in {"item": sent["id"]}, {"after": sent["seq"], "pending": True}:
        page = await bob.call("inbox.read", **arguments)
        with refused("invalid_cursor"):
            await bob.call("inbox.ack", checkpoint=page["cursor"])


@pytest.mark.parametrize("path", ["/home/a/dur.py", "C:\\a\\dur.py", "~/dur.py", "file:///dur.py"])
async def test_over_http_an_absolute_lease_is_refused(tool, alice, path):
    child = {"operation": "lease.acquire", "request_id": "2", "arguments": {"patterns": [path]}}
    for result in (
        await tool(alice, "lease", patterns=[path], request_id="1"),
        await tool(alice, "call", operation="lease.check", arguments={"paths": path}),
        await tool(
            alice, "call", operation="batch.atomic", arguments={"requests": [child]}, request_id="1"
        ),
    ):
        assert "from the top of the project" in result["error"]["message"]


async def test_a_refusal_sends_nobody_to_ask_themselves(alice, bob, carol):
    sent = await alice.send(bob)
    grant = {"to": "carol", "access": "read"}
    for agent, operation, more in (
        (alice, "content.archive", {}),
        (bob, "content.archive", {}),
        (alice, "grant.set", grant),
    ):
        with refused("permission_denied") as caught:
            await agent.call(operation, id=sent["id"], **more)
        assert "A message never changes" in caught.value.message
        assert "owner" not in caught.value.message
