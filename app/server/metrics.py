"""Serves Prometheus metrics on a loopback listener of their own."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime

from aiohttp import web
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from restante import __version__
from restante.resolvers.engine.failures import as_refusal
from restante.resolvers.engine.services import Services
from restante.storage.postgres.sql import Queries

SQL = Queries("admin/lag")

# What bounds the cost of a scrape.
CONSUMERS_EXAMINED = 10_000
CONSUMERS_SHOWN = 20
PENDING_COUNTED = 10_000
_LAG_SECONDS = 5

_LOCAL_NAMES = ("127.0.0.1", "localhost")


@dataclass
class _Scrape:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


async def _lag(services: Services) -> list[Metric]:
    database, now = services.database, services.clock()
    worst = await database.fetch(SQL.consumers, CONSUMERS_EXAMINED, CONSUMERS_SHOWN)
    [search] = await database.fetch(SQL.search)

    def age(since: datetime | None) -> float:
        return max((now - since).total_seconds(), 0) if since else 0

    labels = ["space", "agent", "consumer"]
    oldest = GaugeMetricFamily(
        "restante_consumer_lag_seconds", "Age of the oldest pending item.", labels=labels
    )
    pending = GaugeMetricFamily("restante_consumer_pending", "Pending items.", labels=labels)
    for row in worst:
        names = [row["space_name"], row["handle"], row["name"]]
        oldest.add_metric(names, age(row["since"]))
        sql = database.in_space(row["space"])
        [(count,)] = await sql.fetch(SQL.pending, row["id"], PENDING_COUNTED)
        pending.add_metric(names, count)
    totals = (
        ("consumers_behind", "Consumers with pending items.", worst[0]["behind"] if worst else 0),
        ("search_lag_items", "Feed items not yet indexed.", search["items"]),
        ("search_lag_seconds", "Age of the oldest of them.", age(search["since"])),
    )
    return [oldest, pending, *(GaugeMetricFamily(f"restante_{n}", h, v) for n, h, v in totals)]


@asynccontextmanager
async def serving_metrics(
    services: Services, listener: socket.socket, counted: Callable[[], Iterable[Metric]]
) -> AsyncIterator[str]:
    """Serves while open, and gives the URL to scrape."""
    one_at_a_time = asyncio.Lock()  # scrapes never take more than one pooled connection

    async def scrape(request: web.Request) -> web.Response:
        if request.host.partition(":")[0].lower() not in _LOCAL_NAMES:  # DNS rebinding
            raise web.HTTPForbidden(text="Ask for metrics at 127.0.0.1 or localhost.\n")
        lag: list[Metric] = []
        try:
            async with asyncio.timeout(_LAG_SECONDS), one_at_a_time:
                lag = await _lag(services)
        except Exception as error:  # the counters matter most during an outage
            as_refusal(error)
        families = [
            InfoMetricFamily("restante_build", "The release.", {"version": __version__}),
            GaugeMetricFamily("restante_database_up", "1 if it answered.", int(bool(lag))),
            *counted(),
            *lag,
        ]
        body = generate_latest(_Scrape(families))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.router.add_get("/metrics", scrape)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/metrics"
    finally:
        await runner.cleanup()
