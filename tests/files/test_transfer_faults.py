"""Reservations, seals and clean-up at their fault points."""

import asyncio
import io
from unittest import mock

import pytest

from restante.resolvers.scanning.streams import START_BYTES
from restante.schema.codec import digest
from restante.schema.operations.files.file import RESERVATION_SECONDS
from restante.schema.operations.files.transfer import TRANSFER_SECONDS
from tests.support.agents import Space, refused, unwrap
from tests.support.files import (
    blob_sizes,
    cut_put,
    fetch,
    noise,
    open_upload,
    put,
    put_raw,
    run_clean_up,
    seal,
    status,
    upload,
)

NOTE = {"name": "note.txt", "text": "hello"}


@pytest.fixture
async def server(new_server):
    return await new_server()


async def note(agent, **changes):
    return unwrap(await agent.request("file.upload", NOTE | changes, request_id="one"))


async def paused(server, point, call):
    gate, task = server.pause_at(point), asyncio.create_task(call)
    await gate.reached.wait()

    async def resume():
        gate.open()
        return await task

    return resume


async def after_expiry(server):
    server.clock.advance(TRANSFER_SECONDS.default + 1)
    await run_clean_up(server)


@pytest.mark.parametrize("point", ["reserved", "blob_written"])
async def test_a_failed_write_is_pending_and_its_retry_keeps_the_id(new_server, alice, point):
    server = alice.server
    server.fail_at(point)
    with refused("dependency_unavailable"):
        await note(alice)
    assert (await alice.call("request.status", request_id="one"))["state"] == "pending"
    assert (await alice.call("file.list"))["items"] == []
    with refused("idempotency_conflict"):
        await note(alice, text="other")
    with refused("idempotency_conflict"):
        unwrap(await alice.request("message.send", {"to": ["alice"], "body": ""}, request_id="one"))
    [(reserved,)] = await server.executor.services.database.fetch(
        "select resource from reservations"
    )

    elsewhere = alice.on(await new_server())
    file = await note(elsewhere)
    assert file["id"] == reserved
    assert await note(alice) == file
    assert (await alice.call("request.status", request_id="one"))["result"]["data"] == file
    await after_expiry(server)
    assert (await fetch(alice, file["id"]), await blob_sizes(server)) == (b"hello", [5])


@pytest.mark.parametrize("point", ["before_commit", "after_commit"])
async def test_an_unknown_outcome_never_costs_the_bytes(server, alice, point):
    resume = await paused(server, "blob_written", note(alice))
    server.fail_at(point)
    with refused("dependency_unavailable"):
        await resume()
    await run_clean_up(server)
    file = await note(alice)
    await after_expiry(server)
    assert (await alice.call("file.list"))["items"] == [file]
    assert (await fetch(alice, file["id"]), await blob_sizes(server)) == (b"hello", [5])


@pytest.mark.parametrize("point", ["reserved", "blob_written"])
async def test_duplicates_publish_once(server, alice, point):
    resume = await paused(server, point, note(alice))
    file = await note(alice)
    await run_clean_up(server)
    assert await resume() == file
    await after_expiry(server)
    assert (await fetch(alice, file["id"]), await blob_sizes(server)) == (b"hello", [5])


@pytest.mark.parametrize("point", ["reserved", "blob_written"])
async def test_an_ended_reservation_cannot_publish(server, alice, point):
    resume = await paused(server, point, note(alice))
    server.clock.advance(RESERVATION_SECONDS.default + 1)
    await run_clean_up(server)
    with refused("not_found"):
        await alice.call("request.status", request_id="one")
    with refused("reservation_ended"):
        await resume()
    await run_clean_up(server)
    assert await blob_sizes(server) == []
    assert await fetch(alice, (await note(alice))["id"]) == b"hello"


async def test_a_write_revoked_on_its_way_leaves_nothing(server, space, alice):
    again = await alice.with_token()
    resume = await paused(server, "blob_written", note(alice))
    await space.root("root.revoke", credential_id=alice.credential_id)
    with refused("credential_revoked"):
        await resume()
    with refused("not_found"):
        await again.call("request.status", request_id="one")
    await run_clean_up(server)
    assert await blob_sizes(server) == []


async def test_a_late_part_and_clean_up_leave_sealed_bytes_alone(server, alice):
    transfer = await open_upload(alice)
    resume = await paused(server, "blob_written", put(alice, transfer, 0, b"late"))
    await put(alice, transfer, 0, b"true")
    file = await seal(alice, transfer, b"true")
    with refused("chunk_conflict"):
        await resume()
    await after_expiry(server)
    assert (await fetch(alice, file["id"]), await blob_sizes(server)) == (b"true", [4])
    references = await server.executor.services.database.fetch(
        "select size, digest, staged from blob_references"
    )
    assert [tuple(row) for row in references] == [(4, digest(b"true"), False)]


@pytest.mark.parametrize("rival", ["part", "cancel", "expiry"])
async def test_a_seal_checks_again_before_it_publishes(server, alice, rival):
    transfer = await open_upload(alice)
    await put(alice, transfer, 0, b"ab")
    resume = await paused(server, "before_seal", seal(alice, transfer, b"ab"))
    await alice.send(alice)  # the space is not locked meanwhile
    if rival == "part":
        await put(alice, transfer, 2, b"c")
    elif rival == "cancel":
        await alice.call("transfer.cancel", transfer_id=transfer)
        await run_clean_up(server)
    else:
        await after_expiry(server)
    with refused("size_mismatch" if rival == "part" else "transfer_closed"):
        await resume()
    assert (await alice.call("file.list"))["items"] == []
    assert await blob_sizes(server) == ([1, 2] if rival == "part" else [])


async def test_a_server_with_a_slow_clock_cannot_seal_what_clean_up_has_ended(new_server, alice):
    transfer, ahead = await open_upload(alice), await new_server()
    await put(alice, transfer, 0, b"ab")
    resume = await paused(ahead, "before_cleanup", after_expiry(ahead))
    with refused("transfer_closed"):
        await seal(alice, transfer, b"ab")
    await resume()
    assert (await status(alice, transfer))["state"] == "expired"
    assert await blob_sizes(ahead) == []


async def test_parts_in_order_are_not_read_again_but_any_server_can_seal(new_server, alice):
    data, blobs = noise(3_000_000), alice.server.executor.services.blobs
    transfers = [await open_upload(alice), await open_upload(alice)]
    for transfer in transfers:
        await put(alice, transfer, 0, data[:10])
        await put_raw(alice, transfer, 10, data[10:900_000])
        await put_raw(alice, transfer, 900_000, io.BytesIO(data[900_000:]))
    with mock.patch.object(blobs, "get", wraps=blobs.get) as get:
        here = await seal(alice, transfers[0], data)
    assert sum(call.args[2] for call in get.mock_calls) <= START_BYTES  # to see that it is no text
    there = await seal(alice.on(await new_server()), transfers[1], data)
    assert await fetch(alice, here["id"]) == await fetch(alice, there["id"]) == data


async def test_a_cut_stream_keeps_what_arrived(server, alice):
    data = noise(9_000_000)
    transfer = await open_upload(alice, size=len(data))
    written = server.pause_at("blob_written")
    reserved = asyncio.create_task(server.passing("reserved"))
    async with cut_put(alice, transfer, len(data), data[:8_000_000]):
        await reserved
    await written.reached.wait()
    accepted = asyncio.create_task(server.passing("after_commit"))
    written.open()
    await accepted
    [(start, end)] = (await status(alice, transfer))["missing"]
    assert 0 < start <= 8_000_000
    await put_raw(alice, transfer, start, io.BytesIO(data[start:end]))
    assert await fetch(alice, (await seal(alice, transfer, data))["id"]) == data


async def test_equal_bytes_in_two_spaces_are_two_blobs(server, alice):
    await upload(alice, b"same")
    await upload(await (await Space.add(server)).agent("alice"), b"same")
    assert await blob_sizes(server) == [4, 4]
