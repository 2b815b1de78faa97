"""A planner, its workers, and agents that send mail for later, amid the other writers."""

import asyncio
import itertools
import time
from collections.abc import Callable
from typing import Any

from tests.chaos.client import Client
from tests.chaos.history import Claim, Finish, Mail, Scheduled, Stored
from tests.chaos.workload import READERS

PLANNER = "planner"
WORKERS = [f"worker{n}" for n in range(4)]
SCHEDULERS = [f"scheduler{n}" for n in range(2)]
_CLAIM_SECONDS = 3  # shorter than most faults, so that they make claims lapse
_DELAY_SECONDS = 1
_BACKLOG = 24
_SETTLE_SECONDS = 60  # what is still undone then, the checker reports as lost


async def _open_tasks(planner: Client) -> int:
    """Reopens those that lapses have failed."""
    tasks = [task async for task in planner.listed("task.list", open=True)]
    for task in tasks:
        if task["state"] == "failed":
            await planner.write("task.update", id=task["id"], state="ready")
    return len(tasks)


async def plan(planner: Client, done: Callable[[], bool]) -> None:
    """Each plan is two tasks, and a third of higher priority that comes after both."""
    await planner.write("group.set", name="workers", members=WORKERS)
    steps: list[dict[str, Any]] = [{"key": key, "title": key} for key in "ab"]
    steps.append({"title": "join", "after": ["a", "b"], "priority": 1})
    while not done():
        if await _open_tasks(planner) < _BACKLOG:
            made = await planner.write("task.create", tasks=steps, to=["workers"])
            *parts, join = [task["id"] for task in made["items"]]
            planner.history.tasks |= dict.fromkeys(parts, ()) | {join: tuple(parts)}
        await asyncio.sleep(0.1)
    end = time.monotonic() + _SETTLE_SECONDS
    while await _open_tasks(planner) and time.monotonic() < end:
        await asyncio.sleep(0.2)


async def work(worker: Client, done: Callable[[], bool]) -> None:
    history = worker.history
    while not done():
        for task in (await worker.write("task.claim", wait=1, seconds=_CLAIM_SECONDS))["items"]:
            held = task["id"], task["attempt"]
            history.claims.append(Claim(*held, task["modified_at"], task["expires_at"]))
            if worker.random.random() < 0.02:  # it stalls, and reports when another has taken over
                await asyncio.sleep(_CLAIM_SECONDS + 1)
            report = {"id": task["claim"], "state": "done", "note": f"attempt {task['attempt']}"}
            if ended := await worker.write("task.update", ("claim_lapsed",), **report):
                history.finishes.append(Finish(*held, ended["modified_at"]))


async def schedule(client: Client, done: Callable[[], bool]) -> None:
    """Some messages are withdrawn at about their time, in a race with the timer."""
    sent: list[Scheduled] = []
    for number in itertools.count():
        if done():
            break
        to, body = tuple(client.random.sample(READERS, 2)), f"{client.handle} {number}"
        due = time.monotonic() + _DELAY_SECONDS
        made = await client.write("message.send", to=to, body=body, deliver_at=f"{_DELAY_SECONDS}s")
        withdrawn = None
        if client.random.random() < 0.1:
            await asyncio.sleep(client.random.uniform(0.5, 1.5) * _DELAY_SECONDS)
            withdrawn = await client.write("message.withdraw", id=made["id"])
        mail = Mail(made["seq"], made["id"], client.handle, body)
        sent.append(Scheduled(mail, to, due, bool(withdrawn)))
        await asyncio.sleep(0.05)
    end = time.monotonic() + _SETTLE_SECONDS
    for each in sent:
        while (message := await client.read("message.get", id=each.mail.id))[
            "state"
        ] == "scheduled":
            if time.monotonic() > end:
                break
            await asyncio.sleep(0.2)
        if each.withdrawn and message["seq"] != each.mail.seq:  # only a delivery renumbers it
            each = each._replace(withdrawn=False, erased=True)
        client.history.scheduled.append(each._replace(mail=each.mail._replace(seq=message["seq"])))


async def read_back(planner: Client) -> None:
    history = planner.history
    async for task in planner.listed("task.list"):
        thread = planner.listed("message.thread", id=task["id"])
        notes = tuple([message["body"] async for message in thread][1:])
        history.board[task["id"]] = Stored(task["state"], task["attempt"], notes)
    notices = planner.listed("inbox.read", from_start=True, kind="done")
    history.heard_done = [item["task"]["task_id"] async for item in notices]
