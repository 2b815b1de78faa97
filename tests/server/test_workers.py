"""`msg serve --workers N` as real processes."""

import json
import os
import signal

from restante.app.server.supervisor import Place
from tests.support.agents import Space
from tests.support.cli import msg as msg
from tests.support.operated import operated


async def test_every_worker_that_dies_is_replaced(msg, new_server):
    beside = await new_server()
    alice = await (await Space.add(beside)).agent("alice")
    async with operated(msg, beside, "--workers", 2, "--metrics-port", 0) as running:
        await running.scrape()  # so the first has finished its start
        killed = running.workers()
        for worker in killed:
            os.kill(worker, signal.SIGKILL)
        for _ in killed:
            assert json.loads(await running.process.stderr.readline())["exit_code"] == -9
        await alice.on(running.server).send(alice)
        assert set(running.workers()).isdisjoint(killed)
        log = await running.stop()
        assert [json.loads(line)["message"] for line in log.splitlines()] == ["Stopping", "Stopped"]


async def test_workers_end_with_their_supervisor(msg, new_server):
    async with operated(msg, await new_server(), "--workers", 3) as running:
        running.process.kill()
        assert await running.process.stderr.read() == b""  # each worker held it open
        await running.process.wait()


async def test_workers_that_cannot_start_end_the_server_with_the_cause(msg, tmp_path):
    nowhere = f"postgresql:///x?host={tmp_path}"
    outcome = await msg.process("serve", "--port", 0, "--workers", 2, "--database-url", nowhere)
    assert outcome.code == 1
    assert outcome.err.splitlines()[-1].startswith("msg: Cannot connect to PostgreSQL")


def test_a_worker_that_keeps_dying_is_replaced_ever_more_slowly():
    place, pauses = Place(0), []
    for _ in range(11):
        pauses.append(place.next_pause(lived=1))
    assert pauses == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30]
    assert place.next_pause(lived=60) == 0.1
