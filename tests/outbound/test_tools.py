"""Tools and their jobs, against loopback receivers that the operator has allowed."""
# ruff: noqa: F811

import asyncio
import json

import pytest
from aiohttp import web
from standardwebhooks import Webhook

from tests.support.agents import Space, refused
from tests.support.cli import msg  # noqa: F401
from tests.support.receivers import DROP, HANG, new_receiver, settle  # noqa: F401

SCHEMA = {
    "type": "object",
    "properties": {"text": {"$ref": "#/$defs/word"}},
    "additionalProperties": False,
    "$defs": {"word": {"type": "string", "pattern": "^([a-z]+)+$"}},
}


@pytest.fixture
async def server(new_server):
    server = await new_server()
    server.clock.stop()  # a retry falls due after as little as a second
    return server


@pytest.fixture
async def receiver(new_receiver, space):
    made = await new_receiver()
    await space.root("root.outbound_allow", origin=made.origin)
    return made


async def add_tool(agent, receiver, name="echo", **options):
    space, options = agent.space, {"input_schema": SCHEMA} | options
    tool = await space.root("root.tool_add", name=name, url=receiver.url, **options)
    await space.root("root.tool_grant", name=name, space=space.name, to=agent.handle)
    return tool


async def run(agent, name="echo"):
    return (await agent.call("tool.run", id=name, arguments={"text": "hi"}))["job_id"]


async def outcome(agent, id):
    """The job once it has ended, with the clock moved past each wait."""
    await settle(agent.server)
    while not (job := await agent.call("job.get", id=id))["finished_at"]:
        await settle(agent.server, 300)
    return job


async def test_a_job_is_accepted_signed_and_made_once(server, alice, bob, receiver):
    tool = await add_tool(alice, receiver)
    arguments = {"id": "/tools/echo", "arguments": {"text": "hi"}, "revision": tool["revision"]}
    accepted = await alice.request("tool.run", arguments, request_id="r")
    assert (accepted["status"], accepted["data"]["state"]) == ("accepted", "pending")
    id, received = accepted["data"]["job_id"], await receiver.next()
    assert Webhook(tool["secret"]).verify(received.body, received.headers) == {"text": "hi"}
    assert received.headers["Idempotency-Key"] == id
    assert received.headers["Restante-Subject"] == alice.subject
    assert (await alice.request("tool.run", arguments, request_id="r"))["data"] == accepted["data"]
    job = await outcome(alice, id)
    assert (job["state"], job["result"], len(receiver.seen)) == ("succeeded", {"ok": True}, 1)
    assert [each["id"] for each in (await alice.call("job.list"))["items"]] == [id]
    with refused("not_found"):
        await bob.call("job.get", id=id)


async def test_each_answer_has_its_outcome(server, alice, receiver):
    await add_tool(alice, receiver, "once")
    await add_tool(alice, receiver, "again", idempotent=True)
    cases = [
        ("once", [400], "failed"),
        ("once", [web.Response(status=302, headers={"Location": receiver.url})], "failed"),
        ("once", [500], "uncertain"),
        ("once", [DROP], "uncertain"),
        ("once", [429, 200], "succeeded"),
        ("once", [429] * 8, "failed"),
        ("again", [DROP, 409, 503, 200], "succeeded"),
        ("again", [409], "failed"),
        ("again", [500, 401], "uncertain"),
        ("again", [502] * 8, "uncertain"),
    ]
    for name, script, state in cases:
        receiver.script, receiver.seen = list(script), []
        job = await outcome(alice, await run(alice, name))
        keys = [each.headers["Idempotency-Key"] for each in receiver.seen]
        assert (job["state"], job["attempts"]) == (state, len(script)), script
        assert keys == [job["event_id"]] * len(script)


async def test_an_unreadable_answer_is_named(server, alice, receiver):
    await add_tool(alice, receiver)
    for body, word in (b"<html>", "not JSON"), (b"1" * (256 * 1024 + 1), "over 262144 bytes"):
        receiver.script = [web.Response(body=body)]
        job = await outcome(alice, await run(alice))
        assert (job["state"], job["result"]) == ("succeeded", None)
        assert word in job["error"]


async def test_a_call_that_never_left_is_safe_to_repeat(server, space, alice, receiver):
    await add_tool(alice, receiver)
    await space.root("root.outbound_remove", origin=receiver.origin)
    id = await run(alice)
    await settle(server)
    assert (await alice.call("job.get", id=id))["state"] == "pending"
    await space.root("root.outbound_allow", origin=receiver.origin)
    assert ((await outcome(alice, id))["state"], len(receiver.seen)) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("idempotent", "state", "calls"), [(False, "uncertain", 1), (True, "succeeded", 2)]
)
async def test_a_frozen_servers_job_is_taken_over(
    server, new_server, alice, receiver, idempotent, state, calls
):
    await add_tool(alice, receiver, idempotent=idempotent)
    receiver.script = [400]
    frozen = server.pause_at("after_tool_call")
    id = await run(alice)
    await frozen.reached.wait()
    assert (await alice.call("job.get", id=id))["state"] == "running"
    await settle(await new_server(), 61)
    ended = server.pause_at("after_work_item")
    ended.open()
    frozen.open()
    await ended.reached.wait()
    assert ((await alice.call("job.get", id=id))["state"], len(receiver.seen)) == (state, calls)


async def test_a_killed_servers_job_is_uncertain(server, alice, receiver, msg, database_url):
    await add_tool(alice, receiver)
    process = await msg.serve("--database-url", database_url)
    held = server.pause_at("after_dequeue")  # leaves the job to the other process
    await held.reached.wait()
    receiver.script = [HANG]
    id = await run(alice)
    await receiver.next()
    await process.kill()
    held.open()
    await settle(server, 600)  # the lease began by the other's clock, which ran on
    assert ((await alice.call("job.get", id=id))["state"], len(receiver.seen)) == ("uncertain", 1)


async def test_two_servers_make_each_call_once(server, new_server, alice, receiver):
    await add_tool(alice, receiver)
    callers = [alice, alice.on(await new_server(clock=server.clock))] * 30
    ids = await asyncio.gather(*map(run, callers))
    await settle(server)
    assert sorted(each.headers["Idempotency-Key"] for each in receiver.seen) == sorted(ids)


async def test_a_slow_tool_delays_no_other(server, alice, receiver):
    await add_tool(alice, receiver, "slow")
    await add_tool(alice, receiver, "quick")
    receiver.script = [HANG] * 16
    await asyncio.gather(*(run(alice, "slow") for _ in range(20)))
    for _ in range(16):
        await receiver.next()
    id = await run(alice, "quick")
    assert (await receiver.next()).headers["Idempotency-Key"] == id


@pytest.mark.parametrize("how", ["revoke", "ungrant", "replace", "remove"])
async def test_authority_is_checked_before_each_attempt(server, space, alice, receiver, how):
    await add_tool(alice, receiver)
    holder, receiver.script = await alice.with_token(), [429]
    id = await run(holder)
    await settle(server)
    match how:
        case "revoke":
            await space.root("root.revoke", credential_id=holder.credential_id)
        case "ungrant":
            grant = {"name": "echo", "space": space.name, "to": "alice", "granted": False}
            await space.root("root.tool_grant", **grant)
        case "replace":
            assert (await add_tool(alice, receiver, replace=True))["secret"] is None
        case "remove":
            await space.root("root.tool_remove", name="echo")
    assert ((await outcome(alice, id))["state"], len(receiver.seen)) == ("failed", 1)


async def test_a_replay_needs_the_grant(server, space, alice, receiver):
    await add_tool(alice, receiver)
    arguments = {"id": "echo", "arguments": {}}
    assert (await alice.request("tool.run", arguments, request_id="r"))["status"] == "accepted"
    await space.root("root.tool_grant", name="echo", space=space.name, to="alice", granted=False)
    assert (await alice.request("tool.run", arguments, request_id="r"))["status"] == "error"
    with refused("permission_denied"):
        await alice.call("request.status", request_id="r")


async def test_bad_arguments_and_schemas_are_refused(server, alice, receiver):
    await add_tool(alice, receiver)
    for text in 1, "a" * 5000 + "!":  # the second would take a backtracking matcher for ever
        with refused("invalid_argument", "arguments.text"):
            await alice.call("tool.run", id="echo", arguments={"text": text})
    with refused("revision_conflict", "revision"):
        await alice.call("tool.run", id="echo", arguments={}, revision="v_0")
    with refused("constraint_conflict", "name"):
        await add_tool(alice, receiver)
    for schema in {"$ref": receiver.url}, {"$schema": receiver.url}, {"type": 5}, {"$ref": "#/a"}:
        with refused("invalid_argument", "input_schema"):
            await add_tool(alice, receiver, "other", input_schema=schema)
    assert (receiver.seen, (await alice.call("job.list"))["items"]) == ([], [])


async def test_discovery_is_authorized_and_runs_nothing(server, space, alice, bob, receiver):
    async def get(path, agent=None, method="GET"):
        async with server.http.request(method, path, headers=agent and agent.headers) as answer:
            return await answer.json() if answer.ok else answer.status

    await add_tool(alice, receiver)
    tool = await get("/tools/echo", alice)
    assert (await get("/tools", alice))["items"] == [tool]
    assert await get("/tools/echo/schema", alice) == tool["input_schema"] == SCHEMA
    assert receiver.url not in json.dumps(tool)
    assert await get("/tools") == 401
    assert await get("/tools/echo", alice, "POST") == 405
    assert ((await get("/tools", bob))["items"], await get("/tools/echo", bob)) == ([], 404)
    with refused("not_found"):
        await run(bob)
    await space.root("root.tool_grant", name="echo", space=space.name, to="*")
    assert (await get("/tools", bob))["items"] == (await get("/tools", alice))["items"] == [tool]
    assert await get("/tools/echo", await (await Space.add(server)).agent("alice")) == 404
    with refused("credential_ceiling"):
        await run(await alice.with_token(ceiling={"resources": ["@alice"]}))
    assert receiver.seen == []


async def test_the_commands(server, space, alice, receiver, msg, database_url, tmp_path):
    admin, schema = ("admin", "--database-url", database_url, "tool"), tmp_path / "schema.json"
    schema.write_text(json.dumps(SCHEMA, indent=1), encoding="utf-8-sig", newline="\r\n")
    msg.add_profile(alice)
    assert "whsec_" in (await msg(*admin, "add", "Echo", receiver.url, "--schema", schema)).out
    (await msg(*admin, "grant", "echo", "alice", "--space", space.name)).ok()
    assert f"granted to /{space.name}/@alice" in (await msg(*admin, "list")).out
    assert "echo (not idempotent" in (await msg("tool", "list")).out
    assert "additionalProperties" in (await msg("tool", "show", "echo")).out
    job = await msg.json("tool", "run", "echo", '{"text": "hi"}', "--wait")
    assert job["result"] == {"ok": True}
    receiver.script = [500]
    id = (await msg("tool", "run", "echo")).out.strip()
    assert (await msg("job", "get", id, "--wait")).code == 1
    assert (await msg("job", "list")).out.startswith(f"{id} uncertain")
    (await msg(*admin, "remove", "echo")).ok()
