"""Tasks by the command line, the agent tools and GraphQL."""

import json
import re

import pytest

from tests.graphql.test_socket import connect as connect
from tests.graphql.test_socket import subscribe
from tests.mcp.test_agent import tool as tool
from tests.support.cli import msg as msg
from tests.support.tasks import claim, update

BOARD = """query { taskList(state: WAITING, limit: 5) { items { title
    dependencies { items { state assignee { handle } thread { messages { items { body } } } } } } }
    leaseList { items { task { title } } }
    inboxRead(pending: true) { items { task { event task { title } } } } }"""


async def test_the_command_line(msg, team, tmp_path):
    for agent in (team.planner, team.w1):
        msg.add_profile(agent)

    async def run(who, *words):
        return (await msg("--as", who, *words)).ok().out

    plan, result = tmp_path / "plan.json", tmp_path / "result.txt"
    tasks = [{"key": "a", "title": "Build\x1b[2J\nit"}, {"title": "Ship", "after": ["a"]}]
    plan.write_text(json.dumps({"tasks": tasks}), encoding="utf-8-sig")
    result.write_text("ok")
    made = await run("planner", "task", "create", "--plan", plan, "--to", "workers")
    build, ship = re.findall(r"r_\w+", made)
    [held] = re.findall(r"claim: (\S+), attempt 1", await run("w1", "task", "claim"))
    assert held in (me := await run("w1", "whoami"))
    board = await run("planner", "task", "list")
    assert f"task {build} working, by @w1\n" in board
    assert f"task {ship} waiting, for @workers\n  title: Ship\n  blocked by: {build} Build" in board
    assert "\x1b" not in board + me

    await run("w1", "lease", "acquire", "db:main", "--task", build)
    await run(
        "w1", "task", "update", held, "--state", "done", "--note", "Built.", "--attach", result
    )
    assert "  note: Built.\n" in await run("planner", "inbox")
    assert "result.txt" in await run("planner", "thread", held)
    assert await run("planner", "lease", "list") == "No leases.\n"
    assert f"  after: {build}\n" in await run("w1", "task", "get", ship)


async def test_the_agent_tools(tool, team):
    body = "word " * 10_000
    await tool(team.planner, "task_create", title="Long", to="workers", body=body, request_id="1")
    [notice] = (await tool(team.w1, "inbox"))["data"]["items"]
    taken = await tool(team.w1, "task_claim", id=notice["item_id"], request_id="2")
    [task], [cut] = taken["data"]["items"], taken["shortened"]
    rest = await tool(team.w1, cut["read_on"]["tool"], **cut["read_on"]["arguments"])
    assert body.startswith(task["body"] + rest["data"]["body"])
    done = await tool(team.w1, "task_update", task_id=task["id"], state="done", request_id="3")
    assert done["data"]["state"] == "done"


async def test_a_model_finds_its_way_round_a_task(tool, team):
    assert "No task is ready" in str(await tool(team.w1, "task_claim", request_id="1"))
    id = await team.create()
    task = await claim(team.w1)
    assert "is not ready" in str(await tool(team.w2, "task_claim", id=id, request_id="1"))
    await update(team.w1, id, note="Half way")
    thread = (await tool(team.w1, "read", id=task["thread"]))["data"]["items"]
    assert [message["body"] for message in thread] == ["", "Half way"]
    assert len((await team.w1.call("message.thread", id=task["claim"]))["items"]) == 2

    await tool(team.planner, "send", reply_to=id, body="Use port 80", request_id="2")
    assert [item["message"]["body"] for item in await team.w1.inbox(pending=True)] == [
        "Use port 80"
    ]
    ending = await tool(team.w1, "send", reply_to=id, body="Done", done=True, request_id="3")
    assert "task.update" in ending["error"]["message"]


@pytest.mark.parametrize(
    ("words", "plan", "remedy"),
    [
        ("task create --to workers --plan", [{"title": "A"}], '{"tasks": [...]}'),
        (
            "task create --to workers --plan",
            {"tasks": [{"key": "a", "title": "A"}, {"title": "B", "after": ["A"]}]},
            "No task of this plan has the key 'A'",
        ),
        ("task create A --to workers --start-at 2h --due-at 1h", None, "before its start"),
        ("send w1 Now? --option Yes,No", None, "Repeat --option"),
        ("send planner Now? --option Yes --option No", None, "Nobody could answer"),
    ],
)
async def test_a_slip_is_refused_with_its_cause(msg, team, tmp_path, words, plan, remedy):
    msg.add_profile(team.planner)
    (path := tmp_path / "plan.json").write_text(json.dumps(plan))
    assert remedy in (await msg("--as", "planner", *words.split(), *[path] * bool(plan))).err
    assert (await msg.json("--as", "planner", "task", "list", "--state", "WAITING"))["items"] == []


async def test_graphql_links_and_the_subscription(connect, server, team):
    first = await team.create("First", body="Text")
    await team.create("Second", after=[first])
    socket = await connect(team.planner)
    await socket.send_json(subscribe(query="subscription { tasks { items { title state } } }"))

    async def changes():
        page = (await socket.receive_json())["payload"]["data"]["tasks"]
        return [(task["title"], task["state"]) for task in page["items"]]

    assert await changes() == [("First", "READY"), ("Second", "WAITING")]
    await claim(team.w1)
    assert await changes() == [("First", "WORKING")]

    await team.w1.call("lease.acquire", patterns=["a.py"], task=first)
    await update(team.w1, first, "needs_input", note="How?")
    request = {"json": {"query": BOARD}, "headers": team.planner.headers}
    async with server.http.post("/_read/graphql", **request) as answer:
        answered = await answer.json()
    assert "errors" not in answered, answered["errors"]
    data = answered["data"]
    assert data["taskList"]["items"][0]["dependencies"]["items"] == [
        {
            "state": "NEEDS_INPUT",
            "assignee": {"handle": "w1"},
            "thread": {"messages": {"items": [{"body": "Text"}, {"body": "How?"}]}},
        }
    ]
    assert data["leaseList"]["items"] == [{"task": {"title": "First"}}]
    notice = {"event": "NEEDS_INPUT", "task": {"title": "First"}}
    assert data["inboxRead"]["items"] == [{"task": notice}]
