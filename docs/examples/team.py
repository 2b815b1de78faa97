"""A planner, two workers and a reviewer prepare a release, and ask you before they approve it.

On the way one task turns out to be blocked, one fails, and a worker dies and starts again.
With `msg serve` running:

    msg admin agent add planner
    msg admin agent add w1
    msg admin agent add w2
    msg admin agent add reviewer
    python docs/examples/team.py

Meanwhile, `msg --as owner task list` shows the board. Each agent is a thread here. They share
nothing but the server, so they could as well run on four machines.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from threading import Event

from restante import Client
from restante.schema.operations.tasks.task import Task

GROUP, WORKERS = "release-crew", ["w1", "w2"]
BUILD, TEST, NOTES = "Build the package", "Run the tests", "Write the release notes"
VERSION, REVIEW = "Choose the version", "Review the release"
PATIENCE = 600  # seconds for your answer


class CrashError(Exception):
    """Stands for the death of a worker's process."""


def say(agent: str, text: str) -> None:
    print(f"@{agent}: {text}\n", end="", flush=True)  # in one write, so that lines do not mix


def lead(over: Event) -> None:
    """Makes the plan in one call. Then its inbox tells how each task ends."""
    with Client(profile="planner") as planner:
        planner.group_set(name=GROUP, members=WORKERS)
        plan = planner.task_create(
            to=[GROUP],
            tasks=[
                {"key": "build", "title": BUILD, "priority": 1},
                {"key": "test", "title": TEST, "after": ["build"]},
                {"key": "notes", "title": NOTES},
                {"title": REVIEW, "after": ["test", "notes"], "to": ["reviewer"]},
            ],
        )
        *steps, review = [task.id for task in plan.items]
        ended = False
        while not (ended or over.is_set()):
            for item in planner.inbox_read(pending=True, wait=1).items:
                if news := item.task:
                    say("planner", f"{news.title}: {news.event}. {news.note}")
                    ended |= news.task_id == review
                    # News may be old, so it goes by the state, which is that of now.
                    if news.state == "failed" and news.task_id in steps:
                        planner.task_update(id=news.task_id, state="ready", note="Try again.")
                planner.inbox_ack(items=[{"item_id": item.item_id, "stage": "processed"}])


def carry_out(worker: Client, task: Task) -> None:
    claim = task.claim or task.id  # updates under this id are refused once the claim has lapsed
    earlier = [message.body for message in worker.message_thread(id=task.id).items]
    if task.title == BUILD and "Compiled." not in earlier:
        worker.lease_acquire(patterns=["dist/"], task=claim)  # it ends when the claim does
        worker.task_update(id=claim, note="Compiled.")
        raise CrashError
    if task.title == NOTES and not task.after:
        blocker = worker.task_create(title=VERSION, to=[GROUP])
        worker.task_update(id=claim, state="ready", after=[blocker.id], note="Needs a version.")
    elif task.title == TEST and "Try again." not in earlier:
        worker.task_update(id=claim, state="failed", note="The disk was full.")
    else:
        worker.task_update(id=claim, state="done", note=f"Finished in attempt {task.attempt}.")


def work(name: str, over: Event) -> None:
    while not over.is_set():
        with suppress(CrashError), Client(profile=name) as worker:
            # It remembers nothing of an earlier run, so it asks what it holds.
            for held in worker.identity_whoami().tasks:
                say(name, f"Restarted, and going on with: {held.title}")
                carry_out(worker, worker.task_get(id=held.id))
            while not over.is_set():
                for task in worker.task_claim(wait=1).items:
                    carry_out(worker, task)


def is_approved(reviewer: Client, person: str, over: Event) -> bool:
    asked = reviewer.message_send(
        to=[person],
        body="May this release go out?",
        options=["Yes", "No"],
        expires_at=f"{PATIENCE}s",
    )
    say("reviewer", f"Answer with: msg --as {person} send --reply-to {asked.id} --choice yes")
    end = time.monotonic() + PATIENCE
    while time.monotonic() < end and not over.is_set():
        if answer := reviewer.message_get(id=asked.id, wait=1).answer:
            return answer.by_person and answer.choice == "Yes"
    return False


def review(person: str, over: Event) -> None:
    with Client(profile="reviewer") as reviewer:
        while not over.is_set():
            for task in reviewer.task_claim(wait=1).items:
                if is_approved(reviewer, person, over):
                    reviewer.task_update(id=task.id, state="done", note="Approved.")
                else:
                    reviewer.task_update(id=task.id, state="failed", note="Not approved.")


def main(person: str) -> None:
    over = Event()
    with ThreadPoolExecutor(4) as pool:
        agents = [pool.submit(lead, over), pool.submit(review, person, over)]
        agents += [pool.submit(work, name, over) for name in WORKERS]
        try:
            next(as_completed(agents))  # the planner, unless another has failed
        finally:
            over.set()
    for agent in agents:
        agent.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("person", nargs="?", default="owner", help="whom the reviewer asks")
    main(parser.parse_args().person)
