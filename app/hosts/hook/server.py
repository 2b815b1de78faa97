"""Reads from the server without holding up the host.

A server that refuses connections costs nothing. One that does not answer costs one hook its time
limit. Later hooks leave it alone until a probe, which runs in the background, gets an answer.
"""

import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from restante.app.client.lean import LeanClient, RefusedError
from restante.app.hosts.hook.session import state_path

_SECONDS = 1.0
_PROBE_SECONDS = 10.0
# An outage that no probe has confirmed for this long is forgotten.
_OUTAGE_SECONDS = 600.0


def in_background(arguments: list[str], given: bytes = b"") -> None:
    """Start `msg hook` so that the host neither waits for it nor ends it with this process."""
    import subprocess

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "restante.app.cli", "hook", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert process.stdin
    with process.stdin:
        process.stdin.write(given)


class Server:
    def __init__(self, client: LeanClient, config: str, arguments: list[str]) -> None:
        """`arguments` make another `msg hook` act as this one does."""
        self.client, self.arguments = client, arguments
        self._outage = state_path(config, client.server)
        self._seconds = float(os.environ.get("MSG_HOOK_TIMEOUT") or _SECONDS)

    def _start_probe(self) -> None:
        with open(self._outage, "wb") as file:
            file.write(b"Not answering.\n")
        in_background([*self.arguments, "--probe"])

    def probe(self) -> None:
        """Ends the outage if the server answers, or fails, within a hook's time."""
        deadline = time.monotonic() + _PROBE_SECONDS
        while (started := time.monotonic()) < deadline:
            with suppress(OSError, RefusedError):
                self.client.request("inbox.pending", {}, timeout=_PROBE_SECONDS)
            if time.monotonic() - started < self._seconds:
                with suppress(FileNotFoundError):
                    os.remove(self._outage)
                return

    def _refuse_during_outage(self) -> None:
        try:
            age = time.time() - os.stat(self._outage).st_mtime
        except FileNotFoundError:
            return
        if not -1 < age < _OUTAGE_SECONDS:
            os.remove(self._outage)
            return
        if age > _PROBE_SECONDS:
            self._start_probe()
        raise TimeoutError("the server has stopped answering")

    def read(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """An operation's data. Raises `RefusedError` or `OSError`."""
        if arguments.get("wait"):  # only in the background
            timeout = arguments["wait"] + _PROBE_SECONDS
            return dict(self.client.request(operation, arguments, timeout=timeout)["data"])
        self._refuse_during_outage()
        ends: list[dict[str, Any] | Exception] = []

        def ask() -> None:
            try:
                ends.append(self.client.request(operation, arguments, timeout=2 * self._seconds))
            except Exception as error:
                ends.append(error)

        # A socket's timeout covers neither a name lookup nor an answer that trickles.
        thread = threading.Thread(target=ask, daemon=True)
        thread.start()
        thread.join(self._seconds)
        if not ends:
            self._start_probe()
            raise TimeoutError("the server took too long")
        if isinstance(ends[0], Exception):
            raise ends[0]
        return dict(ends[0]["data"])
