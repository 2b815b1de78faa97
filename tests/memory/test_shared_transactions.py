"""Memory writes that share a transaction: what they cost, and what they see of each other."""

import json

import pytest

from restante.resolvers.mail import broadcasts
from restante.resolvers.memory import write as memory_write
from restante.resolvers.memory.edits import apply_edits
from restante.resolvers.memory.staged_edits import apply_ahead
from restante.schema.codec import digest
from tests.support.agents import fresh_id, refused
from tests.support.batches import in_one_transaction, statements
from tests.support.files import upload
from tests.support.memory import all_pages, publish, share, texts

LOG = 'a "line" é\x01\n' * 200  # long enough for an append to be stored alone
HERS = "@alice/memory/notes"


def write(agent, *edits, collection=HERS):
    items = [{"path": "log.md"} | edit for edit in edits]
    return agent.call("memory.write", collection=collection, items=items)


def outcomes(results):
    return [getattr(result, "code", None) or result["revision"] for result in results]


@pytest.fixture
async def server(new_server):
    return await new_server()


@pytest.fixture(autouse=True)
async def notes(alice, bob, carol):
    made = await write(alice, {"text": LOG}, collection="notes")
    await share(alice, "*", "write")
    return made["collection"]


async def test_usual_writes_cost_the_same_statements_in_any_number(server, alice, bob, notes):
    names = ["notes", notes, HERS, f"/{alice.space.name}/{HERS}"]

    async def cost(size):
        paths = [fresh_id() for _ in range(size)]
        await write(alice, *({"path": path, "text": "old"} for path in paths))
        calls = []
        for number, path in enumerate(paths):
            calls += [
                write(alice, {"path": fresh_id(), "text": "new"}, collection=names[number % 4]),
                write(bob, {"path": path, "text": "new", "digest": digest(b"old")}),
                write(bob, {"append": "more"}),
                alice.send(bob),
            ]
        with statements() as sent:
            results = await in_one_transaction(server, *calls)
        assert all(isinstance(result, dict) for result in results)
        return len(sent)

    await cost(1)  # fills the caches
    # Begin, lock, heads, items, the engine's rows, memory's rows, commit.
    assert await cost(1) == await cost(12) <= 7


async def test_appends_under_any_name_follow_each_other(server, alice, bob, carol, notes):
    lines = [f"{number}\n" for number in range(9)]  # at the seventh it is stored whole again
    writers = [(alice, "notes"), (bob, notes), (carol, HERS)] * 3
    calls = [
        write(agent, {"append": line}, collection=name)
        for (agent, name), line in zip(writers, lines, strict=True)
    ]
    assert outcomes(await in_one_transaction(server, *calls)) == list(range(2, 11))
    for count in range(10):
        assert await texts(alice, revision=count + 1) == {"log.md": LOG + "".join(lines[:count])}
    rows = await server.executor.services.database.fetch(
        "select base, appends, weight from memory_versions order by revision"
    )
    assert [row[:2] for row in rows] == [
        *[(None, None), *((1, count) for count in range(1, 7))],
        *[(None, None), (8, 1), (8, 2)],
    ]
    assert rows[-1]["weight"] == len(json.dumps(LOG + "".join(lines), ensure_ascii=False).encode())


async def test_a_digest_guards_against_an_earlier_write(server, alice, bob, carol):
    results = await in_one_transaction(
        server,
        write(alice, {"text": "hers", "digest": digest(LOG.encode())}),
        write(bob, {"text": "his", "digest": digest(LOG.encode())}),
        write(carol, {"text": "last", "digest": digest(b"hers")}),
        write(alice, {"path": "new", "text": "hers"}),
        write(bob, {"path": "new", "text": "his"}),
    )
    assert outcomes(results) == [2, "item_conflict", 3, 4, "item_conflict"]
    assert await texts(alice) == {"log.md": "last", "new": "hers"}


async def test_paths_collide_with_those_just_added_but_not_with_those_just_deleted(server, alice):
    await write(alice, *({"path": f"d/{number}", "text": ""} for number in range(1, 5)))
    gone = [{"path": f"d/{n}", "delete": True, "digest": digest(b"")} for n in range(1, 5)]
    results = await in_one_transaction(
        server,
        write(alice, {"path": "x/y", "text": ""}),
        write(alice, {"path": "X/z", "text": ""}),
        write(alice, *gone[:3]),
        write(alice, {"path": "D/0", "text": ""}),
        write(alice, gone[3]),
        write(alice, {"path": "D/0", "text": ""}),
    )
    assert outcomes(results) == [3, "path_collision", 4, "path_collision", 5, 6]
    assert list(await texts(alice)) == ["D/0", "log.md", "x/y"]


async def test_a_path_may_come_and_go_and_come(server, alice):
    added, gone = {"path": "a", "text": ""}, {"path": "a", "delete": True, "digest": digest(b"")}
    again = {"path": "a", "append": "back"}
    await in_one_transaction(server, *(write(alice, edit) for edit in (added, gone, again)))
    assert await texts(alice) == {"a": "back", "log.md": LOG}


async def test_writes_around_a_deletion_of_their_collection(server, alice, notes):
    before, _, by_id, by_name = await in_one_transaction(
        server,
        write(alice, {"append": "kept"}),
        alice.call("content.delete", id=notes),
        write(alice, {"append": "lost"}, collection=notes),
        write(alice, {"append": "anew"}),
    )
    assert outcomes([before, by_id, by_name]) == [2, "not_found", 1]
    await alice.call("content.undelete", id=notes, name="old")
    assert await texts(alice, collection="old") == {"log.md": LOG + "kept"}
    assert await texts(alice) == {"log.md": "anew"}


async def test_a_publish_and_a_generation_see_a_buffered_write(server, alice, notes):
    generation = (await alice.call("discovery.get", id=notes))["generation"]
    edit = {"collection": notes, "items": [{"path": "a", "append": "2"}]}
    _, late, _, stale, current = await in_one_transaction(
        server,
        write(alice, {"append": "x"}),
        publish(alice, 1, {"a": "late"}),
        publish(alice, 2, [{"path": "a", "text": "1", "metadata": {"kept": True}}]),
        alice.request("memory.write", edit, expected_generations=[[notes, generation + 1]]),
        alice.request("memory.write", edit, expected_generations=[[notes, generation + 2]]),
    )
    assert (late.code, stale["error"]["code"]) == ("revision_conflict", "generation_conflict")
    assert current["status"] == "ok"
    item, _ = await all_pages(alice, "memory.read")
    assert (item["text"], item["metadata"]) == ("12", {"kept": True})


async def test_a_failed_batch_leaves_later_writes_nothing_of_its_own(server, alice, bob):
    def child(edit):
        arguments = {"collection": HERS, "items": [{"path": "log.md"} | edit]}
        return {"operation": "memory.write", "request_id": fresh_id(), "arguments": arguments}

    failing = [child({"append": "undone"}), child({"text": "unguarded"})]
    results = await in_one_transaction(
        server,
        write(bob, {"append": "1"}),
        alice.call("batch.atomic", requests=failing),
        write(bob, {"append": "2"}),
    )
    assert outcomes(results) == [2, "batch_aborted", 3]
    assert await texts(alice) == {"log.md": LOG + "12"}


async def test_an_append_after_a_files_own_text_keeps_that_text(alice):
    await publish(alice, 1, [{"path": "f", "file": (await upload(alice, b"same"))["id"]}])
    await write(alice, {"path": "f", "text": "same"}, {"path": "f", "append": "!"})
    assert (await texts(alice))["f"] == "same!"


LONG = "a line\r\n" * 20_000


def batch_of(edits):
    """A write for each list of edits."""
    return [
        {
            "operation": "memory.write",
            "request_id": fresh_id(),
            "arguments": {"collection": "notes", "items": items, "as_lines": True},
        }
        for items in edits
    ]


@pytest.fixture
async def long_notes(alice):
    await write(alice, {"path": "a", "text": LONG})
    await publish(alice, 2, [{"path": "b", "text": LONG, "metadata": {"kept": True}}])


@pytest.mark.parametrize("meanwhile", ["", "other"])
async def test_long_edits_are_applied_outside_the_lock(
    alice, bob, long_notes, monkeypatch, meanwhile
):
    under_lock, interruptions = [], [meanwhile]

    def noting(arguments, old):
        under_lock.extend(old)
        return apply_edits(arguments, old)

    async def interrupted(context, batch):
        staged = await apply_ahead(context, batch)
        if interruptions:  # this would wait for good if the lock were held
            await write(bob, {"path": "a", "append": interruptions.pop()})
            under_lock.clear()
        return staged

    monkeypatch.setattr(memory_write, "apply_edits", noting)
    monkeypatch.setattr(memory_write, "apply_ahead", interrupted)
    requests = batch_of([{"path": path, "append": str(n)} for path in "aab"] for n in range(8))
    await alice.call("batch.atomic", requests=requests)
    assert not under_lock
    a, b, _ = await all_pages(alice, "memory.read")
    lines = [str(n) for n in range(8)]
    assert a["text"] == LONG + "\r\n".join(filter(None, [meanwhile, *sorted(lines * 2)]))
    assert (b["text"], b["metadata"]) == (LONG + "\r\n".join(lines), {"kept": True})
    assert [item["digest"] for item in (a, b)] == [digest(i["text"].encode()) for i in (a, b)]


async def test_a_fault_amid_long_edits_is_reported_in_its_place(alice, long_notes):
    appends = [[{"path": "a", "append": "x"}] * 4] * 4
    requests = batch_of([*appends, [{"path": "a", "old": "absent", "new": ""}]])
    with refused("batch_aborted", "requests.4"):
        await alice.call("batch.atomic", requests=requests)
    assert (await texts(alice))["a"] == LONG


async def test_writes_with_a_wide_audience_add_two_statements(server, alice, bob, monkeypatch):
    monkeypatch.setattr(broadcasts, "_FEW_READERS", 0)
    await write(alice, {"append": "x"})
    with statements() as sent:
        await in_one_transaction(server, *(write(alice, {"append": "x"}) for _ in range(5)))
    assert len(sent) <= 9
    assert [item["memory"]["revision"] for item in await bob.inbox()][-6:] == list(range(2, 8))
