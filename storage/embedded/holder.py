"""Sharing one cluster: the first holder starts it and the last one stops it."""

import errno
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from restante.storage.embedded.cluster import Cluster
from restante.storage.embedded.endpoint import Endpoint, endpoint_of
from restante.storage.embedded.errors import EmbeddedPostgresError
from restante.storage.embedded.locks import is_locked, locked

log = logging.getLogger(__name__)

MUTEX = "turn.lock"  # Exclusive: held while joining, leaving or restarting.
HOLDERS = "holders.lock"  # Shared: held by everyone who uses the cluster.
WATCH_SECONDS = 0.5
RETRY_SECONDS = 5
MAX_PATH_BYTES = 900  # PostgreSQL cuts paths at 1024 bytes, its own file names included.


@contextmanager
def embedded_postgres(data_dir: Path) -> Iterator[str]:
    """Yield the URL of the PostgreSQL under `data_dir`, creating and starting it if need be.

    It listens on a private Unix socket only. If it dies while held, it is started again at the
    same URL.
    """
    with ExitStack() as stack:
        try:
            cluster = Cluster(_make_home(data_dir))
            endpoint = stack.enter_context(endpoint_of(cluster.data))
            with locked(cluster.home / MUTEX):
                holding = ExitStack()
                holding.enter_context(locked(cluster.home / HOLDERS, shared=True))
                stack.callback(_leave, cluster, holding)  # Also undoes an interrupted start.
                cluster.ensure_ready(endpoint)
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            remedy = "Free some space" if full else "Run this command as the folder's owner"
            raise EmbeddedPostgresError(
                f"Cannot keep PostgreSQL's data in {data_dir}: {error}. {remedy}, or choose "
                "another folder with --data or MSG_DATA."
            ) from error
        stack.enter_context(_watching(cluster, endpoint))
        yield endpoint.url


def _make_home(data_dir: Path) -> Path:
    home = data_dir.resolve() / "postgres"
    if len(os.fsencode(home)) > MAX_PATH_BYTES:
        raise EmbeddedPostgresError(
            f"The path {home} is longer than the {MAX_PATH_BYTES} bytes that PostgreSQL can work "
            "under. Choose a shorter one with --data or MSG_DATA."
        )
    home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        home.mkdir(mode=0o700)
        if os.geteuid() == 0:  # Under sudo, leave the folder usable by its owner.
            owner = home.parent.stat()
            os.chown(home, owner.st_uid, owner.st_gid)
    home.chmod(0o700)  # This is what keeps other users from the socket.
    return home


def _leave(cluster: Cluster, holding: ExitStack) -> None:
    with locked(cluster.home / MUTEX):
        holding.close()
        if not is_locked(cluster.home / HOLDERS):
            cluster.stop()


@contextmanager
def _watching(cluster: Cluster, endpoint: Endpoint) -> Iterator[None]:
    leaving = threading.Event()

    def restart_when_dead() -> None:
        while not leaving.wait(WATCH_SECONDS):
            try:
                with locked(cluster.home / MUTEX):
                    # Data that has vanished is never replaced by an empty cluster.
                    if cluster.data.exists() and not cluster.is_running():
                        log.warning("The embedded PostgreSQL has stopped; starting it again")
                        cluster.ensure_ready(endpoint)
            except (EmbeddedPostgresError, OSError) as error:
                log.error("%s", error)
                leaving.wait(RETRY_SECONDS)

    watcher = threading.Thread(target=restart_when_dead, name="postgres-watcher", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        leaving.set()
        watcher.join()
