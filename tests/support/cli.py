"""Runs `msg` with a configuration folder of its own. Import the `msg` fixture into a test module.

`await msg("inbox")` runs in this process, which is quick; `await msg.process("inbox")` and
`await msg.serve()` start real ones.
"""

import asyncio
import io
import json
import os
import re
import signal
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from restante.app.cli.root import run
from restante.app.client.profiles import Profile, add_profile
from restante.schema.codec import b64
from restante.storage.embedded import embedded_postgres
from tests.bench.lab import reserve_port

PROGRAM = str(Path(sys.executable).with_name("msg"))

# The environment and the standard streams belong to the whole process.
_one_at_a_time = asyncio.Lock()


@dataclass
class Outcome:
    code: int
    stdout: bytes
    err: str

    @property
    def out(self):
        return self.stdout.decode()

    @property
    def json(self):
        return json.loads(self.stdout)

    def ok(self):
        assert self.code == 0, self.err + self.out
        return self


class ServerProcess:
    """A real `msg serve`. Started again, it takes the same port."""

    def __init__(self, msg, arguments, data, port):
        self.msg, self.arguments, self.data, self.port = msg, arguments, data, port
        self.process = self.url = self.banner = None

    async def start(self):
        self.process = await self.msg.spawn(
            "serve", "--data", self.data, "--port", self.port, *self.arguments, stderr=None
        )
        # The banner is one write, made once the owner exists.
        self.banner = (await self.process.stdout.read(65536)).decode()
        found = re.search(r"http://\S+:\d+", self.banner)
        assert found, f"msg serve did not start: {self.banner}"
        self.url = found[0]
        return self

    async def stop(self, number=signal.SIGTERM):
        """Gives the exit code."""
        self.process.send_signal(number)
        return await self.process.wait()

    async def kill(self):
        await self.stop(signal.SIGKILL)

    async def close(self):
        if self.process and self.process.returncode is None:
            await self.stop()
        if (self.data / "postgres").exists() and self.process.returncode != 0:
            # A killed server leaves PostgreSQL running, and the last holder to leave stops it.
            with embedded_postgres(self.data):
                pass


class Msg:
    def __init__(self, folder):
        self.config = folder / "config"
        self.data = folder / "data"
        # MSG_DATA keeps `msg admin` away from the developer's own data.
        self.env = {"MSG_CONFIG_DIR": str(self.config), "MSG_DATA": str(self.data)}
        self._servers = []

    def add_profile(self, agent, **changes):
        """Save a profile for an `Agent` of the fixtures, and give its name."""
        members = {
            "server": agent.server.url,
            "space": agent.space.name,
            "handle": agent.handle,
            "subject": agent.subject,
            "key": b64(agent.key.seed),
            "receipt_key": b64(agent.server.executor.services.receipt_key.public_key),
        }
        with mock.patch.dict(os.environ, self.env):
            return add_profile(Profile(**members | changes)).name

    async def __call__(self, *arguments, stdin=b"", env=None):
        streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin, b"", b"")]
        async with _one_at_a_time:
            with (
                mock.patch.dict(os.environ, self.env | (env or {})),
                mock.patch("sys.stdin", streams[0]),
                redirect_stdout(streams[1]),
                redirect_stderr(streams[2]),
            ):
                code = await asyncio.to_thread(run, [str(word) for word in arguments])
        return Outcome(code, streams[1].buffer.getvalue(), streams[2].buffer.getvalue().decode())

    async def json(self, *arguments, **options):
        """What a command that must succeed prints with --json."""
        return (await self(*arguments, "--json", **options)).ok().json

    async def spawn(self, *arguments, env=None, **streams):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        environment = os.environ | self.env | (env or {})
        return await asyncio.create_subprocess_exec(
            PROGRAM, *map(str, arguments), env=environment, **pipes | streams
        )

    async def process(self, *arguments, stdin=b"", env=None):
        process = await self.spawn(*arguments, env=env)
        out, err = await process.communicate(stdin)
        return Outcome(process.returncode, out, err.decode())

    async def serve(self, *arguments, data=None, port=None):
        """On the embedded PostgreSQL, unless the arguments hold --database-url."""
        server = ServerProcess(self, arguments, data or self.data, port or reserve_port())
        self._servers.append(server)
        return await server.start()

    async def close(self):
        for server in self._servers:
            await server.close()


@pytest.fixture
async def msg(tmp_path):
    runner = Msg(tmp_path)
    yield runner
    await runner.close()
