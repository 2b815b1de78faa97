"""Waits, after a turn, for news that should start the next one."""

import os
import threading
import time

from restante.app.client.lean import RefusedError
from restante.app.hosts.hook.news import Pending
from restante.app.hosts.hook.server import Server
from restante.app.hosts.hook.session import Session

_POLL_SECONDS = 50
_RETRY_SECONDS = 2


def new_ticket(session: Session) -> str:
    """Only the waiter with the newest ticket may wake the session."""
    session.set("waiter", ticket := os.urandom(8).hex())
    return ticket


def dismiss_waiter(session: Session) -> None:
    if session.get("waiter"):
        session.set("waiter", "")


def _is_running(process: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, any signal ends the process
            os.kill(process, 0)
    except OSError:
        return False
    return True


def await_news(server: Server, session: Session, ticket: str, host_process: int) -> str:
    """The process ends instead once the host has, or once the session has no use for it."""
    telling = threading.Lock()

    def leave_if_unwanted() -> None:
        if session.get("waiter") != ticket or not _is_running(host_process):
            os._exit(0)

    def watch() -> None:
        while True:
            time.sleep(1)
            with telling:
                leave_if_unwanted()

    threading.Thread(target=watch, daemon=True).start()
    while True:
        try:
            pending = Pending(server, session, wait=_POLL_SECONDS)
        except (OSError, RefusedError) as error:
            if isinstance(error, RefusedError) and not error.retryable:
                raise
            time.sleep(_RETRY_SECONDS)
            continue
        telling.acquire()  # for good if there is news, which counts as told from here on
        leave_if_unwanted()
        if text := pending.news():
            return text
        telling.release()


def queue_for_codex(thread: str, text: str) -> bool:
    """Whether Codex took the message."""
    import subprocess

    try:
        return subprocess.call(["codex", "queue", "--thread", thread, "--message", text]) == 0
    except OSError:
        return False
