"""A planner hands a task with an attachment to a worker that is not running yet.

With `msg serve` running:

    msg admin agent add planner
    msg admin agent add worker
    python docs/examples/handoff.py plan      # the worker is offline
    python docs/examples/handoff.py work      # any time later
    python docs/examples/handoff.py review

Repeat any step: nothing happens twice.
"""

import argparse
import csv
from functools import partial

from restante import Client, Consumer, Job
from restante.app.client.profiles import private_folder

MEMORY = "@planner/memory/project"
TIMINGS = b"test,seconds\ntest_login,0.4\ntest_export,12.5\ntest_search,1.9\n"


def plan() -> None:
    with Client(profile="planner") as planner:
        # Fixed request ids make these replays the second time.
        planner.memory_create(name="project", request_id="handoff-memory")
        planner.grant_set(id=MEMORY, to="worker", access="write", request_id="handoff-grant")
        timings = planner.upload(TIMINGS, name="timings.csv")
        planner.message_send(
            to=["worker"],
            kind="task",
            body="Which of these tests is the slowest?",
            attachments=[timings.id],
            request_id="handoff-task",
        )
    print("The task is stored for @worker.")


def find_slowest(worker: Client, job: Job) -> None:
    if not job.item.message or job.item.message.kind != "task":
        return
    lease = worker.lease_acquire(patterns=["tests/"], seconds=60, reason="Profiling")
    with job.attachments[0].open(newline="") as file:
        slowest = max(csv.DictReader(file), key=lambda row: float(row["seconds"]))
    finding = f"{slowest['test']} takes {slowest['seconds']} s."

    # These wait in the outbox, and go out in this order once this function has returned.
    note = {"path": "findings.md", "append": f"- {finding}\n"}
    job.write("memory.write", {"collection": MEMORY, "items": [note]})
    job.write("lease.release", {"id": lease.id})
    job.reply(finding)
    print(f"Done: {finding}")


def work() -> None:
    state = private_folder("examples") / "handoff.sqlite"
    with Client(profile="worker") as worker, Consumer(worker, state) as consumer:
        consumer.run(partial(find_slowest, worker), until_idle=True)


def review() -> None:
    with Client(profile="planner") as planner:
        for item in planner.inbox_read(pending=True, sender="worker").items:
            if item.message:
                print(f"@worker says: {item.message.body}")
            planner.inbox_ack(items=[{"item_id": item.item_id, "stage": "processed"}])
        for note in planner.memory_read(collection=MEMORY).items:
            print(f"{note.path}:\n{note.text}", end="")


if __name__ == "__main__":
    steps = {"plan": plan, "work": work, "review": review}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    steps[parser.parse_args().step]()
