"""Keeps a number of worker processes running, from a process that does nothing else.

It has no thread, event loop or connection, so it can fork a worker at any time.
"""

import logging
import multiprocessing
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from restante.schema.core.backoff import Backoff

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_BACKOFF = Backoff(first=0.1, longest=30)
_STEADY_SECONDS = 60


@dataclass
class Place:
    number: int
    process: BaseProcess | None = None
    starts_at: float = 0.0
    failures: int = 0

    def next_pause(self, lived: float) -> float:
        """How long the place stays empty. That doubles for as long as its workers end early."""
        self.failures = 1 if lived >= _STEADY_SECONDS else self.failures + 1
        return _BACKOFF.seconds(self.failures)


class Supervisor:
    """`work(number, lifeline)` runs in each worker, until `lifeline` can be read.

    That comes about at a stop signal, and when this process dies.
    """

    def __init__(self, count: int, work: Callable[[int, socket.socket], None]) -> None:
        self._places = [Place(number) for number in range(count)]
        self._work = work
        self._held, self._lifeline = socket.socketpair()

    def _in_worker(self, number: int) -> None:
        self._held.close()
        self._work(number, self._lifeline)

    def _start(self, place: Place) -> None:
        place.starts_at = time.monotonic()
        fork = multiprocessing.get_context("fork").Process
        process = fork(target=self._in_worker, args=(place.number,))
        try:
            process.start()
            place.process = process
        except OSError as error:  # as when memory is short, which may be what ended the last one
            log.error("A worker could not be started: %s", error)
            self._vacate(place)

    def _vacate(self, place: Place) -> None:
        now = time.monotonic()
        pause = place.next_pause(now - place.starts_at)
        place.process, place.starts_at = None, now + pause

    def _stopped(self) -> bool:
        return self._held.fileno() < 0

    def run(self, on_end: Callable[[int, int | None], None]) -> None:
        """Until a stop signal, or until `on_end(number, exit_code)` raises."""
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: self._held.close())
        while not self._stopped():
            for place in self._places:
                if place.process is None and place.starts_at <= time.monotonic():
                    self._start(place)
                elif place.process and not place.process.is_alive():
                    exit_code = place.process.exitcode
                    self._vacate(place)
                    on_end(place.number, exit_code)
            running = [place.process.sentinel for place in self._places if place.process]
            due = [
                place.starts_at - time.monotonic() for place in self._places if not place.process
            ]
            wait([self._lifeline, *running], min(due, default=None))

    def stop(self) -> None:
        """Returns once all workers have ended."""
        self._held.close()
        for place in self._places:
            if place.process:
                place.process.join()
        self._lifeline.close()
