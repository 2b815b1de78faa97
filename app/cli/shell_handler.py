"""Runs a shell command for an inbox item. Nothing of the item is ever part of the shell line."""

import json
import math
import os
import signal
import subprocess
import tempfile
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from restante.app.cli import views
from restante.app.client.consumer import ActionInterruptedError, Job
from restante.schema.core.limits import TEXT_BYTES

AUTO_REPLY = "auto_reply"
_GRACE_SECONDS = 5
_LOOK_SECONDS = 0.1


class CommandFailedError(Exception):
    pass


_NAMING_RESOURCES = ("message_id", "task_id", "collection", "id")


def _variables(job: Job) -> dict[str, str]:
    item = job.data
    content = item[item["type"]]
    values = {
        "ID": item["item_id"],
        "TYPE": item["type"],
        "SENDER": views.sender_of(item),
        "RESOURCE": next(content[name] for name in _NAMING_RESOURCES if name in content),
        "THREAD": content.get("thread"),
        "KIND": content.get("kind") or content.get("event"),
        "TITLE": content.get("title"),
        "ATTEMPT": job.attempt,
        "FILES": job.attachments and job.attachments[0].parent,
    }
    return {f"MSG_ITEM_{name}": str(value or "") for name, value in values.items()}


def _end(process: subprocess.Popen[bytes]) -> None:
    """End the command with all that it started."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)


def _text_of(output: Path) -> str | None:
    """None if it cannot be a message's body."""
    with suppress(UnicodeDecodeError):
        if output.stat().st_size <= TEXT_BYTES.default:
            text = output.read_bytes().decode()
            return None if "\0" in text else text
    return None


def _reply(job: Job, output: Path) -> None:
    text = _text_of(output)
    if text is not None and not text.strip():
        return
    if text is None:
        job.reply("The output is attached.", files=[output], metadata={AUTO_REPLY: True})
    else:
        job.reply(text, metadata={AUTO_REPLY: True})


@dataclass(frozen=True)
class ShellHandler:
    line: str
    environment: dict[str, str]
    body_only: bool
    replies: bool
    timeout: float | None

    def _input(self, job: Job) -> bytes:
        if self.body_only:
            return str(job.data[job.data["type"]].get("body", "")).encode()
        files = [str(path) for path in job.attachments]
        return json.dumps(job.data | {"attempt": job.attempt, "files": files}).encode() + b"\n"

    def _wait(self, process: subprocess.Popen[bytes], job: Job) -> None:
        deadline = time.monotonic() + (self.timeout or math.inf)
        try:
            while process.returncode is None:
                if job.cancelled.is_set():
                    raise ActionInterruptedError("its claim was lost, so the command was ended")
                if time.monotonic() > deadline:
                    raise ActionInterruptedError(f"the command took over {self.timeout} s")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_LOOK_SECONDS)
        except BaseException:
            _end(process)
            raise
        if process.returncode < 0:
            raise ActionInterruptedError(f"signal {-process.returncode} ended the command")
        if process.returncode:
            raise CommandFailedError(f"the command exited with status {process.returncode}")

    def __call__(self, job: Job) -> None:
        # Two listeners that answered each other's answers would never stop.
        message = job.data.get("message")
        replies = self.replies and message and not (message["metadata"] or {}).get(AUTO_REPLY)
        # Files, not pipes: it need not read, and what it leaves running holds nothing up.
        with tempfile.TemporaryDirectory(prefix="msg-listen-") as folder:
            source, output = Path(folder, "input"), Path(folder, "output")
            source.write_bytes(self._input(job))
            with (
                source.open("rb") as stdin,
                output.open("wb") if replies else nullcontext() as stdout,
            ):
                process = subprocess.Popen(
                    self.line,
                    shell=True,
                    stdin=stdin,
                    stdout=stdout,
                    env=self.environment | _variables(job),
                    start_new_session=True,
                )
                self._wait(process, job)
            if replies:
                _reply(job, output)
