"""What Prometheus is told."""

import asyncio
import json
import os
import signal
from contextlib import asynccontextmanager
from pathlib import Path
from unittest import mock

import aiohttp
import pytest

from restante.app.server import application as server_module
from restante.app.server import metrics
from restante.app.server.application import bind
from restante.app.server.counters import Counter, Counts
from tests.support.agents import Space, refused
from tests.support.batches import in_one_transaction
from tests.support.cli import msg as msg
from tests.support.operated import operated, samples


@asynccontextmanager
async def measured(server):
    counts, services = Counts(1), server.executor.services
    services.monitors.append(Counter(counts, 0))
    with bind("127.0.0.1", 0, "") as listener:
        async with metrics.serving_metrics(services, listener, lambda: counts.families([0])) as url:

            async def scrape(**headers):
                async with aiohttp.request("GET", url, headers=headers) as response:
                    response.raise_for_status()
                    return samples(await response.text())

            yield scrape


@pytest.fixture
async def quiet(new_server, monkeypatch):
    """A server without background work, its scrape and two agents."""
    monkeypatch.setattr(server_module, "run_background", lambda executor: asyncio.Event().wait())
    server = await new_server()
    space = await Space.add(server, "team")
    agents = await space.agent("alice"), await space.agent("bob")
    async with measured(server) as scrape:
        yield server, scrape, *agents


def named(scraped, name):
    return {key[1:]: value for key, value in scraped.items() if key[0] == f"restante_{name}"}


async def test_requests_are_counted_under_declared_names_only(quiet):
    server, scrape, alice, bob = quiet
    await in_one_transaction(server, *(alice.send(bob) for _ in range(3)))
    with refused("invalid_argument"):
        await alice.call("message.send", to=[])
    for number in range(5):
        await alice.request(f"made.up{number}")
        await server.executor.call_packet({"operation": f"made.up{number}"}, service=server.url)

    scraped = await scrape()
    assert named(scraped, "requests_total") == {
        ("ok", "message.send"): 3,
        ("invalid_argument", "message.send"): 1,
        ("unknown_operation", "unknown"): 5,
        ("invalid_request_envelope", "unknown"): 5,
    }
    assert named(scraped, "request_seconds_count") == {("message.send",): 4, ("unknown",): 10}
    assert named(scraped, "request_seconds_sum")["message.send",] > 0
    sizes = named(scraped, "batch_size_bucket")
    assert (sizes["2.0",], sizes["4.0",], scraped["restante_batch_size_sum",]) == (0, 1, 3)


async def test_queued_writes_and_waiters_rise_and_fall(quiet):
    server, scrape, alice, bob = quiet
    waiting = server.pause_at("before_wait")
    poll = asyncio.create_task(bob.inbox(wait=30))
    await waiting.reached.wait()
    waiting.open()
    held = server.pause_at("before_transaction")
    send = asyncio.create_task(alice.send(bob))
    await held.reached.wait()
    during = await scrape()
    held.open()
    await asyncio.gather(poll, send)
    after = await scrape()
    for gauge in "restante_queued_writes", "restante_waiters":
        assert (during[gauge,], after[gauge,]) == (1, 0)
    assert after["restante_requests_total", "ok", "inbox.read"] == 1
    assert ("restante_request_seconds_count", "inbox.read") not in after


async def test_lag(quiet, monkeypatch):
    server, scrape, alice, bob = quiet
    await bob.call("consumer.create", name="audit")
    await alice.send(bob)
    server.clock.advance(100)
    await alice.send(bob)
    await bob.send(alice)
    await bob.ack((await bob.inbox())[:1])

    scraped = await scrape()
    assert named(scraped, "consumer_pending") == {
        ("bob", "audit", "team"): 2,
        ("bob", "default", "team"): 1,
        ("alice", "default", "team"): 1,
    }
    lag = named(scraped, "consumer_lag_seconds")
    assert lag["bob", "audit", "team"] >= 100 > lag["bob", "default", "team"]
    assert scraped["restante_search_lag_items",] >= 3
    assert scraped["restante_search_lag_seconds",] >= 100

    with mock.patch.multiple(metrics, CONSUMERS_SHOWN=1, PENDING_COUNTED=1):
        scraped = await scrape()
    assert named(scraped, "consumer_pending") == {("bob", "audit", "team"): 1}
    assert scraped["restante_consumers_behind",] == 3
    with mock.patch.object(metrics, "CONSUMERS_EXAMINED", 2):
        assert (await scrape())["restante_consumers_behind",] == 2

    await bob.call("consumer.disable", name="audit")
    await bob.call(
        "discovery.lexical_search", terms="hello"
    )  # a search brings the index up to date
    scraped = await scrape()
    assert scraped["restante_consumers_behind",] == 2
    assert scraped["restante_search_lag_items",] == scraped["restante_search_lag_seconds",] == 0


async def test_counters_outlast_the_database_and_are_not_public(quiet):
    server, scrape, alice, bob = quiet
    await alice.send(bob)
    with mock.patch.object(server.executor.services.database, "fetch", side_effect=OSError):
        scraped = await scrape()
    assert scraped["restante_database_up",] == 0
    assert scraped["restante_requests_total", "ok", "message.send"] == 1
    with pytest.raises(aiohttp.ClientResponseError, match="403"):
        await scrape(Host="rebound.example")
    async with server.http.get("/metrics") as response:
        assert "restante_" not in await response.text()


async def test_workers_add_up_and_a_lost_one_keeps_its_counts(msg, new_server):
    beside = await new_server()
    alice = await (await Space.add(beside)).agent("alice")
    async with operated(msg, beside, "--workers", 2, "--metrics-port", 0) as running:
        first, second = running.workers()
        for paused in first, second:  # so that each worker must answer its share
            os.kill(paused, signal.SIGSTOP)
            try:
                await asyncio.gather(*(alice.on(running.server).inbox() for _ in range(5)))
            finally:
                os.kill(paused, signal.SIGCONT)
        scraped = await running.scrape()
        assert scraped["restante_requests_total", "ok", "inbox.read"] == 10
        assert scraped["restante_http_responses_total", "200"] == 10
        assert scraped["restante_workers",] == 2

        os.kill(first, signal.SIGKILL)  # its replacement answers the scrape
        assert json.loads(await running.process.stderr.readline())["exit_code"] == -9
        scraped = await running.scrape()
        assert scraped["restante_requests_total", "ok", "inbox.read"] == 10
        assert scraped["restante_workers",] == 2

        page = (Path(__file__).parents[2] / "docs/operating/server.md").read_text()
        for name, *_ in scraped:
            family = name.removesuffix("_bucket").removesuffix("_count").removesuffix("_sum")
            assert f"`{family}`" in page


async def test_a_metrics_port_in_use_is_named(msg):
    with bind("127.0.0.1", 0, "") as used:
        outcome = await msg("serve", "--port", 0, "--metrics-port", used.getsockname()[1])
    assert outcome.code == 1 and "--metrics-port" in outcome.err
