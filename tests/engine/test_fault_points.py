"""Eight checkpoints of a write's way to storage, and six regressions, each on a fixed schedule.

`ELSEWHERE` names those whose test is in another file.
"""

import re
from pathlib import Path

import pytest

from tests.files.test_transfer_faults import paused
from tests.support.agents import refused, unwrap
from tests.support.batches import in_one_transaction
from tests.support.files import fetch
from tests.support.memory import publish, share, texts

ROOT = Path(__file__).parents[2]
LETTER = {"to": ["bob"], "body": "once"}

ELSEWHERE = {
    "checkpoint_1_reservation_made": "tests/files/test_transfer_faults.py"
    "::test_a_failed_write_is_pending_and_its_retry_keeps_the_id",
    "checkpoint_3_final_commit": "tests/engine/test_commits.py"
    "::test_p04_an_unknown_outcome_is_retryable",
    "checkpoint_5_upload_sealed": "tests/files/test_transfer_faults.py"
    "::test_a_late_part_and_clean_up_leave_sealed_bytes_alone",
    "checkpoint_7_consumer_saves": "tests/client/test_consumer.py::test_killed_at_every_step",
    "regression_1_late_commit": "tests/engine/test_commits.py"
    "::test_p06_a_send_that_finishes_late_comes_after_what_was_read",
}


@pytest.fixture
async def server(new_server):
    return await new_server()


async def unheard(agent, operation, arguments):
    """Commit a write with the id `one`, and lose its answer."""
    agent.server.fail_at("after_commit")
    assert (await agent.request(operation, arguments, request_id="one"))["error"]["retryable"]


def stages(items):
    return [(item["receipt"]["consumer"], item["receipt"]["stage"]) for item in items]


async def test_checkpoint_2_blob_written_and_the_commit_fails(server, new_server, alice):
    note = ("file.upload", {"name": "note.txt", "text": "hello"})
    resume = await paused(server, "blob_written", alice.request(*note, request_id="one"))
    server.fail_at("before_commit")
    assert (await resume())["error"]["retryable"]
    assert (await alice.call("file.list"))["items"] == []
    assert (await alice.call("request.status", request_id="one"))["state"] == "pending"

    file = unwrap(await alice.on(await new_server()).request(*note, request_id="one"))
    assert (await alice.call("file.list"))["items"] == [file]
    assert await fetch(alice, file["id"]) == b"hello"


async def test_checkpoint_4_memory_swap_finds_another_revision(server, new_server, alice):
    await alice.call("memory.create", name="notes")
    late = {"collection": "notes", "expected_revision": 0, "mode": "snapshot", "items": []}
    request = alice.request("memory.publish", late, request_id="one")
    resume = await paused(server, "before_transaction", request)
    await publish(alice.on(await new_server()), 0, {"a": "won"})
    with refused("revision_conflict"):
        unwrap(await resume())
    assert await texts(alice) == {"a": "won"}
    assert [item["memory"]["revision"] for item in await alice.inbox()] == [1]
    with refused("not_found"):
        await alice.call("request.status", request_id="one")


async def test_checkpoint_6_paging_meets_a_late_publication(server, new_server, alice, bob):
    resume = await paused(server, "before_transaction", alice.send(bob, "began first"))
    elsewhere = alice.on(await new_server())
    for body in "12":
        await elsewhere.send(bob, body)
    first = await bob.call("inbox.read", limit=1)
    await resume()
    items = first["items"] + await bob.inbox(cursor=first["cursor"])
    assert [item["message"]["body"] for item in items] == ["1", "2", "began first"]


async def test_checkpoint_8_receipt_written_and_its_answer_lost(alice, bob):
    await alice.send(bob)
    [item] = await bob.inbox()
    ack = {"items": [{"item_id": item["item_id"], "stage": "received"}]}
    await unheard(bob, "inbox.ack", ack)
    assert (await bob.request("inbox.ack", ack, request_id="one"))["replayed"]
    assert (await bob.call("inbox.ack", **ack))["items"] == ack["items"]
    assert stages(await alice.inbox()) == [("default", "received")]


async def test_regression_2_zero_row_swap_within_one_transaction(server, alice, bob):
    await alice.call("memory.create", name="notes")
    await share(alice, "bob", "write")
    rival = publish(bob, 0, {"b": "lost"}, collection="@alice/memory/notes")
    won, lost = await in_one_transaction(server, publish(alice, 0, {"a": "won"}), rival)
    assert (won["revision"], lost.code) == (1, "revision_conflict")
    assert await texts(alice, include_tombstones=True) == {"a": "won"}
    assert [item["memory"]["revision"] for item in await bob.inbox()] == [1]


async def test_regression_3_a_second_consumer_keeps_its_own_acks(server, alice, bob):
    for name in ("laptop", "spare"):
        await bob.call("consumer.create", name=name)
    await alice.send(bob)
    page = await bob.call("inbox.read", consumer="laptop")
    await in_one_transaction(
        server,
        bob.ack(page["items"], "processed", consumer="laptop", checkpoint=page["cursor"]),
        bob.ack(page["items"], "received"),
    )
    assert await bob.inbox(consumer="laptop") == []
    assert [item["stage"] for item in await bob.inbox()] == ["received"]
    assert await bob.inbox(consumer="spare", pending=True) == page["items"]
    assert stages(await alice.inbox()) == [("laptop", "processed"), ("default", "received")]


async def test_regression_4_token_rotation_between_a_send_and_its_retry(server, alice, bob):
    cursor = (await alice.call("inbox.read"))["cursor"]
    await unheard(alice, "message.send", LETTER)
    issued, stale = await in_one_transaction(
        server,
        alice.call("identity.token_rotate"),
        alice.request("message.send", LETTER, request_id="one"),
    )
    assert stale["error"]["code"] == "credential_revoked"
    alice.token = issued["token"]
    retried = await alice.request("message.send", LETTER, request_id="one")
    assert retried["replayed"]
    assert [item["message"]["id"] for item in await bob.inbox()] == [retried["data"]["id"]]
    assert await alice.inbox(cursor=cursor) == []


async def test_regression_5_partial_deletion_outlasts_a_late_writer(server, new_server, alice):
    both = {"a": "1", "b": "2"}
    for name in ("notes", "other"):
        await alice.call("memory.create", name=name)
        await publish(alice, 0, both, collection=name)
    resume = await paused(server, "before_transaction", publish(alice, 1, both))
    await publish(alice.on(await new_server()), 1, {}, delete=["a"])
    with refused("revision_conflict"):
        await resume()
    assert await texts(alice, include_tombstones=True) == {"a": None, "b": "2"}
    assert await texts(alice, revision=1) == await texts(alice, collection="other") == both
    await publish(alice, 2, {"a": "1"})
    assert await texts(alice) == both


async def test_regression_6_lost_receipt_is_given_again_by_another_server(new_server, alice, bob):
    await unheard(alice, "message.send", LETTER)
    elsewhere = alice.on(await new_server())
    stored = (await elsewhere.call("request.status", request_id="one"))["result"]
    retried = await elsewhere.request("message.send", LETTER, request_id="one")
    assert retried == stored | {"replayed": True} and stored["receipt"]
    assert [item["message"]["id"] for item in await bob.inbox()] == [stored["data"]["id"]]


def test_each_of_the_fourteen_has_a_test():
    for id in ELSEWHERE.values():
        file, name = id.split("::")
        assert f"def {name}(" in (ROOT / file).read_text(), id
    found = re.findall(r"(checkpoint|regression)_(\d)_", " ".join([*ELSEWHERE, *globals()]))
    wanted = [("checkpoint", n) for n in "12345678"] + [("regression", n) for n in "123456"]
    assert sorted(found) == wanted


def test_nothing_in_the_product_arms_a_fault_point():
    for folder in ("app", "resolvers", "storage", "schema"):
        for path in (ROOT / folder).rglob("*.py"):
            used = re.findall(r"(?<!/)\bhooks\.(\w+)", path.read_text())  # not `.codex/hooks.json`
            assert set(used) <= {"reach"}, path
