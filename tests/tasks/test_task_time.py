"""Lapses, start and due times, leases that end with a claim, and waiting workers."""

import asyncio
from unittest import mock

import pytest

from tests.support.agents import refused
from tests.support.tasks import claim, news, update


async def test_a_lapsed_claim_hands_on_the_task_and_frees_its_leases(timed):
    id = await timed.create()
    first = await claim(timed.w1, seconds=60)
    await timed.w1.call("lease.acquire", patterns=["a.py"], task=id)
    await timed.w1.call("lease.acquire", patterns=["own.py"])
    await timed.pass_time(50)
    await update(timed.w1, id, note="Half is done.")
    await timed.pass_time(50)
    assert await claim(timed.w2) is None

    await timed.pass_time(11, timer=False)
    assert [t["id"] for t in (await timed.w2.call("task.list", state="ready"))["items"]] == [id]
    with refused("claim_lapsed"):
        await update(timed.w1, id, "done")
    second = await claim(timed.w2)
    assert (second["attempt"], second["note"]) == (2, "Half is done.")
    await timed.w2.call("lease.acquire", patterns=["a.py"], task=id)
    assert len((await timed.w2.call("lease.list"))["items"]) == 2
    for fence in ({"id": id}, {"id": id, "attempt": 1}, {"id": first["claim"]}):
        with refused("claim_lapsed"):
            await timed.w1.call("task.update", state="done", **fence)
    with refused("claim_lapsed"):
        await update(timed.w1, id, note="Still at it.")
    assert await news(timed.w1) == [("lapsed", "Work", None)]
    await update(timed.w2, id, "done", attempt=2)
    assert [x["patterns"] for x in (await timed.w2.call("lease.list"))["items"]] == [["own.py"]]


async def test_workers_that_share_a_subject_are_fenced(timed):
    id = await timed.create()
    first = await claim(timed.w1, seconds=1)
    await timed.pass_time(2)
    second = await claim(timed.w1)
    for fence in ({"id": id, "attempt": 1}, {"id": first["claim"]}):
        with refused("claim_lapsed"):
            await timed.w1.call("task.update", state="done", **fence)
    assert (await update(timed.w1, second["claim"], "done"))["state"] == "done"


async def test_the_fifth_lapse_fails_it_and_it_can_be_reopened(timed):
    id = await timed.create()
    for _ in range(5):
        assert await claim(timed.w1, seconds=1)
        await timed.pass_time(2)
    assert await claim(timed.w1) is None
    assert await news(timed.planner) == [("failed", "Work", None)]
    await update(timed.planner, id, "ready")
    await claim(timed.w2, seconds=1)
    await timed.pass_time(2)
    assert (await timed.get(id))["state"] == "ready"


async def test_start_and_due_times(timed):
    id = await timed.create(start_at="10m", due_at="1h")
    assert await claim(timed.w1) is None
    await timed.pass_time(601)
    assert await news(timed.w1) == [("ready", "Work", None)]
    await claim(timed.w1)
    await update(timed.w1, id, "needs_input")
    await news(timed.planner)
    for heard in ([("overdue", "Work", None)], []):
        await timed.pass_time(3600)
        assert await news(timed.planner) == heard
    task = await timed.get(id)
    assert (task["state"], task["overdue"]) == ("needs_input", True)


async def test_the_maker_frees_a_lease_that_was_taken_for_its_task(team):
    id = await team.create()
    with refused("permission_denied", "task"):
        await team.w1.call("lease.acquire", patterns=["a.py"], task=id)
    await claim(team.w1)
    lease = await team.w1.call("lease.acquire", patterns=["a.py"], task=id)
    with refused("permission_denied"):
        await team.w2.call("lease.release", id=lease["id"])
    assert (await team.planner.call("lease.release", id=lease["id"]))["task"] == id


async def test_a_large_group_hears_once_of_what_stays_unclaimed(timed):
    workers = [await timed.space.agent(f"x{number}") for number in range(11)]
    await timed.planner.call("group.set", name="workers", members=[w.handle for w in workers])
    await timed.planner.call("task.create", to=["workers"], tasks=[{"title": "T"}] * 3)
    await claim(workers[0])
    assert await news(workers[1]) == []
    await timed.pass_time(2)
    assert await news(workers[1]) == [("ready", "T", None)]


async def waiting(worker, **arguments):
    asleep = asyncio.create_task(worker.server.passing("before_wait"))
    await asyncio.sleep(0)
    call = asyncio.create_task(claim(worker, wait=30, **arguments))
    await asleep
    return call


async def test_each_ready_task_wakes_one_waiting_worker(timed):
    calls = [await waiting(timed.w1) for _ in range(6)]
    commits = timed.space.server.executor.commits
    with mock.patch.object(commits, "submit", wraps=commits.submit) as submit:
        await timed.create()
        await calls[0]
    assert submit.call_count == 2
    await timed.planner.call("task.create", to=["workers"], tasks=[{"title": "T"}] * 5)
    assert len({task["id"] for task in await asyncio.gather(*calls)}) == 6


async def test_a_worker_that_cannot_take_the_task_passes_on_its_wake_up(timed):
    first, second = await waiting(timed.w1), await waiting(timed.w2)
    await timed.planner.call(
        "task.create",
        tasks=[
            {"title": "shared", "to": ["workers"]},
            {"title": "own", "to": ["w1"], "priority": 1},
        ],
    )
    assert [(await call)["title"] for call in (first, second)] == ["own", "shared"]


@pytest.mark.parametrize("notify", [True, False])
async def test_a_worker_on_another_server_is_woken(timed, new_server, notify):
    here = timed.space.server
    storage = {"database_url": here.settings.database_url, "data": here.settings.data}
    other = await new_server(notify=notify, clock=here.clock, **storage)
    calls = [await waiting(timed.w1.on(other))]
    id = await timed.create()
    later = await timed.create(after=[id])
    calls.append(await waiting(timed.w2, id=later))
    await update(timed.w1, (await calls[0])["id"], "done")
    assert (await calls[1])["id"] == later


@pytest.mark.parametrize("timer", [True, False])
async def test_the_board_lists_overdue_tasks_from_the_newest_back(timed, timer):
    in_time, first, _, second = [await timed.create(due_at=due) for due in ("1m", "1m", "1h", "1m")]
    await claim(timed.w1, id=in_time)
    await update(timed.w1, in_time, "done")
    await timed.pass_time(61, timer=timer)

    options = {"overdue": True, "newest_first": True, "limit": 1}
    page = await timed.w1.call("task.list", **options)
    rest = await timed.w1.call("task.list", **options, cursor=page["cursor"])
    assert [task["id"] for task in page["items"] + rest["items"]] == [second, first]
    assert not rest["has_more"]
    with refused("invalid_cursor"):
        await timed.w1.call("task.list", cursor=page["cursor"])
