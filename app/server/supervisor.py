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

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 30.0
_STEADY_SECONDS = 60


def next_pause(last: float, lived: float) -> float:
    """How long a worker's place stays empty. It doubles for as long as workers end early."""
    if lived >= _STEADY_SECONDS:
        return _FIRST_PAUSE
    return min(max(2 * last, _FIRST_PAUSE), _LONGEST_PAUSE)


@dataclass
class _Place:
    number: int
    process: BaseProcess | None = None
    starts_at: float = 0.0
    pause: float = 0.0


class Supervisor:
    """`work(number, lifeline)` runs in each worker, until `lifeline` can be read.

    That comes about at a stop signal, and when this process dies.
    """

    def __init__(self, count: int, work: Callable[[int, socket.socket], None]) -> None:
        self._places = [_Place(number) for number in range(count)]
        self._work = work
        self._held, self._lifeline = socket.socketpair()

    def _in_worker(self, number: int) -> None:
        self._held.close()
        self._work(number, self._lifeline)

    def _start(self, place: _Place) -> None:
        place.starts_at = time.monotonic()
        fork = multiprocessing.get_context("fork").Process
        process = fork(target=self._in_worker, args=(place.number,))
        try:
            process.start()
            place.process = process
        except OSError as error:  # as when memory is short, which may be what ended the last one
            log.error("A worker could not be started: %s", error)
            self._vacate(place)

    def _vacate(self, place: _Place) -> None:
        now = time.monotonic()
        place.pause = next_pause(place.pause, now - place.starts_at)
        place.process, place.starts_at = None, now + place.pause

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
