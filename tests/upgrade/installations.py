"""The `msg` of two releases, and one installation that both take turns on."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from restante.storage.embedded import embedded_postgres

FIRST_RELEASE = "eab87435efa113c30877347ac3b1e8bced671ba2"  # 0.1.0
ROOT = Path(__file__).parents[2]
TODAY = Path(sys.executable).with_name("msg")


def install_first_release(folder):
    """Installs it with the dependencies that it had locked, and gives its `msg`."""

    def git(*arguments):
        return subprocess.check_output(["git", "-C", ROOT, *arguments])

    if not git("rev-list", "--ignore-missing", "--no-walk", FIRST_RELEASE):
        git("fetch", "--quiet", "--unshallow")
    folder.mkdir()
    subprocess.run(["tar", "-x"], input=git("archive", FIRST_RELEASE), cwd=folder, check=True)
    install = [ROOT / ".tools/uv/bin/uv", "sync", "--quiet", "--frozen", "--no-dev"]
    subprocess.run([*install, "--python", sys.executable], cwd=folder, check=True)
    return folder / ".venv/bin/msg"


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}."
        time.sleep(0.05)
    return value


class Installation:
    """A server's storage, port and profiles. `msg` is the release that is installed now."""

    def __init__(self, folder, msg, database_url=None):
        self.folder, self.msg, self.database_url = folder, msg, database_url
        self.data, self.log = folder / "data", folder / "server.log"
        # Bound but not listening, it keeps the port from others between two servers.
        self._port = socket.socket()
        self._port.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._port.bind(("127.0.0.1", 0))
        self.port = self._port.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.server = None

    @property
    def environment(self):
        foreign = ("MSG_", "GIT_", "XDG_")
        return {name: text for name, text in os.environ.items() if not name.startswith(foreign)} | {
            "MSG_DATA": str(self.data),
            "MSG_DATABASE_URL": self.database_url or "",
            "MSG_CONFIG_DIR": str(self.folder / "config"),
            "MSG_PORT": str(self.port),
            "MSG_SERVER": self.url,
            "MSG_RATE_LIMIT": "0",
            "MSG_EMBEDDING_MODEL": "none",
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
        }

    def execute(self, *command, status=0, **variables):
        done = subprocess.run(
            command,
            env=self.environment | variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, (command, done.stdout, done.stderr)
        return done.stdout

    def run(self, *arguments, **variables):
        return json.loads(self.execute(self.msg, *arguments, "--json", **variables))

    def launch(self):
        with self.log.open("w") as log:
            self.server = subprocess.Popen(
                [self.msg, "serve"], env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )

    def wait_for(self, condition, what, seconds=60):
        """Gives up at once if the server ends."""

        def holds():
            assert self.server.poll() is None, self.log.read_text()
            return condition()

        return wait_for(holds, what, seconds)

    def listening(self):
        return "is listening" in self.log.read_text()

    def start(self):
        self.launch()
        self.wait_for(self.listening, "the server")

    def stop(self):
        if self.server:
            self.server.terminate()
            self.server.wait()

    def restore(self, backup, msg):
        """Stops the server, and moves to new storage that `msg` fills from the backup."""
        self.stop()
        self.msg, self.data = msg, self.folder / "restored"
        if self.database_url:
            self.database_url += "_restored"
        self.run("admin", "restore", backup)

    def close(self):
        self.stop()
        self._port.close()

    @contextmanager
    def database(self):
        """Gives its URL."""
        if self.database_url:
            yield self.database_url
        else:
            with embedded_postgres(self.data) as url:
                yield url


if __name__ == "__main__":
    print(install_first_release(Path(sys.argv[1])))
