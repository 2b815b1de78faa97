"""Runs the server until a signal says stop, in one process or several."""

import asyncio
import gc
import logging
import mmap
import multiprocessing
import os
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from typing import TYPE_CHECKING

import uvloop

from restante import __version__
from restante.app.server.application import bind, listen, serving
from restante.app.server.connections import raise_file_limit
from restante.app.server.logs import LogHandler, RequestLog, start_logging
from restante.app.server.runtime import open_executor, storage_errors
from restante.app.server.settings import Settings
from restante.app.server.supervisor import STOP_SIGNALS, Supervisor
from restante.resolvers.engine.executor import Executor

if TYPE_CHECKING:
    from restante.app.server.counters import Counts

OnReady = Callable[[Executor, str], Awaitable[None]]

log = logging.getLogger(__name__)

_SWITCH_SECONDS = 0.001  # how long the event loop may wait for a thread that does costly work


def _stop_signal(lifeline: socket.socket | None) -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in STOP_SIGNALS:
        loop.add_signal_handler(number, stop.set)

    def cut(lifeline: socket.socket) -> None:
        loop.remove_reader(lifeline.fileno())
        stop.set()

    if lifeline:
        loop.add_reader(lifeline.fileno(), cut, lifeline)
    return stop


@asynccontextmanager
async def _cut_short_by(stop: asyncio.Event) -> AsyncIterator[None]:
    """For start-up, which may spend minutes on a migration, its own or another server's."""

    async def cut(deadline: asyncio.Timeout) -> None:
        await stop.wait()
        deadline.reschedule(0)

    try:
        async with asyncio.timeout(None) as deadline:
            watcher = asyncio.create_task(cut(deadline))
            try:
                yield
            finally:
                watcher.cancel()
    except TimeoutError:
        if not stop.is_set():
            raise


async def _until(stop: asyncio.Event) -> None:
    # What start-up built stays for good, and requests make few cycles.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    await stop.wait()


class _Workers:
    """They share one socket. Worker 0 also announces the server and serves its metrics."""

    def __init__(
        self,
        settings: Settings,
        listener: socket.socket,
        metrics: "tuple[socket.socket, Counts] | None",
        on_ready: OnReady,
    ) -> None:
        self._settings, self._listener, self._metrics = settings, listener, metrics
        self._on_ready = on_ready
        # Flags in memory that all processes share.
        self._serving, self._announced = mmap.mmap(-1, settings.workers), mmap.mmap(-1, 1)

    def _living(self) -> list[int]:
        return [number for number, serving in enumerate(self._serving[:]) if serving]

    async def _lead(self, stack: AsyncExitStack, executor: Executor, url: str) -> None:
        facts = {"version": __version__, "url": url, "workers": self._settings.workers}
        if self._metrics:
            from restante.app.server.metrics import serving_metrics

            listener, counts = self._metrics
            facts["metrics_url"] = await stack.enter_async_context(
                serving_metrics(
                    executor.services, listener, lambda: counts.families(self._living())
                )
            )
        if not self._announced[0]:
            log.info("Started", extra=facts)
            await self._on_ready(executor, url)
            self._announced[0] = True

    def work(self, number: int, lifeline: socket.socket | None = None) -> None:
        with storage_errors():
            uvloop.run(self._work(number, lifeline))

    async def _work(self, number: int, lifeline: socket.socket | None) -> None:
        stop, settings = _stop_signal(lifeline), self._settings
        async with AsyncExitStack() as stack:
            async with _cut_short_by(stop):
                executor = await stack.enter_async_context(open_executor(settings))
            if stop.is_set():
                return
            if self._metrics:
                from restante.app.server.counters import Counter

                executor.services.monitors.append(Counter(self._metrics[1], number))
            if settings.log_requests:
                executor.services.monitors.append(RequestLog())
            self._serving[number] = True
            url = await stack.enter_async_context(serving(executor, settings, self._listener))
            if number == 0:
                await self._lead(stack, executor, url)
            await _until(stop)
            if lifeline is None:
                log.info("Stopping")

    def supervise(self, handler: LogHandler) -> None:
        """A server that cannot start ends with the cause. Later on, any worker is replaced."""
        failures, report = multiprocessing.Pipe(duplex=False)

        def run(number: int, lifeline: socket.socket) -> None:
            try:
                self.work(number, lifeline)
            except Exception as error:
                # What `storage_errors` has replaced is what the log knows how to tell.
                replaced = error.__suppress_context__ and error.__context__
                log.error("A worker failed", exc_info=replaced or error)
                if number == 0 and not self._announced[0]:
                    report.send(error)
                sys.exit(1)
            finally:
                handler.end_bursts()

        def ended(number: int, exit_code: int | None) -> None:
            self._serving[number] = False
            if number == 0 and failures.poll():
                raise failures.recv()
            log.error("A worker ended and will be replaced", extra={"exit_code": exit_code})

        # A forked worker would have the handler's timer, but not its thread.
        os.register_at_fork(before=handler.end_bursts)
        supervisor = Supervisor(self._settings.workers, run)
        try:
            supervisor.run(ended)
            log.info("Stopping")
        finally:
            self._listener.close()  # or connections would queue while the workers drain
            supervisor.stop()


def serve(settings: Settings, on_ready: OnReady) -> None:
    """Blocks until SIGINT, SIGTERM or SIGHUP. `on_ready` is awaited once the server listens."""
    raise_file_limit()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with ExitStack() as stack:
        listener, metrics = stack.enter_context(listen(settings)), None
        if settings.metrics_port is not None:
            from restante.app.server.counters import Counts

            private = bind("127.0.0.1", settings.metrics_port, "--metrics-port")
            metrics = stack.enter_context(private), Counts(settings.workers)
        handler = start_logging(as_json=settings.log_format == "json")
        stack.callback(handler.end_bursts)
        workers = _Workers(settings, listener, metrics, on_ready)
        if settings.workers == 1:
            workers.work(0)
        else:
            workers.supervise(handler)
    log.info("Stopped")
