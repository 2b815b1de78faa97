"""Sends in several spaces that one statement commits. Each space stands or falls alone."""

import asyncio

import asyncpg
import pytest

from tests.engine.test_commits import LETTER, unlocked_only, warm
from tests.quotas.test_quotas import bound, used
from tests.support.agents import Space
from tests.support.batches import statements
from tests.support.trash import settle_trash

pytestmark = unlocked_only


@pytest.fixture
async def server(new_server):
    return await new_server()


@pytest.fixture
async def database(database_url):
    connection = await asyncpg.connect(database_url)
    yield connection
    await connection.close()


@pytest.fixture
async def pairs(server):
    """A sender and a recipient in each of four spaces, whose last writer is this server."""
    pairs = []
    for _ in range(4):
        space = await Space.add(server)
        pairs.append((await space.agent("alice"), await space.agent("bob")))
        await warm(*pairs[-1])
    return pairs


async def held_before_commit(server, calls):
    """Gives a function that lets them go. The first goes alone, and the others together."""
    gates, tasks = [], []
    for call in calls:
        gates.append(server.pause_at("before_commit"))
        tasks.append(asyncio.create_task(call))
        await gates[-1].reached.wait()

    def release():
        for gate in gates:
            gate.open()
        return tasks

    return release


def sends(pairs, body="x"):
    return [alice.request("message.send", LETTER | {"body": body}) for alice, _ in pairs]


async def outcomes(tasks):
    answers = await asyncio.gather(*tasks)
    return [answer["error"]["code"] if answer.get("error") else "ok" for answer in answers]


async def inbox_sizes(pairs):
    return [len(await bob.inbox()) for _, bob in pairs]


async def test_spaces_share_a_statement(server, pairs):
    with statements() as sent:
        release = await held_before_commit(server, sends(pairs))
        assert await outcomes(release()) == ["ok"] * 4
    assert (len(sent), await inbox_sizes(pairs)) == (2, [3] * 4)


async def test_a_heavy_send_has_its_own_statement(server, pairs):
    with statements() as sent:
        calls = sends(pairs[:3]) + sends(pairs[3:], "x " * 40_000)
        assert await outcomes((await held_before_commit(server, calls))()) == ["ok"] * 4
    assert len(sent) == 3


async def test_a_revocation_stops_only_its_own_space(server, new_server, pairs):
    other, (revoked, _) = await new_server(), pairs[2]
    release = await held_before_commit(server, sends(pairs))
    await revoked.on(other).space.root("root.revoke", credential_id=revoked.credential_id)
    assert await outcomes(release()) == ["ok", "ok", "credential_revoked", "ok"]
    assert await inbox_sizes(pairs) == [3, 3, 2, 3]


async def test_refused_rows_fail_only_their_own_space(server, database, pairs):
    await database.execute("alter table revisions add check (body <> 'poison')")
    release = await held_before_commit(server, sends(pairs[:3]) + sends(pairs[3:], "poison"))
    assert await outcomes(release()) == ["ok", "ok", "ok", "internal_error"]
    assert await inbox_sizes(pairs) == [3, 3, 3, 2]


@pytest.mark.parametrize(
    "fault", ["deadlock_detected", "lock_not_available", "query_canceled", "io_error", "disk_full"]
)
async def test_storage_trouble_with_its_rows_fails_only_that_space(server, database, pairs, fault):
    await database.execute(f"""
        create function fail() returns trigger language plpgsql as 'begin raise {fault}; end';
        create trigger fail before insert on revisions
        for each row when (new.body = 'poison') execute function fail()
    """)
    release = await held_before_commit(server, sends(pairs[:3]) + sends(pairs[3:], "poison"))
    *others, failed = await outcomes(release())
    assert others == ["ok"] * 3
    assert failed in ("dependency_unavailable", "storage_capacity_exceeded")
    assert await inbox_sizes(pairs) == [3, 3, 3, 2]


async def test_a_locked_space_keeps_no_other_waiting(server, database, pairs):
    release = await held_before_commit(server, sends(pairs))
    async with database.transaction():
        await database.execute(
            "select from spaces where name = $1 for update", pairs[3][0].space.name
        )
        *others, locked = release()
        assert await outcomes(others) == ["ok"] * 3
        assert not locked.done()
    assert (await outcomes([locked]), await inbox_sizes(pairs)) == (["ok"], [3] * 4)


async def test_each_space_is_charged_to_its_own_quota(server, pairs):
    for (alice, _), quota in zip(pairs[1:], (100, 22, 100), strict=True):
        await bound(alice.space, quota)
    await settle_trash(server)
    for pair in pairs:
        await warm(*pair)
    before = [await used(alice) for alice, _ in pairs[1:]]
    release = await held_before_commit(server, sends(pairs, "xyz"))
    assert await outcomes(release()) == ["ok", "ok", "quota_exceeded", "ok"]
    after = [await used(alice) for alice, _ in pairs[1:]]
    assert [now - then for now, then in zip(after, before, strict=True)] == [3, 0, 3]
