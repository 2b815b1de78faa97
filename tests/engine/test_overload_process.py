"""A real server process with too many connections, failing storage, and SIGTERM."""

import asyncio
import resource
import signal

import aiohttp
import asyncpg
import pytest

from restante.schema.codec import b64
from tests.chaos.processes import freeze_postgres, signal_all
from tests.support.capped import FILES, Wire, run_capped

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def capped(tmp_path_factory):
    async with run_capped(tmp_path_factory.mktemp("capped")) as running:
        yield running


async def test_slow_headers_make_way_but_requests_under_way_do_not(capped):
    url = capped.server.url
    patient = await Wire.open(url)
    rest = await patient.begin("message.send", capped.headers(), to=["bob"], body="slow")
    dawdlers = []
    for _ in range(2 * FILES):
        dawdlers.append(await Wire.open(url))
        dawdlers[-1].writer.write(b"GET /-/health HTTP/1.1\r\nX: ")
    assert await dawdlers[FILES].is_closed()
    assert (await capped.call("message.send", to=["bob"], body="quick"))["status"] == "ok"
    patient.writer.write(rest)
    assert (await patient.answer())["status"] == "ok"
    for wire in (patient, *dawdlers):
        wire.writer.close()


async def test_with_every_connection_busy_one_more_is_refused(capped):
    busy = []
    for _ in range(FILES * 3 // 4):
        busy.append(await Wire.open(capped.server.url))
        await busy[-1].begin("message.send", capped.headers(), to=["bob"], body="half")
    assert (await capped.call("inbox.pending"))["error"]["code"] == "server_busy"
    for wire in busy:
        wire.writer.write_eof()
        assert await wire.is_closed()
    items = (await capped.call("inbox.read", by="bob"))["data"]["items"]
    assert "half" not in [item["message"]["body"] for item in items]


async def test_a_blob_folder_without_room_refuses_and_recovers(capped):
    upload = {"request_id": "full" * 8, "name": "a.bin", "data": b64(bytes(600_000))}
    pid, unlimited = capped.server.process.pid, resource.RLIM_INFINITY
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
    try:
        refusal = (await capped.call("file.upload", **upload))["error"]
        status, message = await capped.health()
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert (refusal["code"], refusal["retryable"]) == ("storage_capacity_exceeded", True)
    assert (status, message.partition(".")[0]) == (507, "The blob store is full")
    assert (await capped.call("file.upload", **upload))["data"]["size"] == 600_000
    assert len((await capped.call("file.list"))["data"]["items"]) == 1
    assert await capped.health() == (200, None)


async def test_health_answers_while_postgres_is_frozen(capped):
    await capped.call("inbox.read")  # or both calls would wait, and as long, for her token's row
    frozen = freeze_postgres(capped.server.log.parent / "data")
    try:
        write = asyncio.create_task(capped.call("message.send", to=["bob"], body="thawed"))
        (status, message), read = await asyncio.gather(capped.health(), capped.call("inbox.read"))
        assert not write.done()
    finally:
        signal_all(frozen, signal.SIGCONT)
    assert (status, message.partition(".")[0]) == (503, "PostgreSQL takes no writes")
    assert read["error"]["code"] == "dependency_unavailable"
    assert (await write)["status"] == "ok"
    assert await capped.health() == (200, None)


async def test_sigterm_ends_waits_and_sockets_and_finishes_writes(tmp_path, database_url):
    async with run_capped(tmp_path, database_url) as capped:
        url, database = capped.server.url, await asyncpg.connect(database_url)
        socket = await capped.http.ws_connect("/-/graphql/all", protocols=["graphql-transport-ws"])
        waiting, queued, arriving = [await Wire.open(url) for _ in range(3)]
        waiting.writer.write(await waiting.begin("inbox.read", capped.headers(), wait=50))
        async with database.transaction():
            await database.execute("select from spaces for update")
            letter = {"operation": "message.send", "headers": capped.headers(), "to": ["bob"]}
            queued.writer.write(await queued.begin(**letter, body="queued"))
            rest = await arriving.begin(**letter, body="arriving")

            capped.server.process.terminate()
            with pytest.raises(OSError):  # it has stopped listening
                while True:
                    (await Wire.open(url)).writer.close()
                    await asyncio.sleep(0.01)
            arriving.writer.write(rest)
            assert (await waiting.answer())["data"]["items"] == []
            closing = await socket.receive()
            assert (closing.type, closing.data) == (aiohttp.WSMsgType.CLOSE, 1001)
        sent = [(await wire.answer())["data"]["id"] for wire in (queued, arriving)]
        assert await capped.server.process.wait() == 0
        stored = await database.fetch("select resource from feed where type = 'message'")
        assert sorted(row[0] for row in stored) == sorted(sent)
        await database.close()
