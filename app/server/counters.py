"""What each worker counts, in memory that all of them share.

Every label is a declared name, so the layout is known before the workers fork. Each writes only
its own row, with no lock, and a scrape adds the rows up.
"""

import mmap
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.utils import floatToGoString

from restante.resolvers.engine.binding import bind_all
from restante.resolvers.engine.monitoring import Answered, Monitor
from restante.schema.core.errors import CODES
from restante.schema.core.registry import REGISTRY

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_WRITES = (1, 2, 4, 8, 16, 32, 64, 128)
_STATUSES = 600
_UNKNOWN = "unknown"
_CELL_BYTES = 8


def _cells_of(bounds: Sequence[float]) -> int:
    """A histogram has a cell for each bound, one for what is beyond them, and one for the sum."""
    return len(bounds) + 2


class Counts:
    def __init__(self, workers: int) -> None:
        bind_all()  # some error codes are declared beside their resolvers
        self._width = 0
        names = [*(operation.name for operation in REGISTRY.catalogue()), _UNKNOWN]
        self.codes = {code: index for index, code in enumerate(["ok", *CODES, _UNKNOWN])}
        # Where each operation's codes start, and where its histogram does.
        self.operations = {
            name: (self._reserve(len(self.codes)), self._reserve(_cells_of(_SECONDS)))
            for name in names
        }
        self.transaction_writes = self._reserve(_cells_of(_WRITES))
        self.transaction_seconds = self._reserve(_cells_of(_SECONDS))
        self.statuses = self._reserve(_STATUSES)
        self.queued, self.waiting = self._reserve(1), self._reserve(1)
        self.rows = [
            memoryview(mmap.mmap(-1, self._width * _CELL_BYTES)).cast("d") for _ in range(workers)
        ]

    def _reserve(self, cells: int) -> int:
        self._width += cells
        return self._width - cells

    def _totals(self, start: int, cells: int) -> list[float]:
        parts = [row[start : start + cells].tolist() for row in self.rows]
        return list(map(sum, zip(*parts, strict=True)))

    def _histogram(
        self, family: HistogramMetricFamily, labels: list[str], start: int, bounds: Sequence[float]
    ) -> HistogramMetricFamily:
        *counts, total = self._totals(start, _cells_of(bounds))
        if any(counts) or not labels:
            edges = [*map(floatToGoString, bounds), "+Inf"]
            family.add_metric(
                labels, [(edge, sum(counts[: n + 1])) for n, edge in enumerate(edges)], total
            )
        return family

    def families(self, living: Iterable[int]) -> Iterator[Metric]:
        """A worker that died keeps its share of the counters, but holds no write and no waiter."""
        requests = CounterMetricFamily(
            "restante_requests", "Operations answered.", labels=["operation", "code"]
        )
        latency = HistogramMetricFamily(
            "restante_request_seconds", "Time to answer, without long polls.", labels=["operation"]
        )
        for name, (codes, seconds) in self.operations.items():
            for code, count in zip(self.codes, self._totals(codes, len(self.codes)), strict=True):
                if count:
                    requests.add_metric([name, code], count)
            self._histogram(latency, [name], seconds, _SECONDS)
        responses = CounterMetricFamily(
            "restante_http_responses", "HTTP responses sent.", labels=["status"]
        )
        for status, count in enumerate(self._totals(self.statuses, _STATUSES)):
            if count:
                responses.add_metric([str(status)], count)
        yield from (requests, latency, responses)

        size = HistogramMetricFamily("restante_batch_size", "Writes that shared a transaction.")
        yield self._histogram(size, [], self.transaction_writes, _WRITES)
        time = HistogramMetricFamily("restante_batch_seconds", "Time from lock to commit.")
        yield self._histogram(time, [], self.transaction_seconds, _SECONDS)

        rows = [self.rows[worker] for worker in living]
        for name, meaning, value in (
            ("queued_writes", "Writes awaiting a transaction.", sum(r[self.queued] for r in rows)),
            ("waiters", "Long polls and subscriptions.", sum(r[self.waiting] for r in rows)),
            ("workers", "Processes that serve requests.", len(rows)),
        ):
            yield GaugeMetricFamily(f"restante_{name}", meaning, value)


class Counter(Monitor):
    """One worker's pen on its row."""

    def __init__(self, counts: Counts, worker: int) -> None:
        self._counts = counts
        self._row = counts.rows[worker]
        self._row[counts.queued] = self._row[counts.waiting] = 0  # of the worker that it replaces

    def _observe(self, start: int, bounds: Sequence[float], value: float) -> None:
        self._row[start + bisect_left(bounds, value)] += 1
        self._row[start + len(bounds) + 1] += value

    def answered(self, event: Answered) -> None:
        operations, codes = self._counts.operations, self._counts.codes
        by_code, seconds = operations.get(event.operation or "") or operations[_UNKNOWN]
        self._row[by_code + codes.get(event.code, codes[_UNKNOWN])] += 1
        if not event.waited:
            self._observe(seconds, _SECONDS, event.seconds)

    def committed(self, writes: int, seconds: float) -> None:
        self._observe(self._counts.transaction_writes, _WRITES, writes)
        self._observe(self._counts.transaction_seconds, _SECONDS, seconds)

    def queued(self, change: int) -> None:
        self._row[self._counts.queued] += change

    def waiting(self, change: int) -> None:
        self._row[self._counts.waiting] += change

    def responded(self, method: str, route: str, status: int, seconds: float) -> None:
        if status < _STATUSES:
            self._row[self._counts.statuses + status] += 1
