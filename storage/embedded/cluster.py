"""Create, start and stop one cluster. Callers hold a lock: nothing here runs concurrently."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from restante.flush import flush_folder
from restante.storage.embedded.endpoint import PORT, ROLE, SOCKET_NAME, Endpoint
from restante.storage.embedded.errors import EmbeddedPostgresError
from restante.storage.embedded.locks import inheritable_lock, is_locked
from restante.storage.embedded.programs import (
    MAJOR_VERSION,
    USE_ANOTHER_SERVER,
    Account,
    account_for,
    environment,
)

START_SECONDS = 600  # Long enough to replay a full write-ahead log.
STOP_SECONDS = 60
FULL_DISK_SECONDS = 5  # On a full disk, recovery crashes and starts again without end.
_NO_ROOM_BYTES = 1 << 20
_LOG_SEGMENT_BYTES = 16 << 20

# Written once to postgresql.conf, where an operator may change them.
DEFAULTS = {
    "max_connections": "200",
    "shared_buffers": "256MB",
    "max_wal_size": "2GB",
    "checkpoint_timeout": "15min",
    "autovacuum_naptime": "10s",
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    "log_error_verbosity": "terse",  # Details can quote stored rows.
}
# Also given at every start, which no configuration file overrides.
FIXED = {
    "listen_addresses": "",
    "port": str(PORT),
    "unix_socket_directories": ".",  # Relative, so that the path is never too long to bind.
    "unix_socket_permissions": "0700",
    "fsync": "on",
    "synchronous_commit": "on",
}
if sys.platform == "darwin":  # Its other ways to flush stop at the drive's cache.
    FIXED["wal_sync_method"] = "fsync_writethrough"
# Order and case come from PostgreSQL itself, so a C library upgrade cannot damage an index.
# The text search parser still asks the C library what a letter is.
LOCALE = (
    "--encoding=UTF8",
    "--locale=C",
    "--locale-provider=builtin",
    "--builtin-locale=C.UTF-8",
    f"--lc-ctype={'en_US.UTF-8' if sys.platform == 'darwin' else 'C.UTF-8'}",
)


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.data = home / "data"
        self._log = home / "postgres.log"
        self._pid_file = self.data / "postmaster.pid"
        # Every process of the cluster inherits this lock. Unlike a process id, it cannot go stale.
        self._running = home / "running.lock"

    def is_running(self) -> bool:
        return is_locked(self._running)

    def ensure_ready(self, endpoint: Endpoint) -> None:
        """Attach to the running server, or start one once the last has fully gone."""
        self._check_version()
        self._settle(endpoint)
        if endpoint.is_ready():
            return
        account = account_for(self.home)
        with suppress(FileNotFoundError):
            self._log.replace(self._log.with_suffix(".previous.log"))
        if not self.data.exists():
            self._create(account)
        self._start(account)
        self._settle(endpoint)
        if not self.is_running():
            raise self._failure("did not start")

    def stop(self) -> None:
        # A fast shutdown, then an immediate one: both keep every committed transaction.
        # The first needs room for a checkpoint, and can hang for good without it.
        has_room = self._has_room(_NO_ROOM_BYTES)
        if not ((has_room and self._stop_by(signal.SIGINT)) or self._stop_by(signal.SIGQUIT)):
            raise self._failure("did not stop")

    def _stop_by(self, how: signal.Signals) -> bool:
        def stopped() -> bool:
            if not self.is_running():
                return True
            # Sent each time: a server that is just starting has not written its id yet.
            with suppress(FileNotFoundError, ProcessLookupError, IndexError):
                os.kill(int(self._pid_file.read_bytes().split()[0]), how)
            return False

        return _wait_until(stopped, STOP_SECONDS)

    def _check_version(self) -> None:
        if not self.data.exists():
            return
        try:
            version = (self.data / "PG_VERSION").read_text().strip()
        except FileNotFoundError:
            raise EmbeddedPostgresError(
                f"{self.data} is not a whole PostgreSQL cluster: PG_VERSION is missing. "
                "Restore it from a backup, or move it away to start empty."
            ) from None
        if version != MAJOR_VERSION:
            raise EmbeddedPostgresError(
                f"The data in {self.data} belongs to PostgreSQL {version}, but this release runs "
                f"PostgreSQL {MAJOR_VERSION}. Nothing was changed. Convert it with pg_upgrade, or "
                f"serve it with PostgreSQL {version} and set MSG_DATABASE_URL."
            )

    def _settle(self, endpoint: Endpoint) -> None:
        patience_ends = time.monotonic() + FULL_DISK_SECONDS

        def settled() -> bool:
            if not self.is_running() or (self._says_ready() and endpoint.is_ready()):
                return True
            if time.monotonic() >= patience_ends and not self._has_room(_NO_ROOM_BYTES):
                raise self._failure("does not answer")
            return False

        if not _wait_until(settled, START_SECONDS):
            raise self._failure(f"is running but has not answered for {START_SECONDS} s")

    def _has_room(self, size: int) -> bool:
        return shutil.disk_usage(self.home).free >= size

    def _says_ready(self) -> bool:
        # Asked before connecting, since each early connection adds a line to the log.
        try:
            return self._pid_file.read_bytes().rstrip().endswith(b"ready")
        except FileNotFoundError:
            return False

    def _create(self, account: Account) -> None:
        """Build the cluster aside and rename it, so that `data` is whole or absent."""
        staging = self.home / "data.new"
        if staging.exists():
            shutil.rmtree(staging)
        staging.mkdir(mode=0o700)
        account.take_over(staging)
        # Whoever can reach the socket can already read the files beside it.
        access = (f"--username={ROLE}", "--auth-local=trust", "--auth-host=reject")
        command = account.command(
            "initdb", f"--pgdata={staging}", *access, *LOCALE, *_options(DEFAULTS | FIXED)
        )
        if self._spawn(command).wait() != 0:
            raise self._failure("could not create its data")
        staging.rename(self.data)
        flush_folder(self.home)
        flush_folder(self.home.parent)

    def _start(self, account: Account) -> None:
        account.take_over(self.data)
        self.data.chmod(0o700)
        # Left by a crash. PostgreSQL would trust the id in them, which may have been reused.
        self._pid_file.unlink(missing_ok=True)
        (self.data / f"{SOCKET_NAME}.lock").unlink(missing_ok=True)
        server = self._spawn(account.command("postgres", "-D", str(self.data), *_options(FIXED)))
        threading.Thread(target=server.wait, name="postgres-reaper", daemon=True).start()

    def _spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        with inheritable_lock(self._running) as lock, self._log.open("ab") as log:
            return subprocess.Popen(
                command,
                cwd="/",
                env=environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
            )

    def _failure(self, what: str) -> EmbeddedPostgresError:
        if not self._has_room(_LOG_SEGMENT_BYTES):  # Its log may have had no room to say so.
            return EmbeddedPostgresError(
                f"The disk of {self.home} is full, and the embedded PostgreSQL {what}. Free some "
                "space there, but delete nothing in that folder. What was committed is safe."
            )
        lines = self._log.read_text(errors="replace").strip().splitlines()
        return EmbeddedPostgresError(
            f"The embedded PostgreSQL {what}. Fix what its log reports, or {USE_ANOTHER_SERVER}. "
            f"{self._log} ends with:\n" + "\n".join(lines[-8:])
        )


def _options(settings: dict[str, str]) -> list[str]:
    return [word for name, value in settings.items() for word in ("-c", f"{name}={value}")]


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        if waited > seconds:
            return False
        time.sleep(0.002 if waited < 1 else 0.1)
    return True
