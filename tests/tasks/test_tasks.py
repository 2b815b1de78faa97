"""A task's life: plans, claims, states, notices and who may do what."""

import asyncio

import pytest

from tests.support.agents import fresh_id, refused
from tests.support.batches import in_one_transaction, statements
from tests.support.files import upload
from tests.support.results import stored_results
from tests.support.tasks import claim, news, update


async def test_one_worker_gets_it_and_the_maker_hears(team):
    id = await team.create("Fix", body="The login test.")
    assert await news(team.w1) == [("ready", "Fix", None)]
    claims = await asyncio.gather(*(claim(w) for w in (team.w1, team.w2) * 3))
    [task] = filter(None, claims)
    assert (task["id"], task["body"], task["attempt"]) == (id, "The login test.", 1)
    assert await news(team.w2) == []
    worker = getattr(team, task["assignee"]["handle"])
    await update(worker, id, note="Halfway.")
    assert (await update(worker, id, "done", note="Fixed."))["state"] == "done"
    assert await news(team.planner) == [("done", "Fix", "Fixed.")]
    for agent in (worker, team.planner):
        with refused("invalid_transition"):
            await update(agent, id, "ready")


async def test_the_best_is_by_priority_then_due_time_then_age(team):
    for title, fields in [
        ("old", {}),
        ("mine", {"to": ["w1"]}),
        ("later", {"due_at": "2h"}),
        ("sooner", {"due_at": "1h", "to": ["all"]}),
        ("low", {"priority": -1}),
        ("urgent", {"priority": 2}),
        ("not mine", {"priority": 9, "to": ["w2"]}),
    ]:
        await team.create(title, **fields)
    titles = [(await claim(team.w1))["title"] for _ in range(6)]
    assert titles == ["urgent", "sooner", "later", "old", "mine", "low"]
    assert await claim(team.w1) is None


async def test_a_plan_runs_in_order_and_the_reviewer_reads_what_it_reviews(team, carol):
    made = await team.planner.call(
        "task.create",
        to=["workers"],
        tasks=[
            {"title": "Review", "to": ["carol"], "after": ["a", "b"]},
            {"key": "a", "title": "A"},
            {"key": "b", "title": "B"},
        ],
    )
    review, a, b = (task["id"] for task in made["items"])
    assert [task["state"] for task in made["items"]] == ["waiting", "ready", "ready"]
    await claim(team.w1), await claim(team.w2)
    file = await upload(team.w1, b"diff")
    await update(team.w1, a, "done", note="See the diff.", attachments=[file["id"]])
    await update(team.w2, b, "failed")
    assert await claim(carol) is None
    board = (await team.planner.call("task.list", open=True))["items"]
    assert [(t["state"], t["blocked_by"]) for t in board] == [("waiting", [b]), ("failed", [])]

    await update(team.planner, b, "ready")
    await update(team.w2, (await claim(team.w2))["claim"], "done")
    assert await news(carol) == [("ready", "Review", None)]
    assert (await claim(carol))["id"] == review
    _, note = (await carol.call("message.thread", id=a))["items"]
    assert (await carol.call("file.read", id=note["attachments"][0]["id"]))["text"] == "diff"


@pytest.mark.parametrize(
    ("tasks", "code", "field"),
    [
        ([{"key": "a", "after": ["a"]}], "dependency_cycle", "tasks.0.after"),
        ([{"key": "a", "after": ["b"]}, {"key": "b", "after": ["a"]}], "dependency_cycle", None),
        ([{"key": "a"}, {"key": "a"}], "invalid_argument", "tasks.1.key"),
        ([{}, {"after": ["typo"]}], "not_found", "tasks.1.after"),
        ([{}, {"to": ["nobody"]}], "not_found", "tasks.1.to"),
        ([{}, {"attachments": ["r_0"]}], "not_found", "tasks.1.attachments.0"),
        ([{"title": None}], "invalid_argument", "tasks.0.title"),
    ],
)
async def test_a_bad_plan_makes_nothing(team, tasks, code, field):
    with refused(code, field):
        await team.planner.call("task.create", to=["w1"], tasks=[{"title": "T"} | t for t in tasks])
    assert await claim(team.w1) is None


async def test_dependencies_can_change_but_not_into_a_cycle(team):
    a = await team.create("A")
    b = await team.create("B", after=[a])
    c = await team.create("C", after=[b])
    for after in (a, c):
        with refused("dependency_cycle", "after"):
            await update(team.planner, a, after=[after])
    for state in ("failed", "ready"):
        with refused("invalid_transition"):
            await update(team.planner, b, "done")
        await update(team.planner, b, state)
    assert (await update(team.planner, b, after=[]))["state"] == "ready"
    assert (await update(team.planner, a, after=[c]))["state"] == "waiting"
    for id in (b, c, a):
        assert (await claim(team.w1))["id"] == id
        assert await claim(team.w2) is None
        await update(team.w1, id, "done")


async def test_giving_back_is_no_failure(team):
    id, other = await team.create("Blocked"), await team.create("Other", to=["w2"])
    for _ in range(7):
        await claim(team.w1, id=id)
        assert (await update(team.w1, id, "ready"))["state"] == "ready"
    assert (await claim(team.w2))["id"] == other
    await claim(team.w2)
    await news(team.planner)
    assert (await update(team.w2, id, "ready", after=[other], note="Needs it."))["blocked_by"]
    assert await news(team.planner) == [("returned", "Blocked", "Needs it.")]
    assert await claim(team.w1) is None
    await update(team.w2, other, "done")
    assert (await claim(team.w1))["attempt"] == 9


async def test_a_question_and_its_answer(team):
    id = await team.create()
    await claim(team.w1)
    asked = await update(team.w1, id, "needs_input", note="Which branch?")
    assert asked["expires_at"] is None
    assert await news(team.planner) == [("needs_input", "Work", "Which branch?")]
    assert (await update(team.planner, id, "working", note="main"))["expires_at"]
    assert await news(team.w1) == [("resumed", "Work", "main")]
    await update(team.planner, id, "cancelled")
    assert await news(team.w1) == [("cancelled", "Work", None)]
    with refused("claim_lapsed"):
        await update(team.w1, id, "done")


async def test_who_may_change_what(team, space):
    id, boss = await team.create(), await space.agent("boss", "owner")
    with refused("permission_denied"):
        await update(team.w1, id, "done")
    with refused("permission_denied", "id"):
        await claim(team.planner, id=id)
    await claim(team.w1)
    for change in ({"title": "X"}, {"state": "cancelled"}, {"to": ["w2"]}):
        with refused("permission_denied"):
            await update(team.w1, id, **change)
    for other in (team.w2, team.planner):
        with refused("claim_lapsed"):
            await update(other, id, "done")
    with refused("invalid_transition", "to"):
        await update(team.planner, id, to=["w2"])
    edited = await update(boss, id, title="Better", priority=3)
    assert (edited["title"], edited["priority"], edited["state"]) == ("Better", 3, "working")
    assert await news(team.w1) == [("updated", "Better", None)]


async def test_the_thread_is_read_by_whoever_may_take_the_task_now(team, carol):
    file = await upload(team.planner, b"spec")
    id = await team.create(attachments=[file["id"]])
    [attached] = (await claim(team.w1))["attachments"]
    reply = await team.w1.send(team.planner, "Started.", reply_to=id)
    reads = [
        ("task.get", id),
        ("message.thread", id),
        ("message.get", reply["id"]),
        ("file.read", attached["id"]),
    ]

    async def check(agent, may):
        assert len((await agent.call("task.list"))["items"]) == may
        for operation, name in reads:
            answer = await agent.request(operation, {"id": name})
            assert answer.get("error", {}).get("code") == (None if may else "not_found"), operation

    await check(team.w2, True)
    await check(carol, False)
    await team.planner.call("group.set", name="workers", members=["w1", "carol"])
    await check(team.w2, False)
    await check(carol, True)
    await update(team.w1, id, "ready", to=["w2"])
    await check(team.w2, True)
    await check(carol, False)
    assert len((await team.w2.call("message.thread", id=id))["items"]) == 2
    assert await claim(team.w1) is None
    assert (await claim(team.w2))["id"] == id


async def test_a_ceiling_on_resources_keeps_tasks_out(team):
    id = await team.create()
    narrow = await team.w1.with_token(ceiling={"resources": [f"{team.w1.subject}_memory"]})
    for operation, arguments in [("claim", {}), ("list", {}), ("get", {"id": id})]:
        with refused("credential_ceiling"):
            await narrow.call(f"task.{operation}", **arguments)
    at_home = await team.w1.with_token(ceiling={"resources": [team.w1.subject]})
    await claim(at_home)
    assert len((await at_home.call("message.thread", id=id))["items"]) == 1


@pytest.mark.parametrize("operation", ["task.claim", "inbox.claim"])
async def test_a_claim_that_took_nothing_stores_no_request(team, operation):
    request_id = fresh_id()
    assert (await team.w1.request(operation, request_id=request_id))["data"]["items"] == []
    with refused("not_found"):
        await team.w1.call("request.status", request_id=request_id)
    await team.create(body="Details")
    taken = await team.w1.request(operation, request_id=request_id)
    again = await team.w1.request(operation, request_id=request_id)
    assert len(taken["data"]["items"]) == 1
    assert (again["replayed"], again["data"]) == (True, taken["data"])


async def test_writes_in_one_transaction_see_each_other(team, server):
    ids = [await team.create(str(number)) for number in range(6)]
    *_, first, second, _, third = await in_one_transaction(
        server,
        *(update(team.planner, id, "cancelled") for id in ids[:4]),
        team.planner.call("group.set", name="workers", members=["planner"]),
        claim(team.planner),
        claim(team.planner),
        team.create("new"),
        claim(team.planner),
    )
    assert [task["title"] for task in (first, second, third)] == ["4", "5", "new"]


async def test_a_queue_that_other_writes_used_up_is_read_again(team, server):
    ids = [await team.create(str(number), to=["planner"]) for number in range(6)]
    await team.create("worse", to=["all"], priority=-1)
    cancels = (update(team.planner, id, "cancelled") for id in ids[:4])
    *_, task = await in_one_transaction(server, *cancels, claim(team.planner))
    assert task["title"] == "4"


async def test_a_shared_transaction_costs_the_same_statements_at_any_size(team, server):
    counts = []
    for size in (1, 2, 12):
        firsts = [await team.create(priority=size) for _ in range(2 * size)]
        for id in firsts:
            await team.create(after=[id], priority=-1)
        held = [await claim(team.w1, id=id) for id in firsts[:size]]
        calls = [team.create() for _ in range(size)] + [claim(team.w2) for _ in range(size)]
        calls += [update(team.w1, task["id"], "done", note="Done.") for task in held]
        with statements() as sent:
            results = await in_one_transaction(server, *calls)
        assert all(result and not isinstance(result, Exception) for result in results)
        counts.append(len(sent))
    assert counts[1] == counts[2] <= 14


async def test_the_board_pages_and_narrows(team):
    ids = [await team.create(str(number)) for number in range(5)]
    await claim(team.w2, id=ids[3])
    await update(team.planner, ids[1], "cancelled")
    page = await team.w1.call("task.list", limit=3)
    rest = await team.w1.call("task.list", cursor=page["cursor"])
    assert [task["id"] for task in page["items"] + rest["items"]] == ids
    assert (page["has_more"], rest["has_more"]) == (True, False)
    for narrowing, titles in [
        ({"state": "ready"}, "024"),
        ({"open": True}, "0234"),
        ({"assignee": "@W2"}, "3"),
        ({"maker": "w1"}, ""),
    ]:
        listed = await team.w1.call("task.list", **narrowing)
        assert "".join(task["title"] for task in listed["items"]) == titles


async def test_whoami_finds_my_tasks_and_claims(team):
    await team.planner.send(team.w1)
    [mail] = (await team.w1.call("inbox.claim"))["items"]
    await team.create("Mine"), await team.create("Other")
    task, _ = await claim(team.w1), await claim(team.w2)
    me = await team.w1.call("identity.whoami")
    assert [(t["id"], t["claim"], t["title"]) for t in me["tasks"]] == [
        (task["id"], task["claim"], "Mine")
    ]
    assert [held["item_id"] for held in me["claims"]] == [mail["item"]["item_id"]]


async def test_purging_a_task_takes_its_whole_thread(team, space):
    file = await upload(team.planner, b"hunter2")
    id = await team.create("hunter2", body="hunter2", attachments=[file["id"]])
    await update(team.planner, id, body="hunter2 again")
    request_id = fresh_id()
    await team.w1.request("task.claim", request_id=request_id)
    await update(team.w1, id, "needs_input", note="hunter2?")
    await space.root("root.purge", id=id)
    seen = [
        await team.w1.request("task.claim", request_id=request_id),
        await team.get(id),
        await team.planner.inbox(),
        await team.planner.call("message.thread", id=id),
    ]
    assert "hunter2" not in str(seen)
    assert "hunter2" not in str(await stored_results(space.server, team.planner, team.w1))


async def test_a_maker_sees_the_blocker_that_its_worker_made(team):
    id = await team.create()
    await claim(team.w1)
    blocker = await team.w1.call("task.create", title="First this", to=["workers"])
    await update(team.w1, id, "ready", after=[blocker["id"]])
    board = (await team.planner.call("task.list"))["items"]
    assert [task["title"] for task in board] == ["Work", "First this"]
