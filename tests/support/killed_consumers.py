"""Runs consumers that are killed at a chosen step. A line of input is one run, in a new process.

A step is each side of every request, download and local commit, and of the action itself.
"""

import json
import os
import signal
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from restante import Client, Consumer
from restante.app.client.consumer.journal import Journal
from restante.schema.core.registry import REGISTRY


def act(folder, job, step=lambda name: None):
    step("acting")
    with (folder / "actions").open("ab") as actions:
        actions.write(job.attachments[0].read_bytes() + b"\n")
    step("acted")
    job.write("memory.write", {"collection": "log", "items": [{"path": "a", "append": "x"}]})
    job.reply("done", files=job.attachments)


def run(url, token, folder, fatal):
    folder, steps = Path(folder), count()

    def step(name):
        if next(steps) == fatal:
            (folder / "killed").write_text(name)
            os.kill(os.getpid(), signal.SIGKILL)

    change, send, download = Journal._change, Client._send, Client.download

    @contextmanager
    def committing(journal):
        with change(journal) as database:
            yield database
            step("before commit")

    def sending(client, request):
        step(f"before {request.request.path}")
        answer = send(client, request)
        if not request.request.path.endswith(("read", "capabilities")):
            step(f"after {request.request.path}")
        return answer

    def downloading(client, *arguments, **options):
        download(client, *arguments, **options, progress=lambda *_: step("downloading"))

    Journal._change, Client._send, Client.download = committing, sending, downloading
    with Client(url, token=token) as client, Consumer(client, folder / "state") as consumer:
        consumer.run(lambda job: act(folder, job, step), until_idle=True)


if __name__ == "__main__":
    REGISTRY.catalogue()  # loaded once, for all the runs
    for line in sys.stdin:
        if not (child := os.fork()):
            run(*json.loads(line))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
