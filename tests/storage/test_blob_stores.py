"""One contract for the folder and S3 blob stores, then each one's own faults."""

import asyncio
import hashlib
import os
import random
import shutil
import subprocess
import sys
import tracemalloc
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from restante.storage.blobs import (
    BlobExists,
    BlobNotFound,
    BlobStoreUnavailable,
    StoredBlob,
    open_blob_store,
)
from restante.storage.blobs.s3 import PART_SIZE, open_s3
from tests.support.s3 import s3_bucket, s3_endpoint  # noqa: F401

# ruff: noqa: F811

LARGE = random.Random(1).randbytes(PART_SIZE + 12345)
FAR_FUTURE = datetime(2100, 1, 1, tzinfo=UTC)


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.s3)])
def place(request, tmp_path, s3_bucket):
    if request.param == "folder":
        return (tmp_path / "new" / "blobs",)
    return tmp_path / "unused", request.getfixturevalue("s3_endpoint"), s3_bucket


@pytest.fixture
async def store(place):
    async with open_blob_store(*place) as store:
        await store.create()
        yield store


async def stream(data, size=300_001):
    for start in range(0, len(data), size):
        yield data[start : start + size]
        yield b""


def described(data):
    return StoredBlob(len(data), hashlib.sha256(data).hexdigest())


async def keys(store, prefix=""):
    return sorted([entry.key async for entry in store.list_blobs(prefix)])


async def test_bytes_come_back_exactly(store):
    for size in (0, 1, 70_000, PART_SIZE, len(LARGE)):
        data = LARGE[:size]
        assert await store.put(f"streamed/{size}", stream(data)) == described(data)
        assert await store.get_bytes(f"streamed/{size}") == data
        assert await store.size(f"streamed/{size}") == size
    for data in (b"", b"\r\n\0\xff", LARGE[:70_000]):
        key = f"A-z_0.9/sha256:a=b@c+{len(data)}"
        assert await store.put_bytes(key, data) == described(data)
        assert await store.get_bytes(key) == data
        assert await keys(store, key) == [key]


async def test_a_range_is_a_slice(store):
    for key, data in {"ten": b"0123456789", "empty": b""}.items():
        await store.put_bytes(key, data)
        for start in (0, 3, 9, 10, 11):
            for length in (None, 0, 1, 7, 100):
                assert await store.get_bytes(key, start, length) == data[start:][:length]
    with pytest.raises(ValueError, match="negative"):
        await store.get_bytes("ten", -1)


async def test_a_reader_can_stop_early(store):
    await store.put("large", stream(LARGE))
    async with aclosing(store.get("large")) as chunks:
        first = await anext(chunks)
    assert len(first) <= 1 << 20 and LARGE.startswith(first)
    assert await store.get_bytes("large", PART_SIZE - 2, 4) == LARGE[PART_SIZE - 2 :][:4]


async def test_a_blob_is_never_replaced(store):
    await store.put_bytes("a/b", b"first")
    for data in (b"first", b"second", LARGE):
        with pytest.raises(BlobExists):
            await store.put("a/b", stream(data))
    with pytest.raises(BlobExists):
        await store.put_bytes("a/b", b"second")
    assert await store.get_bytes("a/b") == b"first"
    assert await store.discard_unfinished(FAR_FUTURE) == 0


async def test_missing_and_deleted_blobs(store):
    await store.put_bytes("a/b/c", b"x")
    await store.put_bytes("a/d", b"y")
    for key in ("a/b/c", "a/b/c", "never"):
        await store.delete(key)
    for key in ("a/b/c", "a/b/cc", "never"):
        assert not await store.exists(key)
        for length in (None, 0, 1):
            with pytest.raises(BlobNotFound):
                await store.get_bytes(key, 0, length)
    assert await store.exists("a/d")
    assert await keys(store) == ["a/d"]
    await store.put_bytes("a/b/c", b"again")
    assert await store.get_bytes("a/b/c") == b"again"


async def test_listing_by_prefix(store):
    stored = ["a-1", "a/1", "a/2/x", "a/22", "ab/1", "b"]
    for key in stored:
        await store.put_bytes(key, key.encode())
    for prefix in ("", "a", "a/", "a/2", "a/2/", "b", "b/", "c/d"):
        assert await keys(store, prefix) == [key for key in stored if key.startswith(prefix)]
    async for entry in store.list_blobs():
        assert entry.size == len(entry.key)
        assert abs(entry.modified - datetime.now(UTC)) < timedelta(minutes=5)


async def test_bad_keys_are_refused(store):
    for key in ("", "/a", "a/", "a//b", "../a", "a/..", ".a", "é", "a\n", "a\\b", "a/" * 300 + "a"):
        for call in (store.size, store.delete, store.get_bytes):
            with pytest.raises(ValueError, match="valid blob key"):
                await call(key)
        with pytest.raises(ValueError, match="valid blob key"):
            await store.put_bytes(key, b"x")
        with pytest.raises(ValueError, match="valid blob key"):
            await store.put(key, stream(b"x"))
    with pytest.raises(ValueError, match="valid blob key"):
        await keys(store, "../")


@pytest.mark.parametrize("error", [ConnectionResetError, asyncio.CancelledError])
async def test_a_failed_stream_stores_nothing(store, error):
    async def broken():
        yield LARGE
        raise error

    with pytest.raises(error):
        await store.put("a", broken())
    assert await keys(store) == []
    assert await store.discard_unfinished(FAR_FUTURE) == 0


KILLED_WRITER = """
import asyncio, os, pathlib, sys
from restante.storage.blobs import open_blob_store

async def chunks():
    yield bytes(25 << 20)
    os._exit(9)

async def main():
    async with open_blob_store(pathlib.Path(sys.argv[1]), *sys.argv[2:]) as store:
        await store.put("half", chunks())

asyncio.run(main())
"""


async def test_a_killed_put_is_invisible_and_can_be_discarded(store, place):
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, *place]).returncode == 9
    assert await keys(store) == []
    assert await store.discard_unfinished(datetime(2000, 1, 1, tzinfo=UTC)) == 0
    assert await store.discard_unfinished(FAR_FUTURE) == 1
    assert await store.discard_unfinished(FAR_FUTURE) == 0


async def test_blobs_outlast_the_store_object(store, place):
    await store.put_bytes("kept", b"x")
    async with open_blob_store(*place) as again:
        await again.check_health()
        assert await again.get_bytes("kept") == b"x"


async def test_labels_are_replaced_and_not_listed(store):
    assert await store.read_label("owner") is None
    for value in (b"first", b"second"):
        await store.write_label("owner", value)
        assert await store.read_label("owner") == value
    assert await keys(store) == []


async def test_a_bucket_without_an_endpoint_is_refused(tmp_path):
    with pytest.raises(BlobStoreUnavailable, match="MSG_S3_ENDPOINT"):
        async with open_blob_store(tmp_path, None, "mine"):
            pass


async def assert_unavailable(store):
    calls = (
        store.check_health(),
        store.put_bytes("new", b"x"),
        store.put("new", stream(LARGE)),
        store.get_bytes("a"),
        store.exists("a"),
        store.delete("a"),
        keys(store),
        store.discard_unfinished(FAR_FUTURE),
    )
    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert all(isinstance(outcome, BlobStoreUnavailable) for outcome in outcomes), outcomes


class TestFolder:
    @pytest.fixture
    def place(self, tmp_path):
        return (tmp_path / "blobs",)

    async def test_a_vanished_folder_is_an_outage(self, store, place):
        await store.put_bytes("a", b"x")
        shutil.rmtree(place[0])
        await assert_unavailable(store)

    async def test_one_of_many_writers_wins(self, store):
        puts = (store.put_bytes("a/b", bytes([n])) for n in range(16))
        outcomes = await asyncio.gather(*puts, return_exceptions=True)
        winners = [outcome for outcome in outcomes if not isinstance(outcome, BlobExists)]
        assert winners == [described(await store.get_bytes("a/b"))]

    async def test_deletes_tidy_folders_without_failing_puts(self, store, place):
        async def churn(key):
            for _ in range(30):
                await store.put_bytes(key, b"x")
                await store.delete(key)

        await asyncio.gather(*(churn(f"a/b/{n}") for n in range(3)))
        assert os.listdir(place[0]) == [".unfinished"]

    async def test_the_file_and_its_folders_are_flushed(self, store, place, monkeypatch):
        flushed, fsync = set(), os.fsync
        monkeypatch.setattr(os, "fsync", lambda fd: (flushed.add(os.fstat(fd).st_ino), fsync(fd)))
        await store.put_bytes("a/b/c", b"x")
        assert flushed == {(place[0] / path).stat().st_ino for path in ("", "a", "a/b", "a/b/c")}

    async def test_macos_empties_the_drives_cache(self, store, monkeypatch):
        commands = []
        monkeypatch.setattr(sys, "platform", "darwin")
        monkeypatch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
        monkeypatch.setattr("fcntl.fcntl", lambda fd, command: commands.append(command))
        await store.put_bytes("a", b"x")
        assert commands == [51, 51]  # the file and its folder

    async def test_memory_does_not_grow_with_the_blob(self, store):
        async def chunks():
            for _ in range(4):
                yield LARGE

        tracemalloc.start()
        try:
            await store.put("big", chunks())
            assert sum([len(chunk) async for chunk in store.get("big")]) == 4 * len(LARGE)
            assert tracemalloc.get_traced_memory()[1] < 8 << 20
        finally:
            tracemalloc.stop()


class Relay:
    """Passes requests to the S3 service. `fault` names what goes wrong on the way."""

    def __init__(self, endpoint, session):
        self.endpoint, self.session = endpoint, session
        self.fault = None
        self.writes = []

    async def __call__(self, request):
        body = await request.content.read()
        if self.fault == "silence":
            await asyncio.Event().wait()
        if self.fault == "denial":
            return web.Response(status=403)
        if self.fault == "no conditions" and "If-None-Match" in request.headers:
            return web.Response(status=501, text="<Error><Code>NotImplemented</Code></Error>")
        if self.fault == f"no {request.method}":
            return web.Response(status=403)
        if request.method == "PUT" and body:
            self.writes.append(request.headers)
        headers = request.headers
        async with self.session.request(
            request.method, self.endpoint + request.raw_path, headers=headers, data=body or None
        ) as answer:
            content = await answer.read()
        if self.fault == "lost answer" and "If-None-Match" in headers:
            self.fault = None
            return web.Response(status=503)
        headers = {k: v for k, v in answer.headers.items() if k != "Transfer-Encoding"}
        response = web.StreamResponse(status=answer.status, headers=headers)
        await response.prepare(request)
        if self.fault == "cut answer":
            await response.write(content[:-1])
            request.transport.close()
        else:
            await response.write(content)
        return response


@pytest.mark.s3
class TestS3:
    @pytest.fixture
    async def relay(self, s3_endpoint):
        async with aiohttp.ClientSession(skip_auto_headers=["Content-Type"]) as session:
            relay = Relay(s3_endpoint, session)
            async with RawTestServer(relay) as server:
                relay.url = f"http://127.0.0.1:{server.port}"
                yield relay

    @pytest.fixture
    def place(self, tmp_path, relay, s3_bucket):
        return tmp_path, relay.url, s3_bucket

    async def test_a_retried_put_is_not_taken_for_a_rival(self, store, relay):
        for data in (b"small", LARGE):
            relay.fault = "lost answer"
            assert await store.put(str(len(data)), stream(data)) == described(data)
            assert relay.fault is None
            assert await store.get_bytes(str(len(data))) == data
        assert len(relay.writes) == 4 and all("Content-MD5" in put for put in relay.writes)

    async def test_a_service_without_conditional_writes(self, store, relay):
        relay.fault = "no conditions"
        for data in (LARGE, b"small"):
            assert await store.put(str(len(data)), stream(data)) == described(data)
            with pytest.raises(BlobExists):
                await store.put_bytes(str(len(data)), b"other")
            assert await store.get_bytes(str(len(data))) == data
        await store.check_health()

    @pytest.mark.parametrize("fault", ["no PUT", "no DELETE"])
    async def test_health_takes_a_put_and_a_delete(self, store, relay, fault):
        relay.fault = fault
        with pytest.raises(BlobStoreUnavailable):
            await store.check_health()
        assert await keys(store) == []

    async def test_sending_bytes_puts_off_the_deadline(self, store, monkeypatch):
        deadlines, reschedule = [], asyncio.Timeout.reschedule

        def note(timeout, when):
            deadlines.append(timeout)
            reschedule(timeout, when)

        monkeypatch.setattr(asyncio.Timeout, "reschedule", note)
        await store.put_bytes("a", LARGE)
        assert max(map(deadlines.count, deadlines)) > len(LARGE) >> 20

    async def test_a_cut_download_is_an_outage(self, store, relay):
        await store.put_bytes("a", b"0123456789")
        relay.fault = "cut answer"
        with pytest.raises(BlobStoreUnavailable):
            await store.get_bytes("a")

    async def test_a_refusing_service_is_an_outage(self, store, relay):
        relay.fault = "denial"
        await assert_unavailable(store)

    async def test_every_call_has_a_deadline(self, store, relay, monkeypatch):
        monkeypatch.setattr("restante.storage.blobs.s3.DEADLINE_SECONDS", 0.1)
        monkeypatch.setattr("restante.storage.blobs.s3.HEALTH_SECONDS", 0.1)
        relay.fault = "silence"
        await assert_unavailable(store)

    async def test_a_bad_endpoint_names_its_setting(self, s3_endpoint):
        with pytest.raises(BlobStoreUnavailable, match="MSG_S3_ENDPOINT"):
            async with open_s3("not a URL", "bucket"):
                pass
