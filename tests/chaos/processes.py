"""The processes to break: `msg serve`, and the embedded PostgreSQL."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tests.bench.lab import MSG, healthy, reserve_port


class ServerProcess:
    """`msg serve` at one port, however often it is started. `prefix` can set limits on it."""

    process: asyncio.subprocess.Process

    def __init__(self, log: Path, environment: dict[str, str], prefix: Sequence[str] = ()) -> None:
        self.port = reserve_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = log
        self.environment = environment
        self._prefix = prefix

    async def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *(*self._prefix, MSG, "serve", "--port", str(self.port)),
                env=os.environ | self.environment,
                stdout=log,
                stderr=log,
            )
        await healthy(self.url, self.process)

    async def end(self, how: signal.Signals = signal.SIGKILL) -> int:
        if self.process.returncode is None:
            self.process.send_signal(how)
        return await self.process.wait()

    def bugs(self) -> list[str]:
        """The lines of its log that tell of an exception which nothing expected."""
        lines = self.log.read_text(errors="replace").splitlines()
        return [line for line in lines if "Traceback (most recent call last)" in line]


def freeze_postgres(data: Path) -> list[int]:
    """Stop every process of the embedded PostgreSQL in a data folder, and give their ids."""
    postmaster = int((data / "postgres/data/postmaster.pid").read_text().split()[0])
    os.kill(postmaster, signal.SIGSTOP)  # first, so that it starts no more
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text()
    family = [*map(int, children.split()), postmaster]
    signal_all(family, signal.SIGSTOP)
    return family


def signal_all(ids: Sequence[int], how: signal.Signals) -> None:
    for each in ids:
        with suppress(ProcessLookupError):
            os.kill(each, how)
